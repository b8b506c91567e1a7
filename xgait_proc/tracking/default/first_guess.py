"""The trajectory that smoothing starts from."""

from dataclasses import replace

import numpy as np

from xgait_proc.dsp.filters import running_mean
from xgait_proc.tracking.default.motion_model import STEP_S
from xgait_proc.tracking.default.trajectory_fit import FitProblem, TrajectoryFit
from xgait_proc.tracking.default.viterbi import search_velocities

# These were tuned on simulated wanders of five minutes.
_SECTION_S = 14.0
"""The search dead-reckons through no more walking than this before its position is corrected."""
_OVERLAP_S = 4.0
_SECTION_ROUNDS = 4
_HANDOVER_VARIANCE = 0.1
"""The variance of the position that one section hands to the next, in square metres."""


def first_guess(problem: FitProblem, start: np.ndarray) -> np.ndarray:
    """Return states, (time, 4), from the search over velocities.

    A long walk is searched in sections. Each is smoothed, which corrects its position by the
    links' geometry, so that the next one begins in the right place however long the walk is.
    """
    walked_s = np.cumsum(problem.walking) * STEP_S
    states = np.empty((len(walked_s), 4))
    first = 0
    while walked_s[-1] - walked_s[first] > _SECTION_S + _OVERLAP_S:
        handover, last = np.searchsorted(
            walked_s, walked_s[first] + np.array([_SECTION_S - _OVERLAP_S, _SECTION_S])
        )
        section = problem.section(slice(first, last))
        if first:
            section = replace(section, start_variance=_HANDOVER_VARIANCE)
        fit = TrajectoryFit(section, _searched(section, start))
        for _ in range(_SECTION_ROUNDS):
            fit.refine()
        states[first:last] = fit.states
        start = states[handover, :2].copy()
        first = handover
    states[first:] = _searched(problem.section(slice(first, None)), start)
    return states


def opening(problem: FitProblem) -> FitProblem:
    """Return the part of a walk that one search can follow from its start."""
    walked_s = np.cumsum(problem.walking) * STEP_S
    return problem.section(slice(int(np.searchsorted(walked_s, _SECTION_S)) + 1))


def _searched(problem: FitProblem, start: np.ndarray) -> np.ndarray:
    maps = problem.likelihood.maps
    coarse = search_velocities(
        maps, problem.times, problem.walking, start, pair=problem.pair, sides=problem.sides
    )
    velocities = running_mean(coarse, 2)
    positions = start + (np.cumsum(velocities, 0) - velocities) * STEP_S
    return np.hstack([positions, velocities])
