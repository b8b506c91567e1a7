"""The cadence of a walk, and the phase of the step at each moment."""

from dataclasses import dataclass

import numpy as np

from xgait_proc.features.cadence import MAX_CADENCE, MIN_CADENCE, usual_cadence
from xgait_proc.learning.inputs.shaping import pool_bins
from xgait_proc.learning.inputs.tracked_walk import STEP_S, TrackedWalk, smooth, step_part

CADENCES = np.geomspace(MIN_CADENCE, MAX_CADENCE, 350)
PRIOR_SPREAD = 0.35
PRIOR_FLOOR = 0.4
"""The usual cadence at the track's speed is favoured only weakly, as that speed may be wrong."""
LINE_HALF_WIDTH = 16
"""In `CADENCES`. The prior chooses a line, and the peak is then sought this near without it."""
TAPER_S = 0.25
CRUISING_RATIOS = np.arange(0.93, 1.15, 0.004)
"""The cadence at cruising speed is looked for among these multiples of the whole walk's."""
MIN_RHYTHM_SPEED = 0.6
"""Below this share of the cruising speed, steps get shorter and no slower."""
PHASE_DRIFT_S = 1.5
PROFILE_CUES = 10


@dataclass(frozen=True, eq=False)
class Steps:
    mean_cadence: float
    """Steps per second over the whole walk. It does not depend on the track's accuracy."""
    cadence: float
    """Steps per second at cruising speed."""
    phase: np.ndarray
    """(time,): radians, of which a step has 2 pi. Where it is zero is arbitrary."""


def find_steps(walk: TrackedWalk, profile: np.ndarray, weights: np.ndarray) -> Steps:
    """Find the steps in the links' rhythm and in the (time, relative speed) profile."""
    mean_cadence = _mean_cadence(walk)
    # People step faster with the square root of their speed, so a bend is not a slower gait.
    clock = np.cumsum(np.sqrt(np.maximum(walk.speeds / walk.cruise, MIN_RHYTHM_SPEED))) * STEP_S
    limbs = step_part(pool_bins(profile, PROFILE_CUES)) * np.sqrt(weights)[:, None]
    cues = _unit_columns(np.column_stack([walk.rhythm[:, :2], walk.surge, limbs]), walk.steady)
    cadences = mean_cadence * CRUISING_RATIOS
    waves = np.exp(-2j * np.pi * np.outer(cadences, clock))
    best = np.sum(np.abs(waves @ cues) ** 4, axis=1).argmax()
    # Steps drift against any fixed beat, and the cues' common rhythm follows them.
    drift = smooth(waves[best] * (cues @ (waves[best] @ cues).conj()), PHASE_DRIFT_S)
    phase = 2 * np.pi * cadences[best] * clock + np.unwrap(np.angle(drift))
    return Steps(mean_cadence, float(cadences[best]), phase)


def _mean_cadence(walk: TrackedWalk) -> float:
    """Return the strongest beat of the echoes' spread, which walls and geometry leave alone."""
    cues = _unit_columns(walk.rhythm, smooth(walk.moving, TAPER_S) ** 2)
    angles = np.float32(2 * np.pi * np.outer(CADENCES, walk.times - walk.times[0]))
    power = np.sum((np.cos(angles) @ cues) ** 2 + (np.sin(angles) @ cues) ** 2, axis=1)
    prior = np.exp(-0.5 * (np.log(CADENCES / usual_cadence(walk.cruise)) / PRIOR_SPREAD) ** 2)
    line = int(np.argmax(power * np.maximum(prior, PRIOR_FLOOR)))
    first = max(line - LINE_HALF_WIDTH, 0)
    return float(CADENCES[first + power[first : first + 2 * LINE_HALF_WIDTH + 1].argmax()])


def _unit_columns(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = values * weights[:, None]
    return weighted / (np.linalg.norm(weighted, axis=0) + 1e-9)
