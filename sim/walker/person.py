"""A participant's build and way of walking, and how both vary between days and trials."""

from dataclasses import dataclass

import numpy as np

from sim.seeds import generator

CYCLE_AT_UNIT_PACE_S = 1.346
"""The gait cycle at one leg length a second (Boulic and Thalmann, The Visual Computer 6, 1990)."""
MAX_DEVIATIONS = 2.3
"""Each draw is clipped to this many standard deviations, so that nobody is implausible."""


@dataclass(frozen=True)
class SimulatedPerson:
    """One participant as they are in one trial. Angles are radians."""

    height_m: float
    girth: float
    """The thickness of trunk and limbs against an average adult's."""
    leg_share: float
    """The length from hip to ankle, as a share of height."""
    pace: float
    """The preferred speed in leg lengths per second."""
    cadence: float
    """Steps per second against the average for this pace."""
    swing_share: float
    """The part of a cycle in which an ankle moves, from heel lift to heel strike."""
    step_asymmetry: float
    """How far the right step is from half a cycle after the left."""
    step_width_m: float
    foot_lift_m: float
    bounce_m: float
    sway_m: float
    surge_m: float
    """Half the pelvis's travel up and down, sideways, and fore and aft of steady progress."""
    lean: float
    arm_swing: float
    arm_asymmetry: float
    elbow_bend: float
    start_up_s: float
    """The time from standing to the preferred speed."""
    breath_hz: float

    @property
    def leg_m(self) -> float:
        return self.leg_share * self.height_m

    @property
    def speed(self) -> float:
        return self.pace * self.leg_m

    def cycle_s(self, speed: np.ndarray) -> np.ndarray:
        """Return the duration of two steps at a speed in m/s."""
        return CYCLE_AT_UNIT_PACE_S / np.sqrt(speed / self.leg_m) / self.cadence


# Each trait has a mean, then standard deviations between people, between one's days, and between
# one's trials. They are set so that speed and cadence vary about three quarters as much within a
# person as between people, as in motion capture. docs/reference/benchmarks.md has the comparison.
TRAITS = {
    "height_m": (1.71, 0.085, 0.004, 0.0),
    "girth": (1.0, 0.11, 0.025, 0.0),
    "leg_share": (0.491, 0.011, 0.0, 0.0),
    "pace": (1.45, 0.12, 0.06, 0.125),
    "cadence": (1.0, 0.04, 0.015, 0.025),
    "swing_share": (0.57, 0.016, 0.006, 0.012),
    "step_asymmetry": (0.0, 0.01, 0.004, 0.007),
    "step_width_m": (0.12, 0.025, 0.008, 0.018),
    "foot_lift_m": (0.14, 0.018, 0.008, 0.012),
    "bounce_m": (0.018, 0.0035, 0.001, 0.0026),
    "sway_m": (0.022, 0.005, 0.002, 0.0035),
    "surge_m": (0.013, 0.0022, 0.001, 0.0017),
    "lean": (0.05, 0.035, 0.012, 0.01),
    "arm_swing": (0.26, 0.07, 0.025, 0.025),
    "arm_asymmetry": (0.0, 0.15, 0.05, 0.05),
    "elbow_bend": (0.42, 0.11, 0.04, 0.03),
    "start_up_s": (0.95, 0.1, 0.05, 0.1),
    "breath_hz": (0.26, 0.035, 0.015, 0.012),
}


def draw_person(seed: int, user: int, day: str | None, take: str) -> SimulatedPerson:
    """Return a user as they are in one take. With one seed, they are the same in every room."""
    keys = [("person", user), ("day", user, day), ("take", user, take)]
    normals = [generator(seed, *key).standard_normal(len(TRAITS)) for key in keys]
    draws = np.clip(normals, -MAX_DEVIATIONS, MAX_DEVIATIONS)
    weights = np.column_stack([np.ones(len(TRAITS)), *draws])
    values = (np.array(list(TRAITS.values())) * weights).sum(1)
    return SimulatedPerson(**dict(zip(TRAITS, values.tolist(), strict=True)))
