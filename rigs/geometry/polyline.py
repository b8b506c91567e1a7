"""Lines across the floor, as (point, xy): routes, tracks and walls."""

import numpy as np
from numpy.typing import ArrayLike


def distances_along(points: ArrayLike) -> np.ndarray:
    """Return the arc length from the first point to each point."""
    x, y = np.asarray(points, float).T
    distances = np.zeros(len(x))
    np.sqrt((x[1:] - x[:-1]) ** 2 + (y[1:] - y[:-1]) ** 2).cumsum(out=distances[1:])
    return distances


def length_of(points: ArrayLike) -> float:
    """Return the arc length of the whole line."""
    return float(distances_along(points)[-1])


def interpolate(wanted: ArrayLike, known: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (..., xy) at the `wanted` times or distances, given each point's `known` one."""
    return np.stack([np.interp(np.asarray(wanted), known, axis) for axis in points.T], -1)


def at_shares(points: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """Return (..., xy) at shares of the line's length, which run from 0 to 1."""
    along = distances_along(points)
    return interpolate(along[-1] * np.asarray(shares), along, points)


def evenly(points: np.ndarray, step: float, most: int = 2000) -> np.ndarray:
    """Return up to `most` points about `step` metres apart, both ends included."""
    count = min(int(length_of(points) / step) + 2, most)
    return at_shares(points, np.linspace(0, 1, count))


def thinned(points: np.ndarray, most: int) -> np.ndarray:
    """Return every nth point, so that no more than `most` remain."""
    return points[:: len(points) // most + 1]


def rectangle(corner: ArrayLike, opposite: ArrayLike) -> np.ndarray:
    """Return the closed outline of a rectangle along the axes, given two opposite corners."""
    (x0, y0), (x1, y1) = np.array([corner, opposite], float)
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)])


def distances_outside(points: np.ndarray, outline: ArrayLike) -> np.ndarray:
    """Return each point's distance from a closed outline, which is 0 inside it."""
    corners = np.array(outline) @ [1, 1j]
    walls = np.roll(corners, -1) - corners
    offsets = (points @ [1, 1j])[:, None] - corners
    along = ((offsets * walls.conj()).real / (np.abs(walls) ** 2 + 1e-12)).clip(0, 1)
    # Seen from inside, the walls go once around.
    turn = np.angle(np.roll(offsets, -1, axis=1) * offsets.conj()).sum(1)
    return np.where(np.abs(turn) > np.pi, 0, np.abs(offsets - along * walls).min(1))
