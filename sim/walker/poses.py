"""People who stay on one spot: standing, sitting, or repeating a gesture."""

import numpy as np

from sim.seeds import SmoothNoise, generator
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

# All of these are chosen. Angles are in radians.
SEAT_M = 0.55
"""The height of a seated pelvis."""
SEATED_FEET_AHEAD = 0.45
"""Seated, the feet are this share of a leg's length before the pelvis."""
SEATED_RECLINE = 0.1
SEATED_SHOULDER = 0.2
SEATED_ELBOW = 0.7
GESTURE_HZ = (0.4, 1.1)
GESTURE_REACH = np.array([0.35, 0.7, 1.8, 1.8, 1.2, 1.2])
"""The largest crouch in metres, then the largest bow and turn of each shoulder and elbow."""
FULL_REACH_HZ = 0.6
"""Gestures that are faster than this are smaller in proportion."""
STANDING_SWAY_M = 0.003
SEATED_SWAY_M = 0.0005
BREATH_LEAN = 0.008
ARM_DRIFT = 0.012


class StationaryPose:
    """A posture held at a spot, with a rhythmic movement if it is a gesture."""

    def __init__(
        self,
        person: SimulatedPerson,
        spot: np.ndarray,
        heading: float,
        *,
        seated: bool = False,
        gesture: str | None = None,
        phase: float = 0.0,
    ) -> None:
        self.person = person
        self._spot = np.r_[spot, 0]
        self._heading = heading
        self._seated = seated
        self._phase = phase
        # A gesture's name stands for one mix of crouching, bowing and arm movement, for everyone.
        draw = generator("gesture", gesture)
        self._rate = draw.uniform(*GESTURE_HZ) * person.cadence
        self._reach = np.zeros(len(GESTURE_REACH))
        if gesture:
            self._reach = draw.random(len(GESTURE_REACH)) ** 1.5 * GESTURE_REACH
            self._reach *= person.arm_swing**0.5 * 2 / max(self._rate / FULL_REACH_HZ, 1)

    def posture(self, times: np.ndarray) -> Posture:
        """Return the posture at seconds since the cue."""
        person = self.person
        height = standing_height(person)
        lean = 0.4 * person.lean
        feet_ahead = 0.0
        shoulder = 0.0
        elbow = person.elbow_bend
        if self._seated:
            height = SEAT_M
            lean -= SEATED_RECLINE
            feet_ahead = SEATED_FEET_AHEAD * person.leg_m
            shoulder = SEATED_SHOULDER
            elbow += SEATED_ELBOW

        movement = np.sin(np.pi * self._rate * times + self._phase)[:, None] ** 2 * self._reach
        heading = np.full(len(times), self._heading)
        feet = self._spot + facing(heading)[:, None] * feet_ahead
        feet = feet + leftwards(heading)[:, None] * LEFT_RIGHT[:, None] * 0.75 * person.step_width_m
        return Posture(
            pelvis=self._spot + UP * (height - movement[:, :1]),
            heading=heading,
            lean=lean + movement[:, 1],
            twist=np.zeros(len(times)),
            ankles=feet + UP * ANKLE * person.height_m,
            foot_heading=heading[:, None] + TOE_OUT * LEFT_RIGHT,
            foot_pitch=np.zeros((len(times), 2)),
            shoulder=shoulder + movement[:, 2:4],
            elbow=elbow + movement[:, 4:],
        )


class IdleMotion:
    """The involuntary motion of any body: postural sway, breathing and drifting arms."""

    def __init__(self, person: SimulatedPerson, rng: np.random.Generator, *, seated: bool) -> None:
        self._sway = SmoothNoise(rng, 0.05, 0.5, 2)
        self._sway_m = SEATED_SWAY_M if seated else STANDING_SWAY_M
        self._arms = SmoothNoise(rng, 0.05, 0.6, 2)
        self._breath_hz = person.breath_hz
        self._breath_phase = rng.random()

    def disturb(self, posture: Posture, times: np.ndarray) -> None:
        """Add the motion to a posture, in place."""
        breath = np.sin(2 * np.pi * (self._breath_hz * times + self._breath_phase))
        posture.pelvis[:, :2] += self._sway_m * self._sway(times)
        posture.lean += BREATH_LEAN * breath
        posture.elbow += ARM_DRIFT * self._arms(times)
