"""A Kalman smoother for position and velocity on a floor, with scalar measurements."""

from typing import NamedTuple

import numpy as np

from rigs.compiling import compiled


class Gains(NamedTuple):
    """The half of the work that does not depend on the measured values."""

    rows: np.ndarray
    gains: np.ndarray
    weights: np.ndarray
    """(time, measurement): one over the variance of each innovation."""
    covariances: np.ndarray
    """(time, 4, 4), given the measurements so far."""
    step: float


def prepare(rows: np.ndarray, precisions: np.ndarray, noise: np.ndarray, step: float) -> Gains:
    """Set up a problem in the state (x, y, vx, vy), whose first position is known.

    :param rows: (time, measurement, 4); each measurement reads `row @ state`.
    :param precisions: inverse variances. 0 leaves a measurement out.
    :param noise: (time, 4), added at each step: the variance of each coordinate of position,
        and the covariance of velocity as xx, xy, yy.
    """
    covariances = np.empty((len(rows), 4, 4))
    found = Gains(rows, np.zeros(rows.shape), np.zeros(precisions.shape), covariances, step)
    _covariances(precisions, noise, found)
    return found


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _covariances(precisions: np.ndarray, noise: np.ndarray, out: Gains) -> None:
    rows, gains, weights, covariances, step = out
    p, spread = np.zeros((4, 4)), np.empty(4)
    p[2, 2] = p[3, 3] = 1
    for t in range(len(rows)):
        if t:
            for i in range(2):
                for j in range(4):
                    p[i, j] += step * p[i + 2, j]
            for i in range(2):
                for j in range(4):
                    p[j, i] += step * p[j, i + 2]
            for i in range(2):
                p[i, i] += noise[t, 0]
                for j in range(2):
                    p[i + 2, j + 2] += noise[t, 1 + i + j]
        for m in range(rows.shape[1]):
            if precisions[t, m] < 1e-4:
                continue
            variance = 1 / precisions[t, m]
            for i in range(4):
                total = 0.0
                for j in range(4):
                    total += p[i, j] * rows[t, m, j]
                spread[i] = total
                variance += total * rows[t, m, i]
            weights[t, m] = weight = 1 / variance
            for i in range(4):
                gains[t, m, i] = spread[i] * weight
                for j in range(4):
                    p[i, j] -= spread[i] * spread[j] * weight
        for i in range(4):
            for j in range(4):
                covariances[t, i, j] = p[i, j]


@compiled(fastmath=True, nogil=True, error_model="numpy")
def smooth(problem: Gains, values: np.ndarray, x: float, y: float) -> tuple[np.ndarray, np.ndarray]:
    """The most likely states from the start (x, y), and the innovations.

    The backward pass is Bryson and Frazier's, which inverts no matrix.
    """
    rows, gains, weights, covariances, step = problem
    steps, count = values.shape
    states, errors = np.empty((steps, 4)), np.empty((steps, count))
    u = v = 0.0
    for t in range(steps):
        for m in range(count):
            seen = rows[t, m, 0] * x + rows[t, m, 1] * y + rows[t, m, 2] * u + rows[t, m, 3] * v
            errors[t, m] = error = values[t, m] - seen
            x, y = x + gains[t, m, 0] * error, y + gains[t, m, 1] * error
            u, v = u + gains[t, m, 2] * error, v + gains[t, m, 3] * error
        states[t, 0], states[t, 1], states[t, 2], states[t, 3] = x, y, u, v
        x, y = x + step * u, y + step * v
    a = b = c = d = 0.0
    for t in range(steps - 1, -1, -1):
        for i in range(4):
            row = covariances[t, i]
            states[t, i] += row[0] * a + row[1] * b + row[2] * c + row[3] * d
        for m in range(count - 1, -1, -1):
            known = (
                gains[t, m, 0] * a + gains[t, m, 1] * b + gains[t, m, 2] * c + gains[t, m, 3] * d
            )
            news = errors[t, m] * weights[t, m] - known
            a, b = a + rows[t, m, 0] * news, b + rows[t, m, 1] * news
            c, d = c + rows[t, m, 2] * news, d + rows[t, m, 3] * news
        c, d = c + step * a, d + step * b
    return states, errors


@compiled(nogil=True)
def respond(problem: Gains, disturbances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each disturbance adds to the results of `smooth`, which is linear.

    :param disturbances: (disturbance, time, measurement), of the first few measurements.
    """
    count, steps, disturbed = disturbances.shape
    values = np.zeros_like(problem.weights)
    states, errors = np.empty((count, steps, 4)), np.empty((count, steps, len(values[0])))
    for i in range(count):
        for t in range(steps):
            for m in range(disturbed):
                values[t, m] = disturbances[i, t, m]
        states[i], errors[i] = smooth(problem, values, 0.0, 0.0)
    return states, errors
