"""Walking speed, cadence and step length."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from xgait_proc.dsp.filters import quantile, running_mean
from xgait_proc.tracking.track import WALKING_SPEED, Track

CADENCES = (1.0, 2.6)
"""Steps per second."""
LEAST_WALK_S = 1.5

_WINDOW_S = 12.0
_LEG_M = 0.84
_CADENCE_SPREAD = 0.18


@dataclass(frozen=True)
class Gait:
    """Each is None if the walk is too short to show it."""

    speed: float | None = None
    """Metres per second, between getting going and slowing down."""
    cadence: float | None = None
    """Steps per second."""

    @property
    def step_length(self) -> float | None:
        return self.speed / self.cadence if self.speed and self.cadence else None


def measure_gait(track: Track) -> Gait:
    step = track.times[1] - track.times[0]
    series = np.column_stack([track.speeds, track.rhythm])
    speeds, trend = running_mean(series, round(0.25 / step)).T
    if not (speeds > WALKING_SPEED).any():
        return Gait()
    steady = speeds > 0.7 * quantile(speeds[speeds > WALKING_SPEED], 0.75)
    speed = quantile(speeds[steady], 0.5)
    if steady.sum() * step < LEAST_WALK_S:
        return Gait(speed)
    first, last = np.flatnonzero(steady)[[0, -1]]
    beat = ((track.rhythm - trend) * steady)[first : last + 1]
    # Steps drift in phase over a long walk, so the spectra of its parts are summed.
    parts = np.array_split(beat, -(-len(beat) // round(_WINDOW_S / step)))
    power = np.sum([np.abs(fft.rfft(part, 2048)) ** 2 for part in parts], axis=0)
    hertz = fft.rfftfreq(2048, step)
    bins = np.flatnonzero((hertz > CADENCES[0]) & (hertz < CADENCES[1]))
    # Feet and arms also beat at one, three and four times the stride rate. Those lines back the
    # true cadence, and the usual cadence at this speed (Boulic and Thalmann) settles the rest.
    comb = power[bins] + 0.3 * (power[bins // 2] + power[3 * bins // 2] + power[2 * bins])
    usual = 2 * np.sqrt(speed / _LEG_M) / 1.346
    plausible = np.exp(-0.5 * (np.log(hertz[bins] / usual) / _CADENCE_SPREAD) ** 2)
    near = bins[np.argmax(comb * plausible)] + np.arange(-8, 9)
    return Gait(speed, float(hertz[near[power[near].argmax()]]))
