"""The skeleton, and the step from a posture's few numbers to every joint."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim.walker.person import Person

SIDES = ("left", "right")
_LIMB_JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "toe")
JOINTS = ("pelvis", "neck", "head", *(f"{s}_{joint}" for joint in _LIMB_JOINTS for s in SIDES))

LEFT_RIGHT = np.array([1.0, -1.0])
UP = np.array([0.0, 0.0, 1.0])

# Shares of the person's height.
TRUNK, HEAD, UPPER_ARM, FOREARM, FOOT, ANKLE = 0.288, 0.135, 0.188, 0.19, 0.11, 0.04
HALF_SHOULDERS, HALF_HIPS = 0.11, 0.052
SOLE_M = 0.04
"""Heel and toe are this far above the sole."""


class Segment(NamedTuple):
    """A part of the body between two joints, which are indices into `JOINTS`."""

    name: str
    start: int
    end: int
    radius: float
    """Metres, for an average adult of 1.75 m."""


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
    """A body over time. Every array has time first, then left and right where there are two."""

    pelvis: np.ndarray
    """(time, xyz)."""
    heading: np.ndarray
    lean: np.ndarray
    twist: np.ndarray
    """The hips' turn against the heading. The shoulders turn the other way."""
    ankles: np.ndarray
    """(time, side, xyz)."""
    foot_heading: np.ndarray
    foot_pitch: np.ndarray
    shoulder: np.ndarray
    """The upper arm's angle forwards of hanging."""
    elbow: np.ndarray


def facing(heading: np.ndarray) -> np.ndarray:
    """Level unit vectors, (..., xyz)."""
    return np.stack([np.cos(heading), np.sin(heading), np.zeros_like(heading)], -1)


def leftwards(heading: np.ndarray) -> np.ndarray:
    return facing(heading + np.pi / 2)


def segment_radii(person: Person) -> np.ndarray:
    return np.array([s.radius for s in SEGMENTS]) * person.girth * (person.height_m / 1.75) ** 0.5


def place_joints(person: Person, posture: Posture) -> np.ndarray:
    """(time, joint, xyz) in metres."""
    height, sides = person.height_m, LEFT_RIGHT[:, None]
    forward = facing(posture.heading)[:, None]
    pelvis, lean = posture.pelvis[:, None], posture.lean[:, None, None]
    spine = forward * np.sin(lean) + UP * np.cos(lean)
    neck = pelvis + TRUNK * height * spine

    def hanging(angle: np.ndarray) -> np.ndarray:
        return forward * np.sin(angle)[..., None] - UP * np.cos(angle)[..., None]

    across = leftwards(posture.heading - 0.7 * posture.twist)[:, None] * sides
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
    line = ankles - hips
    reach = (line**2).sum(-1, keepdims=True)
    out = forward - line * (forward * line).sum(-1, keepdims=True) / reach
    # A softened limit keeps the knee's speed finite as the leg straightens.
    slack = (leg**2 - reach) / 4
    bend = np.sqrt((slack + np.hypot(slack, 0.009)) / 2)
    return hips + line / 2 + bend * out / np.linalg.norm(out, axis=-1, keepdims=True)
