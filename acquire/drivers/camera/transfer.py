"""Copying a clip off the card a little at a time, so that the next trial never waits for it."""

import posixpath
import time
from collections.abc import Sequence
from pathlib import Path

from acquire.device import DeviceError
from acquire.drivers.camera.body import BUSY, NOT_SUPPORTED, CameraBody, CameraError, CardFile
from acquire.drivers.camera.inspection import rescue_advice
from acquire.spool import STEM
from sessions.storage.atomic import move, sync_file

CHUNK_BYTES = 1 << 20
MAX_OFFSET = (1 << 32) - CHUNK_BYTES
"""Partial reads take a 32-bit offset."""
BUSY_WAIT_S = 0.2


def copy_places(folder: Path, clips: Sequence[CardFile]) -> dict[CardFile, Path]:
    """Return the file in a take's folder that each part of its movie is copied to."""
    places = {}
    for number, clip in enumerate(clips, 1):
        part = f"-part{number}" if number > 1 else ""
        places[clip] = folder / f"{STEM}{part}{posixpath.splitext(clip.path)[1].lower()}"
    return places


def copy_some(body: CameraBody, clip: CardFile, target: Path, deadline: float) -> bool:
    """Copy until `time.monotonic` passes the deadline, and say whether nothing is left to copy.

    A clip that is listed as empty gets no copy, since that size is never its real one.
    """
    if clip.size == 0 or target.exists():
        return True
    if body.describe(clip.path) != clip:
        raise DeviceError(
            f"{posixpath.basename(clip.path)} is not on the card in the camera.",
            "Put back the card that it was recorded on.",
        )
    partial = target.with_name(f"partial-{target.name}")
    if clip.size > MAX_OFFSET or not _append(body, clip, partial, deadline):
        body.save(clip.path, str(partial))
        size = partial.stat().st_size
        if size != clip.size:  # libgphoto2 ignores failed writes.
            partial.unlink()
            raise DeviceError(
                f"{size} bytes arrived of a clip that the camera lists with {clip.size}.",
                f"Free space in {target.parent.parent} and check the USB cable. "
                + rescue_advice([clip]),
            )
    sync_file(partial)
    if partial.stat().st_size != clip.size:
        return False
    move(partial, target)
    return True


def _append(body: CameraBody, clip: CardFile, partial: Path, deadline: float) -> bool:
    """Add chunks to a partial copy. Return False if this body cannot read part of a file."""
    with partial.open("ab") as stream:
        while remaining := clip.size - stream.tell():
            try:
                chunk = body.read(clip.path, stream.tell(), min(remaining, CHUNK_BYTES))
            except CameraError as error:
                if error.code == NOT_SUPPORTED:
                    return False
                if error.code == BUSY:
                    # The caller asks again at once, which would keep a core and the camera busy.
                    time.sleep(min(max(deadline - time.monotonic(), 0), BUSY_WAIT_S))
                    break
                raise
            if not chunk:
                return False
            stream.write(chunk)
            if time.monotonic() > deadline:
                break
    return True
