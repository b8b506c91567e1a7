"""Checks a session's files against its records."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rigs import XgaitError, load_model
from sessions import layout
from sessions.records import (
    FileEntry,
    LateRecord,
    SessionInfo,
    TrialRecord,
    read_late_record,
    read_record,
)
from sessions.storage import staging
from sessions.storage.atomic import checksum
from sessions.storage.manifest import MANIFEST_FILE, exported_rooms, published_files, read_manifest


@dataclass
class Verification:
    """What `verify` found. The session is sound if there are no problems."""

    trials: int = 0
    rejected: int = 0
    files: int = 0
    size: int = 0
    problems: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    """Late files that have not been attached yet."""


def verify(folder: Path) -> Verification:
    """Read every recorded file, accepted or rejected, and compare it with its checksum."""
    if not (folder / layout.SESSION_FILE).is_file():
        if (folder / MANIFEST_FILE).is_file():
            return _verify_export(folder)
        reason = f"has no {layout.SESSION_FILE}" if folder.is_dir() else "is not a folder"
        raise XgaitError(
            f"{folder} {reason}, so there are no checksums to verify. "
            "Name a session that xgait recorded, or an export."
        )
    load_model(folder / layout.SESSION_FILE, SessionInfo)  # refuses a later release's layout
    found = Verification()
    accepted = _read_records(folder, found)
    _check_accepted(folder, accepted, found)
    entries = [(folder, entry) for record in accepted for entry in record.files]
    for root in sorted(folder.glob(f"{layout.REJECTED_FOLDER}/*/")):
        found.rejected += 1
        entries += [
            (root, entry) for record in _read_records(root, found) for entry in record.files
        ]
    with ThreadPoolExecutor(4) as pool:
        found.problems += filter(None, pool.map(lambda item: check_file(*item), entries))
    found.files, found.size = len(entries), sum(entry.size for _, entry in entries)
    return found


def _verify_export(folder: Path) -> Verification:
    digests, present = read_manifest(folder), set(published_files(folder))
    entries = [
        FileEntry(path=path, size=(folder / path).stat().st_size, sha256=digests[path])
        for path in sorted(present & digests.keys())
    ]
    found = Verification(files=len(entries), size=sum(entry.size for entry in entries))
    with ThreadPoolExecutor(4) as pool:
        found.problems += filter(None, pool.map(lambda entry: check_file(folder, entry), entries))
    for paths, problem in (
        (digests.keys() - present, "missing. Restore it from a copy."),
        (present - digests.keys(), f"{MANIFEST_FILE} does not list it. Move it away."),
    ):
        found.problems += [f"{folder / path}: {problem}" for path in sorted(paths)]
    with suppress(XgaitError):  # a damaged rig is among the problems
        found.trials = sum(map(len, exported_rooms(folder)))
    return found


def _read_records(root: Path, found: Verification) -> list[TrialRecord | LateRecord]:
    records = []
    for pattern, read in ((layout.RECORDS, read_record), (layout.LATE_RECORDS, read_late_record)):
        for file in sorted(root.glob(pattern)):
            try:
                record = read(file)
                if root / staging.record_path(record) != file:
                    raise XgaitError(f"{file}: this is the record of {record.trial}. Name it back.")
                records.append(record)
            except (XgaitError, OSError) as error:
                found.problems.append(str(error))
    return records


def _check_accepted(
    folder: Path, records: list[TrialRecord | LateRecord], found: Verification
) -> None:
    trials = {record.trial: record for record in records if isinstance(record, TrialRecord)}
    late = {(record.trial, record.source) for record in records if isinstance(record, LateRecord)}
    found.trials = len(trials)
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
        if not (file := folder / layout.calibration_version_file(version)).is_file():
            found.problems.append(f"{file}: missing. Restore it from a copy.")
    listed = set(staging.paths_of(records))
    found.problems += [
        f"{file}: no record lists it. If recording was cut off, resume it; if not, restore the "
        "record or move the file away."
        for file in sorted(folder.glob("user*/*/user*"))
        if file.relative_to(folder).as_posix() not in listed
        and file.parent.name not in (layout.RECORD_FOLDER, layout.LATE_FOLDER)
    ]


def check_file(root: Path, entry: FileEntry) -> str | None:
    """What is wrong with a recorded file, if anything."""
    file = root / entry.path
    try:
        if (size := file.stat().st_size) != entry.size:
            problem = f"{size} bytes, recorded as {entry.size}"
        elif checksum(file) != entry.sha256:
            problem = "its checksum differs from the record's"
        else:
            return None
    except OSError as error:
        problem = "missing" if isinstance(error, FileNotFoundError) else str(error.strerror)
    return f"{file}: {problem}. Restore it from a copy."
