"""Pooling and windowing, shared by the inputs."""

import numpy as np

WINDOW_SHARE = 0.5
"""Of a capture, in each of several windows. Six then overlap by 80%, as is common in papers."""


def window_slices(length: int, count: int) -> list[slice]:
    size = length if count == 1 else max(round(WINDOW_SHARE * length), min(length, 2))
    return [
        slice(first, first + size) for first in np.linspace(0, length - size, count).astype(int)
    ]


def cut_windows(image: np.ndarray, count: int) -> np.ndarray:
    """(..., time, bin) to (window, ..., time, bin)."""
    return np.stack([image[..., span, :] for span in window_slices(image.shape[-2], count)])


def cell_means(centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The matrix (old bin, new cell) that averages evenly spaced bins over other cells.

    A cell that no bin reaches has a column of zeros.
    """
    half = (centres[1] - centres[0]) / 2
    low = np.maximum(centres[:, None] - half, edges[:-1])
    overlap = np.maximum(np.minimum(centres[:, None] + half, edges[1:]) - low, 0)
    return (overlap / np.maximum(overlap.sum(0), 1e-12)).astype(np.float32)


def pool_bins(values: np.ndarray, most: int | None) -> np.ndarray:
    """Average the last axis down to `most` bins, if it has more."""
    count = values.shape[-1]
    if not most or count <= most:
        return values
    return values @ cell_means(np.arange(count) + 0.5, np.linspace(0, count, most + 1))


def z_score(image: np.ndarray) -> np.ndarray:
    """Standardise one sample as a whole, leaving out what is missing."""
    known = image[np.isfinite(image)]
    return (image - known.mean()) / (known.std() + 1e-9) if len(known) else image
