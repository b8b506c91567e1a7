"""Biovision hierarchy (BVH) files: a skeleton and its motion in one text."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation


@dataclass
class _Joint:
    name: str
    parent: int | None
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


def parse_bvh(text: str) -> tuple[dict[str, np.ndarray], float]:
    """Return each joint's positions (frame, xyz) in the file's units, and the frames per second.

    :raises ValueError: if the text is not BVH.
    """
    hierarchy, found, motion = text.partition("MOTION")
    lines = [line for line in motion.splitlines() if line.strip()]
    if not found or len(lines) < 4:
        raise ValueError("it has no MOTION section with frames")
    joints = _skeleton(hierarchy)
    frame_s = float(lines[1].rpartition(":")[2])
    if not frame_s > 0:
        raise ValueError(f"its frame time is {frame_s:g} s")
    frames = np.loadtxt(lines[2:], ndmin=2)
    if frames.shape[1] != (channels := sum(len(joint.channels) for joint in joints)):
        raise ValueError(f"its frames have {frames.shape[1]} values for {channels} channels")

    columns = iter(frames.T)
    placed: list[tuple[np.ndarray, Rotation]] = []
    for joint in joints:
        offset = np.tile(joint.offset, (len(frames), 1))
        axes = ""
        angles = []
        for channel in joint.channels:
            if channel.endswith("POSITION"):
                offset[:, "XYZ".index(channel[0])] = next(columns)
            else:
                axes += channel[0]
                angles.append(next(columns))
        turn = Rotation.identity(len(frames))
        if axes:
            turn = Rotation.from_euler(axes, np.column_stack(angles), degrees=True)
        if joint.parent is not None:
            origin, rotation = placed[joint.parent]
            offset = origin + rotation.apply(offset)
            turn = rotation * turn
        placed.append((offset, turn))
    positions = {joint.name: place for joint, (place, _) in zip(joints, placed, strict=True)}
    return positions, 1 / frame_s


def _skeleton(hierarchy: str) -> list[_Joint]:
    """Return the joints, each after its parent. The tip of a limb is named `PARENT_end`."""
    joints: list[_Joint] = []
    open_joints: list[int] = []
    for key, *values in map(str.split, filter(str.strip, hierarchy.splitlines())):
        key = key.upper()
        if key in ("ROOT", "JOINT", "END"):
            parent = open_joints[-1] if open_joints else None
            name = f"{joints[open_joints[-1]].name}_end" if key == "END" else values[0]
            open_joints.append(len(joints))
            joints.append(_Joint(name, parent))
        elif key == "OFFSET":
            joints[-1].offset = np.array(values, float).reshape(3)
        elif key == "CHANNELS":
            joints[-1].channels = [value.upper() for value in values[1:]]
        elif key == "}":
            open_joints.pop()
    return joints
