"""Writes that a crash or a power cut leaves either whole or absent."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sessions.storage.privacy import is_open_to_others, make_private

PARTIAL_SUFFIX = ".partial"


def checksum(file: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sync_file(file: Path) -> None:
    with file.open("r+b") as stream:  # Windows syncs only files that are open for writing.
        os.fsync(stream.fileno())


def sync_folder(folder: Path) -> None:
    """Make the folder's entries durable. Windows cannot, and journals them anyway."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents durably."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def make_private_folder(folder: Path) -> None:
    """Create a folder for people's data, or close an existing one to other accounts.

    A folder that is closed already is left as it is, since its owner may have let a group in.
    """
    is_new = not folder.is_dir()
    make_folder(folder)
    if is_new or is_open_to_others(folder):
        make_private(folder)


@contextmanager
def replacing(file: Path, *, sync: bool = True, private: bool = False) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes become `file` only if the block ends without an error.

    :param sync: whether to wait for the disk. Results that can be computed again need not.
    :param private: whether to keep the file from other accounts, as `make_private` does.
    """
    if sync:
        make_folder(file.parent)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as stream:
            if private:
                make_private(partial)
            yield stream
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    if sync:
        sync_folder(file.parent)


def write_atomically(
    file: Path, content: bytes | memoryview | str, *, sync: bool = True, private: bool = False
) -> None:
    """Replace `file` with `content`, as `replacing` does. Text is stored as UTF-8."""
    with replacing(file, sync=sync, private=private) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def copy_atomically(source: Path, target: Path) -> None:
    with source.open("rb") as original, replacing(target) as stream:
        shutil.copyfileobj(original, stream)


def move(source: Path, target: Path) -> None:
    """Rename within one disk, durably, and never over something that is there."""
    if target.exists():
        raise FileExistsError(f"{target} is in the way of {source}. Move it elsewhere.")
    make_folder(target.parent)
    source.rename(target)
    sync_folder(target.parent)
