"""The simulated walker against real walks from the CMU motion-capture database.

python benchmarks/walker.py FOLDER_OF_BVH_FILES [FOLDER_WITH_SEVERAL_WALKS_BY_EACH_PERSON]
"""

import sys
from pathlib import Path

import numpy as np
from scipy import signal

from rigs import load_rig
from sim.scene import Cue, Scene
from sim.walker.body import JOINTS
from sim.walker.mocap.assignment import recorded_people
from sim.walker.mocap.reading import read_motion

RATE = 120
LABORATORY = load_rig("laboratory")
MEASURED = ("pelvis", "left_ankle", "left_knee", "left_toe", "left_elbow", "left_wrist")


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
        "cycle, s": np.diff(swings).mean() / RATE if len(swings) > 1 else np.nan,
        "pelvis rise, cm": 100 * np.ptp(np.percentile(height, [3, 97])),
        "pelvis speed spread": forward.pop("pelvis").std() / speed,
        "ankle at rest, share of time": np.mean(forward["left_ankle"] < 0.25 * speed),
        **{f"{name[5:]} peak": values.max() / speed for name, values in forward.items()},
    }


def real_walk(file: Path) -> dict[str, np.ndarray]:
    capture = read_motion(file)
    return {name: capture.joint(name) for name in MEASURED}


def simulated_walk(user: int, take: int = 0) -> dict[str, np.ndarray]:
    scene = Scene(LABORATORY, 0, Cue(trial=f"user{user}-1-1", take=take))
    times = np.arange(scene.walk_start_s + 1.1, scene.walk_end_s - 1.1, 1 / RATE)
    joints = scene.joints(times)
    return {name: joints[:, JOINTS.index(name)] for name in MEASURED}


def compare(folder: Path, users: int = 30) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each figure for every real walk, and for every simulated one."""
    real = [measure(real_walk(file)) for file in sorted(folder.glob("*.bvh"))]
    simulated = [measure(simulated_walk(user)) for user in range(1, users + 1)]
    return {
        figure: (np.array([w[figure] for w in real]), np.array([w[figure] for w in simulated]))
        for figure in real[0]
    }


def spread(people: list[list[dict[str, float]]], figure: str) -> tuple[float, float]:
    """A figure's standard deviation within a person, and between people's means."""
    values = [np.array([walk[figure] for walk in walks]) for walks in people]
    within = np.sqrt(np.mean([np.nanvar(each, ddof=1) for each in values]))
    return within, np.std([np.nanmean(each) for each in values], ddof=1)


def print_spreads(folder: Path, users: int = 60, takes: int = 12) -> None:
    real = [[measure(real_walk(file)) for file in files] for files in recorded_people(folder)]
    simulated = [
        [measure(simulated_walk(user, take)) for take in range(takes)]
        for user in range(1, users + 1)
    ]
    print("\n| Figure | Real: within / between people | Simulated |\n|---|---|---|")
    for figure in real[0][0]:
        spreads = [spread(people, figure) for people in (real, simulated)]
        cells = [f"{a:.3f} / {b:.3f} = {a / b:.2f}" for a, b in spreads]
        print(f"| {figure} | {' | '.join(cells)} |")


if __name__ == "__main__":
    print("| Figure | Real: median (range) | Simulated |\n|---|---|---|")
    for figure, both in compare(Path(sys.argv[1])).items():
        cells = [f"{np.median(v):.2f} ({v.min():.2f}-{v.max():.2f})" for v in both]
        print(f"| {figure} | {' | '.join(cells)} |")
    if len(sys.argv) > 2:
        print_spreads(Path(sys.argv[2]))
