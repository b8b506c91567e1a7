"""The rate of steps, from the spectrum of series that rise and fall once with each step."""

import math

import numpy as np
from scipy import fft

from xgait_proc.dsp.filters import running_mean

MIN_CADENCE = 0.6
MAX_CADENCE = 3.5
"""Steps per second, from a shuffle to a sprint. A beat outside this range gives no cadence."""

_SEARCH_HZ = (0.4, 4.5)
"""The search is wider than the range, so that a beat outside it is not taken for one inside."""
_RANGE_TOLERANCE = 1.02
_WINDOW_S = 12.0
"""Steps drift in phase over a long walk, so the spectra of parts this long are summed."""
_RESOLUTION_HZ = 0.01
_TREND_HALF_WINDOW_S = 1.0
_MIN_STEPS = 2.5

# Boulic, Thalmann and Thalmann (The Visual Computer 6, 1990) give the time of two steps as
# 1.346 s over the root of the speed in leg lengths per second.
_CYCLE_S = 1.346
_LEG_M = 0.84

# These were tuned on the witraj and wivelo walks and on simulated rooms.
_HARMONIC_WEIGHT = 0.3
_PRIOR_SPREAD = 0.25
"""The standard deviation of the logarithm of a cadence over the usual one at that speed."""
_PRIOR_FLOOR = 0.25
"""Any cadence keeps this much of the prior, so that a clear beat always outweighs it."""
_WALK_DURATIONS_S = (1.5, 3.5)
_MIN_LINE_OVER_MEAN = (1.8, 2.6)
"""A beat must stand this far above the band's mean power. A short walk's line is broad and low."""


def find_cadence(cues: np.ndarray, step_s: float, speed: float) -> float | None:
    """Return the steps per second, or None if the series show no clear beat in range.

    :param cues: (time, cue) in any units, and NaN at times that should not count.
    :param step_s: the time between rows.
    :param speed: in m/s. It only settles which of several similar lines is the step's.
    """
    counted = ~np.isnan(cues[:, 0])
    hertz, power = _line_spectrum(cues, counted, step_s)
    band = np.flatnonzero((hertz > _SEARCH_HZ[0]) & (hertz < min(_SEARCH_HZ[1], hertz[-2])))
    lines = band[(power[band] > power[band - 1]) & (power[band] >= power[band + 1])]
    duration_s = np.count_nonzero(counted) * step_s
    lines = lines[hertz[lines] * duration_s >= _MIN_STEPS]
    if not len(lines):
        return None

    # Feet and arms also beat at one, three and four times the rate of strides.
    harmonics = np.interp(np.outer([0.5, 1.5, 2], hertz[lines]), hertz, power, right=0)
    support = power[lines] + _HARMONIC_WEIGHT * np.minimum(harmonics, power[lines]).sum(0)
    prior = np.exp(-0.5 * (np.log(hertz[lines] / usual_cadence(speed)) / _PRIOR_SPREAD) ** 2)
    best = lines[np.argmax(support * np.maximum(prior, _PRIOR_FLOOR))]

    cadence = float(hertz[best])
    in_range = MIN_CADENCE / _RANGE_TOLERANCE <= cadence <= MAX_CADENCE * _RANGE_TOLERANCE
    threshold = np.interp(duration_s, _WALK_DURATIONS_S, _MIN_LINE_OVER_MEAN) * power[band].mean()
    if not in_range or power[best] < threshold:
        return None
    return cadence


def usual_cadence(speed: float) -> float:
    """Return the steps per second of an average adult who walks at this speed in m/s."""
    return 2 * math.sqrt(speed / _LEG_M) / _CYCLE_S


def _line_spectrum(
    cues: np.ndarray, counted: np.ndarray, step_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return frequencies and the power at each, in which a cue counts as far as it is periodic."""
    half_window = round(_TREND_HALF_WINDOW_S / step_s)
    weights = counted[:, None].astype(float)
    filled = np.nan_to_num(cues)
    trend = running_mean(filled, half_window) / (running_mean(weights, half_window) + 1e-9)
    first, last = np.flatnonzero(counted)[[0, -1]]
    beats = ((filled - trend) * weights)[first : last + 1].astype(np.float32)
    parts = np.array_split(beats, math.ceil(len(beats) * step_s / _WINDOW_S))
    size = fft.next_fast_len(round(1 / (_RESOLUTION_HZ * step_s)), real=True)
    power = np.sum([np.abs(fft.rfft(part.T, size)) ** 2 for part in parts], axis=0)
    power /= power.sum(1, keepdims=True) + 1e-30
    return fft.rfftfreq(size, step_s), np.sqrt(np.square(power).mean(0))
