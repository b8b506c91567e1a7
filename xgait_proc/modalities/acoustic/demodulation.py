"""Mixing a microphone's recording down to the band around one tone."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from xgait_proc.dsp.filters import quantile
from xgait_proc.dsp.link_spectrum import Baseband

CLOCK_ERROR = 500e-6
"""How far apart two sound cards' clocks may be, and so how far the tone is sought."""
MIN_TONE_DB = 20.0
"""The tone's least height above its surroundings; noise alone reaches about 12 dB."""

_OVERSAMPLING = 1.4
_TAPS_PER_PHASE = 8
_KAISER_BETA = 7
"""This gives the low-pass filter a stopband 70 dB down."""
_FLOOR_BINS = 256
"""The noise floor is the median of about this many bins."""
_TABLE_SIZE = 128


@dataclass(frozen=True, eq=False)
class HeardTone:
    """The band around a tone, and what the direct path shows of that tone."""

    baseband: Baseband
    offset_hz: float
    height_db: float


class Sound:
    """One microphone's samples. The checks and the spectrum share each band that is mixed down.

    :param samples: float32 (sample,).
    """

    def __init__(self, samples: np.ndarray, rate: int) -> None:
        self.samples = samples
        self.rate = rate
        self._heard: dict[tuple[float, int], HeardTone] = {}

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate

    def around(self, tone_hz: float, band_hz: float) -> HeardTone:
        """Return the band that reaches `band_hz` to each side of a tone."""
        key = tone_hz, _decimation(self.rate, band_hz)
        if key not in self._heard:
            mixed = demodulate(self.samples, self.rate, tone_hz=tone_hz, band_hz=band_hz)
            carrier = find_carrier(mixed, within_hz=tone_hz * CLOCK_ERROR)
            self._heard[key] = HeardTone(mixed, *carrier)
        return self._heard[key]


def _decimation(rate: int, band_hz: float) -> int:
    return max(int(rate / (2 * _OVERSAMPLING * band_hz)), 1)


def demodulate(samples: np.ndarray, rate: int, *, tone_hz: float, band_hz: float) -> Baseband:
    """Band-pass, mix down and decimate in one polyphase step. A full-scale tone becomes 1.

    Only outputs whose filter lies wholly inside the recording are kept, since the tone is so much
    stronger than its echoes that a cut edge would swamp them.
    """
    factor = _decimation(rate, band_hz)
    rows = len(samples) // factor
    partial = samples[: rows * factor].reshape(rows, factor) @ _filter_bank(factor, tone_hz / rate)
    partial = partial.view(np.complex64)
    count = rows - _TAPS_PER_PHASE + 1
    summed = partial[:count, 0].copy()
    for tap in range(1, _TAPS_PER_PHASE):
        summed += partial[tap : tap + count, tap]
    summed *= phasors(-tone_hz * factor / rate, count)
    return Baseband(summed[None], rate / factor, (_TAPS_PER_PHASE * factor - 1) / 2 / rate)


def find_carrier(baseband: Baseband, *, within_hz: float) -> tuple[float, float]:
    """Return the direct path's offset from the nominal tone in hertz, and its height in dB."""
    samples = baseband.samples[0]
    size = fft.next_fast_len(len(samples), real=True)
    hann = 1 - phasors(1 / len(samples), len(samples)).real
    magnitude = np.abs(fft.fft(samples * hann, size))
    reach = min(int(within_hz / baseband.rate * size) + 1, size // 2 - 2)
    peak = int(magnitude[np.arange(-reach, reach + 1)].argmax()) - reach
    left, top, right = np.log(magnitude[[peak - 1, peak, peak + 1]].astype(float) + 1e-30)
    refined = peak + np.clip(0.5 * (right - left) / max(2 * top - left - right, 1e-9), -1, 1)
    floor = np.log(quantile(magnitude[:: size // _FLOOR_BINS + 1], 0.5) + 1e-30)
    return float(refined / size * baseband.rate), float((top - floor) * 20 / np.log(10))


@lru_cache(maxsize=16)
def _filter_bank(factor: int, cycles_per_sample: float) -> np.ndarray:
    """Return a Kaiser low-pass shifted to the tone, as (sample in row, tap and real or imag)."""
    n = np.arange(_TAPS_PER_PHASE * factor)
    lowpass = np.sinc((n - n.mean()) / factor) * np.kaiser(len(n), _KAISER_BETA)
    taps = 2 * lowpass / lowpass.sum() * np.exp(-2j * np.pi * cycles_per_sample * n)
    return np.ascontiguousarray(taps.reshape(-1, factor).T, np.complex64).view(np.float32)


def phasors(cycles_per_sample: float, count: int) -> np.ndarray:
    """Return exp(2 pi j f n). An outer product of two short tables needs far fewer sines."""
    fine = np.exp(2j * np.pi * cycles_per_sample * np.arange(_TABLE_SIZE))
    coarse = np.exp(2j * np.pi * cycles_per_sample * np.arange(0, count, _TABLE_SIZE))
    return (coarse.astype(np.complex64)[:, None] * fine.astype(np.complex64)).ravel()[:count]
