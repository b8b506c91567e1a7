"""A coarse search over every sequence of velocities, against all links' spectra at once.

Every cost here is a negative log-likelihood for one step of the search.
"""

from typing import NamedTuple

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M
from xgait_proc.tracking.default.folds import keep_to_side
from xgait_proc.tracking.default.likelihood import LikelihoodMaps
from xgait_proc.tracking.default.measurement import compiled_gradient

STEP_S = 0.15

_SIDE = 25
"""Cells along each axis of a grid of velocities."""
_CELLS = _SIDE * _SIDE
_MAX_CHANGE = 4
"""Cells by which velocity may change along each axis in one step."""

# These were tuned on the witraj walks and on simulated rooms.
OUTLIER_LIKELIHOOD = 0.03
"""Every PLCR has this much likelihood, so that one wrong link cannot veto a velocity."""
_STANDING_COST = 8
"""The cost of each m/s while the echoes say that the walker stands."""
_SPEEDING_COST = 3
"""The cost of each m/s above a grid's usual speed."""
_CHANGE_SCALE = 0.25
"""The change of velocity, in m/s, at which its pseudo-Huber cost turns from square to linear."""

# These were tuned on simulated joggers.
_BRISK_SPEED = 1.5
"""The running grid is searched only if the best walk reaches this speed in m/s."""
_RUNNING_SPEED = 2.2
_MIN_RUN_S = 0.45
"""A sequence is a run if it spends this long above `_RUNNING_SPEED`."""


class _Grid(NamedTuple):
    """A square grid of velocities. The first four members are float32 (cell,)."""

    vx: np.ndarray
    vy: np.ndarray
    speeds: np.ndarray
    speeding_costs: np.ndarray
    change_costs: np.ndarray
    """The cost of changing by 0 to `_MAX_CHANGE` cells along one axis."""


def _make_grid(*, spacing: float, usual_speed: float) -> _Grid:
    axis = (spacing * (np.arange(_SIDE) - _SIDE // 2)).astype(np.float32)
    vx = np.tile(axis, _SIDE)
    vy = np.repeat(axis, _SIDE)
    speeds = np.hypot(vx, vy)
    changes = spacing * np.arange(_MAX_CHANGE + 1)
    return _Grid(
        vx,
        vy,
        speeds,
        speeding_costs=_SPEEDING_COST * np.maximum(speeds - usual_speed, 0),
        change_costs=(2 * np.hypot(1, changes / _CHANGE_SCALE) - 2).astype(np.float32),
    )


_WALKING_GRID = _make_grid(spacing=0.17, usual_speed=1.6)
_RUNNING_GRID = _make_grid(spacing=0.3, usual_speed=3.2)


def search_velocities(
    maps: LikelihoodMaps,
    times: np.ndarray,
    walking: np.ndarray,
    start: np.ndarray,
    *,
    pair: np.ndarray | None = None,
    sides: np.ndarray | None = None,
) -> np.ndarray:
    """Return the most likely velocities, (time, xy) in m/s, by the Viterbi algorithm.

    One link's strongest ridge may be a limb or a wall's reflection. Only the torso's agree on a
    single velocity, and this search finds them for the smoother to refine. The grid for walking
    reaches 2 m/s along each axis. A brisk walk is searched again on one that reaches 3.6 m/s.

    :param walking: (time,), from 0 (standing) to 1.
    :param start: (xy,) in metres.
    :param sides: (time,), the side of the fold of the links in `pair` to keep to, if any.
    """
    coarse = np.arange(times[0], times[-1] + STEP_S, STEP_S)
    scores = np.log(average_over_steps(maps, coarse) + np.float32(OUTLIER_LIKELIHOOD))
    standing = (1 - np.interp(coarse, times, walking)).astype(np.float32)
    coarse_sides = np.zeros(len(coarse))
    if sides is not None:
        coarse_sides = sides[np.searchsorted(times[:-1], coarse)]
    fold = (maps.ends if pair is None else pair, coarse_sides)

    def search(grid: _Grid) -> tuple[np.ndarray, float]:
        totals = np.multiply.outer(standing, -_STANDING_COST * grid.speeds) - grid.speeding_costs
        log_likelihood = _forward(scores, maps.rate_step, maps.ends, grid, start, fold, totals)
        cells = _backtrack(totals, grid.change_costs)
        return np.array([grid.vx[cells], grid.vy[cells]]), log_likelihood

    velocities, as_walk = search(_WALKING_GRID)
    if np.hypot(*velocities).max() > _BRISK_SPEED:
        faster, as_run = search(_RUNNING_GRID)
        running_s = np.count_nonzero(np.hypot(*faster) > _RUNNING_SPEED) * STEP_S
        if as_run > as_walk and running_s >= _MIN_RUN_S:
            velocities = faster
    return np.column_stack([np.interp(times, coarse, component) for component in velocities])


@compiled(fastmath=True, nogil=True, error_model="numpy")
def average_over_steps(maps: LikelihoodMaps, times: np.ndarray) -> np.ndarray:
    """Return the mean likelihood in each step of the search, as (time, link, bin)."""
    links, _, bins = maps.values.shape
    means = np.zeros((len(times), links, bins), np.float32)
    for link in range(links):
        share = np.float32(maps.hop_s[link] / STEP_S)
        first = int((times[0] - STEP_S - maps.start_s[link]) / maps.hop_s[link])
        last = int((times[-1] + STEP_S - maps.start_s[link]) / maps.hop_s[link])
        for frame in range(max(first, 0), min(last, maps.frame_counts[link])):
            t = round((maps.start_s[link] + frame * maps.hop_s[link] - times[0]) / STEP_S)
            if 0 <= t < len(times):
                for b in range(bins):
                    means[t, link, b] += share * maps.values[link, frame, b]
    return means


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _forward(
    scores: np.ndarray,
    rate_steps: np.ndarray,
    ends: np.ndarray,
    grid: _Grid,
    start: np.ndarray,
    fold: tuple[np.ndarray, np.ndarray],
    totals: np.ndarray,
) -> float:
    """Accumulate the score of the best sequence into each cell, and return the best of all.

    The links' geometry is taken at the position that the best sequence so far has reached.

    :param scores: (time, link, bin), log-likelihoods.
    :param fold: a pair of links, and the side of their fold to keep to at each step.
    :param totals: (time, cell). It comes in as the log prior, and the scores are added to it.
    """
    steps, links, bins = scores.shape
    vx, vy = grid.vx, grid.vy
    padding = _MAX_CHANGE * _SIDE
    buffers = np.full((2, _CELLS + 2 * padding), -1e9, np.float32)
    bin_of_cell = np.empty(_CELLS, np.uint32)
    middle_bin = np.float32(bins / 2)
    last_bin = np.float32(bins - 1)
    x, y = start[0], start[1]
    best = 0
    log_likelihood = 0.0
    for t in range(steps):
        total = totals[t]
        if t > 0:
            # The change of velocity is charged along one axis and then the other. A row's end
            # leaks into the next row's start, but only at the grid's highest speeds.
            for axis in range(2):
                source = buffers[axis]
                target = buffers[1 - axis, padding:]
                for c in range(_CELLS):
                    target[c] = source[padding + c]
                for change in range(1, _MAX_CHANGE + 1):
                    stride = change if axis == 0 else change * _SIDE
                    cost = grid.change_costs[change]
                    below = source[padding - stride :]
                    above = source[padding + stride :]
                    for c in range(_CELLS):
                        target[c] = max(target[c], max(below[c], above[c]) - cost)
            for c in range(_CELLS):
                total[c] += buffers[0, padding + c]
        for link in range(links):
            gx, gy = compiled_gradient(x, y, BODY_HEIGHT_M, ends[link])
            bins_per_vx = np.float32(gx / rate_steps[link])
            bins_per_vy = np.float32(gy / rate_steps[link])
            for c in range(_CELLS):
                place = bins_per_vx * vx[c] + bins_per_vy * vy[c] + middle_bin
                bin_of_cell[c] = np.int32(min(max(place, np.float32(0)), last_bin))
            row = scores[t, link]
            for c in range(_CELLS):
                total[c] += row[bin_of_cell[c]]
        peak = np.float32(-1e30)
        for c in range(_CELLS):
            if total[c] > peak:
                peak = total[c]
                best = c
        # Taking the peak off at each step keeps single precision enough for any duration.
        for c in range(_CELLS):
            buffers[0, padding + c] = total[c] - peak
        log_likelihood += float(peak)
        x, y = keep_to_side(x + vx[best] * STEP_S, y + vy[best] * STEP_S, fold[0], fold[1][t])
    return log_likelihood


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _backtrack(totals: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """Return the cell at each step of the best sequence."""
    cells = np.empty(len(totals), np.int64)
    cells[-1] = totals[-1].argmax()
    for t in range(len(totals) - 2, -1, -1):
        cells[t] = cells[t + 1]
        peak = np.float32(-1e30)
        for i in range(-_MAX_CHANGE, _MAX_CHANGE + 1):
            for j in range(-_MAX_CHANGE, _MAX_CHANGE + 1):
                c = cells[t + 1] + i * _SIDE + j
                if 0 <= c < _CELLS:
                    value = totals[t, c] - change_costs[abs(i)] - change_costs[abs(j)]
                    if value > peak:
                        peak = value
                        cells[t] = c
    return cells
