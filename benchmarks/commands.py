"""Every offline command at a usual size and at ten times that, on one core.

    python benchmarks/commands.py [trials] [length] [links]

Each time is the whole command's, start-up included. The data is simulated.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from processing_accuracy import print_row
from processing_speed import XGAIT, run

from rigs import dump_model, load_rig

WALKS = {"users": [1, 2], "paths": [1], "repetitions": 3}
API = """
import sys
from xgait_proc import Analysis, open_session
for trial in open_session(sys.argv[1]):
    walk = Analysis(trial)
    walk.ppvp() if trial.id.path else walk.spectra
"""


def laboratory(laps: int = 1, receivers: int = 3) -> dict:
    rig = yaml.safe_load(dump_model(load_rig("laboratory")))
    loop = rig["paths"][5]["points"]
    rig["paths"] = {1: {"points": loop[:-1] * laps + loop[-1:]}}
    for offset, modality in enumerate(("wifi", "acoustic")):
        turns = np.exp(2j * np.pi * (np.arange(receivers) + offset / 2 + 0.2) / receivers)
        rig[modality]["receivers"] = {
            f"r{n}": {"position": [3.25 + 3.5 * turn.real, 2.25 + 2.5 * turn.imag, 0.8]}
            for n, turn in enumerate(turns.tolist(), 1)
        }
    return rig


def trials(scale: int) -> tuple[dict, dict]:
    """Half-second captures on two links, so that what is spent on each trial as such shows."""
    plan = {"users": [1, 2], "activities": ["wave", "sit"], "duration": 0.5}
    return laboratory(receivers=1), plan | {"repetitions": 50 * scale}


SIZES = {
    "trials": trials,
    "length": lambda scale: (laboratory(laps=scale), WALKS),
    "links": lambda scale: (laboratory(receivers=3 * scale), WALKS),
}


def measure(rig: dict, plan: dict, work: Path) -> dict[str, tuple[float, float]]:
    (rig_file := work / "rig.yaml").write_text(yaml.safe_dump(rig))
    (plan_file := work / "plan.yaml").write_text(yaml.safe_dump(plan))
    session, model = work / "session", work / "model"
    commands = {
        "rig check": ["rig", "check", rig_file],
        "rig show": ["rig", "show", rig_file, "--out", work / "rig.png"],
        "simulate": ["simulate", rig_file, "--plan", plan_file, "--out", session],
        "verify": ["verify", session],
        "process": ["process", session, "--out", work / "results"],
        "evaluate": ["evaluate", session, "--task", "user", "--out", work / "scores"],
        "train": ["train", session, "--task", "user", "--out", model],
        "predict": ["predict", model, session],
        "export": ["export", session, "--out", work / "dataset"],
        "export --format npz": ["export", session, "--out", work / "arrays", "--format", "npz"],
    }
    found = {name: run(*XGAIT, *arguments) for name, arguments in commands.items()}
    found["inspect"] = run(*XGAIT, "inspect", next(session.glob("user1/wifi/*")))
    found["Python: spectra, track, PPVP"] = run(sys.executable, "-c", API, session)
    found["withdraw"] = run(*XGAIT, "withdraw", session, "--user", "2", "--confirm", "user2")
    return found


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        results = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                results.append(measure(*SIZES[size](scale), Path(scratch)))
        print_row(size, "Usual", "Ten times", "Ratio", "Peak memory")
        for name in results[0]:
            (usual, _), (large, peak) = results[0][name], results[1][name]
            times = f"{usual:.1f} s", f"{large:.1f} s", f"{large / usual:.1f}"
            print_row(name, *times, f"{peak:.0f} MB")
