"""Standardising values of which some are missing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MIN_SPREAD = 1e-6
"""A value that varies less than this is taken to be constant."""


def mean_and_spread(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation, ignoring NaN. Both are NaN where all values are."""
    present = ~np.isnan(values)
    counts = present.sum(axis, keepdims=True)
    with np.errstate(invalid="ignore"):
        sums = values.sum(axis, where=present, keepdims=True, dtype=float)
        mean = (sums / counts).astype(np.float32)
        squares = np.square(values - mean).sum(axis, where=present, keepdims=True, dtype=float)
        spread = np.sqrt(squares / counts).astype(np.float32)
    return mean.squeeze(axis), spread.squeeze(axis)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column's mean and spread in training. A constant column has an infinite spread."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        mean, spread = mean_and_spread(values, axis=0)
        return cls(np.nan_to_num(mean), np.where(spread > MIN_SPREAD, spread, np.float32(np.inf)))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return standardised values, with 0 for what is missing or constant."""
        scaled = values - self.mean
        scaled /= self.spread
        return np.nan_to_num(scaled, copy=False)

    @property
    def varying(self) -> np.ndarray:
        """A mask of the columns that were not constant in training."""
        return np.isfinite(self.spread)

    def is_plausible(self) -> bool:
        return bool(np.all(self.spread > 0) and np.any(self.mean[self.varying]))
