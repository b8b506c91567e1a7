"""A track's expected error, from its response to readings that stay wrong for a while.

The smoother's own covariance assumes independent errors, and real ones are not. A reflection
misleads a link for as long as it lasts, and the more so the more reflections there are.
"""

from functools import lru_cache

import numpy as np

from xgait_proc.tracking.default.kalman import Gains, responses

USUAL_SCATTER = 0.9
"""A typical `TrajectoryFit.scatter`. The constants that depend on the scatter refer to it."""

# These were tuned so that stated and actual path errors agree on witraj and in simulated rooms.
_READING_BIAS = 0.085
"""The standard deviation of a reading's lasting error, in m/s, at the usual scatter."""
_BIAS_STEPS = 30
"""How many of the track's steps such an error lasts, which makes 1.5 s."""
_SCATTER_EXPONENT = 2.2
_MAX_SCATTER_RATIO = 3
_REDUNDANT_LINKS = 6
"""With fewer links than this a wrong one is not outvoted, and the error is scaled up."""
_BODY_SWAY_M = 0.025
"""How far the echo's centre strays from the pelvis, which no number of links removes."""

_DRAWS = 8


def expected_errors(problem: Gains, walking: np.ndarray, links: int, scatter: float) -> np.ndarray:
    """Return the expected distance from the walker in metres, at each time.

    :param problem: the last round of smoothing, whose first measurements are the links'.
    :param walking: (time,), from 0 (standing) to 1.
    """
    steps = len(walking)
    bias = _READING_BIAS * min(scatter / USUAL_SCATTER, _MAX_SCATTER_RATIO) ** _SCATTER_EXPONENT
    bias *= np.sqrt(max(_REDUNDANT_LINKS / links, 1))
    draws = np.repeat(_normal_draws(steps // _BIAS_STEPS + 1, links), _BIAS_STEPS, axis=1)
    state_errors, _ = responses(problem, draws[:, :steps] * (bias * walking[:, None]))
    distances = np.sqrt(state_errors[..., 0] ** 2 + state_errors[..., 1] ** 2)
    return np.hypot(distances.mean(0), _BODY_SWAY_M)


@lru_cache(maxsize=64)
def _normal_draws(intervals: int, links: int) -> np.ndarray:
    """Return (draw, interval, link) standard normal values, the same for every track."""
    return np.random.default_rng(0).standard_normal((intervals, _DRAWS, links)).swapaxes(0, 1)
