"""How gait descriptors vary within and between people, learnt beforehand on simulated ones.

A study has too few walks to learn which of 184 values change together with the path and the noise.
`benchmarks/gait_population.py` makes the file.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from scipy import linalg

POPULATION_FILE = Path(__file__).with_name("population.npz")
LIMIT_SD = 4.0
_LEAST_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Population:
    spread: np.ndarray
    """Each value's standard deviation over all walks. The covariances are in these units."""
    within: np.ndarray
    """The covariance of one person's walks."""
    between: np.ndarray
    """The covariance of people's means."""

    @classmethod
    def fit(cls, descriptors: np.ndarray) -> Self:
        """Fit descriptors (person, walk, value)."""
        people, walks, width = descriptors.shape
        spread = descriptors.std((0, 1))
        scaled = np.clip((descriptors - descriptors.mean((0, 1))) / spread, -LIMIT_SD, LIMIT_SD)
        means = scaled.mean(1)
        residuals = (scaled - means[:, None]).reshape(-1, width)
        within = residuals.T @ residuals / (people * (walks - 1))
        # Values that sum to a constant, such as the limbs' phases, leave it singular.
        within += _LEAST_VARIANCE * np.eye(width)
        # Taking the noise off the means' covariance leaves some directions negative by chance.
        ratios, directions = linalg.eigh(np.cov(means.T) - within / walks, within)
        patterns = within @ directions
        return cls(spread, within, patterns * np.maximum(ratios, 0) @ patterns.T)

    def save(self, file: Path) -> None:
        covariances = np.array([self.within, self.between], np.float16)
        np.savez_compressed(file, spread=self.spread, covariances=covariances)


@cache
def bundled_population() -> Population:
    with np.load(POPULATION_FILE) as stored:
        return Population(stored["spread"], *stored["covariances"].astype(float))
