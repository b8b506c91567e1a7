"""A link's signal before any processing, for a method of the user's own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class RawSignal:
    """What one receiver recorded. Time is the first axis."""

    times: np.ndarray
    """Seconds, one for each packet, sample or frame."""
    values: np.ndarray
    """Wi-Fi gives complex (packet, subcarrier, antenna, stream), sound gives float (sample,), and
    FR3 gives complex (frame, band, stream, subcarrier). NaN marks what was not measured."""
    subcarrier_hz: np.ndarray | None = None
    """For Wi-Fi, each subcarrier's offset from the carrier."""

    @property
    def is_channel(self) -> bool:
        """Whether it measures a radio channel, and so cannot hold speech."""
        return np.iscomplexobj(self.values)

    def shifted(self, seconds: float, scale: float = 1.0) -> Self:
        """Return the same signal on another timeline."""
        return replace(self, times=seconds + scale * self.times)
