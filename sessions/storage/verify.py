"""Checks a session's files against its records."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rigs import XgaitError, load_model
from sessions import layout
from sessions.logs.run_log import log_files
from sessions.records import (
    FileEntry,
    LateRecord,
    SessionInfo,
    TrialRecord,
    as_recorded,
    read_any_record,
)
from sessions.storage import staging
from sessions.storage.atomic import checksum
from sessions.storage.manifest import MANIFEST_FILE, exported_rooms, published_files, read_manifest
from sessions.storage.second_copy import ForeignSecondCopyError, find_second_copy

_READING_THREADS = 4

Record = TrialRecord | LateRecord

Progress = Callable[[int, int], None]


@dataclass
class Verification:
    """What `verify` found. The session is sound if there are no problems."""

    trials: int = 0
    rejected: int = 0
    overridden: int = 0
    """How many of the trials count on the operator's word."""
    logs: int = 0
    """How many log files there are. They have no checksums."""
    files: int = 0
    size: int = 0
    problems: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    """Late files that have not been attached yet."""
    second_copy: str | None = None
    """How far the second copy was checked. What is wrong in it is among the problems."""


def verify(folder: Path, progress: Progress = lambda done, total: None) -> Verification:
    """Compare every recorded file with its checksum, in the session and in its second copy."""
    if not (folder / layout.SESSION_FILE).is_file():
        if (folder / MANIFEST_FILE).is_file():
            return _verify_export(folder, progress)
        reason = f"has no {layout.SESSION_FILE}" if folder.is_dir() else "is not a folder"
        raise XgaitError(
            f"{folder} {reason}, so there are no checksums to verify. "
            "Name a session that xgait recorded, or an export."
        )
    load_model(folder / layout.SESSION_FILE, SessionInfo)  # This refuses a later release's layout.
    found = Verification()
    roots = [folder, *sorted(folder.glob(f"{layout.REJECTED_FOLDER}/*/"))]
    records = {root: _read_records(root, found) for root in roots}
    _check_accepted(folder, records[folder], found)
    entries = [
        (root, entry) for root in roots for record in records[root] for entry in record.files
    ]
    found.problems += _check_files(entries, progress)
    found.rejected = len(roots) - 1
    found.logs = len(log_files(folder / layout.LOGS_FOLDER))
    found.files = len(entries)
    found.size = sum(entry.size for _, entry in entries)
    _check_second_copy(folder, records, found, progress)
    return found


def _check_second_copy(
    folder: Path, records: dict[Path, list[Record]], found: Verification, progress: Progress
) -> None:
    """Check what has been copied. A copy that is away or behind is no fault: the nodes wait."""
    try:
        copy = find_second_copy(folder)
    except ForeignSecondCopyError as error:
        found.problems.append(str(error))
        return
    except XgaitError as error:
        found.second_copy = f"not checked. {error}"
        return
    if copy is None:
        return
    known = {as_recorded(record).model_dump_json() for own in records.values() for record in own}
    entries: list[tuple[Path, FileEntry]] = []
    uncopied = 0
    for root, own in records.items():
        copied_root = copy / root.relative_to(folder)
        copied = {record.model_dump_json(): record for record in _read_records(copied_root, found)}
        for record in own:
            if record.model_dump_json() in copied:
                entries += [(copied_root, entry) for entry in record.files]
            else:
                uncopied += 1
        found.problems += [
            f"{copied_root / staging.record_path(record)}: the second copy has take {record.take}, "
            f"which is not as in {folder}. If the session has lost it, restore it from there. "
            "If the session has its own, resume recording to have that copied."
            for record in copied.values()
            if as_recorded(record).model_dump_json() not in known
        ]
    found.problems += _check_files(entries, progress)
    found.second_copy = f"{len(entries)} files checked in {copy}."
    if uncopied:
        found.second_copy += f" It lacks {uncopied} records and their files. Resume to copy them."


def _verify_export(folder: Path, progress: Progress) -> Verification:
    digests = read_manifest(folder)
    present = set(published_files(folder))
    entries = [
        FileEntry(path=path, size=(folder / path).stat().st_size, sha256=digests[path])
        for path in sorted(present & digests.keys())
    ]
    found = Verification(files=len(entries), size=sum(entry.size for entry in entries))
    found.problems += _check_files([(folder, entry) for entry in entries], progress)
    for paths, problem in (
        (digests.keys() - present, "missing. Restore it from a copy."),
        (present - digests.keys(), f"{MANIFEST_FILE} does not list it. Move it away."),
    ):
        found.problems += [f"{folder / path}: {problem}" for path in sorted(paths)]
    with suppress(XgaitError):  # A damaged rig is among the problems already.
        found.trials = sum(map(len, exported_rooms(folder)))
    return found


def _read_records(root: Path, found: Verification) -> list[Record]:
    records = []
    for pattern in (layout.RECORDS, layout.LATE_RECORDS):
        for file in sorted(root.glob(pattern)):
            try:
                record = read_any_record(file)
                if root / staging.record_path(record) != file:
                    raise XgaitError(f"{file}: this is the record of {record.trial}. Name it back.")
                records.append(record)
            except (XgaitError, OSError) as error:
                found.problems.append(str(error))
    return records


def _check_accepted(folder: Path, records: list[Record], found: Verification) -> None:
    trials = {record.trial: record for record in records if isinstance(record, TrialRecord)}
    late = {(record.trial, record.source) for record in records if isinstance(record, LateRecord)}
    found.trials = len(trials)
    found.overridden = sum(1 for record in trials.values() if record.override)
    found.pending = [
        f"{name} {device}"
        for name, record in trials.items()
        for device, stream in record.streams.items()
        if stream.pending and (name, device) not in late
    ]
    found.problems += [
        f"{folder / staging.record_path(record)}: its take has no record. Restore that record."
        for record in records
        if record.trial not in trials or trials[record.trial].take != record.take
    ]
    for version, digest in {(record.rig_version, record.rig_sha256) for record in trials.values()}:
        file = folder / layout.rig_version_file(version)
        if not file.is_file() or digest not in (None, checksum(file)):
            found.problems.append(f"{file}: missing, or edited since recording. Restore it.")
    for version in sorted({record.calibration_version or 0 for record in trials.values()} - {0}):
        file = folder / layout.calibration_version_file(version)
        if not file.is_file():
            found.problems.append(f"{file}: missing. Restore it from a copy.")
    listed = set(staging.paths_of(records))
    found.problems += [
        f"{file}: no record lists it. If recording was cut off, resume it; if not, restore the "
        "record or move the file away."
        for file in sorted(folder.glob("user*/*/user*"))
        if file.relative_to(folder).as_posix() not in listed
        and file.parent.name not in (layout.RECORD_FOLDER, layout.LATE_FOLDER)
    ]


def _check_files(entries: list[tuple[Path, FileEntry]], progress: Progress) -> list[str]:
    problems = []
    with ThreadPoolExecutor(_READING_THREADS) as pool:
        for done, problem in enumerate(pool.map(lambda item: check_file(*item), entries), 1):
            if problem:
                problems.append(problem)
            progress(done, len(entries))
    return problems


def check_file(root: Path, entry: FileEntry) -> str | None:
    """Read a recorded file, and say what is wrong with it, if anything."""
    file = root / entry.path
    if problem := entry.size_problem(file):
        return problem
    try:
        if checksum(file) == entry.sha256:
            return None
    except OSError as error:
        return f"{file}: {error.strerror}. Restore it from a copy."
    return f"{file}: its checksum differs from the record's. Restore it from a copy."
