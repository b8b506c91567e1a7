"""Single files, such as a drawing, which replace only what xgait itself wrote."""

import hashlib
from contextlib import suppress
from pathlib import Path

from rigs import XgaitError
from sessions.storage.account import state_folder
from sessions.storage.atomic import checksum, write_atomically


def may_replace(file: Path) -> bool:
    """Tell whether a file is absent, or exactly as xgait wrote it."""
    return not file.exists() or (file.is_file() and _note_of(checksum(file)).exists())


def check_may_replace(*files: Path, option: str = "--out") -> None:
    for file in files:
        if not may_replace(file):
            raise XgaitError(
                f"{file} exists, and is not as xgait wrote it, so it will not be replaced. "
                f"Move or delete it, or choose another {option}."
            )


def note_as_ours(file: Path) -> None:
    """Remember a file's content, so that it is recognised wherever it is moved."""
    _note(checksum(file))


def write_own_file(file: Path, content: bytes | str) -> None:
    """Write a file whole, unless one of the user's is in the way."""
    content = content.encode() if isinstance(content, str) else content
    _note(hashlib.sha256(content).hexdigest())
    check_may_replace(file)
    write_atomically(file, content)


def _note(digest: str) -> None:
    with suppress(OSError):  # without the note, a later run only refuses to replace the file
        write_atomically(_note_of(digest), b"", sync=False)


def _note_of(digest: str) -> Path:
    return state_folder() / "files" / digest
