"""The fingerprint of a recording of a tone. It uses only the band that an export keeps."""

import numpy as np
from scipy import fft, ndimage

from xgait_proc.dsp.fingerprint import Fingerprint, local_peaks

HALF_BAND_HZ = 800
ENVELOPE_RATE = 16_000
TREND_S = 0.01
EVENT_REACH_S = 0.025
MAX_DURATION_S = 600
"""A longer recording is known by its beginning."""


def acoustic_fingerprint(samples: np.ndarray, rate: int, *, tone_hz: float) -> Fingerprint:
    samples = samples[: MAX_DURATION_S * rate]
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    hertz = fft.rfftfreq(size, 1 / rate)
    offsets = (hertz - tone_hz) / HALF_BAND_HZ
    in_band = np.abs(offsets) < 1
    band = spectrum[in_band] * np.cos(np.pi / 2 * offsets[in_band]).astype(np.float32) ** 2

    length = fft.next_fast_len(round(ENVELOPE_RATE * size / rate))
    step_s = size / rate / length
    envelope = np.abs(fft.ifft(band, length))[: int(len(samples) / rate / step_s)]
    envelope *= length / size
    ripple = envelope - ndimage.uniform_filter1d(envelope, round(TREND_S * ENVELOPE_RATE))
    peaks = local_peaks(ripple, round(EVENT_REACH_S * ENVELOPE_RATE), floor=0)
    return Fingerprint(
        standing_channel=np.log([np.median(envelope) + 1e-12]),
        event_times=peaks * step_s,
        event_sizes=np.zeros(len(peaks)),
    )
