"""Track errors against ground truth."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from sessions.truth import Truth
from xgait_proc.track import Track

CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Score:
    """Errors in metres."""

    path_error: float
    """Mean distance when the two curves are matched in order, whatever their timing."""
    end_error: float
    length_ratio: float
    point_errors: np.ndarray
    """For evenly spaced points of the track, the distance to the truth they are matched with."""
    timed_error: float | None
    """Mean distance at equal times, if the truth has frame times."""


def score_track(track: Track, truth: Truth) -> Score:
    estimate, length = _by_arc_length(track.positions)
    actual, true_length = _by_arc_length(truth.positions)
    path_error, point_errors = _warp(estimate, actual)
    timed_error = None
    if truth.times is not None:
        at_frames = [np.interp(truth.times, track.times, axis) for axis in track.positions.T]
        timed_error = float(np.hypot(*(at_frames - truth.positions.T)).mean())
    end_error = float(np.hypot(*(estimate[-1] - actual[-1])))
    return Score(path_error, end_error, length / max(true_length, 1e-9), point_errors, timed_error)


def path_error(a: np.ndarray, b: np.ndarray) -> float:
    """`Score.path_error` between two polylines, (point, xy)."""
    return _warp(_by_arc_length(a)[0], _by_arc_length(b)[0])[0]


def _by_arc_length(curve: np.ndarray) -> tuple[np.ndarray, float]:
    along = np.cumsum(np.hypot(*np.diff(curve, axis=0, prepend=curve[:1]).T))
    even = np.linspace(0, along[-1], CURVE_POINTS)
    return np.column_stack([np.interp(even, along, axis) for axis in curve.T]), float(along[-1])


@njit(cache=True, nogil=True)
def _warp(a: np.ndarray, b: np.ndarray) -> tuple[float, np.ndarray]:
    """Symmetric dynamic time warping: a diagonal step counts twice, so every path weighs alike."""
    distance = np.empty((len(a), len(b)))
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0
    for i in range(len(a)):
        for j in range(len(b)):
            here = distance[i, j] = np.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2)
            cost[i + 1, j + 1] = min(min(cost[i, j] + here, cost[i, j + 1]), cost[i + 1, j]) + here
    totals, matches = np.zeros(len(a)), np.zeros(len(a))
    i, j = len(a) - 1, len(b) - 1
    while i >= 0 and j >= 0:
        totals[i] += distance[i, j]
        matches[i] += 1
        diagonal, up, left = cost[i, j] + distance[i, j], cost[i, j + 1], cost[i + 1, j]
        if left < min(diagonal, up):
            j -= 1
        else:
            i, j = i - 1, j - (diagonal <= up)
    return cost[-1, -1] / (len(a) + len(b)), totals / matches
