"""How a person really follows a marked route: off the line, round the corners, and not at once."""

import numpy as np

from rigs.geometry.polyline import distances_along, interpolate
from sim.seeds import Wander
from sim.walker.person import Person

STEP_M = 0.02
TICK_S = 0.005
CORNER_M = 0.2
"""The scale over which a corner is rounded."""
MARKER_MISS_M = 0.03
STRAY_M = 0.05
SIDEWAYS_ACCELERATION = 1.3
"""Metres per second squared: what people accept in a bend before they slow down."""


class Route:
    """The line that the pelvis follows and the progress along it. Time zero is the first move."""

    def __init__(self, marked: np.ndarray, person: Person, rng: np.random.Generator) -> None:
        points = _evenly(marked)[1]
        along = np.arange(len(points)) * STEP_M
        away = np.minimum(np.minimum(along, along[-1] - along), 1)[:, None]
        stray = MARKER_MISS_M + STRAY_M * np.sin(away * np.pi / 2) ** 2
        points = _smooth(points + stray * Wander(rng, 0.06, 0.3, 2)(along), CORNER_M / STEP_M)
        self._along, self._points = _evenly(points)
        tangent = np.gradient(self._points, axis=0)
        self._headings = np.unwrap(np.arctan2(tangent[:, 1], tangent[:, 0]))
        self.times, self.distances = self._pace(person, rng)
        self.speeds = np.gradient(self.distances, TICK_S)

    @property
    def duration_s(self) -> float:
        return float(self.times[-1])

    def position(self, distance: np.ndarray) -> np.ndarray:
        """(..., xyz) on the floor."""
        x, y = (np.interp(distance, self._along, axis) for axis in self._points.T)
        return np.stack([x, y, np.zeros_like(x)], -1)

    def heading(self, distance: np.ndarray) -> np.ndarray:
        return np.interp(distance, self._along, self._headings)

    def _pace(self, person: Person, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        curvature = np.abs(np.gradient(self._headings, self._along))
        speed = person.speed * (1 + 0.025 * Wander(rng, 0.1, 0.5, 1)(self._along)[:, 0])
        speed = np.minimum(speed, np.sqrt(SIDEWAYS_ACCELERATION / (curvature + 1e-6)))
        speed = np.maximum(speed, 0.3)
        arrival = np.cumsum(np.gradient(self._along) / speed)
        arrival -= arrival[0]
        # Smoothing steady progress in time gives the start, the stop and the braking for bends.
        ramp = np.hanning(round(1.4 * person.start_up_s / TICK_S))
        ticks = np.arange(-len(ramp), arrival[-1] / TICK_S + len(ramp)) * TICK_S
        distances = np.convolve(np.interp(ticks, arrival, self._along), ramp / ramp.sum(), "valid")
        return np.arange(len(distances)) * TICK_S, distances


def _evenly(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances along a polyline about `STEP_M` apart, and the points there."""
    along = distances_along(points)
    even = np.linspace(0, along[-1], int(along[-1] / STEP_M) + 3)
    return even, interpolate(even, along, points)


def _smooth(points: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian smoothing that leaves the two ends in place."""
    half = round(4 * sigma)
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) / sigma) ** 2)
    padded = np.pad(points, ((half, half), (0, 0)), "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(x, kernel / kernel.sum(), "valid") for x in padded.T])
