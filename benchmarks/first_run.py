"""How long the first run after installing waits for the compiler, and the second run after it.

    python benchmarks/first_run.py [CASE...] [--release FOLDER] [--cores N]

Every case begins with an empty numba cache. Times are processor seconds of the whole process tree,
and then seconds on the clock. `collect` is timed until it is ready for its first take, and the
others to their end. `--release` names another checkout to measure, such as an earlier release.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

XGAIT = (sys.executable, "-P", "-m", "xgait_cli")
PLAN = "{users: [1], paths: [1], repetitions: 1}"
READY = "[1/1]"
CASES = {
    "process": "process session --out {out}",
    "collect": "collect laboratory --plan plan.yaml --sim --out {out}",
    "collect-esp32": "collect esp32-lab --plan plan.yaml --sim --out {out}",
    "demo": "demo {out}",
    "show": "show session/user1/wifi/user1-1-1-r1.dat",
    "show-sound": "show session/user1/acoustic/user1-1-1-r1.wav",
    "inspect": "inspect session/user1/wifi/user1-1-1-r1.dat",
}


def tree_seconds(root: psutil.Process) -> float:
    """Return the processor time of a process and its descendants, living or waited for."""
    total = 0.0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def measure(arguments: list[str], work: Path, environment: dict[str, str]) -> str:
    began = time.perf_counter()
    with psutil.Popen(
        [*XGAIT, *arguments],
        cwd=work,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as command:
        said = ""
        for line in command.stdout:
            said += line
            if line.startswith(READY):
                break
        taken = f"{tree_seconds(command):5.1f} s ({time.perf_counter() - began:5.1f} s)"
        # A collection runs on to its end, since it compiles its checks during the first take.
        said += command.communicate()[0]
    if command.returncode:
        sys.exit(f"xgait {' '.join(arguments)} failed:\n{said}")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--release", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--cores", type=int, default=2)
    asked = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-asked.cores :])
    environment = os.environ | {"PYTHONPATH": str(asked.release.resolve()), "PYTHONUNBUFFERED": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "plan.yaml").write_text(PLAN)
        if any("session" in CASES[name] for name in asked.cases):
            simulate = ["simulate", "laboratory", "--plan", "plan.yaml", "--out", "session"]
            measure(simulate, work, environment)
        for name in asked.cases:
            environment["NUMBA_CACHE_DIR"] = str(work / f"cache-{name}")
            first, second = (
                measure(CASES[name].format(out=f"{name}-{run}").split(), work, environment)
                for run in (1, 2)
            )
            print(f"{name:14} first run {first}, second run {second}", flush=True)


if __name__ == "__main__":
    main()
