"""The torso's velocity through a stride, in three dimensions, fitted to all links' ridges."""

from collections.abc import Sequence

import numpy as np

from xgait_proc.learning.inputs.gait_cycle.link_view import LinkView, weighted_smooth
from xgait_proc.learning.inputs.gait_cycle.steps import Steps
from xgait_proc.learning.inputs.tracked_walk import TrackedWalk

FORWARDS, LEFT, UP = range(3)
TERMS = (
    *((LEFT, 0.5), (LEFT, 1.5)),
    *((FORWARDS, 1), (FORWARDS, 2), (FORWARDS, 3), (UP, 1), (UP, 2)),
    *((FORWARDS, 0.5), (UP, 0.5)),
)
"""An axis, and a multiple of the step rate. First come the sway, then the surge and the bounce,
and last how one step differs from the other."""
AXES, ORDERS = map(np.array, zip(*TERMS, strict=True))

TREND_S = 0.45
"""What changes more slowly than this is the track's error, and is taken off both sides."""
OUTLIER_RATE = 0.08
"""A reading that misses the fit by this PLCR in m/s has half its weight."""
ROUNDS = 3
RIDGE_PENALTY = 1.0
"""Draws a term that the links cannot see to zero, as strongly as one clear reading would."""


def torso_harmonics(views: Sequence[LinkView], walk: TrackedWalk, steps: Steps) -> np.ndarray:
    """Return the complex amplitude of each of the `TERMS`, as a share of the walking speed."""
    waves = np.exp(1j * np.outer(steps.phase, ORDERS)) * walk.speeds[:, None]
    rows = []
    for view in views:
        smoothing = np.exp(-((np.pi * ORDERS * steps.cadence * view.window_s) ** 2))
        seen = waves * view.gradients[:, AXES] * smoothing
        columns = np.column_stack([seen.real, -seen.imag, view.ridge])
        weights = view.ridge_weights * walk.steady
        rows.append(columns - weighted_smooth(columns, weights[:, None], TREND_S))
    design, readings = np.vstack(rows)[:, :-1], np.vstack(rows)[:, -1]
    clarity = np.concatenate([view.ridge_weights * walk.steady for view in views])

    weights = clarity
    for _ in range(ROUNDS):
        normal = design.T * weights @ design + RIDGE_PENALTY * np.eye(design.shape[1])
        solution = np.linalg.solve(normal, design.T * weights @ readings)
        weights = clarity / (1 + ((readings - design @ solution) / OUTLIER_RATE) ** 2)
    real, imaginary = np.split(solution, 2)
    return real + 1j * imaginary
