"""Moves files into and out of a session in steps that can be finished after a crash.

Files are gathered in `.incoming/<take>`, laid out as in the session. Writing their record there
commits them: the files then move in, and the record last. Files leave by way of `.outgoing`, in the
opposite order: the reason is written, then the records move, then the files.
"""

import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from rigs import XgaitError
from sessions import layout
from sessions.names import TrialId, parse_trial
from sessions.records import (
    FileEntry,
    LateRecord,
    Rejection,
    TrialRecord,
    read_late_record,
    read_record,
)
from sessions.storage.atomic import checksum, move, sync_file, write_atomically
from sessions.storage.privacy import close_to_others

_LEAVING = "leaving.txt"


@dataclass(frozen=True)
class Stage:
    """A folder in which a take's files are gathered. Any process may write into it."""

    folder: Path
    take: str

    def path(self, file: PurePosixPath) -> Path:
        """Return where to write the file that will be `file` in the session."""
        (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / file

    def entries(self) -> tuple[FileEntry, ...]:
        """Sync and checksum what has been written."""
        files = sorted(self.folder.glob("user*/*/[!.]*"))
        for file in files:
            sync_file(file)
        return tuple(
            FileEntry(
                path=file.relative_to(self.folder).as_posix(),
                size=file.stat().st_size,
                sha256=checksum(file),
            )
            for file in files
        )


def now() -> datetime:
    return datetime.now().astimezone()


def unique_name() -> str:
    return f"{now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"


def trial_of(record: TrialRecord | LateRecord | Rejection) -> TrialId:
    if not (trial := parse_trial(record.trial)):
        raise XgaitError(f"A record names the trial {record.trial!r}. Restore it from a copy.")
    return trial


def record_path(record: TrialRecord | LateRecord) -> PurePosixPath:
    if isinstance(record, LateRecord):
        return layout.late_record_file(trial_of(record), record.source)
    return layout.record_file(trial_of(record))


def write_record(folder: Path, record: TrialRecord | LateRecord) -> None:
    write_atomically(folder / record_path(record), record.model_dump_json(exclude_none=True) + "\n")


def staged_record(folder: Path) -> TrialRecord | LateRecord | None:
    """Return the record that committed a stage before a crash, if there is one."""
    for file in folder.glob(layout.RECORDS):
        return read_record(file)
    for file in folder.glob(layout.LATE_RECORDS):
        return read_late_record(file)
    return None


def root_of(session: Path, trial: TrialId, take: str | None) -> Path:
    """Return the take's folder under `rejected/` if it has one, and otherwise the session."""
    rejected = session / layout.rejected_folder(trial, take or "")
    return rejected if rejected.exists() else session


def records_of(root: Path, trial: TrialId) -> list[TrialRecord | LateRecord]:
    """Read a trial's record and its late ones, in a session or in a rejected take's folder."""
    file = root / layout.record_file(trial)
    own = [read_record(file)] if file.exists() else []
    return [*own, *map(read_late_record, sorted(root.glob(layout.late_record_pattern(trial))))]


def paths_of(records: Iterable[TrialRecord | LateRecord]) -> list[str]:
    """List the paths of the records, and then those of their files."""
    records = list(records)
    files = [entry.path for record in records for entry in record.files]
    return [str(record_path(record)) for record in records] + files


def staged_paths(stage: Path, trial: TrialId) -> list[str]:
    """List what a committed stage still holds: its records, and then their files."""
    return [path for path in paths_of(records_of(stage, trial)) if (stage / path).exists()]


def move_in(stage: Path, root: Path, paths: list[str]) -> None:
    """Move a stage's `staged_paths` into `root`, and remove the stage."""
    close_to_others(stage)
    for path in reversed(paths):
        move(stage / path, root / path)
    shutil.rmtree(stage)


def set_aside_unlisted(session: Path, rejected: Path, trial: TrialId) -> PurePosixPath:
    """Give the files that someone has put in a rejected take's folder a folder of their own."""
    known = {layout.REJECTION_FILE, *paths_of(records_of(rejected, trial))}
    target = layout.rejected_folder(trial, unique_name())
    for file in sorted(rejected.rglob("[!.]*")):
        path = file.relative_to(rejected)
        if not file.is_dir() and path.as_posix() not in known:
            move(file, session / target / path)
    return target


def move_out(session: Path, paths: list[str], name: str, rejection: Rejection) -> PurePosixPath:
    """Move accepted files to a new folder under `rejected/`, and return that folder."""
    target = layout.rejected_folder(rejection.trial, name)
    outgoing = session / layout.OUTGOING_FOLDER / target.name
    write_atomically(outgoing / layout.REJECTION_FILE, rejection.model_dump_json(indent=1))
    write_atomically(outgoing / _LEAVING, "\n".join(paths))
    close_to_others(outgoing)
    _finish_moving_out(session, outgoing)
    return target


def finish_all_moving_out(session: Path) -> None:
    """Finish each `move_out` that was cut off."""
    for outgoing in list(session.glob(f"{layout.OUTGOING_FOLDER}/[!.]*")):
        _finish_moving_out(session, outgoing)


def _finish_moving_out(session: Path, outgoing: Path) -> None:
    leaving = outgoing / _LEAVING
    if leaving.exists():
        for path in leaving.read_text(encoding="utf-8").splitlines():
            if (session / path).exists():
                move(session / path, outgoing / path)
        leaving.unlink()
    if any(outgoing.glob("user*")):
        move(outgoing, session / layout.REJECTED_FOLDER / outgoing.name)
    else:
        shutil.rmtree(outgoing)
