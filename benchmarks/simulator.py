"""How fast the simulator renders, and how hard its rooms are for the published method.

python benchmarks/simulator.py speed
python benchmarks/simulator.py difficulty [SEEDS]
"""

import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from rigs import load_rig
from sessions.formats.truth import read_truth
from sessions.plan import Plan
from sessions.session import open_session
from sim.offline import simulate_session
from xgait_proc.analysis import Analysis
from xgait_proc.batch.parallel import usable_cores

PUBLISHED = {"laboratory": "90 / 70", "home": "under 75 / lower", "meeting-room": "45 / 40"}
MODALITIES = ("wifi", "acoustic")


def track_errors(room: str, seed: int, folder: Path) -> dict[str, list]:
    """For each modality and walk: the path error, and the share of points within a metre.

    The study does not say how it paired points with its untimed truth. Here both are resampled
    evenly from the start of their recording to its end.
    """
    rig = load_rig(room)
    plan = Plan(users=(1,), paths=tuple(rig.paths), repetitions=2)
    simulate_session(rig, plan, folder, seed=seed, clocks=False, jobs=1)
    errors = defaultdict(list)
    for trial in open_session(folder):
        for modality in MODALITIES:
            analysis = Analysis(trial, method="paper", links=modality)
            gaps = _evenly(analysis.track().positions) - _evenly(read_truth(trial).positions)
            errors[modality].append((analysis.score().path_error, np.mean(np.hypot(*gaps) < 1)))
    shutil.rmtree(folder)
    return errors


def _evenly(points: np.ndarray) -> np.ndarray:
    steps = np.linspace(0, len(points) - 1, 200)
    return np.array([np.interp(steps, np.arange(len(points)), axis) for axis in points.T])


def difficulty(folder: Path, seeds: int = 8) -> None:
    print("| Room | Walks | Median path error, m | Points within 1 m, % | Published, % |")
    print("|---|---|---|---|---|")
    for room, published in PUBLISHED.items():
        runs = [track_errors(room, seed, folder) for seed in range(seeds)]
        errors = [np.concatenate([run[modality] for run in runs]) for modality in MODALITIES]
        medians = " / ".join(f"{np.median(each[:, 0]):.2f}" for each in errors)
        within = " / ".join(f"{100 * each[:, 1].mean():.0f}" for each in errors)
        print(f"| {room} | {len(errors[0])} | {medians} | {within} | {published} |", flush=True)


def speed(folder: Path) -> None:
    """Seconds of trials for each second spent, writing, syncing and checksums included."""
    for room, repetitions in ("laboratory", 2), ("fr3-lab", 1):
        rig = load_rig(room)
        tasks = {"paths": tuple(rig.paths), "activities": tuple(rig.activities)}
        plan = Plan(users=(1,), repetitions=repetitions, **tasks)
        for jobs in (1, usable_cores()):
            began, worked = time.perf_counter(), time.process_time()
            seconds = simulate_session(rig, plan, folder, jobs=jobs).simulated_s
            wall, cpu = time.perf_counter() - began, time.process_time() - worked
            by_cpu = f" ({seconds / cpu:.1f} by processor time)" if jobs == 1 else ""
            print(
                f"{room}, --jobs {jobs}: {seconds / wall:.1f} times real time{by_cpu}", flush=True
            )
            shutil.rmtree(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run = {"speed": speed, "difficulty": difficulty}[sys.argv[1]]
        run(Path(scratch, "session"), *map(int, sys.argv[2:]))
