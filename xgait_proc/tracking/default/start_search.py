"""Finding where a walk began, by trying every point of a grid.

Each link's geometry changes as the walker moves. From a wrong start the links' rates imply
different velocities, and only from the right one do three or more links agree all the way.
"""

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M
from xgait_proc.tracking.default.likelihood import LikelihoodMaps
from xgait_proc.tracking.default.viterbi import OUTLIER_LIKELIHOOD, STEP_S, average_over_steps

SEARCH_MARGIN_M = 4.0
"""Starts are tried this far beyond the rectangle that holds the nodes."""
DISTANCE_COST = 0.2
"""Echoes fade with distance, so each step costs this times the mean of ln(d_tx^2 d_rx^2)."""

_MIN_SPACING_M = 0.4
_MAX_STARTS = 1600
_DISTINCT_M = 1.0

# These were tuned on the witraj walks and on simulated rooms.
_VELOCITY_VARIANCE = 0.06
"""How far velocity may change in one step, in (m/s)^2."""
_READING_VARIANCE = 0.02
_OUTLIER_SIGMAS = 2.0
_USUAL_SPEED = 1.5
"""Each step costs the square of the speed above this, in m/s."""


def search_starts(
    maps: LikelihoodMaps, times: np.ndarray, walking: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest starts that lie apart from each other, best first, and their costs.

    :param walking: (time,), from 0 (standing) to 1.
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
    x, y = np.array(starts.T, np.float32, order="C")
    scores = np.log(likelihood + np.float32(OUTLIER_LIKELIHOOD))
    ends = (maps.ends - [0, 0, BODY_HEIGHT_M]).astype(np.float32)
    costs = _dead_reckon(means, variances, scores, maps.rate_step, ends, x, y)

    chosen = []
    remaining = costs.copy()
    for _ in range(count):
        chosen.append(remaining.argmin())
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
) -> np.ndarray:
    """Follow the walk from every start with a Kalman filter on velocity, and return the costs.

    All arrays are float32 and the starts are the inner loop, so that the processor takes eight
    at once. `x` and `y` come in as the starts, and are moved along.

    :param means: (time, link), each link's PLCR, and `variances` its uncertainty.
    :param scores: (time, link, bin), log-likelihoods.
    :param ends: (link, end, xyz), with heights counted from the torso.
    """
    steps, links, bins = scores.shape
    count = len(x)
    single = np.float32
    vx, vy = np.zeros(count, single), np.zeros(count, single)
    xx, xy, yy = np.zeros(count, single), np.zeros(count, single), np.zeros(count, single)
    gx, gy = np.empty((links, count), single), np.empty((links, count), single)
    distances = np.empty(count, single)
    bin_of_start = np.empty(count, np.uint32)
    costs = np.zeros(count, single)
    for t in range(steps):
        xx += single(_VELOCITY_VARIANCE)
        yy += single(_VELOCITY_VARIANCE)
        distances[:] = 0
        for link in range(links):
            _fill_gradients(ends[link], x, y, gx[link], gy[link], distances)
            _update(means[t, link], variances[t, link], gx[link], gy[link], vx, vy, xx, xy, yy)
        for link in range(links):
            bins_per_rate = single(1 / rate_steps[link])
            for i in range(count):
                place = (gx[link, i] * vx[i] + gy[link, i] * vy[i]) * bins_per_rate
                bin_of_start[i] = np.int32(
                    min(max(place + single(bins / 2), single(0)), single(bins - 1))
                )
            row = scores[t, link]
            for i in range(count):
                costs[i] -= row[bin_of_start[i]]
        for i in range(count):
            excess = max(np.sqrt(vx[i] * vx[i] + vy[i] * vy[i]) - single(_USUAL_SPEED), single(0))
            costs[i] += excess * excess
            x[i] += vx[i] * single(STEP_S)
            y[i] += vy[i] * single(STEP_S)
        if t % 4 == 0:  # The logarithm is slow, and distances change little in four steps.
            for i in range(count):
                costs[i] += single(8 * DISTANCE_COST) * np.log(distances[i] / links + single(1))
    return costs


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _fill_gradients(
    ends: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    gx: np.ndarray,
    gy: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Write one link's gradient at each position, and add up the product of its two distances."""
    tx, ty, rx, ry = ends[0, 0], ends[0, 1], ends[1, 0], ends[1, 1]
    tz2 = ends[0, 2] * ends[0, 2] + np.float32(1e-6)
    rz2 = ends[1, 2] * ends[1, 2] + np.float32(1e-6)
    for i in range(len(x)):
        ax, ay, bx, by = x[i] - tx, y[i] - ty, x[i] - rx, y[i] - ry
        out = np.sqrt(ax * ax + ay * ay + tz2)
        back = np.sqrt(bx * bx + by * by + rz2)
        gx[i] = ax / out + bx / back
        gy[i] = ay / out + by / back
        distances[i] += out * back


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
