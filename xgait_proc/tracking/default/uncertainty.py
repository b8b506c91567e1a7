"""A track's expected error, from its response to readings that stay wrong for a while.

The smoother's own covariance assumes independent errors, and real ones are not. A reflection
misleads a link for as long as it lasts, and the more so the more reflections there are.
"""

from functools import lru_cache

import numpy as np

from xgait_proc.tracking.default.kalman import Gains, responses

USUAL_SCATTER = 0.9
"""A typical `TrajectoryFit.scatter`. The constants that depend on the scatter refer to it."""

# These were fitted so that the stated and the actual end errors agree, and so that nine in ten lie
# within twice the stated, on the witraj and wivelo walks and in simulated rooms.
_READING_BIAS = 0.05
"""The standard deviation of a reading's lasting error, in m/s, at the usual scatter."""
_BIAS_STEPS = 30
"""How many of the track's steps such an error lasts, which makes 1.5 s."""
_SCALE_ERROR = 0.065
"""The share by which all readings of a walk are too fast or too slow. A loop cancels it."""
_SCATTER_EXPONENT = 1.7
_SCATTER_RATIO_RANGE = (0.7, 3)
_TWO_LINK_FACTOR = 2.8
"""Two links have no third to contradict them, so their errors are this many times as large."""
_BODY_SWAY_M = 0.04
"""How far the echo's centre strays from the pelvis, which no number of links removes."""

_DRAWS = 8


def expected_errors(
    problem: Gains, rates: np.ndarray, walking: np.ndarray, scatter: float, heard_links: int
) -> np.ndarray:
    """Return the expected distance from the walker in metres, at each time.

    :param problem: the last round of smoothing, whose first measurements are the links'.
    :param rates: (time, link), the track's PLCR.
    :param walking: (time,), from 0 (standing) to 1.
    :param heard_links: how many of the links show the walker.
    """
    steps, links = rates.shape
    draws = np.repeat(_normal_draws(steps // _BIAS_STEPS + 1, links), _BIAS_STEPS, axis=1)
    disturbances = np.concatenate([_READING_BIAS * draws[:, :steps], _SCALE_ERROR * rates[None]])
    state_errors, _ = responses(problem, disturbances * walking[:, None])
    distances = np.sqrt(state_errors[..., 0] ** 2 + state_errors[..., 1] ** 2)
    factor = np.clip(scatter / USUAL_SCATTER, *_SCATTER_RATIO_RANGE) ** _SCATTER_EXPONENT
    if heard_links <= 2:
        factor *= _TWO_LINK_FACTOR
    return np.hypot(factor * np.hypot(distances[:-1].mean(0), distances[-1]), _BODY_SWAY_M)


@lru_cache(maxsize=64)
def _normal_draws(intervals: int, links: int) -> np.ndarray:
    """Return (draw, interval, link) standard normal values, the same for every track."""
    return np.random.default_rng(0).standard_normal((intervals, _DRAWS, links)).swapaxes(0, 1)
