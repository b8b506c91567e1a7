"""A track in the walker's own frame, from which the gait inputs start."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from rigs import XgaitError
from xgait_proc.features.gait import measure_gait
from xgait_proc.learning.inputs.shaping import window_slices
from xgait_proc.tracking.track import WALKING_SPEED, Track

STEP_S = 0.025
STEP_AVERAGE_S = 0.22
"""A Gaussian of this standard deviation averages out the steps."""
MARGIN_S = 0.5
STEADY_SHARES = (0.7, 0.95)
"""A walk counts as steady from the first of these shares of its top speed, fully at the second."""


@dataclass(frozen=True, eq=False)
class TrackedWalk:
    """From just before the first movement to just after the last, every `STEP_S`."""

    times: np.ndarray
    positions: np.ndarray
    forwards: np.ndarray
    """(time, xy): the unit vector of the heading."""
    speeds: np.ndarray
    """Averaged over a step."""
    surge: np.ndarray
    sway: np.ndarray
    """What each step adds to the velocity, forwards and sideways."""
    rhythm: np.ndarray
    """(time, cue): the track's series that rise and fall once a step."""
    steady: np.ndarray
    """1 at full pace, falling to 0 in starts, stops and sharp bends."""
    moving: np.ndarray
    """1 from the first movement to the last, whatever speed the track gives in between."""
    cadence: float | None
    """Steps per second over the whole walk, as `measure_gait` gives it."""

    @classmethod
    def along(cls, track: Track) -> Self:
        if len(moving := track.times[track.speeds > WALKING_SPEED]) < 2:
            raise XgaitError("nobody walks in it")
        times = np.arange(moving[0] - MARGIN_S, moving[-1] + MARGIN_S, STEP_S)
        series = *track.positions.T, *track.velocities.T, track.headings(), *track.rhythm.T
        x, y, east, north, headings, *cues = (np.interp(times, track.times, s) for s in series)
        own = (east + 1j * north) * np.exp(-1j * headings)
        speeds = np.maximum(smooth(own.real, STEP_AVERAGE_S), 0.01)
        return cls(
            times=times,
            positions=np.column_stack([x, y]),
            forwards=np.column_stack([np.cos(headings), np.sin(headings)]),
            speeds=speeds,
            surge=own.real - speeds,
            sway=own.imag,
            rhythm=step_part(np.column_stack(cues)),
            steady=np.interp(speeds / np.percentile(speeds, 85), STEADY_SHARES, (0, 1)),
            moving=((times >= moving[0]) & (times <= moving[-1])).astype(float),
            cadence=measure_gait(track).cadence,
        )

    @property
    def cruise(self) -> float:
        """The speed at full pace, in m/s."""
        return float(np.average(self.speeds, weights=self.steady**8))

    @property
    def ramps_s(self) -> list[float]:
        """The time from 30% to 80% of the cruising speed, in the start and in the stop."""
        ramps = []
        for speeds in (self.speeds, self.speeds[::-1]):
            rows = np.arange(len(speeds))
            rising = np.maximum.accumulate(speeds) + 1e-9 * rows
            slow, fast = np.interp([0.3 * self.cruise, 0.8 * self.cruise], rising, rows)
            ramps.append(float(fast - slow + 1) * STEP_S)
        return ramps

    def windows(self, count: int) -> list[Self]:
        """Return the walk several times, each with weights that keep one part of it."""
        windows = []
        for span in window_slices(len(self.times), count):
            inside = np.zeros(len(self.times))
            inside[span] = 1
            steady = self.steady * inside + 1e-6
            windows.append(replace(self, steady=steady, moving=self.moving * inside + 1e-6))
        return windows


def smooth(values: np.ndarray, seconds: float) -> np.ndarray:
    """Smooth along time with a Gaussian of this standard deviation."""
    return ndimage.gaussian_filter1d(values, seconds / STEP_S, axis=0, mode="nearest")


def step_part(values: np.ndarray) -> np.ndarray:
    """Return what changes within a step."""
    return values - smooth(values, STEP_AVERAGE_S)
