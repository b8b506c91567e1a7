"""How well a microphone hears the sensing tone."""

from dataclasses import dataclass

import numpy as np

WINDOW_S = 0.1
TOLERANCE_HZ = 30.0
"""Far more than two sound cards' clocks can differ by."""
NOISE_BAND_HZ = 1500.0
SILENCE_DB = -200.0


@dataclass(frozen=True)
class ToneLevel:
    level_db: float
    """Relative to a sine at full scale."""
    above_noise_db: float
    """Over the median 10 Hz bin nearby. Noise alone gives about 5 and seldom 12."""


def tone_level(samples: np.ndarray, rate: float, tone: float) -> ToneLevel:
    """Measure the tone in the last tenth of a second of mono samples."""
    recent = samples[-round(WINDOW_S * rate) :]
    window = np.hanning(len(recent) + 2)[1:-1]
    size = round(WINDOW_S * rate)
    amplitude = np.abs(np.fft.rfft(recent * window, size)) * 2 / window.sum()
    decibels = 20 * np.log10(amplitude + 10 ** (SILENCE_DB / 20))
    away = np.abs(np.fft.rfftfreq(size, 1 / rate) - tone)
    level = float(decibels[away <= TOLERANCE_HZ].max())
    return ToneLevel(level, level - float(np.median(decibels[away <= NOISE_BAND_HZ])))
