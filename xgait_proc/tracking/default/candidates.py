"""Scoring many candidate positions and velocities at once, for the two searches.

All arrays are float32 and the candidates are the inner loop, so that the processor takes several
of them with each instruction.
"""

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M

_DISTANCE_COST = 0.2
"""Tuned on the witraj walks and on simulated rooms, with no marker."""


def relative_ends(ends: np.ndarray) -> np.ndarray:
    """Return links' ends, (link, end, xyz), as float32 with heights counted from the torso."""
    return (ends - [0, 0, BODY_HEIGHT_M]).astype(np.float32)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def fill_gradients(
    ends: np.ndarray, x: np.ndarray, y: np.ndarray, gx: np.ndarray, gy: np.ndarray
) -> None:
    """Write one link's `path_gradients` at each position, given its `relative_ends`."""
    tx, ty, rx, ry = ends[0, 0], ends[0, 1], ends[1, 0], ends[1, 1]
    tz2 = ends[0, 2] * ends[0, 2] + np.float32(1e-6)
    rz2 = ends[1, 2] * ends[1, 2] + np.float32(1e-6)
    for i in range(len(x)):
        ax, ay, bx, by = x[i] - tx, y[i] - ty, x[i] - rx, y[i] - ry
        out = np.float32(1) / np.sqrt(ax * ax + ay * ay + tz2)
        back = np.float32(1) / np.sqrt(bx * bx + by * by + rz2)
        gx[i] = ax * out + bx * back
        gy[i] = ay * out + by * back


@compiled(fastmath=True, nogil=True, error_model="numpy")
def add_scores(
    scores: np.ndarray,
    rate_step: float,
    gx: np.ndarray,
    gy: np.ndarray,
    vx: np.ndarray,
    vy: np.ndarray,
    bins: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add to each candidate's total one link's score, (bin,), at the PLCR that it predicts.

    :param bins: uint32 (candidate,), to work in.
    """
    bins_per_rate = np.float32(1 / rate_step)
    middle = np.float32(len(scores) / 2)
    last = np.float32(len(scores) - 1)
    for i in range(len(totals)):
        place = (gx[i] * vx[i] + gy[i] * vy[i]) * bins_per_rate + middle
        bins[i] = np.int32(min(max(place, np.float32(0)), last))
    for i in range(len(totals)):
        totals[i] += scores[bins[i]]


def distance_costs(ends: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the cost of spending one step at each position, since far echoes would be faint."""
    costs = np.empty_like(x)
    fill_distance_costs(ends, x, y, costs)
    return costs


@compiled(fastmath=True, nogil=True, error_model="numpy")
def fill_distance_costs(ends: np.ndarray, x: np.ndarray, y: np.ndarray, costs: np.ndarray) -> None:
    """Write `distance_costs` into `costs`."""
    for i in range(len(x)):
        costs[i] = 0
    for link in range(len(ends)):
        tx, ty, rx, ry = ends[link, 0, 0], ends[link, 0, 1], ends[link, 1, 0], ends[link, 1, 1]
        for i in range(len(x)):
            ax, ay, bx, by = x[i] - tx, y[i] - ty, x[i] - rx, y[i] - ry
            costs[i] += (ax * ax + ay * ay + np.float32(1)) * (bx * bx + by * by + np.float32(1))
    for i in range(len(x)):
        costs[i] = np.float32(_DISTANCE_COST) * np.log(costs[i] / np.float32(len(ends)))
