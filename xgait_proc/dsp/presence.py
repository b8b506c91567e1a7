"""Whether someone is walking, read from link spectra.

`is_moving` is the one decision, against an absolute threshold, so it can say that nobody moved.
The checks of a stored trial and the live detector both use it. `walking_weight` takes it as given
that there is a walk, and grades each moment of the recording for the tracker.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from xgait_proc.dsp.filters import quantile, running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum

STEP_S = 0.05
"""The spacing of the times at which motion is decided."""
SLOWEST_RATE = 0.4
"""Metres per second of PLCR. Breathing, swaying and drift stay below it."""
MOVING_DB = 8.0
"""An empty room reaches about 5 dB on real cards, whose noise is not quite white."""
PAUSE_S = 0.6
"""A lull shorter than this, as at a turn, is part of the same movement."""
LIMB_RATE = 4.0
"""Metres per second of PLCR. A spectrum that ends below this has no bins free of limbs."""
_NARROW_QUIET_QUANTILE = 0.2
_NARROW_LIMB_FACTOR = 2.0

# Shares of a spectrum's highest PLCR: a torso stays below the first, and limbs below the second.
_TORSO_BAND = 0.5
_NOISE_BAND = 0.7

# The constants of `walking_weight` were tuned on the witraj walks and on simulated rooms.
_QUIET_QUANTILE = 0.03
_LOUD_QUANTILE = 0.8
_MIN_LOUD_OVER_PEAK = 0.6
"""This keeps the loud level up when the walk is a small part of the recording."""
_MAX_QUIET_OVER_LOUD = 0.4
"""This keeps the quiet level down when the walker never stands."""
_MIN_LOUD_LEVEL = 0.7
"""A natural logarithm of power, equal to 3 dB. A recording that stays below it is all noise."""
_LONG_RECORDING_S = 20.0
_USUAL_QUANTILE = 0.7
_MAX_USUAL_OVER_PEAK = 0.5
"""A long recording that is mostly below this and `MOVING_DB` is quiet at its usual level."""
_WALKING_SHARE = 0.22
"""The weight is one half at this share of the way from the quiet level to the loud one."""
_ONSET_SHARE = 0.35
_ONSET_MARGIN_S = 0.2
_SHORTEST_STOP_S = 1.0

Series = tuple[np.ndarray, np.ndarray]
"""One link's frame times in seconds, and a value for each frame."""


@dataclass(frozen=True)
class Span:
    """A stretch of time, in seconds."""

    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start


def noise_floor(spectrum: LinkSpectrum) -> np.ndarray:
    """Return each frame's noise power per bin, from rates that a walker seldom reaches.

    A click or a gain step lifts all bins at once, and so lifts its own frame's floor.
    """
    speed = np.abs(spectrum.rates)
    edge = np.count_nonzero(speed > _NOISE_BAND * speed[-1]) // 2
    # Sorting such short rows is several times faster than `np.median`.
    ranked = np.sort(np.hstack([spectrum.power[:, :edge], spectrum.power[:, -edge:]]), axis=1)
    outer = (ranked[:, edge - 1] + ranked[:, edge]) / 2
    if speed[-1] < LIMB_RATE:
        # Limbs reach these bins too, so only the quieter frames and the louder clicks tell.
        quiet = quantile(outer, _NARROW_QUIET_QUANTILE)
        return np.maximum(outer / _NARROW_LIMB_FACTOR, quiet) + 1e-30
    return np.maximum(outer, quantile(outer, 0.5)) + 1e-30


def motion_level(spectrum: LinkSpectrum) -> np.ndarray:
    """Return each frame's power at walking rates over the noise, in decibels."""
    speed = np.abs(spectrum.rates)
    band = (speed >= SLOWEST_RATE) & (speed <= _TORSO_BAND * speed[-1])
    mean = spectrum.power @ (band / np.count_nonzero(band)).astype(np.float32)
    return 10 * np.log10(np.maximum(mean / noise_floor(spectrum), 1))


def is_moving(
    levels: Sequence[Series], times: np.ndarray, *, above_db: float = MOVING_DB, smoothing: int = 1
) -> np.ndarray:
    """Return whether the links agree that something moves, at each time.

    :param levels: each link's `motion_level`. A link has no say outside its own frames.
    :param smoothing: the number of neighbouring times to average. 1 needs no later signal.
    """
    sampled = np.array([np.interp(times, *series, np.nan, np.nan) for series in levels])
    return ndimage.uniform_filter1d(_upper_half_mean(sampled), smoothing) > above_db


def movements(levels: Sequence[Series], within: Span, *, above_db: float = MOVING_DB) -> list[Span]:
    """Return the stretches of time in which something moves, given each `motion_level`."""
    times = np.arange(within.start, within.end, STEP_S)
    if not len(times):
        return []
    moving = times[is_moving(levels, times, above_db=above_db, smoothing=3)]
    runs = np.split(moving, np.flatnonzero(np.diff(moving) > PAUSE_S) + 1)
    return [Span(float(run[0]), float(run[-1])) for run in runs if len(run)]


def dominant_rate(
    spectra: Sequence[LinkSpectrum], levels: Sequence[np.ndarray], within: Span, *, above_db: float
) -> float:
    """Return the absolute PLCR of the strongest echoes in m/s, or 0 if nothing moves."""
    rates = np.zeros((len(spectra), 1))
    for link, spectrum in enumerate(spectra):
        frames = (spectrum.times >= within.start) & (spectrum.times <= within.end)
        if not frames.any():
            rates[link] = np.nan
        elif levels[link][frames].mean() > above_db:
            rates[link] = abs(spectrum.rates[spectrum.power[frames].sum(0).argmax()])
    return float(_upper_half_mean(rates)[0])


def walking_weight(log_snr: Sequence[Series], times: np.ndarray) -> np.ndarray:
    """Return a weight from 0 (standing) to 1 (walking) at each of the evenly spaced times.

    Levels are taken relative to the recording's own quiet and loud ones. It takes more to begin a
    walk than to keep one going, since fidgeting on the start marker would displace the whole track.

    :param log_snr: for each link, the natural logarithm of its moving echoes' power over its noise.
    """
    step = times[1] - times[0]
    sampled = np.array([np.interp(times, *series) for series in log_snr])
    level = running_mean(sampled.mean(0)[:, None], 1)[:, 0]
    loud = max(quantile(level, _LOUD_QUANTILE), _MIN_LOUD_OVER_PEAK * level.max(), _MIN_LOUD_LEVEL)
    quiet = min(quantile(level, _QUIET_QUANTILE), _MAX_QUIET_OVER_LOUD * loud)
    usual = quantile(level, _USUAL_QUANTILE)
    is_mostly_still = usual < min(MOVING_DB * np.log(10) / 10, _MAX_USUAL_OVER_PEAK * level.max())
    if times[-1] - times[0] > _LONG_RECORDING_S and is_mostly_still:
        # Over a long wait, noise and fidgeting would pass a threshold set by the quietest moments.
        quiet = usual
        loud = max(float(np.median(level[level > _MIN_LOUD_OVER_PEAK * level.max()])), loud)
    share = (level - quiet) / (loud - quiet)
    onsets = np.flatnonzero(share > _ONSET_SHARE)
    if not len(onsets):
        return np.zeros(len(times))
    weight = np.clip(share / _WALKING_SHARE - 0.5, 0, 1)
    weight[: max(onsets[0] - round(_ONSET_MARGIN_S / step), 0)] = 0
    # A morphological closing fills the dips that are too short to be a stop.
    width = round(_SHORTEST_STOP_S / step) | 1
    dilated = ndimage.maximum_filter1d(np.pad(weight, width), width)
    return ndimage.minimum_filter1d(dilated, width)[width:-width]


def _upper_half_mean(values: np.ndarray) -> np.ndarray:
    """Average the higher half of (link, time) values at each time, where NaN is no reading.

    Some links are blind to any given walk, and any one link can be disturbed.
    """
    counts = np.sum(~np.isnan(values), axis=0) // 2 + 1
    sums = np.cumsum(np.nan_to_num(-np.sort(-values, axis=0)), axis=0)
    return sums[counts - 1, np.arange(values.shape[1])] / counts
