"""Copying a clip off the card a little at a time, so that the next trial never waits for it."""

import posixpath
import time
from pathlib import Path

from acquire.device import DeviceError
from acquire.drivers.camera.body import BUSY, NOT_SUPPORTED, CameraBody, CameraError, CardFile
from acquire.spool import STEM
from sessions.storage.atomic import move, sync_file

CHUNK_BYTES = 1 << 20
MAX_OFFSET = (1 << 32) - CHUNK_BYTES
"""Partial reads take a 32-bit offset."""


def part_file(folder: Path, clip: CardFile, index: int) -> Path:
    part = f"-part{index + 1}" if index else ""
    return folder / f"{STEM}{part}{posixpath.splitext(clip.path)[1].lower()}"


def copy_some(body: CameraBody, clip: CardFile, target: Path, deadline: float) -> bool:
    """Go on copying until `time.monotonic` passes the deadline. True once `target` is whole."""
    if target.exists():
        return True
    if body.describe(clip.path) != clip:
        raise DeviceError(
            f"{posixpath.basename(clip.path)} is not on the card in the camera.",
            "Put back the card that it was recorded on.",
        )
    partial = target.with_name(f"partial-{target.name}")
    if clip.size > MAX_OFFSET or not _append(body, clip, partial, deadline):
        body.save(clip.path, str(partial))
        if (size := partial.stat().st_size) != clip.size:  # libgphoto2 ignores failed writes
            partial.unlink()
            raise DeviceError(
                f"Only {size} of the clip's {clip.size} bytes arrived. It is still on the card.",
                f"Free space in {target.parent.parent} and check the USB cable.",
            )
    sync_file(partial)
    if partial.stat().st_size != clip.size:
        return False
    move(partial, target)
    return True


def _append(body: CameraBody, clip: CardFile, partial: Path, deadline: float) -> bool:
    """False if this body cannot read part of a file."""
    with partial.open("ab") as stream:
        while remaining := clip.size - stream.tell():
            try:
                chunk = body.read(clip.path, stream.tell(), min(remaining, CHUNK_BYTES))
            except CameraError as error:
                if error.code == NOT_SUPPORTED:
                    return False
                if error.code == BUSY:
                    break
                raise
            if not chunk:
                return False
            stream.write(chunk)
            if time.monotonic() > deadline:
                break
    return True
