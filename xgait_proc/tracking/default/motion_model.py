"""How people walk, as the process noise of the Kalman smoother."""

import numpy as np

from rigs.compiling import compiled

STEP_S = 0.05
"""The time between a track's states."""

_HALF_WINDOW_STEPS = 3
_ACCELERATION_WEIGHT_S = 0.2
"""How much a squared acceleration adds to the noise. Tuned on real and simulated walks."""


def process_noise(states: np.ndarray, surge: float, swerve: float, drift: float) -> np.ndarray:
    """Return how freely the state may change at each step, as `compute_gains` takes it.

    Speed surges with each step, while heading turns slowly. Where the last estimate accelerated
    hard, at a start, stop or corner, the next may too, which gives the prior heavy tails.

    :param states: (time, 4), the last estimate.
    :param surge: with `swerve` and `drift`, as in `SmootherParameters`.
    """
    noise = np.empty((len(states), 4))
    _fill_noise(states, surge, swerve, drift, noise)
    return noise


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _fill_noise(
    states: np.ndarray, surge: float, swerve: float, drift: float, noise: np.ndarray
) -> None:
    steps = len(states)
    for t in range(steps):
        early = max(t - _HALF_WINDOW_STEPS, 0)
        late = min(t + _HALF_WINDOW_STEPS, steps - 1)
        span_s = max(late - early, 1) * STEP_S
        vx = (states[early, 2] + states[late, 2]) / 2
        vy = (states[early, 3] + states[late, 3]) / 2
        ax = (states[late, 2] - states[early, 2]) / span_s
        ay = (states[late, 3] - states[early, 3]) / span_s
        speed = np.sqrt(vx * vx + vy * vy)
        # The small terms give a standing walker the heading +x.
        cos = (vx + 1e-6) / (speed + 1e-6)
        sin = vy / (speed + 1e-6)
        along = (surge**2 + _ACCELERATION_WEIGHT_S * (ax * cos + ay * sin) ** 2) * STEP_S
        across = (swerve**2 + _ACCELERATION_WEIGHT_S * (ay * cos - ax * sin) ** 2) * STEP_S
        noise[t, 0] = drift * speed * STEP_S + 1e-10
        noise[t, 1] = along * cos * cos + across * sin * sin
        noise[t, 2] = (along - across) * cos * sin
        noise[t, 3] = along * sin * sin + across * cos * cos
