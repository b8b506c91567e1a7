"""Writes that a crash or a power cut leaves either whole or absent."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sync_file(file: Path) -> None:
    with file.open("r+b") as stream:  # Windows syncs only what is open for writing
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


@contextmanager
def replacing(file: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes become `file` only if the block ends without an error.

    :param sync: whether to wait for the disk. Results that can be computed again need not.
    """
    if sync:
        make_folder(file.parent)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as stream:
            yield stream
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    if sync:
        sync_folder(file.parent)


def write_atomically(file: Path, content: bytes | memoryview | str, *, sync: bool = True) -> None:
    """Replace `file` with `content`, as `replacing` does. Text is stored as UTF-8."""
    with replacing(file, sync=sync) as stream:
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
