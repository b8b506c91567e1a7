"""Plain and reassigned spectrograms of complex signals, with a Gaussian window."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
from scipy import fft

from rigs import XgaitError
from rigs.compiling import compiled

WINDOW_SIGMAS = 3.255
"""The window ends where it has fallen to 0.005, as the published method's does."""

_BLOCK_VALUES = 1 << 15
"""Frames are transformed in blocks of this many values, which stay in the processor's cache."""


def spectrogram(
    samples: np.ndarray, *, sigma: float, hop: int, size: int, half_band: int
) -> np.ndarray:
    """Squared magnitude of the short-time Fourier transform, summed over channels.

    :param samples: complex (channel, sample) or (sample,). Samples beyond the ends count as zero.
    :param sigma: the window's standard deviation in samples.
    :param hop: samples between frames; frame i is centred on sample i * hop.
    :param size: the transform's length. A longer window is folded, not cut.
    :returns: float32 (frame, bin), for bins -half_band to half_band.
    """
    samples = _checked(samples, sigma, hop, size, half_band)
    power = _empty_power(samples, hop, half_band)
    for first, block in _transforms(samples, _window(sigma), hop, size):
        _add_power(block, power[first:])
    return power


def reassigned_spectrogram(
    samples: np.ndarray, *, sigma: float, hop: int, size: int, half_band: int
) -> np.ndarray:
    """`spectrogram` with each cell's power moved to its centre of gravity (Auger and Flandrin).

    A Gaussian's derivative is the Gaussian times time, so one more transform gives both the
    group delay and the instantaneous frequency. Power that lands outside the band is dropped.
    """
    samples = _checked(samples, sigma, hop, size, half_band)
    window = _window(sigma)
    ramped = window * np.arange(-(len(window) // 2), len(window) // 2 + 1, dtype=np.float32)
    power = _empty_power(samples, hop, half_band)
    blocks = zip(*(_transforms(samples, w, hop, size) for w in (window, ramped)), strict=True)
    for (first, plain), (_, weighted) in blocks:
        _reassign(plain, weighted, first, 1 / hop, size / (2 * np.pi * sigma**2), power)
    return power


def _checked(samples: np.ndarray, sigma: float, hop: int, size: int, half_band: int) -> np.ndarray:
    """Return (channel, sample), and refuse sizes that would take the kernels outside an array."""
    samples = np.atleast_2d(samples)
    if samples.ndim > 2:
        raise XgaitError(f"The samples have shape {samples.shape}. Give (channel, sample).")
    are_whole = all(isinstance(count, Integral) for count in (hop, size, half_band))
    if not (are_whole and sigma > 0 and hop > 0 and 0 <= half_band < size):
        raise XgaitError(
            f"sigma={sigma}, hop={hop}, size={size} and half_band={half_band} make no spectrogram. "
            "All count samples or bins. The last three are whole, and half_band is below size."
        )
    return samples


def _window(sigma: float) -> np.ndarray:
    half = round(WINDOW_SIGMAS * sigma)
    return np.exp(-0.5 * (np.arange(-half, half + 1) / sigma) ** 2).astype(np.float32)


def _empty_power(samples: np.ndarray, hop: int, half_band: int) -> np.ndarray:
    return np.zeros((-(-samples.shape[1] // hop), 2 * half_band + 1), np.float32)


def _transforms(
    samples: np.ndarray, window: np.ndarray, hop: int, size: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks of transforms, (frame, channel, bin), each with the number of its first frame."""
    channels, length = samples.shape
    half = len(window) // 2
    padded = np.zeros((channels, length + 2 * half), np.complex64)
    padded[:, half : half + length] = samples
    frames, per_block = -(-length // hop), max(_BLOCK_VALUES // (channels * size), 1)
    paired = np.repeat(window, 2)
    for first in range(0, frames, per_block):
        block = np.zeros((min(per_block, frames - first), channels, size), np.complex64)
        _cut_frames(padded.view(np.float32), paired, first, 2 * hop, block.view(np.float32))
        yield first, fft.fft(block, overwrite_x=True)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _cut_frames(
    signal: np.ndarray, window: np.ndarray, first: int, hop: int, out: np.ndarray
) -> None:
    frames, channels, size = out.shape
    for frame in range(frames):
        for channel in range(channels):
            target = out[frame, channel]
            for fold in range(0, len(window), size):
                source, taper = signal[channel, (first + frame) * hop + fold :], window[fold:]
                for i in range(min(size, len(taper))):
                    target[i] += source[i] * taper[i]


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _add_power(block: np.ndarray, power: np.ndarray) -> None:
    frames, channels, size = block.shape
    half = power.shape[1] // 2
    for frame in range(frames):
        low, high = power[frame], power[frame, half:]
        for channel in range(channels):
            negative, positive = block[frame, channel, size - half :], block[frame, channel]
            for i in range(half):
                low[i] += negative[i].real * negative[i].real + negative[i].imag * negative[i].imag
            for i in range(half + 1):
                high[i] += positive[i].real * positive[i].real + positive[i].imag * positive[i].imag


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _reassign(
    plain: np.ndarray,
    weighted: np.ndarray,
    first: int,
    frames_per_sample: float,
    bins_per_sample: float,
    power: np.ndarray,
) -> None:
    frames, channels, size = plain.shape
    half = power.shape[1] // 2
    for frame in range(frames):
        for channel in range(channels):
            for signed in range(-(size // 2), (size + 1) // 2):
                value = plain[frame, channel, signed]
                cell = value.real * value.real + value.imag * value.imag
                if cell < 1e-30:
                    continue
                moment = weighted[frame, channel, signed] * value.conjugate()
                row = first + frame + 0.5 + moment.real / cell * frames_per_sample
                column = signed + half + 0.5 + moment.imag / cell * bins_per_sample
                if 0 <= row < len(power) and 0 <= column < power.shape[1]:
                    power[int(row), int(column)] += cell
