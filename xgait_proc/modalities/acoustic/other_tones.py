"""Finding steady tones beside the rig's own: a speaker's other tones, or a device's whine."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from xgait_proc.dsp.filters import quantile

SEARCH_HZ = 3000.0
MIN_OFFSET_HZ = 30.0
"""Nearer than this, a line belongs to the rig's own tone."""
EXCERPTS = 3
EXCERPT_S = 0.17
"""A steady tone is in each of `EXCERPTS` short spectra, spread from the start to the end."""
MIN_HEIGHT_DB = 25.0
"""A tone stands this far above the noise."""
SKIRT_BINS = 4
MIN_SHARPNESS_DB = 20.0
"""A tone is this far above the bins that lie `SKIRT_BINS` to each side. An echo is broader."""
LOUD_DB = 18.0
"""A line within this many decibels of the loudest is too strong to be a body's echo."""
STEADY_S = 5.0
"""No body holds one speed for this long, so in a longer recording any steady line is a tone."""
COMB_TOLERANCE_HZ = 10.0


@dataclass(frozen=True)
class OtherTones:
    """Offsets from the rig's tone in hertz, ascending."""

    played: np.ndarray
    """The tones that are loud enough to have echoes of their own."""
    steady: np.ndarray
    """Every steady tone, faint ones too."""

    def outermost(self, side: int, max_spacing_hz: float) -> tuple[float, float] | None:
        """Return how far the first and the last tone of a closely spaced run lie to one side.

        :param side: 1 for higher tones and -1 for lower ones.
        """
        distances = np.sort(side * self.played[side * self.played > 0])
        if not len(distances) or distances[0] >= max_spacing_hz:
            return None
        is_near = np.diff(distances, prepend=0) < max_spacing_hz
        run = distances[np.logical_and.accumulate(is_near)]
        return float(run[0]), float(run[-1])


def find_other_tones(samples: np.ndarray, rate: int, *, tone_hz: float) -> OtherTones:
    size = min(fft.prev_fast_len(round(EXCERPT_S * rate), real=True), len(samples))
    first = max(round((tone_hz - SEARCH_HZ) / rate * size), 0)
    last = round((tone_hz + SEARCH_HZ) / rate * size)
    level = np.full(min(last, size // 2 + 1) - first, np.inf, np.float32)
    for start in np.linspace(0, len(samples) - size, EXCERPTS).astype(int):
        magnitude = np.abs(fft.rfft(samples[start : start + size] * _window(size))[first:last])
        level = np.minimum(level, 20 * np.log10(magnitude + 1e-20))
        peaks = _sharp_peaks(level)
        offsets = (first + peaks) * rate / size - tone_hz
        is_other = np.abs(offsets) > MIN_OFFSET_HZ
        if not is_other.any():
            return OtherTones(offsets[:0], offsets[:0])
    is_played = is_other & (level[peaks] > level.max() - LOUD_DB)
    is_played |= is_other & _on_comb(offsets, offsets[is_played])
    is_long = len(samples) >= STEADY_S * rate
    return OtherTones(offsets[is_played], offsets[is_other if is_long else is_played])


def _sharp_peaks(level: np.ndarray) -> np.ndarray:
    """Return the bins of a spectrum in decibels that hold a narrow line."""
    peaks = np.flatnonzero(level > quantile(level[::4], 0.5) + MIN_HEIGHT_DB)
    peaks = peaks[(peaks >= SKIRT_BINS) & (peaks < len(level) - SKIRT_BINS)]
    around = level[np.add.outer(peaks, (-1, 1, -SKIRT_BINS, SKIRT_BINS))]
    around[:, 2:] += MIN_SHARPNESS_DB
    return peaks[level[peaks] > around.max(1)]


def _on_comb(offsets: np.ndarray, loud: np.ndarray) -> np.ndarray:
    """Return which lines fill places in an even row of loud tones, where the room fades some."""
    if len(loud) < 2:
        return np.zeros(len(offsets), bool)
    spacing = np.diff(np.sort(np.append(loud, 0))).min()
    farthest = np.abs(loud).max()
    spacing = farthest / round(farthest / spacing)
    return np.abs(offsets - spacing * np.rint(offsets / spacing)) < COMB_TOLERANCE_HZ


@lru_cache(maxsize=8)
def _window(size: int) -> np.ndarray:
    return np.blackman(size).astype(np.float32)
