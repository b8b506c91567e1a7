"""Removing one participant from a session: the one case in which a recording is deleted."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rigs import XgaitError, dump_model
from rigs.document import read_json_document
from sessions import layout
from sessions.names import parse_stream
from sessions.people.consent import Withdrawal, read_withdrawals
from sessions.people.notes import notes_by_file
from sessions.people.participants import read_participants, read_visits
from sessions.records import read_late_record, read_record
from sessions.session import Session
from sessions.storage import staging
from sessions.storage.atomic import PARTIAL_SUFFIX, write_atomically

PLACES_SHOWN = 12


@dataclass
class Traces:
    """What one folder holds of a participant."""

    folder: Path
    paths: list[Path] = field(default_factory=list)
    """Files and whole folders to delete."""
    takes: set[str] = field(default_factory=set)
    is_listed: bool = False
    """Whether `participants.yaml` or `visits.yaml` has an entry for them."""
    unreached: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        inside = (file for path in self.paths if not path.is_symlink() for file in path.rglob("*"))
        sizes = [file.lstat().st_size for file in {*self.paths, *inside} if file.is_file()]
        places = dict.fromkeys(path.relative_to(self.folder).parts[0] for path in self.paths)
        shown = [*list(places)[:PLACES_SHOWN], *["..."] * (len(places) > PLACES_SHOWN)]
        shown += ["their details"] * self.is_listed
        listing = f" ({', '.join(shown)})" * bool(shown)
        return f"{self.folder}: {len(sizes)} files, {sum(sizes) / 1e6:,.1f} MB{listing}"

    def delete(self) -> None:
        for path in self.paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def names_user(text: str, user: int) -> bool:
    return bool(re.search(rf"(?<![a-z])user ?0*{user}(?![0-9])", text, re.IGNORECASE))


def is_trial_of(path: Path, user: int) -> bool:
    return bool(re.match(rf"user0*{user}-", path.name, re.IGNORECASE))


def find_traces(session: Session, user: int) -> Traces:
    """Everything of a user in a session, whether accepted, rejected or cut off. Changes nothing."""
    folder, found = session.folder, Traces(session.folder)
    homes = [p for p in folder.iterdir() if re.fullmatch(rf"(user)?0*{user}", p.name.lower())]
    for file in session.ignored:
        stream = parse_stream(file.stem)
        if stream and stream[0].user != user and set(homes) & set(file.parents):
            raise XgaitError(f"{file} is someone else's and would be deleted. Move it first.")
    loose = [path for pattern in ("*", "*/*", "user*/*/*") for path in folder.glob(pattern)]
    stages = [
        stage
        for stage in folder.glob(f"{layout.INCOMING_FOLDER}/*/")
        if (stage / f"user{user}").exists()
        or any(names_user(_trial_named(draft), user) for draft in stage.glob("[!.]*.json"))
    ]
    own = [trial for trial in session if trial.id.user == user]
    paths = [*homes, *stages, *(path for path in loose if is_trial_of(path, user))]
    paths += [file for t in own for file in (*t.files.values(), t.truth_file) if file]
    chosen = set(paths)
    found.paths = [path for path in dict.fromkeys(paths) if chosen.isdisjoint(path.parents)]

    found.takes = {stage.name for stage in stages} | set(_takes_in(folder, found.paths, user))
    if earlier := read_withdrawals(folder).get(user):
        found.takes |= set(earlier.takes)
    found.is_listed = user in read_participants(folder).users | read_visits(folder).users
    notes = notes_by_file(folder)
    about = [file for file, n in notes.items() if names_user(f"{n.trial} {n.text}", user)]
    found.paths += about
    if found.paths and len(notes) > len(about):
        found.unreached.append(
            f"{len(notes) - len(about)} other notes in {folder / layout.NOTES_FOLDER} do not name "
            f"user {user} and stay. Read them for a mention in other words."
        )
    found.unreached += [
        f"{file} is a link and only the link goes. Delete {file.resolve()} yourself."
        for path in found.paths
        for file in ([path] if path.is_symlink() else path.rglob("*"))
        if file.is_symlink()
    ]
    return found


def erase(found: Traces, user: int) -> None:
    """Delete what was found in a session. After a crash, finding and erasing again finishes it."""
    folder = found.folder
    if (folder / layout.SESSION_FILE).exists():
        note = Withdrawal(user=user, when=staging.now(), takes=tuple(sorted(found.takes)))
        write_atomically(folder / layout.withdrawal_file(user), note.model_dump_json(indent=1))
    found.delete()
    people, visits = read_participants(folder), read_visits(folder)
    retakes = tuple(take for take in visits.retakes if take not in found.takes)
    for name, before, changes in (
        (layout.PARTICIPANTS_FILE, people, {}),
        (layout.VISITS_FILE, visits, {"retakes": retakes}),
    ):
        users = {number: entry for number, entry in before.users.items() if number != user}
        if (after := before.model_copy(update=changes | {"users": users})) != before:
            write_atomically(folder / name, dump_model(after))
    for place in (folder, folder / layout.NOTES_FOLDER):
        for half_written in place.glob(f".*{PARTIAL_SUFFIX}"):
            half_written.unlink()


def _trial_named(draft: Path) -> str:
    data = read_json_document(draft).data
    return str(data.get("trial")) if isinstance(data, dict) else ""


def _takes_in(folder: Path, paths: Iterable[Path], user: int) -> Iterator[str]:
    roots = [folder, *(path for path in paths if path.is_dir())]
    for name, read in ((layout.RECORD_FOLDER, read_record), (layout.LATE_FOLDER, read_late_record)):
        for file in (f for root in roots for f in root.glob(f"user{user}/{name}/[!.]*.json")):
            with suppress(XgaitError):  # a damaged record is deleted like any other
                if take := read(file).take:
                    yield take
