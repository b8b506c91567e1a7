"""When something moves, read from link spectra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from xgait_proc.dsp.link_spectrum import LinkSpectrum

SLOWEST_RATE = 0.4
"""Metres per second of PLCR. Breathing, swaying and drift stay below it."""
MOVING_DB = 8.0
"""An empty room reaches about 5 dB on real cards, whose noise is not quite white."""
STEP_S = 0.05
PAUSE_S = 0.6
"""A lull shorter than this, as at a turn, is part of the same movement."""


@dataclass(frozen=True)
class Span:
    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start


def noise_floor(spectrum: LinkSpectrum) -> np.ndarray:
    """Each frame's noise power per bin, from rates that a walker seldom reaches.

    A click or a gain step lifts all bins at once, and so lifts its own frame's floor.
    """
    speed = np.abs(spectrum.rates)
    outer = np.median(spectrum.power[:, speed > 0.7 * speed[-1]], axis=1)
    return np.maximum(outer, np.median(outer)) + 1e-30


def motion_level(spectrum: LinkSpectrum) -> np.ndarray:
    """Each frame's power at walking rates over the noise, in decibels."""
    speed = np.abs(spectrum.rates)
    walking = spectrum.power[:, (speed >= SLOWEST_RATE) & (speed <= 0.5 * speed[-1])].mean(1)
    return 10 * np.log10(np.maximum(walking / noise_floor(spectrum), 1))


def agreed_level(levels: np.ndarray) -> np.ndarray:
    """The mean of the higher half of (link, time) levels, where NaN is no reading.

    Some links are blind to any given walk, and any one link can be disturbed.
    """
    heard = np.sum(~np.isnan(levels), axis=0)
    better = heard // 2 + 1
    sums = np.cumsum(np.nan_to_num(-np.sort(-levels, axis=0)), axis=0)
    return sums[better - 1, np.arange(levels.shape[1])] / better


def movements(
    spectra: Sequence[LinkSpectrum], within: Span, *, above_db: float = MOVING_DB
) -> list[Span]:
    """The stretches of time in which the links agree that something moves."""
    times = np.arange(within.start, within.end, STEP_S)
    if not len(times):
        return []
    levels = [np.interp(times, s.times, motion_level(s), np.nan, np.nan) for s in spectra]
    level = ndimage.uniform_filter1d(agreed_level(np.array(levels)), 3)
    moving = times[level > above_db]
    runs = np.split(moving, np.flatnonzero(np.diff(moving) > PAUSE_S) + 1)
    return [Span(float(run[0]), float(run[-1])) for run in runs if len(run)]


def leading_rate(spectra: Sequence[LinkSpectrum], within: Span) -> float:
    """How fast the paths of the strongest echoes change during a moment; 0 if nothing moves."""
    rates = np.zeros((len(spectra), 1))
    for link, spectrum in enumerate(spectra):
        frames = (spectrum.times >= within.start) & (spectrum.times <= within.end)
        if frames.any() and motion_level(spectrum)[frames].mean() > MOVING_DB:
            rates[link] = abs(spectrum.rates[spectrum.power[frames].sum(0).argmax()])
    return float(agreed_level(rates)[0])
