"""Removing one participant from a session: the one case in which a recording is deleted."""

import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rigs import XgaitError, dump_model
from rigs.document import read_json_document
from sessions import layout
from sessions.formats.labels_csv import LABELS_FILE, labels_file, remove_rows
from sessions.logs.entries import EntryTest, logs_with, remove_entries
from sessions.names import parse_stream, parse_trial
from sessions.people.consent import Withdrawal, read_withdrawals
from sessions.people.notes import notes_by_file
from sessions.people.participants import read_participants, read_visits
from sessions.records import read_late_record, read_record
from sessions.session import Session
from sessions.storage import staging
from sessions.storage.atomic import PARTIAL_SUFFIX, write_atomically

PLACES_SHOWN = 12
RECORDING_SUFFIXES = {
    *(".dat", ".csi", ".pcap", ".pcapng", ".wav", ".npy"),
    *(".mp4", ".mov", ".sigmf-meta", ".sigmf-data"),
}


@dataclass
class Traces:
    """What one folder holds of a participant."""

    folder: Path
    paths: list[Path] = field(default_factory=list)
    """Files and whole folders to delete."""
    takes: set[str] = field(default_factory=set)
    is_listed: bool = False
    """Whether `participants.yaml` or `visits.yaml` has an entry for them."""
    logs: list[Path] = field(default_factory=list)
    """Logs with entries about them. Only those entries go."""
    missed: list[str] = field(default_factory=list)
    """Data of theirs that xgait may not delete. While any stays, the withdrawal is incomplete."""
    notes: list[str] = field(default_factory=list)
    """Places that may hold something, which only a person can judge."""
    rows: list[Path] = field(default_factory=list)
    """Their recordings that `labels.csv` may list."""
    referenced: list[Path] = field(default_factory=list)
    """Those of them that lie outside the folder, and so stay."""

    def __str__(self) -> str:
        sizes = [file.lstat().st_size for file in self.files()]
        places = list(dict.fromkeys(self._place_of(path) for path in self.paths))
        shown = places[:PLACES_SHOWN]
        if len(places) > PLACES_SHOWN:
            shown.append("...")
        if self.is_listed:
            shown.append("their details")
        if self.rows:
            shown.append(f"their rows in {LABELS_FILE}")
        if self.logs:
            shown.append("their lines in the logs")
        line = f"{self.folder}: {len(sizes)} files, {sum(sizes) / 1e6:,.1f} MB"
        return f"{line} ({', '.join(shown)})" if shown else line

    def files(self) -> set[Path]:
        """Return every file that would be deleted."""
        inside = (file for path in self.paths if not path.is_symlink() for file in path.rglob("*"))
        return {file for file in (*self.paths, *inside) if file.is_file()}

    def delete(self) -> None:
        for path in self.paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def _place_of(self, path: Path) -> str:
        return "all of it" if path == self.folder else path.relative_to(self.folder).parts[0]


def names_user(text: str, user: int) -> bool:
    return bool(re.search(rf"(?<![a-z])user ?0*{user}(?![0-9])", text, re.IGNORECASE))


def concerns(user: int, takes: Collection[str] = ()) -> EntryTest:
    """Return the test of whether a log's entry is about a user or one of their takes."""
    return lambda entry: (
        names_user(entry, user) or any(word in takes for word in re.findall(r"[\w-]+", entry))
    )


def is_trial_of(path: Path, user: int) -> bool:
    """Tell whether a file or a take's folder is named for one of the user's trials."""
    if re.match(rf"user0*{user}-", path.name, re.IGNORECASE):
        return True
    # Without the word, a name such as 3-12-2024.txt is more likely a date.
    return path.suffix.lower() in RECORDING_SUFFIXES and user_named_by(path) == user


def user_named_by(file: Path) -> int | None:
    """Return the user number in a Widar-style file name, with or without the word `user`."""
    stem = file.name.partition(".")[0]
    stream = parse_stream(stem)
    trial = stream[0] if stream else parse_trial(stem)
    return trial.user if trial else None


def find_traces(session: Session, user: int) -> Traces:
    """Find all of a user's takes in a session, whether accepted, rejected or cut off."""
    session.check_numbered()
    folder = session.folder
    found = Traces(folder)
    stages = _unfinished_takes(folder, user)
    loose = [path for pattern in ("*", "*/*", "user*/*/*") for path in folder.glob(pattern)]
    paths = [*_own_folders(session, user), *stages]
    paths += [path for path in loose if is_trial_of(path, user)]
    for trial in session:
        if trial.id.user == user:
            paths += filter(None, (*trial.found.values(), trial.truth_file))
    if labels_file(folder):
        paths = _paths_in_labelled_set(session, user, paths, found)
    chosen = set(paths)
    found.paths = [path for path in dict.fromkeys(paths) if chosen.isdisjoint(path.parents)]

    found.takes = {stage.name for stage in stages} | set(_takes_in(folder, found.paths, user))
    if earlier := read_withdrawals(folder).get(user):
        found.takes |= set(earlier.takes)
    found.is_listed = user in read_participants(folder).users | read_visits(folder).users
    found.logs = logs_with(folder / layout.LOGS_FOLDER, concerns(user, found.takes))
    _add_notes(found, user)
    return found


def _paths_in_labelled_set(
    session: Session, user: int, named: list[Path], found: Traces
) -> list[Path]:
    """Return what may be deleted where a table says whose files are whose, and note the rest.

    A name such as `3/` may mean an activity there, and the table may point into other folders.
    """
    from sessions.formats.recordings import recording_parts  # the readers are slow to import

    others = {f for trial in session if trial.id.user != user for f in trial.found.values()}
    others |= {parent for file in others for parent in file.parents}
    own = [file for trial in session if trial.id.user == user for file in trial.found.values()]
    parts = [part for file in own for part in recording_parts(file)]
    home = session.folder.resolve()
    found.rows = own
    found.referenced = [f for f in parts if not f.parent.resolve().is_relative_to(home)]
    if staying := [file for file in found.referenced if file.exists()]:
        found.missed.append(
            f"{LABELS_FILE} only refers to these originals, and xgait never changes the folder "
            "that it imported. Delete them yourself:" + "".join(f"\n    {f}" for f in staying)
        )
    elif found.referenced:
        found.notes.append(
            f"The originals, such as {found.referenced[0]}, are not there. They may be on a disk "
            "that is not mounted."
        )
    if len(found.referenced) < len(parts):
        found.notes.append("If this set is a copy, the folder that it was imported from.")
    if not session.has_rig:
        named = [path for path in named if path.name.lower().startswith("user")]
    keeping = others.union(found.referenced)
    return [path for path in (*named, *parts) if path not in keeping]


def links_out_of(found: Traces, going: Collection[Path]) -> list[str]:
    """Name the links whose targets would stay, if the paths in `going` are deleted."""
    lines = []
    for path in found.paths:
        for file in [path] if path.is_symlink() else path.rglob("*"):
            if file.is_symlink() and file.exists():
                target = file.resolve()
                if not any(place in going for place in (target, *target.parents)):
                    lines.append(f"{file} is a link, and only the link goes. Delete {target} too.")
    return lines


def erase(found: Traces, user: int) -> None:
    """Delete what was found in a session. After a crash, finding and erasing again finishes it."""
    folder = found.folder
    if (folder / layout.SESSION_FILE).exists():
        note = Withdrawal(user=user, when=staging.now(), takes=tuple(sorted(found.takes)))
        write_atomically(folder / layout.withdrawal_file(user), note.model_dump_json(indent=1))
    found.delete()
    if found.rows and (table := labels_file(folder)):
        remove_rows(table, set(found.rows))
    erase_details(folder, user, found.takes)
    remove_entries(folder / layout.LOGS_FOLDER, concerns(user, found.takes))
    for place in (folder, folder / layout.NOTES_FOLDER, folder / layout.LOGS_FOLDER):
        for half_written in place.glob(f".*{PARTIAL_SUFFIX}"):
            if half_written.is_file():
                half_written.unlink()


def erase_details(folder: Path, user: int, takes: Collection[str] = ()) -> None:
    """Take a user out of `participants.yaml` and `visits.yaml`."""
    people = read_participants(folder)
    if user in people.users:
        others = {number: person for number, person in people.users.items() if number != user}
        text = dump_model(people.model_copy(update={"users": others}))
        write_atomically(folder / layout.PARTICIPANTS_FILE, text, private=True)
    visits = read_visits(folder)
    remaining = visits.model_copy(
        update={
            "users": {number: visit for number, visit in visits.users.items() if number != user},
            "retakes": tuple(take for take in visits.retakes if take not in takes),
        }
    )
    if remaining != visits:
        write_atomically(folder / layout.VISITS_FILE, dump_model(remaining))


def _own_folders(session: Session, user: int) -> list[Path]:
    """Return the user's folders, provided that nobody else's recording has strayed into them."""
    name = re.compile(rf"(user)?0*{user}", re.IGNORECASE)
    folders = [path for path in session.folder.iterdir() if name.fullmatch(path.name)]
    for file in session.ignored:
        if user_named_by(file) not in (None, user) and set(folders) & set(file.parents):
            raise XgaitError(f"{file} is someone else's and would be deleted. Move it first.")
    return folders


def _unfinished_takes(folder: Path, user: int) -> list[Path]:
    return [
        stage
        for stage in folder.glob(f"{layout.INCOMING_FOLDER}/*/")
        if (stage / f"user{user}").exists()
        or any(names_user(_trial_named(draft), user) for draft in stage.glob("[!.]*.json"))
    ]


def _add_notes(found: Traces, user: int) -> None:
    notes = notes_by_file(found.folder)
    about = [file for file, note in notes.items() if names_user(f"{note.trial} {note.text}", user)]
    found.paths += about
    if found.paths and len(notes) > len(about):
        found.notes.append(
            f"{len(notes) - len(about)} other notes in {found.folder / layout.NOTES_FOLDER} do not "
            f"name user {user} and stay. Read them for a mention in other words."
        )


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
