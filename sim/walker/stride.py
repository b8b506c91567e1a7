"""Walking, in which feet are planted where the route needs them and the body follows.

The amplitudes, phases and curves are chosen. docs/reference/benchmarks.md compares the resulting
joint speeds with motion capture.
"""

import numpy as np

from sim.seeds import SmoothNoise
from sim.walker.body import (
    ANKLE,
    LEFT_RIGHT,
    TOE_OUT,
    UP,
    Posture,
    facing,
    leftwards,
    standing_height,
)
from sim.walker.person import SimulatedPerson
from sim.walker.route import NO_STOPS, TICK_S, WalkedRoute

TAU = 2 * np.pi
LAST_STEP_M = 0.2
"""A foot that would land this near the end lands on it."""
CLOSING_S = 2
"""The gait's phase runs on this long after the pelvis has stopped, for the last foot to arrive."""
MIN_RHYTHM_SPEED = 0.6
"""Below this share of the preferred speed, steps get shorter and no slower."""
RHYTHM_VARIATION = 0.02
FIRST_LIFT = 0.08
"""The first heel lifts this share of a cycle after the pelvis begins to move."""

# Each motion lags the heel strike by this many radians of its own period.
BOUNCE_LAG = 0.25
SURGE_LAG = 0.6
SWAY_LAG = 0.3
LEAN_LAG = 2.4

CROUCH_M = 0.012
"""Even at its highest, a walking pelvis is this much lower than a standing one."""
LEAN_SWING = 0.012
HIP_TWIST = 0.09
FOOT_PITCH = 0.9
"""These three are amplitudes in radians."""
LIFT_RISE = 2.4
LIFT_FALL = 3.3
LIFT_SCALE = 46
"""An ankle's lift is LIFT_SCALE * s**LIFT_RISE * (1 - s)**LIFT_FALL at the share s of its swing."""
FULL_STRIDE_LEGS = 1.6
"""A stride of this many leg lengths lifts the foot by the person's `foot_lift_m`."""


class Walk:
    """One walk from standing to standing. Phase counts cycles, and a heel lands at each half."""

    def __init__(
        self,
        person: SimulatedPerson,
        marked: np.ndarray,
        start_s: float,
        rng: np.random.Generator,
        stops: np.ndarray = NO_STOPS,
    ) -> None:
        self.person = person
        self.route = WalkedRoute(marked, person, rng, stops)
        self.start_s = start_s
        closing = (0, round(CLOSING_S / TICK_S))
        speeds = np.pad(self.route.speeds, closing)
        distances = np.pad(self.route.distances, closing, "edge")
        times = np.arange(len(speeds)) * TICK_S
        self._times = times
        self._distances = distances
        rhythm = 1 / person.cycle_s(np.maximum(speeds, MIN_RHYTHM_SPEED * person.speed))
        variation = SmoothNoise(rng, 0.2, 1, 1)(times)[:, 0]
        phase = np.cumsum(rhythm * (1 + RHYTHM_VARIATION * variation)) * TICK_S
        self._phase = phase - phase[0]
        self._relative_speeds = speeds / person.speed

        leading_side = rng.integers(2)
        lags = np.array([leading_side, 1 - leading_side]) / 2 + np.array([0, person.step_asymmetry])
        self._first_landing = person.swing_share + FIRST_LIFT + lags
        cycles = np.arange(-1, int(self._phase[-1]) + 2)
        landings = cycles[:, None] + self._first_landing
        # A foot lands where the pelvis will pass over it, midway through its time on the floor.
        distance = np.interp(landings + (1 - person.swing_share) / 2, self._phase, distances)
        distance[distance > distances[-1] - LAST_STEP_M] = distances[-1]
        distance[0] = 0
        arrived = landings[(distance == distances[-1]).argmax(0), [0, 1]].max()
        self.end_s = start_s + max(self.route.duration_s, np.interp(arrived, self._phase, times))
        self._foot_headings = self.route.heading(distance)
        sideways = LEFT_RIGHT[:, None] * person.step_width_m / 2
        self._footprints = self.route.position(distance) + leftwards(self._foot_headings) * sideways

    def posture(self, times: np.ndarray) -> Posture:
        """Return the posture at seconds since the cue."""
        person = self.person
        elapsed = times - self.start_s
        phase = np.interp(elapsed, self._times, self._phase)
        # Every swing is scaled by the speed, as a share of the preferred one.
        scale = np.interp(elapsed, self._times, self._relative_speeds)
        distance = np.interp(elapsed, self._times, self._distances)
        heading = self.route.heading(distance)

        cycle = phase[:, None] - self._first_landing
        stride_angle = TAU * cycle[:, 0]
        step_angle = TAU * (cycle.sum(1) + 0.5)
        dip = scale * (CROUCH_M + person.bounce_m * (1 + np.cos(step_angle - BOUNCE_LAG)))
        surge = scale * person.surge_m * np.sin(step_angle - SURGE_LAG)
        sway = scale * person.sway_m * np.sin(stride_angle - SWAY_LAG)
        pelvis = (
            self.route.position(distance)
            + facing(heading) * surge[:, None]
            + leftwards(heading) * sway[:, None]
            + UP * (standing_height(person) - dip)[:, None]
        )
        mean_lean = person.lean * (0.4 + 0.6 * scale)
        arms = -np.cos(TAU * cycle) * (1 + person.arm_asymmetry * LEFT_RIGHT) * scale[:, None]
        ankles, foot_heading, foot_pitch = self._feet(cycle)
        return Posture(
            pelvis=pelvis,
            heading=heading,
            lean=mean_lean + LEAN_SWING * scale * np.sin(step_angle - LEAN_LAG),
            twist=-HIP_TWIST * scale * np.cos(stride_angle),
            ankles=ankles,
            foot_heading=foot_heading,
            foot_pitch=foot_pitch,
            shoulder=person.arm_swing * (arms - 0.3 * scale[:, None]),
            elbow=person.elbow_bend + 0.5 * person.arm_swing * arms,
        )

    def _feet(self, cycle: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the ankles and the feet's heading and pitch, at each foot's phase (time, side)."""
        person = self.person
        sides = np.arange(2)
        step = np.clip(np.floor(cycle).astype(int) + 1, 0, len(self._footprints) - 2)
        swing = np.clip(1 + (cycle - step) / person.swing_share, 0, 1)
        # The ankle starts slowly, as the heel peels off, and is still moving just before it lands.
        minimum_jerk = 10 * swing**3 - 15 * swing**4 + 6 * swing**5
        progress = 0.45 * minimum_jerk + 0.55 * swing**3 * (4 - 3 * swing)
        behind, ahead = self._footprints[step, sides], self._footprints[step + 1, sides]
        stride = np.linalg.norm(ahead - behind, axis=-1) / (FULL_STRIDE_LEGS * person.leg_m)
        lift = np.sqrt(stride) * LIFT_SCALE * swing**LIFT_RISE * (1 - swing) ** LIFT_FALL
        ankles = behind + (ahead - behind) * progress[..., None]
        ankles[..., 2] = ANKLE * person.height_m + person.foot_lift_m * lift
        before, after = self._foot_headings[step, sides], self._foot_headings[step + 1, sides]
        heading = before + (after - before) * progress + TOE_OUT * LEFT_RIGHT
        return ankles, heading, FOOT_PITCH * lift
