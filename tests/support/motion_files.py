"""BVH files of a simulated walker, whose speed and cadence are known."""

import numpy as np

from rigs import load_rig
from sim.scene import Cue, Scene
from sim.walker.body import JOINTS

RATE = 60
_LIMBS = {"shoulder": "Arm", "elbow": "ForeArm", "wrist": "Hand", "hip": "UpLeg", "knee": "Leg"}
_LIMBS |= {"ankle": "Foot", "toe": "ToeBase"}
NAMES = {"pelvis": "Hips", "neck": "Neck", "head": "Head"} | {
    f"{side}_{ours}": side.title() + theirs
    for ours, theirs in _LIMBS.items()
    for side in ("left", "right")
}


def write_bvh(file, user=1, take=0, *, unit_m=0.01, y_up=True, seconds=2.4):
    """Write the middle of a straight walk, each joint by its position, and return the person."""
    scene = Scene(load_rig("laboratory"), 0, Cue(trial=f"user{user}-1-1", take=take))
    middle = (scene.walk_start_s + scene.walk_end_s) / 2
    joints = scene.joints(middle + np.arange(-seconds / 2, seconds / 2, 1 / RATE)) / unit_m
    joints = joints[:, [JOINTS.index(name) for name in NAMES]]
    joints[:, 1:] -= joints[:, :1]
    if y_up:
        joints = joints[..., [1, 2, 0]]
    channels = "OFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n"
    root, *others = NAMES.values()
    limbs = "".join(f"JOINT {name}\n{{\n{channels}}}\n" for name in others)
    frames = "\n".join(" ".join(f"{value:.4f}" for value in frame.ravel()) for frame in joints)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        f"HIERARCHY\nROOT {root}\n{{\n{channels}{limbs}}}\n"
        f"MOTION\nFrames: {len(joints)}\nFrame Time: {1 / RATE}\n{frames}\n"
    )
    return scene.person
