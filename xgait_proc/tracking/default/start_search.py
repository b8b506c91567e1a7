"""Finding where a walk began, by trying every point of a grid.

Each link's geometry changes as the walker moves. From a wrong start the links' rates imply
different velocities, and only from the right one do three or more links agree all the way.
"""

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.polyline import distances_outside
from xgait_proc.tracking.default.candidates import (
    add_scores,
    fill_distance_costs,
    fill_gradients,
    relative_ends,
)
from xgait_proc.tracking.default.likelihood import LikelihoodMaps
from xgait_proc.tracking.default.viterbi import OUTLIER_LIKELIHOOD, STEP_S, average_over_steps

SEARCH_MARGIN_M = 4.0
"""Starts are tried this far beyond the rectangle that holds the nodes."""
WALL_MARGIN_M = 0.3
"""A track may be this far beyond a wall through its own error."""

_MIN_SPACING_M = 0.4
_MAX_STARTS = 1600
_DISTINCT_M = 1.0
_DISTANCE_STEPS = 4
"""A logarithm is slow, and distances change little in this many steps."""

# These were tuned on the witraj walks and on simulated rooms.
_VELOCITY_VARIANCE = 0.06
"""How far velocity may change in one step, in (m/s)^2."""
_READING_VARIANCE = 0.02
_OUTLIER_SIGMAS = 2.0
_USUAL_SPEED = 1.5
"""Each step costs the square of the speed above this, in m/s."""


def search_starts(
    maps: LikelihoodMaps,
    times: np.ndarray,
    walking: np.ndarray,
    count: int,
    outline: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest starts that lie apart from each other, best first, and their costs.

    :param walking: (time,), from 0 (standing) to 1.
    :param outline: (corner, xy), the room's walls if they are known.
    :returns: (start, xy) in metres, and (start,) negative log-likelihoods.
    """
    coarse = np.arange(times[0], times[-1] + STEP_S, STEP_S)
    likelihood = average_over_steps(maps, coarse)[np.interp(coarse, times, walking) > 0.5]
    bins = likelihood.shape[2]
    rates = ((np.arange(bins) - bins // 2) * maps.rate_step[:, None]).astype(np.float32)
    weights = likelihood**2 + np.float32(1e-9)
    weights /= weights.sum(2, keepdims=True)
    means = (weights * rates).sum(2)
    variances = _READING_VARIANCE + ((weights * rates**2).sum(2) - means**2) / 2

    starts = _grid(maps.ends[..., :2].reshape(-1, 2))
    if outline is not None:
        inside = distances_outside(starts, outline) < WALL_MARGIN_M
        if inside.any():  # Otherwise the outline is wrong, which the checks will say.
            starts = starts[inside]
    x, y = np.array(starts.T, np.float32, order="C")
    scores = np.log(likelihood + np.float32(OUTLIER_LIKELIHOOD))
    ends = relative_ends(maps.ends)
    totals = np.zeros_like(x)
    filters = np.zeros((5, len(x)), np.float32)
    _dead_reckon(means, variances, scores, maps.rate_step, ends, x, y, filters, totals)
    costs = -totals

    chosen: list[int] = []
    remaining = costs.copy()
    while len(chosen) < count and np.isfinite(remaining.min()):
        chosen.append(int(remaining.argmin()))
        remaining[np.hypot(*(starts - starts[chosen[-1]]).T) < _DISTINCT_M] = np.inf
    return starts[chosen], costs[chosen]


def _grid(nodes: np.ndarray) -> np.ndarray:
    low = nodes.min(0) - SEARCH_MARGIN_M
    high = nodes.max(0) + SEARCH_MARGIN_M
    spacing = max(_MIN_SPACING_M, np.sqrt(np.prod(high - low) / _MAX_STARTS))
    x, y = (np.arange(low[axis] + spacing / 2, high[axis], spacing) for axis in range(2))
    return np.column_stack([np.tile(x, len(y)), np.repeat(y, len(x))])


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _dead_reckon(
    means: np.ndarray,
    variances: np.ndarray,
    scores: np.ndarray,
    rate_steps: np.ndarray,
    ends: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    filters: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Follow the walk from every start with a Kalman filter on velocity, and add up its scores.

    `x` and `y` come in as the starts, and are moved along.

    :param means: (time, link), each link's PLCR, and `variances` its uncertainty.
    :param scores: (time, link, bin), log-likelihoods.
    :param ends: (link, end, xyz), with heights counted from the torso.
    :param filters: (5, start), zeros for the velocities and their covariances.
    """
    steps, links, _ = scores.shape
    count = len(x)
    single = np.float32
    vx, vy, xx, xy, yy = filters[0], filters[1], filters[2], filters[3], filters[4]
    gx, gy = np.empty((links, count), single), np.empty((links, count), single)
    bins = np.empty(count, np.uint32)
    far_costs = np.empty(count, single)
    for t in range(steps):
        for i in range(count):
            xx[i] += single(_VELOCITY_VARIANCE)
            yy[i] += single(_VELOCITY_VARIANCE)
        for link in range(links):
            fill_gradients(ends[link], x, y, gx[link], gy[link])
            _update(means[t, link], variances[t, link], gx[link], gy[link], vx, vy, xx, xy, yy)
        for link in range(links):
            add_scores(scores[t, link], rate_steps[link], gx[link], gy[link], vx, vy, bins, totals)
        for i in range(count):
            excess = max(np.sqrt(vx[i] * vx[i] + vy[i] * vy[i]) - single(_USUAL_SPEED), single(0))
            totals[i] -= excess * excess
            x[i] += vx[i] * single(STEP_S)
            y[i] += vy[i] * single(STEP_S)
        if t % _DISTANCE_STEPS == 0:
            fill_distance_costs(ends, x, y, far_costs)
            for i in range(count):
                totals[i] -= single(_DISTANCE_STEPS) * far_costs[i]


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _update(
    rate: float,
    rate_variance: float,
    gx: np.ndarray,
    gy: np.ndarray,
    vx: np.ndarray,
    vy: np.ndarray,
    xx: np.ndarray,
    xy: np.ndarray,
    yy: np.ndarray,
) -> None:
    """Update each velocity and its covariance with one link's PLCR, discounting outliers."""
    for i in range(len(vx)):
        cx = xx[i] * gx[i] + xy[i] * gy[i]
        cy = xy[i] * gx[i] + yy[i] * gy[i]
        innovation = rate - gx[i] * vx[i] - gy[i] * vy[i]
        variance = gx[i] * cx + gy[i] * cy + np.float32(rate_variance)
        variance = max(variance, innovation * innovation / np.float32(_OUTLIER_SIGMAS**2))
        precision = np.float32(1) / variance
        vx[i] += cx * innovation * precision
        vy[i] += cy * innovation * precision
        xx[i] -= cx * cx * precision
        xy[i] -= cx * cy * precision
        yy[i] -= cy * cy * precision
