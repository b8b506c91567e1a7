"""Walking: feet are planted where the route needs them, and the body follows."""

import numpy as np

from sim.seeds import Wander
from sim.walker.body import ANKLE, LEFT_RIGHT, UP, Posture, facing, leftwards
from sim.walker.person import Person
from sim.walker.route import TICK_S, Route

TAU = 2 * np.pi
LAST_STEP_M = 0.2
"""A foot that would land this near the end lands on it."""


class Walk:
    """One walk from standing to standing. Phase counts cycles, and a heel lands at each half."""

    def __init__(
        self, person: Person, marked: np.ndarray, start_s: float, rng: np.random.Generator
    ) -> None:
        self.person, self.route = person, Route(marked, person, rng)
        self.start_s = start_s
        # The clock of steps runs on after the pelvis has stopped, for the last foot to close up.
        closing = (0, round(2 / TICK_S))
        speeds, distances = (
            np.pad(self.route.speeds, closing),
            np.pad(self.route.distances, closing, "edge"),
        )
        times = np.arange(len(speeds)) * TICK_S
        self._times, self._distances = times, distances
        # First and last steps are short rather than slow.
        rhythm = 1 / person.cycle_s(np.maximum(speeds, 0.6 * person.speed))
        phase = np.cumsum(rhythm * (1 + 0.02 * Wander(rng, 0.2, 1, 1)(times)[:, 0])) * TICK_S
        self._phase = phase - phase[0]
        self._vigour = speeds / person.speed

        first = rng.integers(2)
        lags = np.array([first, 1 - first]) / 2 + np.array([0, person.step_asymmetry])
        self._first_landing = person.swing_share + 0.08 + lags
        cycles = np.arange(-1, int(self._phase[-1]) + 2)
        landings = cycles[:, None] + self._first_landing
        # A foot lands where the pelvis will pass over it, midway through its time on the floor.
        distance = np.interp(landings + (1 - person.swing_share) / 2, self._phase, distances)
        distance[distance > distances[-1] - LAST_STEP_M] = distances[-1]
        distance[0] = 0
        arrived = landings[(distance == distances[-1]).argmax(0), [0, 1]].max()
        self.end_s = start_s + max(self.route.duration_s, np.interp(arrived, self._phase, times))
        self._foot_headings = self.route.heading(distance)
        self._footprints = self.route.position(distance) + leftwards(self._foot_headings) * (
            LEFT_RIGHT[:, None] * person.step_width_m / 2
        )

    def posture(self, times: np.ndarray) -> Posture:
        person, route = self.person, self.route
        elapsed = times - self.start_s
        phase = np.interp(elapsed, self._times, self._phase)
        vigour = np.interp(elapsed, self._times, self._vigour)
        distance = np.interp(elapsed, self._times, self._distances)
        heading = route.heading(distance)

        cycle = phase[:, None] - self._first_landing
        left, both = TAU * cycle[:, 0], TAU * (cycle.sum(1) + 0.5)
        standing_height = ANKLE * person.height_m + 0.995 * person.leg_m
        dip = vigour * (0.012 + person.bounce_m * (1 + np.cos(both - 0.25)))
        pelvis = (
            route.position(distance)
            + facing(heading) * (vigour * person.surge_m * np.sin(both - 0.6))[:, None]
            + leftwards(heading) * (vigour * person.sway_m * np.sin(left - 0.3))[:, None]
            + UP * (standing_height - dip)[:, None]
        )
        arms = -np.cos(TAU * cycle) * (1 + person.arm_asymmetry * LEFT_RIGHT) * vigour[:, None]
        ankles, foot_heading, foot_pitch = self._feet(cycle)
        return Posture(
            pelvis=pelvis,
            heading=heading,
            lean=person.lean * (0.4 + 0.6 * vigour) + 0.012 * vigour * np.sin(both - 2.4),
            twist=-0.09 * vigour * np.cos(left),
            ankles=ankles,
            foot_heading=foot_heading,
            foot_pitch=foot_pitch,
            shoulder=person.arm_swing * (arms - 0.3 * vigour[:, None]),
            elbow=person.elbow_bend + 0.5 * person.arm_swing * arms,
        )

    def _feet(self, cycle: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        person, sides = self.person, np.arange(2)
        step = np.clip(np.floor(cycle).astype(int) + 1, 0, len(self._footprints) - 2)
        swing = np.clip(1 + (cycle - step) / person.swing_share, 0, 1)
        # The ankle starts slowly, as the heel peels off, and is still moving just before it lands.
        progress = 10 * swing**3 - 15 * swing**4 + 6 * swing**5
        progress = 0.45 * progress + 0.55 * swing**3 * (4 - 3 * swing)
        behind, ahead = self._footprints[step, sides], self._footprints[step + 1, sides]
        stride = np.linalg.norm(ahead - behind, axis=-1) / (1.6 * person.leg_m)
        lift = np.sqrt(stride) * 46 * swing**2.4 * (1 - swing) ** 3.3
        ankles = behind + (ahead - behind) * progress[..., None]
        ankles[..., 2] = ANKLE * person.height_m + person.foot_lift_m * lift
        before, after = self._foot_headings[step, sides], self._foot_headings[step + 1, sides]
        heading = before + (after - before) * progress + 0.1 * LEFT_RIGHT
        return ankles, heading, 0.9 * lift
