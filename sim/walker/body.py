"""The skeleton, and the position of every joint in a posture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim.walker.person import SimulatedPerson

SIDES = ("left", "right")
_LIMB_JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "toe")
JOINTS = ("pelvis", "neck", "head", *(f"{s}_{joint}" for joint in _LIMB_JOINTS for s in SIDES))

LEFT_RIGHT = np.array([1.0, -1.0])
UP = np.array([0.0, 0.0, 1.0])

# Lengths as shares of the person's height. They are chosen as typical of adults.
TRUNK = 0.288
HEAD = 0.135
UPPER_ARM = 0.188
FOREARM = 0.19
FOOT = 0.11
ANKLE = 0.04
HALF_SHOULDERS = 0.11
HALF_HIPS = 0.052

SOLE_M = 0.04
"""Heel and toe are this far above the sole."""
REFERENCE_HEIGHT_M = 1.75
LEG_EXTENSION = 0.995
"""Someone who stands has their hips this share of a straight leg above the ankles."""
COUNTER_TWIST = 0.7
"""The shoulders turn against the hips by this share of the hips' turn."""
TOE_OUT = 0.1
"""Each foot points outwards by this many radians."""


class Segment(NamedTuple):
    """A part of the body between two joints, which are indices into `JOINTS`."""

    name: str
    start: int
    end: int
    radius: float
    """In metres, for an average adult of `REFERENCE_HEIGHT_M`."""


def _segment(name: str, start: str, end: str, radius: float) -> Segment:
    return Segment(name, JOINTS.index(start), JOINTS.index(end), radius)


SEGMENTS = (
    _segment("trunk", "pelvis", "neck", 0.15),
    _segment("head", "neck", "head", 0.09),
    _segment("shoulders", "left_shoulder", "right_shoulder", 0.06),
    _segment("hips", "left_hip", "right_hip", 0.09),
    *(
        _segment(f"{side}_{name}", f"{side}_{start}", f"{side}_{end}", radius)
        for name, start, end, radius in [
            ("upper_arm", "shoulder", "elbow", 0.05),
            ("forearm", "elbow", "wrist", 0.04),
            ("thigh", "hip", "knee", 0.075),
            ("shank", "knee", "ankle", 0.055),
            ("foot", "heel", "toe", SOLE_M),
        ]
        for side in SIDES
    ),
)


@dataclass
class Posture:
    """A body over time, in metres and radians.

    Every array has time as its first axis, and then left and right where there are two.
    """

    pelvis: np.ndarray
    """Its position, (time, xyz)."""
    heading: np.ndarray
    lean: np.ndarray
    twist: np.ndarray
    """The hips' turn against the heading. The shoulders turn the other way."""
    ankles: np.ndarray
    """Their positions, (time, side, xyz)."""
    foot_heading: np.ndarray
    foot_pitch: np.ndarray
    shoulder: np.ndarray
    """The upper arm's angle forwards of hanging."""
    elbow: np.ndarray


def facing(heading: np.ndarray) -> np.ndarray:
    """Return level unit vectors (..., xyz) along headings in radians."""
    return np.stack([np.cos(heading), np.sin(heading), np.zeros_like(heading)], -1)


def leftwards(heading: np.ndarray) -> np.ndarray:
    """Return level unit vectors (..., xyz) to the left of headings in radians."""
    return facing(heading + np.pi / 2)


def segment_radii(person: SimulatedPerson) -> np.ndarray:
    """Return the radius of each of a person's `SEGMENTS` in metres."""
    radii = np.array([segment.radius for segment in SEGMENTS])
    return radii * person.girth * (person.height_m / REFERENCE_HEIGHT_M) ** 0.5


def standing_height(person: SimulatedPerson) -> float:
    """Return the height of a person's pelvis when they stand, in metres."""
    return ANKLE * person.height_m + LEG_EXTENSION * person.leg_m


def place_joints(person: SimulatedPerson, posture: Posture) -> np.ndarray:
    """Return the position of each of the `JOINTS` in metres, (time, joint, xyz)."""
    height = person.height_m
    sides = LEFT_RIGHT[:, None]
    forward = facing(posture.heading)[:, None]
    pelvis = posture.pelvis[:, None]
    lean = posture.lean[:, None, None]
    spine = forward * np.sin(lean) + UP * np.cos(lean)
    neck = pelvis + TRUNK * height * spine

    def hanging(angle: np.ndarray) -> np.ndarray:
        return forward * np.sin(angle)[..., None] - UP * np.cos(angle)[..., None]

    across = leftwards(posture.heading - COUNTER_TWIST * posture.twist)[:, None] * sides
    shoulders = neck + HALF_SHOULDERS * height * across
    elbows = shoulders + UPPER_ARM * height * hanging(posture.shoulder)
    wrists = elbows + FOREARM * height * hanging(posture.shoulder + posture.elbow)
    hips = pelvis + HALF_HIPS * height * leftwards(posture.heading + posture.twist)[:, None] * sides
    pitch = posture.foot_pitch[..., None]
    level = facing(posture.foot_heading)
    along, down = (
        level * np.cos(angle) - UP * np.sin(angle) for angle in (pitch, pitch + np.pi / 2)
    )
    heels = posture.ankles + (ANKLE * height - SOLE_M) * (down - along)
    knees = _knees(hips, posture.ankles, forward, person.leg_m)
    legs = [hips, knees, posture.ankles, heels, heels + FOOT * height * along]
    head = neck + HEAD * height * spine
    return np.concatenate([pelvis, neck, head, shoulders, elbows, wrists, *legs], axis=1)


def _knees(hips: np.ndarray, ankles: np.ndarray, forward: np.ndarray, leg: float) -> np.ndarray:
    """Return the knees that join hips to ankles and bend forwards, for a leg of this length."""
    line = ankles - hips
    squared_reach = (line**2).sum(-1, keepdims=True)
    out = forward - line * (forward * line).sum(-1, keepdims=True) / squared_reach
    # A softened limit keeps the knee's speed finite as the leg straightens.
    slack = (leg**2 - squared_reach) / 4
    bend = np.sqrt((slack + np.hypot(slack, 0.009)) / 2)
    return hips + line / 2 + bend * out / np.linalg.norm(out, axis=-1, keepdims=True)
