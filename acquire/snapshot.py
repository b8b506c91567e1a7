"""A short movie outside any trial, for calibration."""

import time
import uuid
from pathlib import Path

from acquire.device import Device, DeviceError
from sessions.storage.atomic import replacing

CHUNK_BYTES = 1 << 20
PATIENCE_S = 120.0


def film_briefly(camera: Device, folder: Path, seconds: float = 1.5) -> Path:
    """Open the camera, film, and bring the movie into a folder. Works through a proxy too."""
    take = f"snapshot-{uuid.uuid4().hex[:8]}"
    camera.open()
    try:
        camera.arm(take)
        capture = camera.stop(take, camera.read_clock() + seconds)
        deadline = time.monotonic() + PATIENCE_S
        while capture.pending:
            if time.monotonic() > deadline:
                raise DeviceError("The camera does not hand over its movie.", "Restart it.")
            time.sleep(0.02)
            capture = camera.retrieve(take)
        if fatal := [finding for finding in capture.findings if finding.fatal]:
            camera.release(take)
            raise DeviceError(fatal[0].message, fatal[0].remedy)
        file = capture.files[0]
        with replacing(target := folder / f"{take}{file.suffix}") as stream:
            for offset in range(0, file.size, CHUNK_BYTES):
                stream.write(camera.fetch(take, file.suffix, offset, CHUNK_BYTES))
        camera.release(take)
        return target
    finally:
        camera.close()
