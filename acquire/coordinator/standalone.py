"""Supervises a rig's devices outside any session, as `doctor` and a snapshot need."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from acquire.clocks.clock import Clock
from acquire.coordinator.supervisor import POLL_PERIOD_S, DeviceSupervisor, in_parallel
from acquire.device import Device
from acquire.kinds import DeviceSpec
from rigs.sections.quality import USUAL_LIMITS, QualitySetup

OPENING_TIMEOUT_S = 120.0


@contextmanager
def supervising(
    devices: Sequence[tuple[DeviceSpec, Device]], clock: Clock, quality: QualitySetup = USUAL_LIMITS
) -> Iterator[list[DeviceSupervisor]]:
    """Supervise devices outside a session, once each of them has opened or failed to."""
    supervisors = [
        DeviceSupervisor(spec, device, clock, quality=quality) for spec, device in devices
    ]
    for supervisor in supervisors:
        supervisor.start()
    try:
        wait_while(lambda: any(each.is_opening for each in supervisors), OPENING_TIMEOUT_S)
        yield supervisors
    finally:
        in_parallel(DeviceSupervisor.close, supervisors)


def wait_while(condition: Callable[[], bool], timeout_s: float) -> None:
    """Sleep until a condition is false, or for at most this many real seconds."""
    deadline = time.monotonic() + timeout_s
    while condition() and time.monotonic() < deadline:
        time.sleep(POLL_PERIOD_S)
