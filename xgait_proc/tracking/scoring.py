"""Track errors against ground truth."""

import math
from dataclasses import dataclass

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.polyline import at_shares, interpolate, length_of
from sessions.formats.truth import Truth
from xgait_proc.tracking.track import Track

CURVE_POINTS = 200
"""Curves are compared at this many points for each `CURVE_M` of the truth, or part of it."""
CURVE_M = 20.0
MAX_CURVE_POINTS = 3000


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
    """Return a track's errors against the truth."""
    return score_positions(track.times, track.positions, truth)


def score_positions(times: np.ndarray, positions: np.ndarray, truth: Truth) -> Score:
    """Return the errors of a walk that is given as seconds, and as (time, xy) in metres."""
    estimate, actual = _resampled(positions, truth.positions)
    path_error, point_errors = _warp(estimate, actual)
    timed_error = None
    if truth.times is not None:
        misses = interpolate(truth.times, times, positions) - truth.positions
        timed_error = float(np.hypot(*misses.T).mean())
    end_error = float(np.hypot(*(estimate[-1] - actual[-1])))
    length_ratio = length_of(positions) / max(length_of(truth.positions), 1e-9)
    return Score(path_error, end_error, length_ratio, point_errors, timed_error)


def path_error(a: np.ndarray, b: np.ndarray) -> float:
    """Return `Score.path_error` between two polylines, (point, xy)."""
    return _warp(*_resampled(a, b))[0]


def _resampled(estimate: np.ndarray, actual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Space points evenly along both curves, closely enough that the spacing adds little error."""
    count = CURVE_POINTS * max(math.ceil(length_of(actual) / CURVE_M), 1)
    shares = np.linspace(0, 1, min(count, MAX_CURVE_POINTS))
    return at_shares(estimate, shares), at_shares(actual, shares)


def _warp(a: np.ndarray, b: np.ndarray) -> tuple[float, np.ndarray]:
    """Match two curves by dynamic time warping, and return the mean distance and that of each `a`.

    A diagonal step counts twice, so that every way of matching has the same total weight.
    """
    distance = np.empty((len(a), len(b)))
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0
    totals = np.zeros(len(a))
    matches = np.zeros(len(a))
    _match(a, b, distance, cost, totals, matches)
    return float(cost[-1, -1]) / (len(a) + len(b)), totals / matches


@compiled(nogil=True)
def _match(
    a: np.ndarray,
    b: np.ndarray,
    distance: np.ndarray,
    cost: np.ndarray,
    totals: np.ndarray,
    matches: np.ndarray,
) -> None:
    """Fill in the distances and costs, and add up each `a`'s matches along the cheapest way."""
    for i in range(len(a)):
        row = distance[i]
        for j in range(len(b)):
            dx, dy = a[i, 0] - b[j, 0], a[i, 1] - b[j, 1]
            row[j] = np.sqrt(dx * dx + dy * dy)
        previous = cost[i]
        current = cost[i + 1, 1:]
        total = np.inf
        for j in range(len(b)):
            total = min(min(previous[j] + row[j], previous[j + 1]), total) + row[j]
            current[j] = total

    i = len(a) - 1
    j = len(b) - 1
    while i >= 0 and j >= 0:
        totals[i] += distance[i, j]
        matches[i] += 1
        by_both = cost[i, j] + distance[i, j]
        by_a = cost[i, j + 1]
        by_b = cost[i + 1, j]
        if by_b < min(by_both, by_a):
            j -= 1
        elif by_a < by_both:
            i -= 1
        else:
            i -= 1
            j -= 1
