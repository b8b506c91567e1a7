"""The simulated walker against real walks from the CMU motion-capture database.

python benchmarks/walker.py FOLDER_OF_BVH_FILES
"""

import sys
from pathlib import Path

import numpy as np
from scipy import signal
from scipy.spatial.transform import Rotation

from rigs import load_rig
from sim.scene import Cue, Scene
from sim.walker.body import JOINTS

RATE = 120
METRES_PER_UNIT = 0.05644
BVH_NAMES = {
    "pelvis": "Hips",
    "left_ankle": "LeftFoot",
    "left_knee": "LeftLeg",
    "left_toe": "LeftToeBase",
    "left_elbow": "LeftForeArm",
    "left_wrist": "LeftHand",
}


def read_bvh(file: Path, names: dict[str, str] = BVH_NAMES) -> dict[str, np.ndarray]:
    """Joints' positions, (frame, xyz) in metres with z up, less the T-pose that opens the file."""
    skeleton, motion = file.read_text().split("MOTION")
    frames = np.loadtxt(motion.strip().splitlines()[3:])
    stack = [(np.zeros(3), Rotation.identity())]
    joints, column, name = {}, 0, ""
    for key, *values in map(str.split, filter(str.strip, skeleton.splitlines())):
        if key in ("ROOT", "JOINT", "End"):
            name = values[0]
        elif key == "OFFSET":
            position, rotation = stack[-1]
            stack.append((position + rotation.apply(np.array(values, float)), rotation))
        elif key == "CHANNELS":
            count, (position, rotation) = int(values[0]), stack.pop()
            channels = frames[:, column : (column := column + count)]
            position = position + channels[:, :3] * (count == 6)
            turn = Rotation.from_euler("".join(v[0] for v in values[-3:]), channels[:, -3:], True)
            stack.append((position, rotation * turn))
            joints[name] = position[:, [2, 0, 1]] * METRES_PER_UNIT
        elif key == "}":
            stack.pop()
    return {ours: joints[theirs] for ours, theirs in names.items()}


def measure(joints: dict[str, np.ndarray]) -> dict[str, float]:
    """Figures of a steady, straight walk. Peaks are forward speeds over the walking speed."""
    travel = (joints["pelvis"][-1] - joints["pelvis"][0])[:2]
    speed = np.hypot(*travel) * RATE / len(joints["pelvis"])
    forward = {
        name: signal.savgol_filter(path[:, :2] @ travel / np.hypot(*travel), 13, 3, 1, 1 / RATE)[
            6:-6
        ]
        for name, path in joints.items()
    }
    swings = signal.find_peaks(forward["left_ankle"], height=2 * speed, distance=0.7 * RATE)[0]
    height = signal.detrend(joints["pelvis"][:, 2])
    return {
        "speed, m/s": speed,
        "cycle, s": np.diff(swings).mean() / RATE,
        "pelvis rise, cm": 100 * np.ptp(np.percentile(height, [3, 97])),
        "pelvis speed spread": forward.pop("pelvis").std() / speed,
        "ankle at rest, share of time": np.mean(forward["left_ankle"] < 0.25 * speed),
        **{f"{name[5:]} peak": values.max() / speed for name, values in forward.items()},
    }


def simulated_walk(user: int) -> dict[str, np.ndarray]:
    scene = Scene(load_rig("laboratory"), 0, Cue(trial=f"user{user}-1-1"))
    times = np.arange(scene.walk_start_s + 1.1, scene.walk_end_s - 1.1, 1 / RATE)
    return {name: scene.joints(times)[:, JOINTS.index(name)] for name in BVH_NAMES}


def compare(folder: Path, users: int = 30) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each figure for every real walk, and for every simulated one."""
    real = [measure(read_bvh(file)) for file in sorted(folder.glob("*.bvh"))]
    simulated = [measure(simulated_walk(user)) for user in range(1, users + 1)]
    return {
        figure: (np.array([w[figure] for w in real]), np.array([w[figure] for w in simulated]))
        for figure in real[0]
    }


if __name__ == "__main__":
    print("| Figure | Real: median (range) | Simulated |\n|---|---|---|")
    for figure, both in compare(Path(sys.argv[1])).items():
        cells = [f"{np.median(v):.2f} ({v.min():.2f}-{v.max():.2f})" for v in both]
        print(f"| {figure} | {' | '.join(cells)} |")
