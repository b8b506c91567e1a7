"""A coarse search over every sequence of velocities, against all links' spectra at once."""

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M, link_gradient
from xgait_proc.tracking.default.likelihood import Maps

compiled_gradient = compiled(inline="always", fastmath=True, error_model="numpy")(link_gradient)

GRID_STEP = 0.17
GRID_HALF = 12
"""The grid reaches 2 m/s along each axis."""
STEP_S = 0.15

_SIZE = 2 * GRID_HALF + 1
_REACH = 4
_CELLS = _SIZE * _SIZE
_SPEEDS = GRID_STEP * np.arange(-GRID_HALF, GRID_HALF + 1)
_VX, _VY = (axis.ravel().astype(np.float32) for axis in np.meshgrid(_SPEEDS, _SPEEDS))
_SPEED = np.hypot(_VX, _VY)

# Costs are negative log-likelihoods for one step.
_DOUBT = 0.03
"""The support that any PLCR has, so that one lying link cannot veto a velocity."""
_RESTING_COST = 8
_HURRY_COST = 3 * np.maximum(_SPEED - 1.6, 0)
_CHANGE_COST = (2 * np.hypot(1, GRID_STEP * np.arange(_REACH + 1) / 0.25) - 2).astype(np.float32)


def search_velocities(
    maps: Maps, times: np.ndarray, walking: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The most likely velocity at each time, (time, xy), by the Viterbi algorithm.

    One link's strongest ridge may be a limb or a wall's reflection. Only the torso's agree on a
    single velocity, and this search finds them for the smoother to refine.
    """
    coarse = np.arange(times[0], times[-1] + STEP_S, STEP_S)
    scores = np.log(_pool(maps, coarse) + np.float32(_DOUBT))
    standing = (1 - np.interp(coarse, times, walking)).astype(np.float32)
    prior = np.multiply.outer(standing, -_RESTING_COST * _SPEED) - _HURRY_COST
    cells = _viterbi(scores, maps.step, maps.ends, prior, _CHANGE_COST, start)
    return np.column_stack([np.interp(times, coarse, axis[cells]) for axis in (_VX, _VY)])


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _pool(maps: Maps, times: np.ndarray) -> np.ndarray:
    """Support averaged over each step, (time, link, bin)."""
    links, _, bins = maps.support.shape
    pooled = np.zeros((len(times), links, bins), np.float32)
    for link in range(links):
        share = np.float32(maps.hop[link] / STEP_S)
        for frame in range(maps.frames[link]):
            t = round((maps.first[link] + frame * maps.hop[link] - times[0]) / STEP_S)
            if 0 <= t < len(times):
                for b in range(bins):
                    pooled[t, link, b] += share * maps.support[link, frame, b]
    return pooled


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _viterbi(
    scores: np.ndarray,
    rate_steps: np.ndarray,
    ends: np.ndarray,
    totals: np.ndarray,
    penalty: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """`totals` comes in as each step's prior. Geometry follows the best sequence so far."""
    steps, links, bins = scores.shape
    margin = _REACH * _SIZE
    spread = np.full((2, _CELLS + 2 * margin), -1e9, np.float32)
    index = np.empty(_CELLS, np.uint32)
    x, y, best = start[0], start[1], 0
    for t in range(steps):
        total = totals[t]
        if t:
            # The change of velocity is penalised along one axis and then the other. A row's end
            # leaks into the next row's start, but only at speeds that nobody walks.
            for axis in range(2):
                source, target = spread[axis], spread[1 - axis, margin:]
                for c in range(_CELLS):
                    target[c] = source[margin + c]
                for k in range(1, _REACH + 1):
                    stride, cost = k * _SIZE if axis else k, penalty[k]
                    below, above = source[margin - stride :], source[margin + stride :]
                    for c in range(_CELLS):
                        target[c] = max(target[c], max(below[c], above[c]) - cost)
            for c in range(_CELLS):
                total[c] += spread[0, margin + c]
        for link in range(links):
            gx, gy = compiled_gradient(x, y, BODY_HEIGHT_M, ends[link])
            ax, ay = np.float32(gx / rate_steps[link]), np.float32(gy / rate_steps[link])
            centre, top = np.float32(bins / 2), np.float32(bins - 1)
            for c in range(_CELLS):
                index[c] = np.int32(
                    min(max(ax * _VX[c] + ay * _VY[c] + centre, np.float32(0)), top)
                )
            row = scores[t, link]
            for c in range(_CELLS):
                total[c] += row[index[c]]
        peak = np.float32(-1e30)
        for c in range(_CELLS):
            if total[c] > peak:
                peak, best = total[c], c
        for c in range(_CELLS):
            spread[0, margin + c] = total[c] - peak
        x, y = x + _VX[best] * STEP_S, y + _VY[best] * STEP_S
    cells = np.empty(steps, np.int64)
    for t in range(steps - 1, -1, -1):
        cells[t] = later = best
        peak = np.float32(-1e30)
        for i in range(-_REACH, _REACH + 1):
            for j in range(-_REACH, _REACH + 1):
                c = later + i * _SIZE + j
                if t and 0 <= c < _CELLS:
                    value = totals[t - 1, c] - penalty[abs(i)] - penalty[abs(j)]
                    if value > peak:
                        peak, best = value, c
    return cells
