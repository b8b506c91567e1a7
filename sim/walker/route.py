"""How a person follows a marked route: straying, rounding corners and changing speed."""

import numpy as np

from rigs.geometry.links import at_height
from rigs.geometry.polyline import distances_along, interpolate
from sim.seeds import SmoothNoise
from sim.walker.person import SimulatedPerson

STEP_M = 0.02
TICK_S = 0.005
NO_STOPS = np.empty((0, 2))

# These are chosen.
CORNER_M = 0.2
"""The scale over which a corner is rounded."""
MARKER_MISS_M = 0.03
"""The standard deviation of the walker's distance from a floor marker, along each axis."""
STRAY_M = 0.05
"""What is added to that a metre or more from both markers."""
SIDEWAYS_ACCELERATION = 1.3
"""What people accept in a bend before they slow down, in metres per second squared."""
MIN_SPEED = 0.3
SPEED_VARIATION = 0.025
"""The standard deviation of the speed along the way, as a share of it."""


class WalkedRoute:
    """The line that the pelvis follows and the progress along it. Time zero is the first move.

    :param stops: (stop, 2): where the walker pauses, as a share of the way, and for how long.
    """

    def __init__(
        self,
        marked: np.ndarray,
        person: SimulatedPerson,
        rng: np.random.Generator,
        stops: np.ndarray = NO_STOPS,
    ) -> None:
        points = _evenly(marked)[1]
        along = np.arange(len(points)) * STEP_M
        from_marker = np.minimum(np.minimum(along, along[-1] - along), 1)[:, None]
        stray = MARKER_MISS_M + STRAY_M * np.sin(from_marker * np.pi / 2) ** 2
        points = _smooth(points + stray * SmoothNoise(rng, 0.06, 0.3, 2)(along), CORNER_M / STEP_M)
        self._along, self._points = _evenly(points)
        tangent = np.gradient(self._points, axis=0)
        self._headings = np.unwrap(np.arctan2(tangent[:, 1], tangent[:, 0]))
        self.times, self.distances = self._pace(person, rng, stops)
        self.speeds = np.gradient(self.distances, TICK_S)

    @property
    def duration_s(self) -> float:
        return float(self.times[-1])

    def position(self, distance: np.ndarray) -> np.ndarray:
        """Return the points on the floor (..., xyz) at distances along the line."""
        return at_height(interpolate(distance, self._along, self._points))

    def heading(self, distance: np.ndarray) -> np.ndarray:
        """Return the line's direction in radians at distances along it."""
        return np.interp(distance, self._along, self._headings)

    def _pace(
        self, person: SimulatedPerson, rng: np.random.Generator, stops: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return times, `TICK_S` apart, and the distance walked by each."""
        curvature = np.abs(np.gradient(self._headings, self._along))
        variation = SmoothNoise(rng, 0.1, 0.5, 1)(self._along)[:, 0]
        speed = person.speed * (1 + SPEED_VARIATION * variation)
        speed = np.minimum(speed, np.sqrt(SIDEWAYS_ACCELERATION / (curvature + 1e-6)))
        speed = np.maximum(speed, MIN_SPEED)
        arrival = np.cumsum(np.gradient(self._along) / speed)
        arrival -= arrival[0]
        for share, seconds in stops:
            arrival[self._along > share * self._along[-1]] += seconds
        # Smoothing steady progress in time gives the start, the stop and the braking for bends.
        ramp = np.hanning(round(1.4 * person.start_up_s / TICK_S))
        ticks = np.arange(-len(ramp), arrival[-1] / TICK_S + len(ramp)) * TICK_S
        distances = np.convolve(np.interp(ticks, arrival, self._along), ramp / ramp.sum(), "valid")
        return np.arange(len(distances)) * TICK_S, distances


def _evenly(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return distances along a polyline about `STEP_M` apart, and the points there."""
    along = distances_along(points)
    even = np.linspace(0, along[-1], int(along[-1] / STEP_M) + 3)
    return even, interpolate(even, along, points)


def _smooth(points: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth points with a Gaussian of `sigma` points, leaving the two ends in place."""
    half = round(4 * sigma)
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) / sigma) ** 2)
    padded = np.pad(points, ((half, half), (0, 0)), "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(x, kernel / kernel.sum(), "valid") for x in padded.T])
