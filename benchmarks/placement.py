"""Simulated tracking error in the published laboratory layout and in suggested ones.

python benchmarks/placement.py [USERS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from rigs import Rig, load_rig
from rigs.design.accuracy import errors_on_paths
from rigs.design.editing import moved_rig
from rigs.design.placement import suggest_positions, usual_spots
from sessions.plan import Plan
from sessions.reading import open_session
from sim.offline import simulate_session
from xgait_proc import Analysis

LINKS = {"wifi": "wifi", "acoustic": "acoustic", "fused": "all"}
METHODS = ("default", "paper")


def layouts() -> dict[str, Rig]:
    published = load_rig("laboratory")
    return {"published": published} | {
        name: moved_rig(published, suggest_positions(published, usual_spots(published, within)))
        for name, within in (("rig suggest", None), ("rig suggest --within 1", 1.0))
    }


def path_errors(rig: Rig, users: int) -> dict[str, np.ndarray]:
    """By method, (walk, choice of links). Every layout gets the same people and the same walks."""
    plan = Plan(users=tuple(range(1, users + 1)), paths=tuple(rig.paths), repetitions=2)
    with tempfile.TemporaryDirectory() as folder:
        simulate_session(rig, plan, Path(folder), seed=7, jobs=1)
        errors = {}
        for method in METHODS:
            analyses = (Analysis(trial, method=method) for trial in open_session(folder))
            errors[method] = np.array(
                [[each.score(links).path_error for links in LINKS.values()] for each in analyses]
            )
        return errors


if __name__ == "__main__":
    users = int(sys.argv[1]) if sys.argv[1:] else 4
    print(f"Path error in cm, median / p90, of {18 * users} simulated walks\n")
    print("| Layout | Method | Wi-Fi | Acoustic | Fused |\n|---|---|---|---|---|")
    for name, rig in layouts().items():
        expected = " | ".join(f"{errors_on_paths(rig)[key]:.3f}" for key in LINKS)
        print(f"| {name} | expected, m/s | {expected} |")
        for method, errors in path_errors(rig, users).items():
            cells = ["{:.1f} / {:.1f}".format(*np.percentile(100 * e, [50, 90])) for e in errors.T]
            print(f"| {name} | {method} | {' | '.join(cells)} |", flush=True)
