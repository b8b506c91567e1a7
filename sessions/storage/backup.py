"""Brings a session's second copy up to date.

A file counts as copied because of its content, never because of its name. Whatever else the copy
holds under that name goes to the copy's own `rejected/`, so no recording is ever overwritten.
"""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from rigs import XgaitError
from sessions import layout
from sessions.records import LateRecord, Rejection, TrialRecord, as_recorded, read_any_record
from sessions.storage import staging
from sessions.storage.atomic import checksum, copy_atomically, make_private_folder, move
from sessions.storage.privacy import close_to_others

_CHANGEABLE = {
    layout.SESSION_FILE,
    layout.LOCATION_FILE,
    layout.PARTICIPANTS_FILE,
    layout.VISITS_FILE,
    layout.WITHDRAWALS_FOLDER,
}


def update_second_copy(
    session: Path,
    copy: Path,
    changed: Iterable[PurePosixPath],
    reread: Mapping[PurePosixPath, str],
) -> None:
    """Copy these files and folders of a session, and read each new file back.

    :param reread: files to compare with these checksums even if an earlier run copied them. For
        others the size and an identical record are enough, so resuming need not read a whole study.
    """
    make_private_folder(copy)
    staging.finish_all_moving_out(copy)
    files = _files_in(session, [*changed, *reread])
    records = {file: record for file in files if (record := _record_in(session, file))}
    checksums = dict(reread)
    copied_before = set()
    for file, record in records.items():
        is_copied = _record_in(copy, file) == record
        for entry in record.files:
            path = file.parents[2] / entry.path
            checksums[path] = entry.sha256
            if is_copied and path not in reread and not entry.size_problem(copy / path):
                copied_before.add(path)

    def copy_files(chosen: set[PurePosixPath]) -> None:
        # A record follows its files, as it does in the session.
        for file in sorted(chosen - copied_before, key=lambda file: (file in records, file)):
            is_unlisted = file.match("user*/*/*") and file not in checksums and file not in records
            if is_unlisted and (copy / file).exists():
                continue  # Without a sound record, nothing shows which of the two is right.
            _copy(session, copy, file, checksums.get(file) or checksum(session / file))

    # A replaced take makes way before its successor comes.
    rejected = {file for file in files if _is_rejected(file)}
    copy_files(rejected)
    for file in records.keys() - rejected:
        _retire_other_take(copy, file, records[file])
    copy_files(files - rejected)
    for file in records.keys() - rejected:
        _drop_rejected_twin(copy, records[file])


def _files_in(session: Path, paths: Iterable[PurePosixPath]) -> set[PurePosixPath]:
    files = set()
    for path in paths:
        for file in [session / path, *(session / path).rglob("*")]:
            relative = PurePosixPath(*file.relative_to(session).parts)
            is_hidden = any(part.startswith(".") for part in relative.parts)
            is_log = relative.parts[:1] == (layout.LOGS_FOLDER,)  # Logs grow, and are no data.
            if not is_hidden and not is_log and file.is_file():
                files.add(relative)
    return files


def _is_rejected(file: PurePosixPath) -> bool:
    return file.parts[0] == layout.REJECTED_FOLDER


def _has_checksum(file: Path, expected: str) -> bool:
    return file.is_file() and checksum(file) == expected


def _record_in(folder: Path, file: PurePosixPath) -> TrialRecord | LateRecord | None:
    """Return the record at a path. A damaged one is None, and is handled like any other file."""
    if not (file.match(layout.RECORDS) or file.match(layout.LATE_RECORDS)):
        return None
    try:
        return read_any_record(folder / file) if (folder / file).is_file() else None
    except XgaitError:
        return None


def _retire_other_take(copy: Path, file: PurePosixPath, record: TrialRecord | LateRecord) -> None:
    """Set aside what the copy has in a record's place, together with the files that it lists."""
    other = _record_in(copy, file)
    if other is None or as_recorded(other) == as_recorded(record):
        return
    leaving = [other]
    if isinstance(other, TrialRecord):
        pattern = layout.late_record_pattern(staging.trial_of(other))
        for late_file in copy.glob(pattern):
            late = _record_in(copy, PurePosixPath(*late_file.relative_to(copy).parts))
            if late and late.take != record.take:
                leaving.append(late)
    rejection = Rejection(
        trial=record.trial,
        kind="replaced",
        reason=f"The session has other files under this name, of take {record.take}.",
        when=staging.now(),
    )
    staging.move_out(copy, staging.paths_of(leaving), staging.unique_name(), rejection)


def _drop_rejected_twin(copy: Path, record: TrialRecord | LateRecord) -> None:
    """Clear the folder that a take had under `rejected/` before the operator accepted it.

    Otherwise a session that is restored from the copy would have the take twice.
    """
    if not (isinstance(record, TrialRecord) and record.override and record.take):
        return
    twin = copy / layout.rejected_folder(record.trial, record.take)
    if not twin.is_dir():
        return
    for file in sorted(path for path in twin.rglob("[!.]*") if path.is_file()):
        within = PurePosixPath(*file.relative_to(twin).parts)
        is_bookkeeping = within.name == layout.REJECTION_FILE or _record_in(twin, within)
        if not is_bookkeeping and not _has_checksum(copy / within, checksum(file)):
            _set_aside(copy, PurePosixPath(*file.relative_to(copy).parts))
    shutil.rmtree(twin)


def _differs_only_by_override(session: Path, copy: Path, file: PurePosixPath) -> bool:
    ours = _record_in(session, file)
    theirs = _record_in(copy, file)
    return ours is not None and theirs is not None and as_recorded(ours) == as_recorded(theirs)


def _copy(session: Path, copy: Path, file: PurePosixPath, expected: str) -> None:
    source = session / file
    target = copy / file
    if target.is_file():
        if checksum(target) == expected:
            return
        if file.parts[0] not in _CHANGEABLE and not _differs_only_by_override(session, copy, file):
            if checksum(source) != expected:
                return  # The session's file is damaged too, and may be the worse of the two.
            _set_aside(copy, file)
    if _is_rejected(file):
        accepted = PurePosixPath(*file.parts[2:])
        if _has_checksum(copy / accepted, expected) and not _has_checksum(
            session / accepted, expected
        ):
            move(copy / accepted, target)
            return
    copy_atomically(source, target)
    close_to_others(target)
    written = checksum(target)
    if written != expected and written != checksum(source):
        target.unlink()
        raise XgaitError(f"{target} does not read back as written. Use another disk for the copy.")


def _set_aside(copy: Path, file: PurePosixPath) -> None:
    """Keep a stray or damaged file under a name that begins with its trial's, for withdrawal."""
    if _is_rejected(file):
        name = file.parts[1]
        within = PurePosixPath(*file.parts[2:])
    else:
        name = file.name
        within = file
    move(copy / file, copy / layout.rejected_folder(name, staging.unique_name()) / within)
