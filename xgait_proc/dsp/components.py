"""Principal components of complex channels."""

import numpy as np
from scipy import linalg


def principal_components(channels: np.ndarray, count: int) -> np.ndarray:
    """Return the strongest components of (sample, channel), as (component, sample)."""
    covariance = linalg.blas.cherk(1, channels.T, lower=True)
    strongest = max(len(covariance) - count, 0), len(covariance) - 1
    _, vectors = linalg.eigh(covariance, subset_by_index=strongest, check_finite=False)
    return vectors.T[::-1].conj() @ channels.T
