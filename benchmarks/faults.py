"""Seeded two-trial runs with a fault at a random moment: `python -m benchmarks.faults`.

Every seventh run is in real time. The folders of runs that fail their audit are kept.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.fault_runs import CARD_FAULTS, Outcome, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first run's seed")
    parser.add_argument("--speed", type=float, default=2, help="of the other runs' clocks")
    parser.add_argument("--jobs", type=int, default=3)
    parser.add_argument("--card", choices=CARD_FAULTS, default="intel5300")
    arguments = parser.parse_args()
    faults = list(CARD_FAULTS[arguments.card])

    def one(seed: int) -> Outcome:
        folder = Path(tempfile.mkdtemp(prefix=f"xgait-fault-{seed}-"))
        fault, speed = faults[seed % len(faults)], arguments.speed if seed % 7 else 1
        outcome = run(folder, fault, seed, speed, arguments.card)
        print(f"{seed}: {outcome}" + ("" if outcome.sound else f" in {folder}"), file=sys.stderr)
        if outcome.sound:
            shutil.rmtree(folder)
        return outcome

    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(one, range(arguments.first, arguments.first + arguments.runs)))
    columns = {
        "runs": lambda each: 1,
        "real time": lambda each: each.speed == 1,
        "takes rejected": lambda each: each.takes - 2,
        "walks recovered": lambda each: each.recovered,
        "restarts": lambda each: each.resumes,
        "lost": lambda each: len(each.lost),
        "damaged": lambda each: len(each.damaged),
        "incomplete": lambda each: bool(each.incomplete),
    }
    print(" " * 20, *columns, sep="  ")
    for fault in [*faults, "all"]:
        own = [each for each in outcomes if fault in (each.fault, "all")]
        counts = (f"{sum(map(count, own)):{len(name)}}" for name, count in columns.items())
        print(f"{fault:20}", *counts, sep="  ")
    raise SystemExit(not all(each.sound for each in outcomes))


if __name__ == "__main__":
    main()
