"""What every tracker takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import ndimage

from rigs.geometry.polyline import interpolate, length_of

MAX_LAG_S = 1.25
"""How far apart in time the motion may find two links."""
RIVAL_M = 0.5
"""Two tracks that are never this far apart count as the same answer."""
WALKING_SPEED = 0.25
"""Metres per second; anything slower is standing or shuffling."""


@dataclass(frozen=True, eq=False)
class Track:
    """A walker's estimated path across the floor."""

    times: np.ndarray
    """Seconds, evenly spaced."""
    positions: np.ndarray
    """(time, xy) in metres."""
    velocities: np.ndarray
    """(time, xy) in metres per second."""
    rhythm: np.ndarray
    """(time, cue): series that rise and fall once with each step. The first is the torso's."""
    link_rates: np.ndarray
    """(time, link): the PLCR that the tracker read from each spectrum; NaN where it read none."""
    uncertainty: np.ndarray | None = None
    """(time,): the expected distance from the walker in metres, if the tracker has one."""
    link_agreement: np.ndarray | None = None
    """(link,): how much of each link's echo lies where the track predicts it, from 0 to 1."""
    rival_distance: float = 0.0
    """Metres to the farthest point of another track that fits about as well, or 0 if none does."""
    start_found: bool = False
    """Whether the tracker found the start itself, without a marker."""
    position_fixed: bool = True
    """False if the links cannot place a walk with no marker. Speed and cadence still hold."""

    @property
    def end_uncertainty(self) -> float | None:
        """The expected distance from the last point to the walker, in metres."""
        return None if self.uncertainty is None else float(self.uncertainty[-1])

    @property
    def length(self) -> float:
        return length_of(self.positions)

    @property
    def speeds(self) -> np.ndarray:
        return np.hypot(*self.velocities.T)

    @property
    def mean_uncertainty(self) -> float | None:
        """The expected mean distance from the walker, over the distance walked."""
        if self.uncertainty is None:
            return None
        return float(np.average(self.uncertainty, weights=self.speeds + 1e-6))

    def at(self, times: np.ndarray) -> np.ndarray:
        """(time, xy): where the walker is at other times than the track's own."""
        return interpolate(times, self.times, self.positions)

    def headings(self) -> np.ndarray:
        """Radians from +x: the direction walked over about a stride, held while standing."""
        width = round(1 / (self.times[1] - self.times[0])) | 1
        smooth = ndimage.uniform_filter1d(self.velocities, width, axis=0)
        moving = np.hypot(*smooth.T) > WALKING_SPEED
        if not moving.any():
            return np.zeros(len(self.times))
        angles = np.unwrap(np.arctan2(smooth[moving, 1], smooth[moving, 0]))
        return np.interp(self.times, self.times[moving], angles)


@dataclass(frozen=True, eq=False)
class Alignment:
    shifts: np.ndarray
    """(link,): seconds to add to each spectrum's times."""
    disputed: np.ndarray
    """(link,): where the motion clearly contradicts a clock record, and has overruled it."""


class Tracker(Protocol):
    """Built from spectra, which carry the node positions, and a start point. It knows no route."""

    def align(self, clocked: np.ndarray) -> Alignment:
        """Put the links on one timeline for later tracks. `clocked` marks those timed by clocks."""

    def track(self, links: Sequence[int], end: Sequence[float] | None = None) -> Track:
        """The walk as some of the links see it, pinned at its end if that is given."""


def common_times(frames: Sequence[np.ndarray], step: float) -> np.ndarray:
    """Whole multiples of `step` that span every link's frame times."""
    first, last = min(times[0] for times in frames), max(times[-1] for times in frames)
    return np.arange(np.ceil(first / step - 1e-6), np.floor(last / step + 1e-6) + 1) * step
