"""Writing into a derived folder, where xgait replaces or deletes only what it wrote."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from rigs import XgaitError
from sessions import layout
from sessions.session import Session, Trial, open_session, rig_file_in
from sessions.storage.atomic import make_private_folder, write_atomically
from xgait_proc.derived.exports import is_export, with_origins
from xgait_proc.derived.ledger import (
    JOURNAL_FILE,
    LOCK_FILE,
    MARKER_FILE,
    Entry,
    Ledger,
    content_digest,
    read_summary,
)
from xgait_proc.derived.people import Person, merged, people_of, person_in, sampled_files
from xgait_proc.derived.registry import remember
from xgait_proc.derived.unrecorded import POOLED_FILES, recognise

CONFLICTS_SHOWN = 5

log = logging.getLogger(__name__)


class DerivedFolder:
    """An open folder of results. Only the process that opened it writes through it.

    Each file is entered in the journal before it appears, so a kill leaves none unaccounted for.
    Files are named by their path within the folder, with forward slashes.
    """

    def __init__(self, ledger: Ledger, journal: TextIO) -> None:
        self.path = ledger.folder
        self.written: set[str] = set()
        self._ledger = ledger
        self._journal = journal

    @property
    def entries(self) -> Mapping[str, Entry]:
        return self._ledger.entries

    @property
    def people(self) -> dict[str, Person]:
        """Everyone whom this run or an earlier one may have left in the folder, by key."""
        return {person.key: person for person in self._ledger.summary.people}

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Refuse, before any work is done, if a file of the user's has one of these names."""
        _check_replaceable(self._ledger, names)

    def has_version(self, name: str, version: str, person: str) -> bool:
        """Tell whether a person's file has been written from these very inputs."""
        entry = self.entries.get(name)
        if entry is None or (entry.version, entry.person) != (version, person):
            return False
        file = self.path / name
        return file.is_file() and file.stat().st_size > 0

    def write(
        self,
        name: str,
        content: bytes | str,
        *,
        person: str | None = None,
        version: str | None = None,
    ) -> Path:
        """Write a file whole, and return its path.

        :param person: the key of the one person whose data it holds. By default it pools everyone.
        :param version: identifies what it is made from.
        """
        self.check_replaceable([name])
        if isinstance(content, str):
            content = content.encode(errors="replace")
        file = self.path / name
        entry = Entry([content_digest(content)], person, version)
        self.written.add(name)
        earlier = self.entries.get(name, Entry())
        self._enter({name: Entry(earlier.digests + entry.digests, person)})
        write_atomically(file, content, sync=False)
        self._enter({name: entry})
        return file

    def reserve(self, owners: Mapping[str, str]) -> None:
        """Enter cache files that workers will write, each with the key of its person."""
        self.check_replaceable(owners)
        self._enter({name: Entry(person=person) for name, person in owners.items()})

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of these files that are as xgait wrote them. An edited one stays."""
        parents = set()
        for name in [name for name in names if name in self.entries]:
            file = self.path / name
            if self._ledger.is_ours(name):
                file.unlink()
                parents.add(file.parent)
            if not file.exists():
                del self._ledger.entries[name]
        for parent in sorted(parents - {self.path}, reverse=True):
            with suppress(OSError):  # it is not empty
                parent.rmdir()

    def remove_pooled(self) -> None:
        """Delete the files that pool several people, except those written since it was opened."""
        pooled = {name for name, entry in self.entries.items() if entry.person is None}
        self.remove(pooled - self.written)

    def _enter(self, entries: dict[str, Entry]) -> None:
        self._ledger.entries.update(entries)
        self._journal.writelines(map(self._ledger.journal_line, entries))
        self._journal.flush()


@contextmanager
def open_derived(out: Path, command: str, people: Iterable[Person]) -> Iterator[DerivedFolder]:
    """Lock a command's folder, and record that it holds these people before anything is written.

    If the block ends without an error, an earlier run's pooled files that it did not write again
    are deleted. Workers may write files named by a digest under `features/` and `fits/`.
    """
    out = out.absolute()
    people = merged(people)
    check_not_recordings(out)
    recognised = None if read_summary(out) else recognise(out)
    if recognised:
        _check_usable(recognised, command)  # a refusal leaves the folder untouched
    # Who may read a folder that the user keeps other work in is their decision.
    if not any(out.glob("*")) or (recognised and recognised.summary.commands):
        make_private_folder(out)
    with locked(out):
        ledger = Ledger.read(out) or recognised or recognise(out)
        if not (ledger.entries or ledger.digest_caches()):
            ledger.summary = ledger.summary.model_copy(update={"commands": ()})  # it is unused
        _check_usable(ledger, command)
        own_keys = {person.key for person in people}
        ledger.summary = ledger.summary.model_copy(
            update={
                "commands": ledger.summary.commands or (command,),
                "people": tuple(merged([*ledger.summary.people, *people])),
                "pooled": ledger.summary.pooled | own_keys,
            }
        )
        save_and_remember(ledger)
        for file in ledger.half_written():
            file.unlink(missing_ok=True)
        with (out / JOURNAL_FILE).open("a", encoding="ascii") as journal:
            folder = DerivedFolder(ledger, journal)
            yield folder
            if ledger.summary.commands == (command,):
                folder.remove_pooled()
                _drop_absent_people(ledger, own_keys, folder.written)
        save_and_remember(ledger)


def people_behind(captures: Iterable[Iterable[Path]]) -> list[Person]:
    """Identify the participants of captures, each given as its files."""
    return [with_origins(person, session) for session, person in people_of(captures)]


def participants(chosen: Iterable[tuple[Session, Trial]]) -> dict[tuple[str, int], Person]:
    """Identify the participants of some trials, by their session's name and user number."""
    captures: dict[tuple[Session, int], list[list[Path]]] = defaultdict(list)
    for session, trial in chosen:
        captures[session, trial.id.user].append(list(trial.found.values()))
    return {
        (session.name, user): with_origins(
            person_in(session.folder, user, sampled_files(own)), session.folder
        )
        for (session, user), own in captures.items()
    }


def people_pooled_in(folder: Path) -> list[Person]:
    """Return whom a model learnt from. A model that is adapted from it inherits them."""
    summary = read_summary(folder) or recognise(folder).summary
    return [person for person in summary.people if person.key in summary.pooled]


def save_and_remember(ledger: Ledger) -> None:
    ledger.save()
    remember(ledger.folder, ledger.summary, ledger.folder / MARKER_FILE)


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep every other xgait out of a derived folder. A killed process releases its lock."""
    (folder / layout.LEDGER_FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise XgaitError(f"Another xgait is writing {folder}. Let it finish.") from None
        log.warning("Waiting for another xgait to finish in %s.", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def check_not_recordings(out: Path) -> None:
    """Refuse an output folder that is a session or an export, or lies inside one."""
    out = out.resolve()
    if out.exists() and not out.is_dir():
        raise XgaitError(f"{out} is a file. Give --out a folder.")
    for folder in (out, *out.parents):
        if is_export(folder):
            raise XgaitError(f"{folder} is an export. Give --out a folder outside it.")
        if (folder / layout.SESSION_FILE).is_file() and (folder / layout.RIG_FILE).is_file():
            raise XgaitError(f"{folder} is a session. Give --out a folder outside it.")
    if _holds_trials(out):
        raise XgaitError(f"{out} is a session. Give --out a folder outside it.")


def _holds_trials(folder: Path) -> bool:
    try:
        return bool(rig_file_in(folder) and open_session(folder).trials)
    except XgaitError:
        return False


def _check_usable(ledger: Ledger, command: str) -> None:
    commands = ledger.summary.commands
    if commands and command not in commands:
        raise XgaitError(
            f"{ledger.folder} holds the results of 'xgait {commands[0]}'. "
            f"Give 'xgait {command}' a folder of its own with --out."
        )
    _check_replaceable(ledger, POOLED_FILES.get(command, ()))


def _check_replaceable(ledger: Ledger, names: Iterable[str]) -> None:
    theirs = [n for n in names if os.path.lexists(ledger.folder / n) and not ledger.is_ours(n)]
    if theirs:
        shown = ", ".join(theirs[:CONFLICTS_SHOWN])
        if len(theirs) > CONFLICTS_SHOWN:
            shown += f" and {len(theirs) - CONFLICTS_SHOWN} more"
        raise XgaitError(
            f"{ledger.folder} has files that xgait did not write, or that were edited since, and "
            f"it will not replace them: {shown}. Move them, or give --out another folder."
        )


def _drop_absent_people(ledger: Ledger, own_keys: set[str], written: set[str]) -> None:
    """After a finished run, stop listing those of whom nothing is left in the folder."""
    summary = ledger.summary
    earlier = [entry for name, entry in ledger.entries.items() if name not in written]
    pooled = summary.pooled if any(e.person is None for e in earlier) else frozenset(own_keys)
    people = summary.people
    if not ledger.digest_caches():
        present = pooled | {entry.person for entry in ledger.entries.values()}
        people = tuple(person for person in people if person.key in present)
    ledger.summary = summary.model_copy(update={"people": people, "pooled": pooled})
