"""Simulated people whose gait cycles also differ in shape, as real people's do.

The simulator's walker has 18 traits, and a model that is learnt from those alone would take every
other difference for noise. So each harmonic of each body part gets a random change of its own.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sim.seeds import generator
from sim.walker.body import JOINTS, place_joints
from sim.walker.mocap.cycle import HARMONICS, GaitCycle, fit_cycle
from sim.walker.mocap.reading import MotionCapture
from sim.walker.person import SimulatedPerson
from sim.walker.stride import Walk

RATE = 50
# All of these are chosen.
TRUNK_M = 0.004
"""What is added to the upper body's first harmonic. Later ones get less."""
SWING_SHARE = 0.2
LEG_SHARE = 0.025
"""How much each harmonic of the trunk and arms changes, and a leg's for each order."""
SURGE_LEAD = 1.0
"""In motion capture the trunk surges this many radians of a step earlier than the simulator's."""
TAKE_SHARE = 0.5
"""How much of a person's departure from the usual shape is drawn again for each walk."""

_PARTS = {"elbow": 1, "wrist": 1, "knee": 3, "ankle": 5, "heel": 5, "toe": 5}
_GROUPS = np.array([_PARTS.get(name.rpartition("_")[2], 0) for name in JOINTS])
_IS_LEG = _GROUPS >= 3
_GROUPS += (_GROUPS > 0) & np.char.startswith(JOINTS, "right")
_ORDERS = np.arange(1, HARMONICS + 1)[:, None, None]


def styled_cycle(person: SimulatedPerson, user: int, take: int) -> GaitCycle:
    """Return a simulated person's gait cycle in one walk."""
    line = np.array([[0, 0], [6.5 * person.speed, 0]])
    walk = Walk(person, line, 0, generator("walk", user, take))
    joints = place_joints(person, walk.posture(np.arange(2, 5.4, 1 / RATE)))
    cycle = fit_cycle(MotionCapture(Path(f"user{user}"), joints, RATE))

    mean, cosines, sines = np.split(cycle.coefficients, [1, 1 + HARMONICS])
    harmonics = cosines + 1j * sines
    # A style belongs to a moment of the cycle, so it is drawn against the left ankle's swing.
    turns = np.exp(1j * _ORDERS * np.angle(harmonics[0, JOINTS.index("left_ankle"), 0]))
    shape = (2, HARMONICS, _GROUPS.max() + 1, 3, 2)
    draws = generator("style", user).standard_normal(shape)
    draws += TAKE_SHARE * generator("style", user, take).standard_normal(shape)
    shares, additions = draws @ (1, 1j) / np.sqrt(2)
    harmonics *= 1 + shares[:, _GROUPS] * np.where(
        _IS_LEG[:, None], LEG_SHARE * _ORDERS, SWING_SHARE
    )
    harmonics += turns * additions[:, :1] * ~_IS_LEG[:, None] * TRUNK_M / _ORDERS**1.2
    harmonics[1, ~_IS_LEG, 0] *= np.exp(-1j * SURGE_LEAD)
    return replace(cycle, coefficients=np.concatenate([mean, harmonics.real, harmonics.imag]))
