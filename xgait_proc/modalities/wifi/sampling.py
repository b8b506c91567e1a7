"""Turning packets, which arrive unevenly, into the even samples of a link's moving echoes."""

from collections.abc import Callable

import numpy as np

from rigs.compiling import compiled
from sessions.formats.csi import CsiLog
from xgait_proc.dsp.filters import interpolate_rows, remove_static, remove_steps

STATIC_HZ = 2.0
"""Echoes with less Doppler shift than this count as standing still."""
MIN_WEIGHT = 0.2
"""A sample with less than this share of a packet is interpolated from its neighbours."""

Summing = Callable[[CsiLog, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From packets and their times in samples to sums, as (sample, channel), and their weights."""


def resample(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Interpolate rows that were taken at uneven positions to the whole positions from 0 on."""
    index = np.interp(np.arange(int(positions[-1]) + 1), positions, np.arange(len(positions)))
    return interpolate_rows(values, index)


def empty_sums(positions: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return zeroed sums, as (sample, channel), and weights for packets at these positions."""
    samples = int(positions[-1]) + 2
    return np.zeros((samples, channels), np.complex64), np.zeros(samples, np.float32)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def share_out(
    values: np.ndarray, positions: np.ndarray, sums: np.ndarray, weights: np.ndarray
) -> None:
    """Share each packet's values between the two samples nearest to its position."""
    for n, position in enumerate(positions):
        row = int(position)
        late = np.float32(position - row)
        early = np.float32(1) - late
        weights[row] += early
        weights[row + 1] += late
        for c in range(values.shape[1]):
            sums[row, c] += values[n, c] * early
            sums[row + 1, c] += values[n, c] * late


def moving_echoes(
    log: CsiLog, positions: np.ndarray, summing: Summing, *, rate: float, is_sparse: bool
) -> np.ndarray:
    """Return even samples less their static part, as (sample, channel).

    :param positions: each packet's time, in samples.
    :param is_sparse: interpolate between packets, since there are too few to average.
    """
    sums, weights = summing(log, np.arange(len(log), dtype=float) if is_sparse else positions)
    samples = sums[: _divide_and_fill(sums.view(np.float32), weights)]
    if len(samples) < 2:
        return np.zeros_like(samples)
    remove_steps(samples.view(np.float32))
    if is_sparse:
        samples = resample(samples, positions[: len(samples)])
    return remove_static(samples, rate, STATIC_HZ)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _divide_and_fill(sums: np.ndarray, weights: np.ndarray) -> int:
    """Turn sums into means, fill samples that no packet reached, and return the sample count."""
    previous = -1
    for row in range(len(sums)):
        if weights[row] <= MIN_WEIGHT:
            continue
        scale = np.float32(1) / weights[row]
        for c in range(sums.shape[1]):
            sums[row, c] *= scale
        before = previous if previous >= 0 else row
        for empty in range(previous + 1, row):
            share = np.float32((empty - previous) / (row - previous))
            for c in range(sums.shape[1]):
                sums[empty, c] = sums[before, c] + (sums[row, c] - sums[before, c]) * share
        previous = row
    return previous + 1
