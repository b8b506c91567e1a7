"""A recorded gait cycle, repeated along a route from standing to standing."""

from dataclasses import replace

import numpy as np

from sim.walker.body import UP, facing, leftwards
from sim.walker.mocap.cycle import GaitCycle
from sim.walker.person import SimulatedPerson
from sim.walker.route import TICK_S, WalkedRoute


def recorded_person(person: SimulatedPerson, cycle: GaitCycle) -> SimulatedPerson:
    """Return a simulated person with the size and the speed of a recorded one."""
    return replace(person, height_m=cycle.leg_m / person.leg_share, pace=cycle.speed / cycle.leg_m)


class RecordedWalk:
    """At full speed the body moves as it was recorded.

    In starts, stops and bends, the stride and the cadence each shrink with the square root of the
    speed, which keeps a planted foot about where it is. `person` is from `recorded_person`.
    """

    def __init__(
        self,
        cycle: GaitCycle,
        person: SimulatedPerson,
        marked: np.ndarray,
        start_s: float,
        rng: np.random.Generator,
    ) -> None:
        self._cycle = cycle
        self._route = WalkedRoute(marked, person, rng)
        self.start_s = start_s
        self.end_s = start_s + self._route.duration_s
        self._scales = np.sqrt(np.maximum(self._route.speeds, 0) / cycle.speed)
        self._phase = rng.random() + np.cumsum(self._scales) * TICK_S / cycle.duration_s

    def joints(self, times: np.ndarray) -> np.ndarray:
        """Return (time, joint, xyz) in metres, at seconds since the cue."""
        route = self._route
        distance, scale, phase = (
            np.interp(times - self.start_s, route.times, series)
            for series in (route.distances, self._scales, self._phase)
        )
        body = self._cycle.mean_posture + scale[:, None, None] * self._cycle.swing(phase)
        # The body is laid along the route, so that a foot does not swing round with the pelvis.
        along = distance[:, None] + body[..., 0]
        on_route = np.clip(along, 0, route.distances[-1])
        heading = route.heading(on_route)
        return (
            route.position(on_route)
            + facing(heading) * (along - on_route)[..., None]
            + leftwards(heading) * body[..., 1:2]
            + UP * body[..., 2:]
        )
