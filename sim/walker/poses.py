"""People who stay on one spot: standing, sitting, or repeating a gesture."""

import numpy as np

from sim.seeds import Wander, generator
from sim.walker.body import ANKLE, LEFT_RIGHT, UP, Posture, facing, leftwards
from sim.walker.person import Person

SEAT_M = 0.55
"""The height of a seated pelvis."""


class StationaryPose:
    """A posture held at a spot, with a rhythmic movement if it is a gesture."""

    def __init__(
        self,
        person: Person,
        spot: np.ndarray,
        heading: float,
        *,
        seated: bool = False,
        gesture: str | None = None,
        phase: float = 0.0,
    ) -> None:
        self.person, self._spot, self._heading = person, np.r_[spot, 0], heading
        self._seated, self._phase = seated, phase
        # A gesture's name stands for one mix of crouching, bowing and arm movement, for everyone.
        draw = generator("gesture", gesture)
        self._rate = draw.uniform(0.4, 1.1) * person.cadence
        self._reach = draw.random(6) ** 1.5 * np.array([0.35, 0.7, 1.8, 1.8, 1.2, 1.2])
        self._reach *= bool(gesture) * person.arm_swing**0.5 * 2 / max(self._rate / 0.6, 1)

    def posture(self, times: np.ndarray) -> Posture:
        person, seated = self.person, self._seated
        beat = np.sin(np.pi * self._rate * times + self._phase)[:, None] ** 2 * self._reach
        heading = np.full(len(times), self._heading)
        height = SEAT_M if seated else ANKLE * person.height_m + 0.995 * person.leg_m
        feet = self._spot + facing(heading)[:, None] * (0.45 * person.leg_m * seated)
        feet = feet + leftwards(heading)[:, None] * LEFT_RIGHT[:, None] * 0.75 * person.step_width_m
        return Posture(
            pelvis=self._spot + UP * (height - beat[:, :1]),
            heading=heading,
            lean=0.4 * person.lean - 0.1 * seated + beat[:, 1],
            twist=np.zeros(len(times)),
            ankles=feet + UP * ANKLE * person.height_m,
            foot_heading=heading[:, None] + 0.1 * LEFT_RIGHT,
            foot_pitch=np.zeros((len(times), 2)),
            shoulder=0.2 * seated + beat[:, 2:4],
            elbow=person.elbow_bend + 0.7 * seated + beat[:, 4:],
        )


class Restlessness:
    """Nobody is still: the body sways by millimetres, the chest breathes and the arms drift."""

    def __init__(self, person: Person, rng: np.random.Generator, *, seated: bool) -> None:
        self._sway, self._sway_m = Wander(rng, 0.05, 0.5, 2), 0.0005 if seated else 0.003
        self._arms = Wander(rng, 0.05, 0.6, 2)
        self._breath_hz, self._breath_phase = person.breath_hz, rng.random()

    def disturb(self, posture: Posture, times: np.ndarray) -> None:
        posture.pelvis[:, :2] += self._sway_m * self._sway(times)
        posture.lean += 0.008 * np.sin(2 * np.pi * (self._breath_hz * times + self._breath_phase))
        posture.elbow += 0.012 * self._arms(times)
