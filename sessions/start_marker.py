"""The chirp that opens every start cue, and finding it again in a recording."""

import numpy as np

MARKER_S = 0.2
MARKER_BAND_HZ = (700.0, 3500.0)
"""Audible, kept by any camera's codec, and far below the sensing tone."""

WORKING_RATE = 11_000
"""The search drops the spectrum above this, which saves most of its time."""
MIN_PROMINENCE = 8.0
"""Times the background of the matched filter. A minute of noise alone peaks near 4.5."""
MIN_PREFERENCE = 1.8
"""Times what a falling chirp's filter gives nearby. Claps and notes excite both alike."""
PARTS, MIN_PART = 4, 0.5
"""Each part of the band must bring this much of its share, which a rising vowel does not."""
ECHO_WINDOW_S = 0.05
DIRECT_SHARE = 0.5


def marker(times: np.ndarray) -> np.ndarray:
    """Return the rising chirp at unit amplitude, at seconds since it began, or else zero."""
    return _analytic_marker(times).imag


def fade(times: np.ndarray, duration: float, ramp: float = 0.01) -> np.ndarray:
    """Return a click-free envelope that is zero before 0 and after `duration`."""
    edge = np.clip(np.minimum(times, duration - times) / ramp, 0, 1)
    return np.sin(edge * np.pi / 2) ** 2


def find_marker(samples: np.ndarray, rate: float) -> float | None:
    """Return the seconds into a mono recording at which the chirp arrives, if it does.

    An echo can be louder than the direct sound, so this takes the first strong peak of the matched
    filter near the highest one, and refines it to a fraction of a sample.
    """
    if len(samples) <= (MARKER_S + 0.001) * rate:
        return None
    full = 1 << round(len(samples) + MARKER_S * rate).bit_length()
    step = 1 << max(int(rate // WORKING_RATE).bit_length() - 1, 0)
    size = full // step
    rate = rate / step
    template = _analytic_marker(np.arange(round(MARKER_S * rate)) / rate)
    spectrum = np.fft.rfft(samples, full)[:size]
    count = len(samples) // step - len(template)

    def matched(chirp: np.ndarray) -> np.ndarray:
        return np.fft.ifft(spectrum * np.fft.fft(chirp, size)[: len(spectrum)].conj(), size)[:count]

    part = np.arange(len(template)) * PARTS // len(template)
    parts = [matched(template * (part == number)) for number in range(PARTS)]
    envelope = np.abs(sum(parts))
    rival = np.abs(matched(template[::-1].conj()))
    weakest = np.min([_nearby(np.abs(each), len(template) // 40) for each in parts], axis=0)
    is_marker = (
        (envelope > MIN_PROMINENCE * np.median(envelope))
        & (envelope > MIN_PREFERENCE * _nearby(rival, len(template) // 2))
        & (weakest > MIN_PART * envelope / PARTS)
    )
    if not (candidates := envelope * is_marker).any():
        return None

    loudest = int(candidates.argmax())
    first = max(loudest - round(ECHO_WINDOW_S * rate), 0)
    near = envelope[first : loudest + 2]
    before = near[:-2]
    middle = near[1:-1]
    after = near[2:]
    strong = middle >= DIRECT_SHARE * envelope[loudest]
    peaks = np.flatnonzero((middle > before) & (middle >= after) & strong)
    if not len(peaks):
        return None
    a, b, c = near[peaks[0] : peaks[0] + 3]
    return float(first + peaks[0] + 1 + (a - c) / (2 * (a - 2 * b + c))) / rate


def _nearby(values: np.ndarray, block: int) -> np.ndarray:
    """Return the highest value within two blocks either side of each."""
    highest = np.pad(np.maximum.reduceat(values, np.arange(0, len(values), block)), 2)
    return np.lib.stride_tricks.sliding_window_view(highest, 5).max(1).repeat(block)[: len(values)]


def _analytic_marker(times: np.ndarray) -> np.ndarray:
    low, high = MARKER_BAND_HZ
    cycles = low * times + (high - low) / (2 * MARKER_S) * times**2
    return fade(times, MARKER_S) * np.exp(2j * np.pi * cycles)
