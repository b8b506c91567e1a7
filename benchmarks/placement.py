"""Simulated tracking error in the published laboratory layout and in suggested ones.

python benchmarks/placement.py [USERS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from rigs import Rig, load_rig
from rigs.design.editing import moved_rig
from rigs.design.placement import suggest_positions, usual_spots
from sessions.plan import Plan
from sessions.session import open_session
from sim.offline import simulate_session
from xgait_proc import Analysis

LINKS = ("wifi", "acoustic", "all")


def layouts() -> dict[str, Rig]:
    published = load_rig("laboratory")
    return {"published": published} | {
        name: moved_rig(published, suggest_positions(published, usual_spots(published, within)))
        for name, within in (("rig suggest", None), ("rig suggest --within 1", 1.0))
    }


def path_errors(rig: Rig, users: int) -> np.ndarray:
    """(walk, choice of links). Every layout gets the same people and the same walks."""
    plan = Plan(users=tuple(range(1, users + 1)), paths=tuple(rig.paths), repetitions=2)
    with tempfile.TemporaryDirectory() as folder:
        simulate_session(rig, plan, Path(folder), seed=7, jobs=1)
        analyses = map(Analysis, open_session(folder))
        return np.array([[each.score(links).path_error for links in LINKS] for each in analyses])


def change(errors: np.ndarray, published: np.ndarray) -> str:
    """The typical walk's error against its own in the published layout, with a 95% interval."""
    ratios = np.log(errors / published)
    low, middle, high = np.expm1(ratios.mean() + 1.96 * stats.sem(ratios) * np.array([-1, 0, 1]))
    return f"; {middle:+.0%} ({low:+.0%} to {high:+.0%})" if ratios.any() else ""


if __name__ == "__main__":
    users = int(sys.argv[1]) if sys.argv[1:] else 8
    print(f"Path error in cm, median / p90, of {18 * users} simulated walks\n")
    print("| Layout | Wi-Fi | Acoustic | Fused |\n|---|---|---|---|")
    found = {}
    for name, rig in layouts().items():
        found[name] = path_errors(rig, users)
        cells = [
            "{:.1f} / {:.1f}".format(*np.percentile(100 * own, [50, 90])) + change(own, published)
            for own, published in zip(found[name].T, found["published"].T, strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
