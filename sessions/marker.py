"""The chirp that opens every start cue, and finding it again in a recording."""

import numpy as np

MARKER_S = 0.2
MARKER_BAND_HZ = (700.0, 3500.0)
"""Audible, kept by any camera's codec, and far below the sensing tone."""

MIN_PROMINENCE = 8.0
"""Times the background of the matched filter. A minute of noise alone peaks near 4.5."""
MIN_MATCH = 0.3
"""Normalised correlation in the chirp's band, which clicks, claps and speech stay below."""
ECHO_WINDOW_S = 0.05
DIRECT_SHARE = 0.5


def marker(times: np.ndarray) -> np.ndarray:
    """The rising chirp at unit amplitude, at seconds since it began. Zero outside it."""
    return _analytic_marker(times).imag


def fade(times: np.ndarray, duration: float, ramp: float = 0.01) -> np.ndarray:
    """A click-free envelope that is zero before 0 and after `duration`."""
    edge = np.clip(np.minimum(times, duration - times) / ramp, 0, 1)
    return np.sin(edge * np.pi / 2) ** 2


def find_marker(samples: np.ndarray, rate: float) -> float | None:
    """Seconds into a mono recording at which the chirp arrives, or None if it is not there.

    An echo can be louder than the direct sound, so this takes the first strong peak of the matched
    filter near the highest one, and refines it to a fraction of a sample.
    """
    template = _analytic_marker(np.arange(round(MARKER_S * rate)) / rate)
    if len(samples) <= len(template):
        return None
    size = 1 << (len(samples) + len(template)).bit_length()
    frequencies = np.fft.rfftfreq(size, 1 / rate)
    low, high = MARKER_BAND_HZ
    in_band = np.fft.rfft(samples, size) * ((frequencies >= low) & (frequencies <= high))
    matched = in_band * np.fft.fft(template, size)[: len(in_band)].conj()
    envelope = np.abs(np.fft.ifft(matched, size)[: len(samples) - len(template)])

    summed = np.r_[0, np.cumsum(np.fft.irfft(in_band, size)[: len(samples)].astype(float) ** 2)]
    energy = (summed[len(template) :] - summed[: -len(template)])[: len(envelope)]
    like_it = envelope > MIN_MATCH * np.sqrt(energy * np.sum(template.imag**2))
    candidates = envelope * (like_it & (envelope > MIN_PROMINENCE * np.median(envelope)))
    if not candidates.any():
        return None

    loudest = int(candidates.argmax())
    first = max(loudest - round(ECHO_WINDOW_S * rate), 0)
    near = envelope[first : loudest + 2]
    before, middle, after = near[:-2], near[1:-1], near[2:]
    strong = middle >= DIRECT_SHARE * envelope[loudest]
    peaks = np.flatnonzero((middle > before) & (middle >= after) & strong)
    if not len(peaks):
        return None
    a, b, c = near[peaks[0] : peaks[0] + 3]
    return float(first + peaks[0] + 1 + (a - c) / (2 * (a - 2 * b + c))) / rate


def _analytic_marker(times: np.ndarray) -> np.ndarray:
    low, high = MARKER_BAND_HZ
    cycles = low * times + (high - low) / (2 * MARKER_S) * times**2
    return fade(times, MARKER_S) * np.exp(2j * np.pi * cycles)
