"""The lines across which two links cannot tell one side from the other.

Two path lengths fix a position only locally. Where the links' gradients are parallel, as on the
line between a transmitter and its receiver, the map from position to path lengths folds over, and
a walker who crosses the fold looks like one who turns back. The same holds for any number of
links whose nodes all stand in a row.
"""

from itertools import combinations

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M
from xgait_proc.tracking.default.measurement import compiled_gradient

CLEARANCE_M = 0.25
"""A track that is held to one side stays this far from the fold, which is half a body's width."""

_IN_A_ROW_M = 0.15
_DIFFERENCE_M = 0.02


def folding_pair(ends: np.ndarray) -> tuple[int, int] | None:
    """Return two links whose folds all the links share, or None if there are none.

    :param ends: (link, transmitter or receiver, xyz).
    """
    if len(ends) < 2:
        return None
    if len(ends) == 2:
        return 0, 1
    nodes = ends[..., :2].reshape(-1, 2)
    nodes = nodes - nodes.mean(0)
    across = np.linalg.eigh(nodes.T @ nodes)[1][:, 0]
    if np.abs(nodes @ across).max() > _IN_A_ROW_M:
        return None
    middles = ends.mean(1)
    pairs = combinations(range(len(ends)), 2)
    return max(pairs, key=lambda pair: np.ptp(middles[list(pair)], axis=0).sum())


def fold_offsets(positions: np.ndarray, pair: np.ndarray) -> np.ndarray:
    """Return each position's signed distance to the fold, and the way in which that grows.

    :param positions: (time, xy).
    :returns: (time, 3). The distance is good to first order.
    """
    offsets = np.empty((len(positions), 3))
    _fill_offsets(np.ascontiguousarray(positions), pair, offsets)
    return offsets


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _fill_offsets(positions: np.ndarray, pair: np.ndarray, out: np.ndarray) -> None:
    for t in range(len(positions)):
        x, y = positions[t, 0], positions[t, 1]
        here = _determinant(x, y, pair)
        slope_x = (_determinant(x + _DIFFERENCE_M, y, pair) - here) / _DIFFERENCE_M
        slope_y = (_determinant(x, y + _DIFFERENCE_M, pair) - here) / _DIFFERENCE_M
        slope = np.sqrt(slope_x * slope_x + slope_y * slope_y) + 1e-9
        out[t, 0], out[t, 1], out[t, 2] = here / slope, slope_x / slope, slope_y / slope


@compiled(forceinline=True, fastmath=True, error_model="numpy")
def _determinant(x: float, y: float, pair: np.ndarray) -> float:
    ax, ay = compiled_gradient(x, y, BODY_HEIGHT_M, pair[0])
    bx, by = compiled_gradient(x, y, BODY_HEIGHT_M, pair[1])
    return ax * by - ay * bx
