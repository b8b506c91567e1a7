"""How long `evaluate`, `train` and `predict` keep a user waiting, in processor time.

    python benchmarks/learning_waits.py SESSION

SESSION has walks by two or more people, as the tutorial "Your model under the audit" simulates.
The unit is the time to import numpy, scipy.signal and matplotlib.figure. Each figure is the least
of three runs.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from sessions.session import open_session

RUNS = 3
XGAIT = (sys.executable, "-m", "xgait_cli")
BAD_OPTIONS = (
    "--task usr",
    "--task user --model m6",
    "--task user --model missing:Net",
    "--task user --split dya",
    "--task user --split room",
    "--task user --input dopler",
    "--task user --input ppvp",
    "--task user --model m1 --input csi --transform amplitud",
    "--task user --transform amplitud",
    "--task user --band 7",
    "--task user --links wfi",
    "--task user --method papr",
    "--task user --where room=moon",
    "--task user --bins 1",
)


def seconds(*command: object, succeeds: bool) -> float:
    times = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if (result.returncode == 0) != succeeds:
            sys.exit(f"{command} gave {result.returncode}: {result.stderr}")
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def main(session: Path, work: Path) -> None:
    unit = seconds(
        sys.executable, "-c", "import numpy, scipy.signal, matplotlib.figure", succeeds=True
    )
    print(f"The unit is {unit:.2f} s.")
    model = work / "model"
    subprocess.run([*XGAIT, "train", session, "--task", "user", "--out", model], check=True)
    file = next(iter(next(iter(open_session(session))).files.values()))
    out = "--out", work / "refused"
    refusals = {f"evaluate {bad}": ("evaluate", session, *bad.split(), *out) for bad in BAD_OPTIONS}
    refusals |= {
        "train --split audit": ("train", session, "--task", "user", "--split", "audit", *out),
        "train --from, another task": ("train", session, "--from", model, "--task", "path", *out),
        "predict, no model": ("predict", session, file),
        "predict, no such user": ("predict", model, session, "--user", 999),
    }
    for name, arguments in refusals.items():
        print(f"{seconds(*XGAIT, *arguments, succeeds=False) / unit:.2f}  {name}", flush=True)
    taken = seconds(*XGAIT, "predict", model, file, succeeds=True)
    print(f"{taken / unit:.2f}  predict one trial")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
