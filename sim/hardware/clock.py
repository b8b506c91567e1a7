"""The crystal in a simulated card."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from acquire.clocks.clock import Clock

Times = TypeVar("Times", float, np.ndarray)


@dataclass(frozen=True)
class DeviceClock:
    """A device's clock as a linear function of true time."""

    offset_s: float = 0.0
    ppm: float = 0.0

    @classmethod
    def following(cls, clock: Clock, true_clock: Clock) -> Self:
        """Return the device clock that reads what a running clock reads."""
        return cls(true_clock.convert(0, clock), (clock.rate / true_clock.rate - 1) * 1e6)

    @property
    def rate(self) -> float:
        return 1 + self.ppm * 1e-6

    def read(self, true_time: Times) -> Times:
        """Return the clock's reading in seconds at a true time."""
        return self.offset_s + true_time * self.rate

    def true_time(self, reading: Times) -> Times:
        """Return the true time at which the clock has a reading."""
        return (reading - self.offset_s) / self.rate
