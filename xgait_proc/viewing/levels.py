"""A spectrum as decibels over its own background, so that an empty room is drawn dark."""

from collections.abc import Iterable

import numpy as np

from xgait_proc.dsp.link_spectrum import LinkSpectrum

# These are chosen by eye on real recordings.
BACKGROUND_PERCENTILE = 30
PEAK_PERCENTILE = 99.8
LEAST_RANGE_DB = 20.0
MOST_RANGE_DB = 45.0
AMPLITUDE_PERCENTILES = (1, 99.5)


def decibels_of(spectrum: LinkSpectrum) -> np.ndarray:
    """Return (time, Doppler shift) in dB over the background, with the shift ascending."""
    level = 10 * np.log10(np.maximum(spectrum.power[:, ::-1], 1e-37))
    background, peak = np.percentile(level, [BACKGROUND_PERCENTILE, PEAK_PERCENTILE])
    return level - max(background, peak - MOST_RANGE_DB)


def top_of_scale(levels: Iterable[np.ndarray]) -> float:
    """Return the level in dB that gets the brightest colour, in pictures that share a scale."""
    peaks = [float(np.percentile(level, PEAK_PERCENTILE)) for level in levels]
    return 5.0 * np.ceil(max([LEAST_RANGE_DB, *peaks]) / 5 - 0.01)


def amplitude_scale(decibels: np.ndarray) -> tuple[float, float]:
    """Return the amplitudes in dB that get the darkest and the brightest colour."""
    measured = np.append(decibels[np.isfinite(decibels)], 0)
    low, high = np.percentile(measured, AMPLITUDE_PERCENTILES)
    return float(np.floor(min(low, -1))), float(np.ceil(max(high, 1)))
