"""Acclaim files: a skeleton (ASF) and the angles of its bones in each frame (AMC)."""

import re
from collections import defaultdict

import numpy as np
from scipy.spatial.transform import Rotation

USUAL_RATE = 120.0
"""AMC files seldom state their frames per second. This is the CMU database's."""


def parse_acclaim(skeleton: str, motion: str) -> tuple[dict[str, np.ndarray], float]:
    """Return where each bone ends (frame, xyz) in the files' units, and the frames per second.

    :raises ValueError: if the texts are not ASF and AMC.
    """
    parts = re.split(r"^\s*:(\w+)", re.sub(r"#.*", "", skeleton.lower()), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    if missing := {"root", "bonedata", "hierarchy"} - set(sections):
        raise ValueError(f"its skeleton has no :{min(missing)} section")
    blocks = re.findall(r"\bbegin\b(.*?)\bend\b", sections["bonedata"], re.DOTALL)
    bones = {bone["name"][0]: bone for bone in map(_fields, blocks)}
    degrees = _fields(sections.get("units", "")).get("angle", ["deg"])[0] == "deg"
    values = _frames(motion.lower())
    if "root" not in values:
        raise ValueError("it has no frames")

    root = dict(zip(_fields(sections["root"])["order"], values["root"].T, strict=True))
    ends = {"root": np.column_stack([root[axis] for axis in ("tx", "ty", "tz")])}
    rotations = {"root": _rotation(root, degrees)}
    for parent, children in _fields(sections["hierarchy"]).items():
        for name in children:
            bone = bones[name]
            rotation = rotations[parent]
            if name in values:
                *angles, order = bone["axis"]
                axis = Rotation.from_euler(order, np.array(angles, float), degrees)
                turn = _rotation(dict(zip(bone["dof"], values[name].T, strict=True)), degrees)
                rotation = rotation * axis * turn * axis.inv()
            reach = np.array(bone["direction"], float) * float(bone["length"][0])
            ends[name] = ends[parent] + rotation.apply(reach)
            rotations[name] = rotation
    stated = re.search(r":samples-per-second\s+([\d.]+)", motion.lower())
    return ends, float(stated[1]) if stated else USUAL_RATE


def _fields(block: str) -> dict[str, list[str]]:
    """Return the words of each line, by its first word."""
    return {key: rest for key, *rest in map(str.split, filter(str.strip, block.splitlines()))}


def _frames(motion: str) -> dict[str, np.ndarray]:
    """Return each bone's values as (frame, degree of freedom), up to the last whole frame."""
    rows = defaultdict(list)
    for name, *values in map(str.split, filter(str.strip, motion.splitlines())):
        if name[0].isalpha():
            rows[name].append(values)
    count = min(map(len, rows.values()), default=0)
    return {name: np.array(each[:count], float) for name, each in rows.items()}


def _rotation(channels: dict[str, np.ndarray], degrees: bool) -> Rotation:
    angles = {name[1]: values for name, values in channels.items() if name.startswith("r")}
    return Rotation.from_euler("".join(angles), np.column_stack(list(angles.values())), degrees)
