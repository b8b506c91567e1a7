"""Walking speed, cadence and step length."""

from dataclasses import dataclass

import numpy as np

from xgait_proc.dsp.filters import quantile, running_mean
from xgait_proc.features.cadence import find_cadence
from xgait_proc.tracking.track import WALKING_SPEED, Track

MIN_WALK_S = 1.5
"""Less steady walking than this shows no cadence."""

_STEP_HALF_WINDOW_S = 0.25
"""Speed is averaged over about one step."""

# These were tuned on simulated walkers, against the pace that each was given.
_CRUISING_QUANTILE = 0.75
_STEADY_SHARE = 0.7
"""Walking is steady above this share of the cruising speed."""


@dataclass(frozen=True)
class Gait:
    """How someone walked. Each value is None if the walk does not show it."""

    speed: float | None = None
    """Metres per second, between getting going and slowing down."""
    cadence: float | None = None
    """Steps per second, from 0.6 to 3.5."""

    @property
    def step_length(self) -> float | None:
        """Metres."""
        return self.speed / self.cadence if self.speed and self.cadence else None


def measure_gait(track: Track) -> Gait:
    """Return the median speed and the cadence over the steady parts of a track."""
    step_s = float(track.times[1] - track.times[0])
    speeds = running_mean(track.speeds[:, None], round(_STEP_HALF_WINDOW_S / step_s))[:, 0]
    walking = speeds > WALKING_SPEED
    if not walking.any():
        return Gait()
    steady = speeds > _STEADY_SHARE * quantile(speeds[walking], _CRUISING_QUANTILE)
    speed = quantile(speeds[steady], 0.5)
    if np.count_nonzero(steady) * step_s < MIN_WALK_S:
        return Gait(speed)
    cues = np.where(steady[:, None], track.rhythm, np.nan)
    return Gait(speed, find_cadence(cues, step_s, speed))
