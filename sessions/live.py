"""Signals as they arrive, before they are files, and what watches them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Signal:
    """A stretch of one device's raw signal, time first.

    Wi-Fi gives its records as logged, uint8 (packet, byte), with `offsets`; a microphone gives
    (sample,); the radio gives complex (frame, band, ...).
    """

    start: float
    """When the first sample was taken."""
    rate: float
    """Nominal samples per second."""
    samples: np.ndarray
    offsets: np.ndarray | None = None
    """Seconds from `start` to each sample, where they are uneven."""

    def times(self) -> np.ndarray:
        if self.offsets is None:
            return self.start + np.arange(len(self.samples)) / self.rate
        return self.start + self.offsets


class WalkDetector(Protocol):
    """Follows one take. Times are seconds since the start cue, so the pre-roll is negative."""

    def feed(self, device: str, signal: Signal) -> None: ...

    @property
    def began(self) -> float | None: ...

    @property
    def ended(self) -> float | None:
        """Set only once it is safe to stop recording."""
