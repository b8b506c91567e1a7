"""A linear discriminant: Gaussian classes with one covariance, shrunk towards its diagonal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

# These four were chosen by hand on the real activity logs and on simulated walks.
DIMENSIONS_PER_CAPTURE = 4
"""The covariance is shrunk halfway when there are this many descriptors for each capture."""
MIN_SHRINKAGE = 0.02
VARIANCE_FLOOR = 0.02
TAIL_DEGREES_OF_FREEDOM = 10

ABSENT_CLASS_COORDINATE = 1e3
"""A class that training lacks is placed far from everything."""


@dataclass(frozen=True, eq=False)
class Discriminant:
    whitening: np.ndarray
    """The projection (value, coordinate) under which classes have unit covariance."""
    centres: np.ndarray
    """The class means, as (class, coordinate)."""

    @classmethod
    def fit(cls, values: np.ndarray, targets: np.ndarray, *, classes: int, captures: int) -> Self:
        """Fit standardised values (row, value).

        :param captures: how many the rows come from. Views and windows of one capture are nearly
            one observation, so this sets the shrinkage.
        """
        width = values.shape[1]
        present = np.isin(np.arange(classes), targets)
        means = np.zeros((classes, width), np.float32)
        for target in np.flatnonzero(present):
            means[target] = values[targets == target].mean(0, dtype=float)
        residuals = values - means[targets]
        covariance = (residuals.T @ residuals).astype(float) / len(values)

        shrinkage = max(width / (width + DIMENSIONS_PER_CAPTURE * captures), MIN_SHRINKAGE)
        diagonal = np.diag(covariance.diagonal() + VARIANCE_FLOOR)
        lower = linalg.cholesky((1 - shrinkage) * covariance + shrinkage * diagonal, lower=True)
        directions = linalg.solve_triangular(lower, means.T.astype(float), lower=True)

        # Only the span of the class means tells classes apart.
        centred = directions - directions.mean(1, keepdims=True)
        basis = np.linalg.svd(centred, full_matrices=False).U[:, : classes - 1]
        whitening = linalg.solve_triangular(lower.T, basis).astype(np.float32)
        centres = means @ whitening
        centres[~present] = ABSENT_CLASS_COORDINATE
        return cls(whitening, centres)

    def project(self, values: np.ndarray) -> np.ndarray:
        """Return the coordinates of (sample, view, value), averaged over the views."""
        return (values @ self.whitening).mean(1)

    def log_likelihoods(self, coordinates: np.ndarray) -> np.ndarray:
        """Return (sample, class), with the heavy tails of Student's t."""
        squares = cdist(coordinates, self.centres, "sqeuclidean")
        return -TAIL_DEGREES_OF_FREEDOM / 2 * np.log1p(squares / TAIL_DEGREES_OF_FREEDOM)

    def is_plausible(self, varying: np.ndarray) -> bool:
        """Return whether every class and every varying value has left its mark."""
        finite = np.isfinite(self.whitening).all() and np.isfinite(self.centres).all()
        used = self.whitening[varying[: len(self.whitening)]].any(1)
        return bool(finite and used.all() and self.centres.any(1).all())
