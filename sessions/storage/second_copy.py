"""A second, verified copy of a session on another disk."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from rigs import XgaitError, load_model
from sessions import layout
from sessions.records import SessionInfo
from sessions.storage.atomic import checksum, copy_atomically, move

_CHANGEABLE = {layout.SESSION_FILE, layout.PARTICIPANTS_FILE, layout.VISITS_FILE}


def check_second_copy(session: Path, copy: Path, session_id: str) -> None:
    """Refuse a folder that overlaps the session or holds something else."""
    if copy.is_relative_to(session.resolve()) or session.resolve().is_relative_to(copy):
        raise XgaitError(f"The second copy {copy} overlaps {session}. Choose another disk.")
    if not copy.parent.is_dir():
        raise XgaitError(f"{copy.parent} is missing, so there can be no second copy. Mount it.")
    if (copy / layout.SESSION_FILE).exists():
        if load_model(copy / layout.SESSION_FILE, SessionInfo).id == session_id:
            return
    elif not any(copy.glob("[!.]*")):
        return
    raise XgaitError(f"{copy} holds other files. Choose an empty folder for the second copy.")


def update_second_copy(session: Path, copy: Path, changed: Iterable[PurePosixPath]) -> None:
    """Bring these files and folders up to date. No recording in the copy is ever overwritten."""
    files = {
        file.relative_to(session)
        for path in changed
        for file in [session / path, *(session / path).rglob("*")]
        if file.is_file()
    }
    for file in sorted(files, key=_copying_order):
        if not any(part.startswith(".") for part in file.parts):
            _copy(session, copy, file)


def _copying_order(file: Path) -> tuple[bool, bool, bool, Path]:
    """A replaced take makes way before its successor comes, and records follow their files."""
    is_rejected = file.parts[0] == layout.REJECTED_FOLDER
    return file.name != layout.SESSION_FILE, not is_rejected, file.suffix == ".json", file


def _copy(session: Path, copy: Path, file: Path) -> None:
    source, target = session / file, copy / file
    if target.exists() and str(file) not in _CHANGEABLE:
        return
    expected = checksum(source)
    if file.parts[0] == layout.REJECTED_FOLDER:
        once_accepted = copy.joinpath(*file.parts[2:])
        if once_accepted.is_file() and checksum(once_accepted) == expected:
            move(once_accepted, target)
            return
    copy_atomically(source, target)
    if checksum(target) != expected:
        target.unlink()
        raise XgaitError(f"{target} does not read back as written. Use another disk for the copy.")
