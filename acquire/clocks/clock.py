"""The clock that drivers and the coordinator are handed."""

import threading
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Clock:
    """A monotonic clock, in seconds. Only the simulator gives it an offset or another rate.

    Signals are timed by it. Deadlines for a machine to answer are not: they stay in real seconds.
    """

    offset: float = 0.0
    rate: float = 1.0

    def now(self) -> float:
        # time.monotonic ticks every 16 ms on Windows.
        return self.offset + self.rate * time.perf_counter()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0) / self.rate)

    def wait(self, event: threading.Event, seconds: float) -> bool:
        """Sleep unless the event is set first, and say whether it was."""
        return event.wait(max(seconds, 0) / self.rate)

    def convert(self, reading: float, other: "Clock") -> float:
        """Return what another clock of this machine shows when this one shows `reading`."""
        return other.offset + other.rate * (reading - self.offset) / self.rate
