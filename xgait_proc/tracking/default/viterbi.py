"""A coarse search over every sequence of velocities, against all links' spectra at once.

Every cost here is a negative log-likelihood for one step of the search.
"""

from typing import NamedTuple

import numpy as np

from rigs.compiling import compiled
from xgait_proc.tracking.default.candidates import add_scores, fill_gradients, relative_ends
from xgait_proc.tracking.default.likelihood import LikelihoodMaps

STEP_S = 0.15

_SIDE = 25
"""Cells along each axis of a grid of velocities."""
_CELLS = _SIDE * _SIDE
_MAX_CHANGE = 4
"""Cells by which velocity may change along each axis in one step."""
_PADDING = _MAX_CHANGE * _SIDE

# Scores are compared as 32-bit integers, which hold a level and the number of a cell.
_CELL_BITS = 10
_LEVELS_PER_UNIT = 512
_MAX_DEFICIT = 1000
_IMPOSSIBLE = -(1 << 30)

# These were tuned on the witraj walks and on simulated rooms.
OUTLIER_LIKELIHOOD = 0.03
"""Every PLCR has this much likelihood, so that one wrong link cannot veto a velocity."""
_STANDING_COST = 8
"""The cost of each m/s while the echoes say that the walker stands."""
_SPEEDING_COST = 3
"""The cost of each m/s above a grid's usual speed."""
_WRONG_SIDE_COST = 2
_CHANGE_SCALE = 0.25
"""The change of velocity, in m/s, at which its pseudo-Huber cost turns from square to linear."""

# These were tuned on simulated joggers.
_BRISK_SPEED = 1.5
"""The running grid is searched only if the best walk keeps up this speed, in m/s."""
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


class _Trellis(NamedTuple):
    """The best sequence that ends in each cell, and the arrays that the search works in."""

    total: np.ndarray
    """(cell,), each sequence's score."""
    previous: np.ndarray
    """(time, cell), the cell that it came from."""
    positions: np.ndarray
    """(4, cell): x and y at this step, and at the next."""
    gradients: np.ndarray
    """(2 * link, cell): x of each link, then y of each."""
    bins: np.ndarray
    packed: np.ndarray


def _new_trellis(steps: int, links: int, start: np.ndarray) -> _Trellis:
    positions = np.empty((4, _CELLS), np.float32)
    positions[0::2] = start[0]
    positions[1::2] = start[1]
    return _Trellis(
        total=np.zeros(_CELLS, np.float32),
        previous=np.empty((steps, _CELLS), np.uint16),
        positions=positions,
        gradients=np.empty((2 * links, _CELLS), np.float32),
        bins=np.empty(_CELLS, np.uint32),
        packed=np.full((2, _CELLS + 2 * _PADDING), _IMPOSSIBLE, np.int32),
    )


def _trace_back(trellis: _Trellis) -> np.ndarray:
    """Return the cell at each step of the best sequence."""
    cells = [int(trellis.total.argmax())]
    for t in range(len(trellis.previous) - 1, 0, -1):
        cells.append(trellis.previous.item(t, cells[-1]))
    return np.array(cells[::-1])


def change_cost(changes: np.ndarray) -> np.ndarray:
    """Return the pseudo-Huber cost of changing velocity by so many m/s in one step."""
    return 2 * np.hypot(1, changes / _CHANGE_SCALE) - 2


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
        change_costs=change_cost(changes).astype(np.float32),
    )


_WALKING_GRID = _make_grid(spacing=0.17, usual_speed=1.6)
_RUNNING_GRID = _make_grid(spacing=0.3, usual_speed=3.2)


def search_velocities(
    maps: LikelihoodMaps,
    times: np.ndarray,
    walking: np.ndarray,
    start: np.ndarray,
    *,
    pair: tuple[int, int] = (0, 0),
    sides: np.ndarray | None = None,
) -> np.ndarray:
    """Return the most likely velocities, (time, xy) in m/s, by the Viterbi algorithm.

    One link's strongest ridge may be a limb or a wall's reflection. Only the torso's agree on a
    single velocity, and this search finds them for the smoother to refine. Each surviving
    sequence carries its own position, so where the links cannot yet tell two ways apart, both go
    on until they can. The grid for walking reaches 2 m/s along each axis. A brisk walk is
    searched again on one that reaches 3.6 m/s.

    :param walking: (time,), from 0 (standing) to 1.
    :param start: (xy,) in metres.
    :param sides: (time,), the side to keep to of the fold of the two links in `pair`, or 0.
    """
    moving = times[walking > 0]
    if not len(moving):
        return np.zeros((len(times), 2))
    coarse = np.arange(max(moving[0] - STEP_S, times[0]), moving[-1] + STEP_S, STEP_S)
    scores = np.log(average_over_steps(maps, coarse) + np.float32(OUTLIER_LIKELIHOOD))
    standing = (1 - np.interp(coarse, times, walking)).astype(np.float32)
    fold = (*pair, np.zeros(len(coarse)) if sides is None else np.interp(coarse, times, sides))
    ends = relative_ends(maps.ends)

    def search(grid: _Grid) -> tuple[np.ndarray, float]:
        trellis = _new_trellis(len(coarse), len(ends), start)
        log_likelihood = _viterbi(scores, standing, maps.rate_step, ends, grid, fold, trellis)
        cells = _trace_back(trellis)
        return np.array([grid.vx[cells], grid.vy[cells]]), log_likelihood + trellis.total.max()

    velocities, as_walk = search(_WALKING_GRID)
    if np.count_nonzero(np.hypot(*velocities) > _BRISK_SPEED) * STEP_S >= _MIN_RUN_S:
        faster, as_run = search(_RUNNING_GRID)
        running_s = np.count_nonzero(np.hypot(*faster) > _RUNNING_SPEED) * STEP_S
        if as_run > as_walk and running_s >= _MIN_RUN_S:
            velocities = faster
    return np.column_stack([np.interp(times, coarse, axis, 0, 0) for axis in velocities])


def average_over_steps(maps: LikelihoodMaps, times: np.ndarray) -> np.ndarray:
    """Return the mean likelihood in each step of the search, as (time, link, bin)."""
    links, _, bins = maps.values.shape
    means = np.zeros((len(times), links, bins), np.float32)
    _add_frames(maps, times, means)
    return means


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _add_frames(maps: LikelihoodMaps, times: np.ndarray, means: np.ndarray) -> None:
    links, _, bins = maps.values.shape
    for link in range(links):
        share = np.float32(maps.hop_s[link] / STEP_S)
        first = int((times[0] - STEP_S - maps.start_s[link]) / maps.hop_s[link])
        last = int((times[-1] + STEP_S - maps.start_s[link]) / maps.hop_s[link])
        for frame in range(max(first, 0), min(last, maps.frame_counts[link])):
            t = round((maps.start_s[link] + frame * maps.hop_s[link] - times[0]) / STEP_S)
            if 0 <= t < len(times):
                for b in range(bins):
                    means[t, link, b] += share * maps.values[link, frame, b]


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _viterbi(
    scores: np.ndarray,
    standing: np.ndarray,
    rate_steps: np.ndarray,
    ends: np.ndarray,
    grid: _Grid,
    fold: tuple[int, int, np.ndarray],
    trellis: _Trellis,
) -> float:
    """Fill in a new trellis, and return the score that was taken off its totals on the way.

    :param scores: (time, link, bin), log-likelihoods.
    :param fold: two links, and the side of their fold to keep to at each step.
    """
    steps, links, _ = scores.shape
    first, second, sides = fold
    vx, vy = grid.vx, grid.vy
    total, previous, positions, gradients, bins, packed = trellis
    x, y, next_x, next_y = positions[0], positions[1], positions[2], positions[3]
    gx, gy = gradients[:links], gradients[links:]
    log_likelihood = 0.0
    for t in range(steps):
        sources = previous[t]
        log_likelihood += _change_velocity(total, grid.change_costs, packed, sources)
        for c in range(_CELLS):
            x[c] = next_x[sources[c]]
            y[c] = next_y[sources[c]]
        standing_cost = standing[t] * np.float32(_STANDING_COST)
        for c in range(_CELLS):
            total[c] -= standing_cost * grid.speeds[c] + grid.speeding_costs[c]
            next_x[c] = x[c] + vx[c] * np.float32(STEP_S)
            next_y[c] = y[c] + vy[c] * np.float32(STEP_S)
        for link in range(links):
            fill_gradients(ends[link], x, y, gx[link], gy[link])
            add_scores(scores[t, link], rate_steps[link], gx[link], gy[link], vx, vy, bins, total)
        if sides[t] != 0:
            for c in range(_CELLS):
                if sides[t] * (gx[first, c] * gy[second, c] - gy[first, c] * gx[second, c]) < 0:
                    total[c] -= np.float32(_WRONG_SIDE_COST)
    return log_likelihood


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _change_velocity(
    total: np.ndarray, change_costs: np.ndarray, packed: np.ndarray, sources: np.ndarray
) -> float:
    """Give each cell the best score that can reach it, less the peak, which is returned.

    A score is packed into the high bits of an integer and its cell into the low ones, so that
    one vectorised maximum finds both. `sources` receives the cell that each came from.
    """
    inner = packed[0, _PADDING:]
    peak = np.int32(_IMPOSSIBLE)
    for c in range(_CELLS):
        level = np.int32(max(total[c], np.float32(-_MAX_DEFICIT)) * np.float32(_LEVELS_PER_UNIT))
        inner[c] = np.int32(level << _CELL_BITS | c)
        peak = max(peak, level)
    # The change is charged along one axis and then the other. A row's end leaks into the next
    # row's start, but only at the grid's highest speeds.
    for axis in range(2):
        source = packed[axis]
        target = packed[1 - axis, _PADDING:]
        for c in range(_CELLS):
            target[c] = source[_PADDING + c]
        for change in range(1, _MAX_CHANGE + 1):
            stride = change if axis == 0 else change * _SIDE
            cost = np.int32(np.int32(change_costs[change] * _LEVELS_PER_UNIT) << _CELL_BITS)
            below = source[_PADDING - stride :]
            above = source[_PADDING + stride :]
            for c in range(_CELLS):
                target[c] = max(target[c], np.int32(max(below[c], above[c]) - cost))
    for c in range(_CELLS):
        sources[c] = inner[c] & (1 << _CELL_BITS) - 1
        total[c] = np.float32(np.int32((inner[c] >> _CELL_BITS) - peak)) / np.float32(
            _LEVELS_PER_UNIT
        )
    return peak / _LEVELS_PER_UNIT
