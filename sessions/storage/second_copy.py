"""Which folder is a session's second copy. A second copy serves one session in one place."""

from pathlib import Path

from rigs import XgaitError, load_model
from sessions import layout
from sessions.records import SessionInfo
from sessions.storage.location import (
    find_original,
    holds_session,
    is_same_folder,
    read_location,
    recorded_in,
)

_ANOTHER_FOLDER = "To start a new second copy, resume with --second-copy and another folder."


class ForeignSecondCopyError(XgaitError):
    """The folder of the second copy is in use by another session."""


def find_second_copy(folder: Path) -> Path | None:
    """Return a session's own second copy, ready to be read or written.

    It is None if the session has none, and for a copy of a session, whose `session.yaml` still
    names the original's.

    :raises XgaitError: if it is not mounted, or cannot be shown to be this session's.
    """
    info = load_model(folder / layout.SESSION_FILE, SessionInfo)
    if not info.second_copy or is_same_folder(Path(info.second_copy), folder):
        return None
    copy = Path(info.second_copy)
    if original := find_original(folder, info):
        if read_location(folder):
            return None
        # Without a location the evidence is too weak to drop a second copy unasked.
        raise XgaitError(
            f"{folder} seems to be a copy of {original}, and the second copy {copy} can serve "
            f"only one of them. If it is this one's, move {original} into another folder. "
            f"{_ANOTHER_FOLDER}"
        )
    if not (copy / layout.SESSION_FILE).is_file():
        raise XgaitError(f"The second copy {copy} is not there. Mount it. {_ANOTHER_FOLDER}")
    _check_owner(folder, copy, info.id)
    return copy


def check_new_second_copy(folder: Path, copy: Path, session_id: str) -> None:
    """Refuse a folder unless it is empty, or is this session's second copy under a new name."""
    if copy.is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(copy):
        raise XgaitError(f"The second copy {copy} overlaps {folder}. Choose another disk.")
    if not copy.parent.is_dir():
        raise XgaitError(f"{copy.parent} is missing, so there can be no second copy. Mount it.")
    if (copy / layout.SESSION_FILE).is_file():
        _check_owner(folder, copy, session_id)
    elif copy.is_file() or any(copy.glob("[!.]*")):
        raise XgaitError(f"{copy} holds other files. Choose an empty folder for the second copy.")


def _check_owner(folder: Path, copy: Path, session_id: str) -> None:
    if not holds_session(copy, session_id):
        raise ForeignSecondCopyError(
            f"{copy} holds other files: its {layout.SESSION_FILE} is not that of {folder}. "
            f"Mount the right disk. {_ANOTHER_FOLDER}"
        )
    owner = recorded_in(copy, session_id)
    if owner and not is_same_folder(owner, folder):
        raise ForeignSecondCopyError(
            f"{copy} belongs to {owner}, and cannot serve {folder} too. {_ANOTHER_FOLDER}"
        )
