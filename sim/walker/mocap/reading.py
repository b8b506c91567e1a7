"""A motion-capture file of any skeleton, as the simulator's joints in metres."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs import XgaitError
from sim.walker.body import JOINTS, SIDES, UP
from sim.walker.mocap.acclaim import parse_acclaim
from sim.walker.mocap.bvh import parse_bvh

SUFFIXES = (".amc", ".bvh")
MAX_BYTES = 32 << 20
UNITS_M = np.array([0.001, 0.01, 0.0254, 0.0254 / 0.45, 0.1, 1.0])
"""BVH states no unit, so it is the one of these that makes the leg nearest to `USUAL_LEG_M`.
The fourth is the CMU database's."""
USUAL_LEG_M = 0.82
HEEL_DROP_M = 0.035
"""Skeletons have no heel, so it is put this far under the ankle."""

# Joints' names in lower case and without punctuation, the likeliest first. `*` is the side, as a
# word or a letter. A BVH joint is named after the bone that starts there.
_BVH_NAMES = {
    "pelvis": ("hips", "hip", "pelvis"),
    "neck": ("neck1", "neck"),
    "head": ("headend", "headtopend", "head"),
    "shoulder": ("*arm", "*upperarm", "*uparm", "*shldr", "*shoulder"),
    "elbow": ("*forearm", "*lowerarm", "*lowarm", "*elbow"),
    "wrist": ("*hand", "*wrist"),
    "hip": ("*upleg", "*upperleg", "*thigh", "*hip"),
    "knee": ("*leg", "*lowerleg", "*lowleg", "*shin", "*knee"),
    "ankle": ("*foot", "*ankle"),
    "toe": ("*toebase", "*toe", "*toes", "*footend", "*ankleend"),
}
# An Acclaim joint is named after the bone that ends there.
_ACCLAIM_NAMES = {
    "pelvis": ("root",),
    "neck": ("lowerneck",),
    "head": ("head",),
    "shoulder": ("*clavicle",),
    "elbow": ("*humerus",),
    "wrist": ("*wrist", "*radius"),
    "hip": ("*hipjoint",),
    "knee": ("*femur",),
    "ankle": ("*tibia",),
    "toe": ("*foot",),
}


@dataclass(frozen=True, eq=False)
class MotionCapture:
    file: Path
    joints: np.ndarray
    """(frame, joint, xyz) in metres with z up, in the order of `JOINTS`."""
    rate: float
    """Frames per second."""

    def joint(self, name: str) -> np.ndarray:
        return self.joints[:, JOINTS.index(name)]

    @property
    def leg_m(self) -> float:
        return _leg_length({name: self.joint(name) for name in JOINTS})


def read_motion(file: Path) -> MotionCapture:
    """Read a BVH file, or an AMC file with the ASF skeleton that lies beside it.

    The first frame is left out, since converters put a reference pose there.
    """
    try:
        if file.suffix.lower() == ".amc":
            positions, rate = parse_acclaim(_text(_skeleton_of(file)), _text(file))
            joints = _named(positions, _ACCLAIM_NAMES)
        else:
            positions, rate = parse_bvh(_text(file))
            joints = _named(positions, _BVH_NAMES)
        if not (leg := _leg_length(joints)) > 0 or not np.isfinite(list(joints.values())).all():
            raise ValueError("some of its lengths are zero or not numbers")
    except (ValueError, LookupError) as problem:
        cause = problem if isinstance(problem, ValueError) else "its skeleton is incomplete"
        raise XgaitError(
            f"{file} cannot be read as motion capture: {cause}. Export it again as BVH, or move "
            "it out of the folder."
        ) from None
    unit = UNITS_M[np.abs(np.log(leg * UNITS_M / USUAL_LEG_M)).argmin()]
    up = np.abs(np.mean(joints["head"] - joints["pelvis"], axis=0)).argmax()
    axes = np.roll(np.arange(3), 2 - up)  # a cyclic order keeps left and right apart
    joints = {name: path[1:, axes] * unit for name, path in joints.items()}
    for side in SIDES:
        joints[f"{side}_heel"] = joints[f"{side}_ankle"] - HEEL_DROP_M * UP
    return MotionCapture(file, np.stack([joints[name] for name in JOINTS], axis=1), rate)


def _text(file: Path) -> str:
    if (size := file.stat().st_size) > MAX_BYTES:
        raise XgaitError(
            f"{file} has {size >> 20} MiB, and motion files may have {MAX_BYTES >> 20}. "
            "Cut it down to one straight walk."
        )
    return file.read_text("utf-8-sig", errors="replace")


def _skeleton_of(motion: Path) -> Path:
    """Return the folder's only ASF file, or the one whose name begins the motion's."""
    found = [file for file in motion.parent.iterdir() if file.suffix.lower() == ".asf"]
    if named := [file for file in found if motion.stem.startswith(file.stem)]:
        return max(named, key=lambda file: len(file.stem))
    if len(found) != 1:
        raise XgaitError(
            f"{motion} needs its skeleton, and its folder has {len(found)} .asf files. "
            "Put that person's one beside it."
        )
    return found[0]


def _named(
    positions: dict[str, np.ndarray], names: dict[str, tuple[str, ...]]
) -> dict[str, np.ndarray]:
    """Return the positions of all of the simulator's joints but the heels."""
    plain = {
        re.sub(r"[\W_]", "", name.rpartition(":")[2].lower()): path
        for name, path in positions.items()
    }
    joints = {}
    for joint in JOINTS:
        side, _, part = joint.rpartition("_")
        if part == "heel":
            continue
        spellings = [name.replace("*", word) for name in names[part] for word in (side, side[:1])]
        if not (found := [name for name in spellings if name in plain]):
            raise ValueError(f"it has no {joint.replace('_', ' ')}, such as '{spellings[0]}'")
        joints[joint] = plain[found[0]]
    return joints


def _leg_length(joints: dict[str, np.ndarray]) -> float:
    leg = np.array([joints[f"left_{part}"] for part in ("hip", "knee", "ankle")])
    return float(np.linalg.norm(np.diff(leg, axis=0), axis=-1).sum(0).mean())
