"""Walking speed, cadence and step length."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xgait_proc.spectrum import LinkSpectrum
from xgait_proc.track import WALKING_SPEED, Track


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


def measure_gait(spectra: Sequence[LinkSpectrum], track: Track) -> Gait:
    speeds = track.speeds
    walking = speeds[speeds > WALKING_SPEED]
    return Gait(float(np.median(walking))) if len(walking) else Gait()
