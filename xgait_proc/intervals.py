"""Margins of 95% intervals, for recognition and tracking alike."""

import numpy as np
from scipy import special


def _student_95(count: int) -> float:
    """Return how many standard errors make the margin, for a mean of this many observations."""
    return float(special.stdtrit(count - 1, 0.975))


def mean_margin(values: np.ndarray, clusters: np.ndarray) -> float | None:
    """Return the margin of a mean whose values are related within each cluster.

    The variance is taken between clusters, so there is no margin with only one.
    """
    _, cluster = np.unique(clusters, return_inverse=True)
    residuals = np.bincount(cluster, values - values.mean()) / len(values)
    count = len(residuals)
    if count < 2:
        return None
    return _student_95(count) * float(np.sqrt(count / (count - 1) * (residuals @ residuals)))
