"""Lines across the floor, as (point, xy): routes, tracks and walls."""

import numpy as np
from numpy.typing import ArrayLike


def distances_along(points: ArrayLike) -> np.ndarray:
    """From the first point to each, by way of those between."""
    return np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])


def length_of(points: ArrayLike) -> float:
    return float(distances_along(points)[-1])


def interpolate(wanted: ArrayLike, known: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., xy) at the `wanted` times or distances, given the `known` one of each point."""
    return np.stack([np.interp(np.asarray(wanted), known, axis) for axis in points.T], -1)


def at_shares(points: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """(..., xy) at shares of the line's length, from 0 to 1."""
    along = distances_along(points)
    return interpolate(along[-1] * np.asarray(shares), along, points)


def evenly(points: np.ndarray, step: float, most: int = 2000) -> np.ndarray:
    """Points about a step apart, both ends included."""
    return at_shares(points, np.linspace(0, 1, min(int(length_of(points) / step) + 2, most)))
