"""How fast the simulator renders, and how hard its rooms are for the published method.

python benchmarks/simulator.py speed
python benchmarks/simulator.py difficulty [SEEDS]
"""

import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from rigs import load_rig
from sessions.plan import Plan
from sessions.reading import open_session
from sessions.truth import read_truth
from sim.offline import simulate_session
from xgait_proc.method import PAPER
from xgait_proc.pipeline import read_spectrum
from xgait_proc.ridge import RidgeTracker
from xgait_proc.scoring import score_track

PUBLISHED = {"laboratory": "90 / 70", "home": "under 75 / lower", "meeting-room": "45 / 40"}
MODALITIES = ("wifi", "acoustic")


def point_errors(room: str, seed: int, users: tuple[int, ...], folder: Path) -> dict[str, list]:
    """For each modality, every trial's distances from its track to the truth."""
    rig = load_rig(room)
    plan = Plan(users=users, paths=tuple(rig.paths), repetitions=2)
    simulate_session(rig, plan, folder, seed=seed, clocks=False, jobs=1)
    errors = defaultdict(list)
    for trial in open_session(folder):
        start = rig.path(trial.id.path).start(trial.id.repetition)
        for modality in MODALITIES:
            links = [link for link in rig.links() if link.modality == modality]
            spectra = [read_spectrum(trial.files[link.name], link, rig, PAPER) for link in links]
            tracker = RidgeTracker(spectra, start)
            tracker.align(np.zeros(len(links), bool))
            track = tracker.track(range(len(links)))
            errors[modality].append(score_track(track, read_truth(trial)).point_errors)
    shutil.rmtree(folder)
    return errors


def difficulty(folder: Path, seeds: int = 8) -> None:
    print("| Room | Walks | Wi-Fi within 1 m | Acoustic | Median error, m | Published, % |")
    print("|---|---|---|---|---|---|")
    for room, published in PUBLISHED.items():
        runs = [point_errors(room, seed, (1,), folder) for seed in range(seeds)]
        errors = [np.concatenate([run[modality] for run in runs]) for modality in MODALITIES]
        within = " | ".join(f"{np.mean(each < 1):.0%}" for each in errors)
        medians = " / ".join(f"{np.median(each.mean(1)):.2f}" for each in errors)
        print(f"| {room} | {len(errors[0])} | {within} | {medians} | {published} |", flush=True)


def speed(folder: Path) -> None:
    rig = load_rig("laboratory")
    plan = Plan(users=(1, 2), paths=tuple(rig.paths), repetitions=4)
    for jobs in (1, os.cpu_count()):
        began = time.perf_counter()
        outcome = simulate_session(rig, plan, folder, jobs=jobs)
        factor = outcome.simulated_s / (time.perf_counter() - began)
        print(f"{jobs} processes: {plan.size} trials of six links at {factor:.1f} times real time")
        shutil.rmtree(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run = {"speed": speed, "difficulty": difficulty}[sys.argv[1]]
        run(Path(scratch, "session"), *map(int, sys.argv[2:]))
