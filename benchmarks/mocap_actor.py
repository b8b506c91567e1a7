"""Real walks from the CMU motion-capture database, as joints for the simulated camera to film."""

from pathlib import Path

import numpy as np

from sim.walker.body import JOINTS, SIDES, SOLE_M, UP
from sim.walker.mocap.reading import read_motion

ANKLE_M = 0.075


def mocap_walk(file: Path) -> np.ndarray:
    """(frame, joint, xyz), walking along +x through the origin, with the soles on z = 0."""
    capture = read_motion(file)
    joints = {name: capture.joint(name) for name in JOINTS}
    travel = (joints["pelvis"][-1] - joints["pelvis"][0]) * (1, 1, 0)
    ahead = travel / np.linalg.norm(travel)
    axes, middle = np.array([ahead, np.cross(UP, ahead), UP]), joints["pelvis"].mean(0) * (1, 1, 0)
    joints = {name: (path - middle) @ axes.T for name, path in joints.items()}
    for side in SIDES:
        ankle, toe = joints[f"{side}_ankle"], joints[f"{side}_toe"]
        speeds = np.linalg.norm(np.gradient(ankle, axis=0), axis=1) * capture.rate
        flat = speeds < np.quantile(speeds, 0.2)
        # The captured floor is neither at zero nor quite level.
        floor = np.polyval(np.polyfit(ankle[flat, 0], ankle[flat, 2], 1), ankle[:, 0]) - ANKLE_M
        for limb in ("knee", "ankle", "toe"):
            joints[f"{side}_{limb}"][:, 2] -= floor
        # The capture has no heel, so fix the simulator's shoe to the foot as it stands flat.
        reach = toe - ankle
        pitch = np.unwrap(np.arctan2(reach[:, 2], reach[:, 0]))
        pitch -= np.median(pitch[flat])
        splay = np.arctan2(*reach[flat, 1::-1].mean(0))
        along = np.column_stack([np.cos(pitch), np.full_like(pitch, np.sin(splay)), np.sin(pitch)])
        down = np.column_stack([np.sin(pitch), 0 * pitch, -np.cos(pitch)])
        heel = ankle + (ANKLE_M - SOLE_M) * (down - along)
        for name, ball in (("heel", heel), ("toe", heel + 0.19 * along)):
            joints[f"{side}_{name}"] = np.maximum(ball, (-np.inf, -np.inf, SOLE_M))
    return np.stack([joints[name] for name in JOINTS], axis=1)
