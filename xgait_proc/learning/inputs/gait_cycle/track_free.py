"""Descriptors that need no accurate track, for rooms and layouts in which the track is poor."""

from collections.abc import Sequence

import numpy as np

from xgait_proc.dsp.filters import interpolate_rows
from xgait_proc.learning.inputs.gait_cycle.link_view import LEVEL_S, LinkView
from xgait_proc.learning.inputs.gait_cycle.steps import TAPER_S
from xgait_proc.learning.inputs.tracked_walk import TrackedWalk, smooth

RATES = np.arange(0.2, 6, 0.1)
"""Absolute PLCRs in m/s."""
QUANTILES = (0.5, 0.75, 0.9)
NOISE_MARGIN = 1.15
QUIET_LEVEL = 15
"""A frame whose bins sum to this many times the noise has half the weight of a loud one."""
CUES = 9
"""A track's rhythm has the torso's speed, the echoes' spread, and seven bands of speed."""
LIMB_CUES = slice(5, None)


def echo_rates(views: Sequence[LinkView], walk: TrackedWalk) -> np.ndarray:
    """Return `QUANTILES` of the echoes' absolute PLCR, in m/s.

    Echoes by way of walls arrive from all sides, so the fast ones show the walker's speed even on a
    path that the direct echo hardly sees.
    """
    both_signs = [
        interpolate_rows(view.snr.T, (sign * RATES - view.rates[0]) / np.diff(view.rates[:2])).T
        for view in views
        for sign in (1, -1)
    ]
    echoes = np.maximum(np.mean(both_signs, axis=0) - NOISE_MARGIN, 0)
    weights = smooth(walk.moving, TAPER_S) ** 2 / (smooth(echoes.sum(1), LEVEL_S) + QUIET_LEVEL)
    cumulative = np.cumsum(weights @ echoes * RATES + 1e-12)
    return np.interp(QUANTILES, cumulative / cumulative[-1], RATES)


def beat_shape(walk: TrackedWalk, cadence: float) -> np.ndarray:
    """Return how clearly each cue of the rhythm beats, and when against the limbs, as complex."""
    taper = smooth(walk.moving, TAPER_S) ** 2
    cues = np.zeros((CUES, len(taper)))
    cues[: walk.rhythm.shape[1]] = walk.rhythm.T[:CUES] * taper
    beats = cues @ np.exp(-2j * np.pi * cadence * walk.times)
    beats /= np.linalg.norm(cues, axis=1) * np.sqrt(taper.sum()) + 1e-9
    return beats * np.exp(-1j * np.angle(beats[LIMB_CUES].sum()))
