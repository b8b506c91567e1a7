"""The measurement model: the PLCR that a track predicts on each link, and the one found near it."""

from typing import NamedTuple

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M, link_gradient
from xgait_proc.tracking.default.likelihood import LikelihoodMaps

compiled_gradient = compiled(forceinline=True, fastmath=True, error_model="numpy")(link_gradient)

_DIFFERENCE_S = 0.02
"""The step of the finite difference that gives the gradient's rate of change."""
_BIWEIGHT_REACH = 2.6
"""A biweight window ends about this many standard deviations from its centre."""

# These were tuned on the witraj and wivelo walks and on simulated rooms.
_OVER_RELAXATION = 1.3
"""A window's centre of mass lies short of the ridge that pulls it, so each move is lengthened."""
_GRADIENT_SOFTENING = 0.1
"""This keeps the body's term finite on the line between the nodes, where the gradient is 0."""
_NEIGHBOUR_WEIGHT = 0.1
"""The least weight of the frames before and after the nearest one."""
_BACKGROUND = 0.01
"""This much likelihood is added across the window, so that noise does not pull a reading."""


class Readings(NamedTuple):
    """What the links say about a track."""

    jacobians: np.ndarray
    """(time, link, 4): how the PLCR changes with x, y, vx and vy."""
    predicted: np.ndarray
    """(time, link): the track's PLCR in m/s."""
    measured: np.ndarray
    """(time, link): the likelihood's centre of mass near the prediction, in m/s."""
    strength: np.ndarray
    """(time, link): the mean likelihood near the prediction, from 0 to 1."""


def read_links(
    maps: LikelihoodMaps, times: np.ndarray, states: np.ndarray, *, radius: float, width: float
) -> Readings:
    """Read each link's likelihood under a window around the PLCR that the states predict.

    :param states: (time, 4), as x, y, vx and vy.
    :param radius: metres from the body's axis to the source of its echo.
    :param width: the window's standard deviation in m/s.
    """
    shape = (len(times), len(maps.start_s))
    readings = Readings(np.empty((*shape, 4)), np.empty(shape), np.empty(shape), np.empty(shape))
    _predict(maps.ends, states, radius, readings)
    _measure(maps, times, states, width, readings)
    return readings


def window_area(width: float) -> float:
    """Return the integral, in m/s, of the window that `read_links` uses at this width."""
    return 16 / 15 * _BIWEIGHT_REACH * width


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _predict(link_ends: np.ndarray, states: np.ndarray, radius: float, out: Readings) -> None:
    for link in range(len(link_ends)):
        ends = link_ends[link]
        for t in range(len(states)):
            x, y, vx, vy = states[t, 0], states[t, 1], states[t, 2], states[t, 3]
            gx, gy = compiled_gradient(x, y, BODY_HEIGHT_M, ends)
            next_gx, next_gy = compiled_gradient(
                x + vx * _DIFFERENCE_S, y + vy * _DIFFERENCE_S, BODY_HEIGHT_M, ends
            )
            # The Hessian of the path length is symmetric, so dg/dt is also d(g . v)/d(x, y).
            gx_rate = (next_gx - gx) / _DIFFERENCE_S
            gy_rate = (next_gy - gy) / _DIFFERENCE_S
            # The echo comes from the body's surface, which shortens the path by radius * |g|.
            norm = np.sqrt(gx * gx + gy * gy + _GRADIENT_SOFTENING)
            norm_rate = (gx * gx_rate + gy * gy_rate) / norm
            out.predicted[t, link] = gx * vx + gy * vy - radius * norm_rate
            jacobian = out.jacobians[t, link]
            jacobian[0], jacobian[1], jacobian[2], jacobian[3] = gx_rate, gy_rate, gx, gy


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _measure(
    maps: LikelihoodMaps, times: np.ndarray, states: np.ndarray, width: float, out: Readings
) -> None:
    links, _, bins = maps.values.shape
    for link in range(links):
        values = maps.values[link]
        rate_step = maps.rate_step[link]
        receiver_x, receiver_y = maps.ends[link, 1, 0], maps.ends[link, 1, 1]
        reach = _BIWEIGHT_REACH * width / rate_step
        for t in range(len(times)):
            out.measured[t, link] = out.predicted[t, link]
            out.strength[t, link] = 0
            distance = np.sqrt((states[t, 0] - receiver_x) ** 2 + (states[t, 1] - receiver_y) ** 2)
            arrival_s = times[t] + maps.slowness[link] * distance
            exact_frame = (arrival_s - maps.start_s[link]) / maps.hop_s[link]
            frame = round(exact_frame)
            if not 1 <= frame < maps.frame_counts[link] - 1:
                continue
            # Three frames under a quadratic B-spline cover the step at any shift.
            fraction = exact_frame - frame
            before = 0.5 * (0.5 - fraction) ** 2 + _NEIGHBOUR_WEIGHT
            after = 0.5 * (0.5 + fraction) ** 2 + _NEIGHBOUR_WEIGHT
            middle = 1 - before - after
            centre = out.predicted[t, link] / rate_step + bins // 2
            area = mass = moment = 1e-9
            for b in range(max(int(centre - reach) + 1, 0), min(int(centre + reach) + 1, bins)):
                offset = b - centre
                window = (1 - (offset / reach) ** 2) ** 2
                level = before * values[frame - 1, b] + middle * values[frame, b]
                level += after * values[frame + 1, b]
                area += window
                mass += window * level
                moment += window * level * offset
            out.measured[t, link] += moment / (mass + _BACKGROUND * area) * rate_step
            if area > 0.1:  # Otherwise the prediction lies beyond the map.
                out.strength[t, link] = mass / area


@compiled(fastmath=True, nogil=True, error_model="numpy")
def linearise(
    readings: Readings, states: np.ndarray, jacobians: np.ndarray, values: np.ndarray
) -> None:
    """Write the readings, linearised about `states`, as a Kalman problem's first measurements."""
    for t in range(len(states)):
        for link in range(readings.jacobians.shape[1]):
            value = _OVER_RELAXATION * (readings.measured[t, link] - readings.predicted[t, link])
            for i in range(4):
                jacobians[t, link, i] = readings.jacobians[t, link, i]
                value += readings.jacobians[t, link, i] * states[t, i]
            values[t, link] = value
