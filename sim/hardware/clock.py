"""The crystal in a simulated card."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from acquire.clocks.clock import Clock

Times = TypeVar("Times", float, np.ndarray)


@dataclass(frozen=True)
class DeviceClock:
    """A clock as a function of true time."""

    offset_s: float = 0.0
    ppm: float = 0.0

    @classmethod
    def following(cls, clock: Clock, true_clock: Clock) -> Self:
        """The one that reads what a running clock reads."""
        return cls(true_clock.convert(0, clock), (clock.rate / true_clock.rate - 1) * 1e6)

    @property
    def rate(self) -> float:
        return 1 + self.ppm * 1e-6

    def read(self, true_time: Times) -> Times:
        return self.offset_s + true_time * self.rate

    def true_time(self, reading: Times) -> Times:
        return (reading - self.offset_s) / self.rate
