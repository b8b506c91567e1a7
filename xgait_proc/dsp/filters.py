"""Running means and levels of evenly sampled series."""

import numpy as np

from rigs.compiling import compiled

RUNNING_MEAN_CYCLES = 0.19
"""Three running means that reach this many cycles to each side halve that frequency's amplitude."""
NARROW_COLUMNS = 4
"""An array with no more columns than this is quicker to filter a column at a time."""
STEP_FACTOR = 8.0
"""A step has this many times the energy of the changes around it."""
STEP_GUARD = 3
STEP_REACH = 11
"""Those changes lie more than `STEP_GUARD` and at most `STEP_REACH` samples away."""


def remove_static(samples: np.ndarray, rate: float, corner_hz: float) -> np.ndarray:
    """High-pass with no delay, and with no transient at the ends however strong the static part.

    It subtracts a running mean, taken three times over to make its window nearly Gaussian.

    :param samples: complex64 (sample, channel).
    :param corner_hz: roughly where the amplitude is halved.
    """
    half = max(round(RUNNING_MEAN_CYCLES * rate / corner_hz), 1)
    values = np.ascontiguousarray(samples).view(np.float32)
    static = values
    for _ in range(3):
        static = running_mean(static, half)
    return np.subtract(values, static, out=static).view(np.complex64)


def quantile(values: np.ndarray, share: float) -> float:
    """Return the value at that rank. On short series this is ten times faster than NumPy's."""
    return float(np.sort(values)[int(share * (len(values) - 1) + 0.5)])


def row_sums(values: np.ndarray) -> np.ndarray:
    """Sum each row of a float32 2-D array. A matrix product is several times faster than `sum`."""
    return values @ np.ones(values.shape[1], np.float32)


def running_mean(values: np.ndarray, half: int) -> np.ndarray:
    """Return the mean of rows i - half to i + half of a 2-D array, over those that exist."""
    values = np.ascontiguousarray(values)
    out = np.empty_like(values)
    if values.shape[1] <= NARROW_COLUMNS:
        _running_mean_by_columns(values, half, out)
    else:
        _running_mean_by_rows(values, half, np.zeros(values.shape[1]), out)
    return out


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _running_mean_by_rows(
    values: np.ndarray, half: int, total: np.ndarray, out: np.ndarray
) -> None:
    rows, columns = values.shape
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


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _running_mean_by_columns(values: np.ndarray, half: int, out: np.ndarray) -> None:
    rows, columns = values.shape
    usual_share = 1 / (2 * half + 1)
    for c in range(columns):
        total = 0.0
        for lead in range(min(half, rows)):
            total += values[lead, c]
        for row in range(rows):
            if half < row < rows - half:
                entering = np.float64(values[np.uint64(row + half), c])
                total += entering - values[np.uint64(row - half - 1), c]
                out[row, c] = total * usual_share
                continue
            if row + half < rows:
                total += values[row + half, c]
            if row > half:
                total -= values[row - half - 1, c]
            out[row, c] = total / (min(row + half, rows - 1) - max(row - half, 0) + 1)


def interpolate_rows(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate linearly along axis 0, clamped at the ends."""
    out = np.empty((len(places), values.shape[1]), values.dtype)
    _interpolate_rows(values, places, out)
    return out


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _interpolate_rows(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(places)):
        before = min(max(int(places[i]), 0), len(values) - 2)
        share = min(max(places[i] - before, 0.0), 1.0)
        for c in range(values.shape[1]):
            out[i, c] = values[before, c] * (1 - share) + values[before + 1, c] * share


def remove_steps(values: np.ndarray) -> None:
    """Take sudden steps and clicks out of a float32 (sample, channel) array, in place.

    A change between two samples that is far larger than those on both sides of it comes from the
    equipment, since a body moves smoothly. It is cut down to their size.
    """
    rows, columns = values.shape
    _remove_steps(values, np.zeros(rows), np.zeros(rows), np.zeros(columns, np.float32))


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _remove_steps(
    values: np.ndarray, energy: np.ndarray, so_far: np.ndarray, offset: np.ndarray
) -> None:
    rows, columns = values.shape
    for row in range(1, rows):
        total = np.float32(0)
        for c in range(columns):
            change = values[row, c] - values[row - 1, c]
            total += change * change
        energy[row] = total
        so_far[row] = so_far[row - 1] + total
    has_stepped = False
    for row in range(1, rows):
        before = so_far[max(row - STEP_GUARD - 1, 0)] - so_far[max(row - STEP_REACH - 1, 0)]
        after = so_far[min(row + STEP_REACH, rows - 1)] - so_far[min(row + STEP_GUARD, rows - 1)]
        usual = max(before, after) / (STEP_REACH - STEP_GUARD)
        if has_stepped:
            for c in range(columns):
                values[row, c] -= offset[c]
        if energy[row] > STEP_FACTOR * usual:
            has_stepped = True
            excess = np.float32(1 - np.sqrt(usual / energy[row]))
            for c in range(columns):
                step = (values[row, c] - values[row - 1, c]) * excess
                offset[c] += step
                values[row, c] -= step
