"""The compiled models behind the smoother: what links would see, and how people walk."""

from typing import NamedTuple

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M
from xgait_proc.tracking.default.likelihood import Maps
from xgait_proc.tracking.default.viterbi import compiled_gradient

STEP_S = 0.05

_LOOK_AHEAD_S = 0.02
_OVERSHOOT = 1.5
"""A window's centre of mass lies short of the ridge that pulls it."""


class Readings(NamedTuple):
    """What the links say about a track, each (time, link)."""

    rows: np.ndarray
    """(time, link, 4): how the PLCR changes with x, y, vx and vy."""
    predicted: np.ndarray
    measured: np.ndarray
    strength: np.ndarray
    """The support near the prediction, from 0 to 1."""


def read_links(
    maps: Maps, times: np.ndarray, states: np.ndarray, *, radius: float, width: float
) -> Readings:
    """The centre of each link's support within about `width` m/s of what `states` predict."""
    rows = np.empty((len(times), len(maps.first), 4))
    found = Readings(rows, *np.empty((3, *rows.shape[:2])))
    _read(maps, times, states, radius, width, found)
    return found


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _read(
    maps: Maps,
    times: np.ndarray,
    states: np.ndarray,
    radius: float,
    width: float,
    out: Readings,
) -> None:
    links, _, bins = maps.support.shape
    for link in range(links):
        ends, support, step = maps.ends[link], maps.support[link], maps.step[link]
        reach = 2.6 * width / step
        for t in range(len(times)):
            x, y, vx, vy = states[t, 0], states[t, 1], states[t, 2], states[t, 3]
            gx, gy = compiled_gradient(x, y, BODY_HEIGHT_M, ends)
            ax, ay = compiled_gradient(
                x + vx * _LOOK_AHEAD_S, y + vy * _LOOK_AHEAD_S, BODY_HEIGHT_M, ends
            )
            turn_x, turn_y = (ax - gx) / _LOOK_AHEAD_S, (ay - gy) / _LOOK_AHEAD_S
            # The echo comes from the body's surface, which shortens the path by radius * |g|.
            per_radius = -(gx * turn_x + gy * turn_y) / np.sqrt(gx * gx + gy * gy + 0.1)
            rate = gx * vx + gy * vy + radius * per_radius
            row = out.rows[t, link]
            row[0], row[1], row[2], row[3] = turn_x, turn_y, gx, gy
            out.predicted[t, link] = out.measured[t, link] = rate
            out.strength[t, link] = 0
            # Three frames under a triangle cover the step at any shift.
            delay = maps.slowness[link] * np.sqrt((x - ends[1, 0]) ** 2 + (y - ends[1, 1]) ** 2)
            position = (times[t] + delay - maps.first[link]) / maps.hop[link]
            frame = round(position)
            if not 1 <= frame < maps.frames[link] - 1:
                continue
            late = position - frame
            before, after = 0.5 * (0.5 - late) ** 2 + 0.1, 0.5 * (0.5 + late) ** 2 + 0.1
            middle = 1 - before - after
            centre = rate / step + bins // 2
            area = mass = moment = 1e-9
            for b in range(max(int(centre - reach) + 1, 0), min(int(centre + reach) + 1, bins)):
                offset = b - centre
                taper = (1 - (offset / reach) ** 2) ** 2
                level = before * support[frame - 1, b] + middle * support[frame, b]
                level = taper * (level + after * support[frame + 1, b])
                area, mass, moment = area + taper, mass + level, moment + level * offset
            out.measured[t, link] += moment / (mass + 0.01 * area) * step
            out.strength[t, link] = mass / area if area > 0.1 else 0


@compiled(fastmath=True, nogil=True, error_model="numpy")
def linearise(seen: Readings, states: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """Write the readings into the first columns of a Kalman problem about `states`."""
    for t in range(len(states)):
        for link in range(seen.rows.shape[1]):
            value = _OVERSHOOT * (seen.measured[t, link] - seen.predicted[t, link])
            for i in range(4):
                rows[t, link, i] = seen.rows[t, link, i]
                value += seen.rows[t, link, i] * states[t, i]
            values[t, link] = value


@compiled(fastmath=True, nogil=True, error_model="numpy")
def walking_noise(states: np.ndarray, surge: float, swerve: float, drift: float) -> np.ndarray:
    """How freely the state may change at each step, as `kalman.smooth` takes it.

    Speed surges with each step, while heading turns slowly. Where the last estimate accelerated
    hard, at a start, stop or corner, the next may too: that gives the prior heavy tails.
    """
    steps = len(states)
    noise = np.empty((steps, 4))
    for t in range(steps):
        early, late = max(t - 3, 0), min(t + 3, steps - 1)
        vx, vy = (states[early, 2] + states[late, 2]) / 2, (states[early, 3] + states[late, 3]) / 2
        speed = np.sqrt(vx * vx + vy * vy)
        ux, uy = (vx + 1e-6) / (speed + 1e-6), vy / (speed + 1e-6)
        span = max(late - early, 1) * STEP_S
        ax, ay = (
            (states[late, 2] - states[early, 2]) / span,
            (states[late, 3] - states[early, 3]) / span,
        )
        along = (surge**2 + 0.3 * (ax * ux + ay * uy) ** 2) * STEP_S
        across = (swerve**2 + 0.3 * (ay * ux - ax * uy) ** 2) * STEP_S
        noise[t, 0] = drift * speed * STEP_S + 1e-10
        noise[t, 1] = along * ux * ux + across * uy * uy
        noise[t, 2] = (along - across) * ux * uy
        noise[t, 3] = along * uy * uy + across * ux * ux
    return noise
