"""Films a short movie outside any trial, for calibration."""

import uuid
from pathlib import Path

from acquire.clocks.clock import Clock
from acquire.coordinator.standalone import supervising
from acquire.device import Device, DeviceError
from acquire.kinds import DeviceSpec

_SPEC = DeviceSpec(name="video", kind="camera")


def film_briefly(camera: Device, folder: Path, seconds: float = 1.5) -> Path:
    """Open a camera here or on a node, film, copy the movie into a folder and return its path."""
    take = f"snapshot-{uuid.uuid4().hex[:8]}"
    clock = Clock()
    with supervising([(_SPEC, camera)], clock) as (supervisor,):
        if not supervisor.is_open:
            status = supervisor.state.status
            raise DeviceError(status.problem or "The camera did not open.", status.remedy)
        supervisor.arm(take)
        capture = supervisor.wait_for_files(take, supervisor.stop(take, clock.now() + seconds))
        fatal = [finding for finding in capture.findings if finding.fatal]
        if fatal:
            supervisor.release(take)
            raise DeviceError(fatal[0].message, fatal[0].remedy)
        movie = capture.files[0]
        target = folder / f"{take}{movie.suffix}"
        supervisor.copy_file(take, movie, target)
        supervisor.release(take)
        return target
