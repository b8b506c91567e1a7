"""A Kalman smoother for position and velocity on a floor, with scalar measurements.

The state is (x, y, vx, vy) in metres and seconds, under a constant-velocity model. The gains do
not depend on the measured values, so `compute_gains` finds them once for any number of `smooth`s.
"""

from typing import NamedTuple

import numpy as np

from rigs.compiling import compiled

_INITIAL_VELOCITY_VARIANCE = 1.0
_MIN_PRECISION = 1e-4
"""A measurement with less precision than this would change nothing, and is skipped."""


class Gains(NamedTuple):
    """The part of a smoothing problem that does not depend on the measured values."""

    jacobians: np.ndarray
    """(time, measurement, 4): each measurement reads `jacobian @ state`."""
    gains: np.ndarray
    """(time, measurement, 4): the Kalman gains."""
    innovation_precisions: np.ndarray
    """(time, measurement): the inverse variance of each innovation."""
    covariances: np.ndarray
    """(time, 4, 4): the state's covariance, given the measurements so far."""
    step_s: float


def compute_gains(
    jacobians: np.ndarray,
    precisions: np.ndarray,
    process_noise: np.ndarray,
    step_s: float,
    start_variance: float = 0.0,
) -> Gains:
    """Run the filter's covariance recursion.

    :param jacobians: (time, measurement, 4).
    :param precisions: (time, measurement), inverse variances. 0 leaves a measurement out.
    :param process_noise: (time, 4), added at each step: the variance of each coordinate of
        position, then the covariance of velocity as xx, xy and yy.
    :param start_variance: of each coordinate of the first position. 0 means that it is known.
    """
    gains = Gains(
        jacobians=jacobians,
        gains=np.zeros(jacobians.shape),
        innovation_precisions=np.zeros(precisions.shape),
        covariances=np.empty((len(jacobians), 4, 4)),
        step_s=step_s,
    )
    covariance = np.zeros((4, 4))
    covariance[0, 0] = covariance[1, 1] = start_variance
    covariance[2, 2] = covariance[3, 3] = _INITIAL_VELOCITY_VARIANCE
    _fill_gains(precisions, process_noise, covariance, gains)
    return gains


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _fill_gains(
    precisions: np.ndarray, process_noise: np.ndarray, covariance: np.ndarray, out: Gains
) -> None:
    jacobians, gains, innovation_precisions, covariances, step_s = out
    cross_covariance = np.empty(4)
    for t in range(len(jacobians)):
        if t > 0:
            # Predict: P = F P F' + Q.
            for i in range(2):
                for j in range(4):
                    covariance[i, j] += step_s * covariance[i + 2, j]
            for i in range(2):
                for j in range(4):
                    covariance[j, i] += step_s * covariance[j, i + 2]
            for i in range(2):
                covariance[i, i] += process_noise[t, 0]
                for j in range(2):
                    covariance[i + 2, j + 2] += process_noise[t, 1 + i + j]
        for m in range(jacobians.shape[1]):
            if precisions[t, m] < _MIN_PRECISION:
                continue
            # Update: S = h P h' + R, K = P h' / S and P = P - K h P.
            variance = 1 / precisions[t, m]
            for i in range(4):
                total = 0.0
                for j in range(4):
                    total += covariance[i, j] * jacobians[t, m, j]
                cross_covariance[i] = total
                variance += total * jacobians[t, m, i]
            precision = 1 / variance
            innovation_precisions[t, m] = precision
            for i in range(4):
                gains[t, m, i] = cross_covariance[i] * precision
                for j in range(4):
                    covariance[i, j] -= cross_covariance[i] * cross_covariance[j] * precision
        for i in range(4):
            for j in range(4):
                covariances[t, i, j] = covariance[i, j]


def smooth(problem: Gains, values: np.ndarray, x: float, y: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the most likely states, (time, 4), and the innovations, (time, measurement).

    :param values: (time, measurement), what was measured.
    :param x: with `y`, the prior mean of the first position.
    """
    states = np.empty((len(values), 4))
    innovations = np.empty(values.shape)
    _smooth(*problem, values, x, y, states, innovations)
    return states, innovations


def responses(problem: Gains, disturbances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what each disturbance of the values adds to the results of `smooth`, which is linear.

    :param disturbances: (disturbance, time, measurement), for the first few measurements.
    :returns: the states and the innovations, each with a leading axis of disturbances.
    """
    count, steps, disturbed = disturbances.shape
    values = np.zeros((count, *problem.innovation_precisions.shape))
    values[..., :disturbed] = disturbances
    states = np.empty((count, steps, 4))
    innovations = np.empty(values.shape)
    for i in range(count):
        _smooth(*problem, values[i], 0.0, 0.0, states[i], innovations[i])
    return states, innovations


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _smooth(
    jacobians: np.ndarray,
    gains: np.ndarray,
    innovation_precisions: np.ndarray,
    covariances: np.ndarray,
    step_s: float,
    values: np.ndarray,
    x: float,
    y: float,
    states: np.ndarray,
    innovations: np.ndarray,
) -> None:
    """Fill in `states` and `innovations`.

    The backward pass is the modified Bryson-Frazier smoother, which inverts no matrix. Vectors
    are held as four scalars so that they stay in registers.
    """
    steps, measurements = values.shape
    vx = vy = 0.0
    for t in range(steps):
        for m in range(measurements):
            innovation = values[t, m] - _dot(jacobians, t, m, x, y, vx, vy)
            innovations[t, m] = innovation
            x += gains[t, m, 0] * innovation
            y += gains[t, m, 1] * innovation
            vx += gains[t, m, 2] * innovation
            vy += gains[t, m, 3] * innovation
        states[t, 0], states[t, 1], states[t, 2], states[t, 3] = x, y, vx, vy
        x += step_s * vx
        y += step_s * vy

    adjoint_x = adjoint_y = adjoint_vx = adjoint_vy = 0.0
    for t in range(steps - 1, -1, -1):
        for i in range(4):
            states[t, i] += _dot(covariances, t, i, adjoint_x, adjoint_y, adjoint_vx, adjoint_vy)
        for m in range(measurements - 1, -1, -1):
            explained = _dot(gains, t, m, adjoint_x, adjoint_y, adjoint_vx, adjoint_vy)
            residual = innovations[t, m] * innovation_precisions[t, m] - explained
            adjoint_x += jacobians[t, m, 0] * residual
            adjoint_y += jacobians[t, m, 1] * residual
            adjoint_vx += jacobians[t, m, 2] * residual
            adjoint_vy += jacobians[t, m, 3] * residual
        adjoint_vx += step_s * adjoint_x
        adjoint_vy += step_s * adjoint_y


@compiled(inline="always", fastmath=True)
def _dot(rows: np.ndarray, t: int, row: int, x: float, y: float, vx: float, vy: float) -> float:
    return rows[t, row, 0] * x + rows[t, row, 1] * y + rows[t, row, 2] * vx + rows[t, row, 3] * vy
