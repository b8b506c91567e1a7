"""What a tracker returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Track:
    """A walker's estimated path across the floor."""

    times: np.ndarray
    """Seconds, evenly spaced."""
    positions: np.ndarray
    """(time, xy) in metres."""
    velocities: np.ndarray
    """(time, xy) in metres per second."""
    link_rates: np.ndarray
    """(time, link): the PLCR that the tracker read from each spectrum; NaN where it read none."""
    uncertainty: np.ndarray | None = None
    """(time,): the expected root-mean-square position error in metres, if the tracker has one."""

    @property
    def length(self) -> float:
        return float(np.hypot(*np.diff(self.positions, axis=0).T).sum())
