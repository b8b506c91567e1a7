"""Participants, identified well enough to be recognised after their study has moved."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from rigs import StrictModel, load_model
from sessions import layout
from sessions.listing import sessions_around
from sessions.people.withdrawal import user_named_by
from sessions.records import SessionInfo

SAMPLED_CAPTURES = 8
"""How many of a participant's captures are fingerprinted."""
SAMPLE_BYTES = 4096
MIN_DISTINCT_BYTES = 16
"""A sample with fewer byte values, such as silence, could come from any recording."""


class Person(StrictModel):
    """One participant of one session. It holds digests only, since models are shared."""

    user: int | None
    """None stands for everyone in a folder whose file names carry no user number."""
    place: str | None = None
    """A digest of the session's path. None if nothing tells which session it was."""
    session: str | None = None
    """A digest of the id of a session that xgait recorded."""
    fingerprints: frozenset[str] = frozenset()
    """Digests of parts of some of their recordings."""
    origins: tuple["Person", ...] = ()
    """For someone in an export: who they are in the session that it was made from."""

    @property
    def key(self) -> str:
        return f"{self.session or self.place}:{self.user}"

    def is_same_as(self, other: "Person") -> bool:
        """Tell whether both are one participant. User 3 of another study is someone else."""
        return any(
            one._matches(another)
            for one in (self, *self.origins)
            for another in (other, *other.origins)
        )

    def _matches(self, other: "Person") -> bool:
        shares_recordings = not self.fingerprints.isdisjoint(other.fingerprints)
        if self.user is None or other.user is None:
            return shares_recordings
        if self.user != other.user:
            return False
        if self.session and other.session:
            return self.session == other.session
        return shares_recordings or (self.place is not None and self.place == other.place)


def person_in(session: Path, user: int | None, files: Iterable[Path] = ()) -> Person:
    """Identify a user of a session's folder, with a fingerprint of each of the files."""
    info = session / layout.SESSION_FILE
    return Person(
        user=user,
        place=_digest(os.fsencode(session.resolve())),
        session=_digest(load_model(info, SessionInfo).id.encode()) if info.is_file() else None,
        fingerprints=frozenset(_fingerprints(files)),
    )


def sampled_files(captures: list[list[Path]]) -> list[Path]:
    """Return the files of a few captures, spread evenly over all of them."""
    step = len(captures) // SAMPLED_CAPTURES + 1
    return [file for capture in captures[::step] for file in capture]


def _group_by_person(
    captures: Iterable[Iterable[Path]],
) -> dict[tuple[Path, int | None], list[list[Path]]]:
    """Group captures, each given as its files, by their session's folder and user number."""
    homes_of = cache(sessions_around)
    groups: dict[tuple[Path, int | None], list[list[Path]]] = {}
    for capture in captures:
        files = [file.absolute() for file in capture]
        if not files:
            continue
        folder = files[0].parent
        homes = homes_of(folder)
        owner = (homes[0], user_named_by(files[0])) if homes else (folder, None)
        groups.setdefault(owner, []).append(files)
    return groups


def people_of(captures: Iterable[Iterable[Path]]) -> Iterator[tuple[Path, Person]]:
    """Yield the participants of captures, each given as its files, with their session's folder."""
    for (folder, user), own in _group_by_person(captures).items():
        # Captures without a user number may each be of another person, so none is skipped.
        files = [capture[0] for capture in own] if user is None else sampled_files(own)
        yield folder, person_in(folder, user, files)


def merged(people: Iterable[Person]) -> list[Person]:
    """List each participant once, with all the fingerprints that are known of them."""
    by_key: dict[str, Person] = {}
    for person in people:
        known = by_key.get(person.key, person)
        by_key[person.key] = person.model_copy(
            update={
                "fingerprints": known.fingerprints | person.fingerprints,
                "origins": person.origins or known.origins,
            }
        )
    return list(by_key.values())


def _fingerprints(files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        try:
            with file.open("rb") as stream:
                stream.seek(stream.seek(0, os.SEEK_END) // 2)
                sample = stream.read(SAMPLE_BYTES)
        except OSError:
            continue
        if len(sample) == SAMPLE_BYTES and len(set(sample)) >= MIN_DISTINCT_BYTES:
            yield _digest(sample)


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()
