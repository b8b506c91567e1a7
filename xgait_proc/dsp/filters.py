"""Running means and levels of evenly sampled series."""

import numpy as np

from rigs.compiling import compiled


def remove_static(samples: np.ndarray, rate: float, corner_hz: float) -> np.ndarray:
    """A zero-phase high-pass that leaves no transient at the ends, however strong the static part.

    It subtracts a running mean, taken three times over to make its window nearly Gaussian.

    :param samples: complex64 (sample, channel).
    :param corner_hz: roughly where the amplitude is halved.
    """
    half = max(round(0.19 * rate / corner_hz), 1)
    values = np.ascontiguousarray(samples).view(np.float32)
    static = values
    for _ in range(3):
        static = running_mean(static, half)
    return np.subtract(values, static, out=static).view(np.complex64)


def quantile(values: np.ndarray, share: float) -> float:
    """The value at that rank. On short series `np.quantile` spends ten times as long on checks."""
    return float(np.sort(values)[int(share * (len(values) - 1) + 0.5)])


def row_sums(values: np.ndarray) -> np.ndarray:
    """Sum each row of a float32 2-D array. A matrix product is several times faster than `sum`."""
    return values @ np.ones(values.shape[1], np.float32)


@compiled(fastmath=True, nogil=True)
def running_mean(values: np.ndarray, half: int) -> np.ndarray:
    """The mean of rows i - half to i + half of a 2-D array, over those that exist."""
    rows, columns = values.shape
    out = np.empty_like(values)
    total = np.zeros(columns)
    for lead in range(rows + half):
        if lead < rows:
            for c in range(columns):
                total[c] += values[lead, c]
        if lead > 2 * half:
            for c in range(columns):
                total[c] -= values[lead - 2 * half - 1, c]
        if lead >= half:
            share = 1 / (min(lead, rows - 1) - max(lead - 2 * half, 0) + 1)
            for c in range(columns):
                out[lead - half, c] = total[c] * share
    return out


@compiled(fastmath=True, nogil=True)
def interpolate_rows(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate linearly along axis 0, clamped at the ends."""
    out = np.empty((len(places), values.shape[1]), values.dtype)
    for i, place in enumerate(places):
        before = min(max(int(place), 0), len(values) - 2)
        share = min(max(place - before, 0), 1)
        for c in range(values.shape[1]):
            out[i, c] = values[before, c] * (1 - share) + values[before + 1, c] * share
    return out
