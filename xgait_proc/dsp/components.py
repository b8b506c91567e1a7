"""Principal components of complex channels."""

import numpy as np
from scipy.linalg import blas, lapack

COVARIANCE_SAMPLES = 600
"""The components are found from no fewer samples than this, spread over the recording."""


def principal_components(channels: np.ndarray, count: int) -> np.ndarray:
    """Return the strongest components of (sample, channel), as (component, sample)."""
    sample = channels[:: max(len(channels) // COVARIANCE_SAMPLES, 1)]
    covariance = blas.cherk(1, sample.T, lower=True)
    size = len(covariance)
    count = min(count, size)
    # On so small a matrix, `scipy.linalg.eigh` spends longer on its checks than on this call.
    vectors = lapack.cheevx(covariance, range="I", lower=True, il=size - count + 1, iu=size)[1]
    return vectors.T[count - 1 :: -1].conj() @ channels.T
