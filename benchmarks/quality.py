"""How often the verdict and the live walk detector are right, and what they cost.

    python -m benchmarks.quality [--walks 102] [--mistakes 24] [--seed 11] [--real SESSION]

Walks are simulated in the three bundled rooms, each by another person. A real session is judged as
it is, then with each walk called by its other direction and by every other path.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rigs import load_rig
from sessions.session import Trial, open_session
from sim.world import World
from tests.support.takes import SimulatedTake
from xgait_proc.quality import judge, walk_detector, warm_up

ROOMS = ("laboratory", "home", "meeting-room")
MISTAKES = ("wrong_direction", "wrong_path", "stops_short", "no_walk")


class Tally:
    def __init__(self) -> None:
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self.figures: dict[str, list[float]] = defaultdict(list)

    def judge(self, case: str, trial: Trial) -> None:
        began = time.process_time()
        verdict = judge(trial)
        kind = "real" if case.startswith("real") else "simulated"
        self.figures[f"CPU seconds for a {kind} verdict"].append(time.process_time() - began)
        findings = [f for f in verdict.findings if f.check != "cut_record"]
        fatal = [finding.check for finding in findings if finding.fatal]
        warned = f"pass, warning of {findings[0].check}" if findings else "pass"
        self.outcomes[case][f"fail as {fatal[0]}" if fatal else warned] += 1

    def follow(self, take: SimulatedTake) -> float:
        """When hands-free recording would stop."""
        detector, began = walk_detector(take.rig, take.id), time.process_time()
        for now, device, signal in take.previews():
            detector.feed(device, signal)
            if detector.ended is not None:
                self.figures["live detector: share of a core"].append(
                    (time.process_time() - began) / now
                )
                self.figures["live detector: seconds late"].append(now - take.scene.walk_end_s)
                self.outcomes["live"]["cut short" if now < take.scene.walk_end_s else "whole"] += 1
                return now
        self.outcomes["live"]["no end within 1.5 s"] += 1
        return take.end

    def print(self) -> None:
        for case, outcomes in self.outcomes.items():
            print(f"{case}: " + ", ".join(f"{n} {what}" for what, n in outcomes.most_common()))
        for name, values in self.figures.items():
            least, median, most = np.percentile(values, [0, 50, 100])
            print(f"{name}: median {median:.3f}, from {least:.3f} to {most:.3f}")


def simulated(tally: Tally, folder: Path, room: str, seed: int, walks: int, mistakes: int) -> None:
    world = World(load_rig(room), seed)
    paths = list(world.rig.paths)

    def name(n: int) -> str:
        return f"user{n + 1}-{paths[n % len(paths)]}-{1 + n // len(paths)}"

    for n in range(walks):
        take = SimulatedTake(world, name(n))
        tally.judge("good walk", take.trial(folder, stop=tally.follow(take)))
        if n < mistakes:
            tally.judge("stopped 1 s early", take.trial(folder, stop=take.scene.walk_end_s - 1))
    for n in range(mistakes):
        for mistake in MISTAKES:
            tally.judge(mistake, SimulatedTake(world, name(n), mistake).trial(folder))
        for case, mistake in (("empty room", None), ("intruder", "intruder")):
            tally.judge(case, SimulatedTake(world, f"user1-empty-{n + 1}", mistake).trial(folder))


def real(tally: Tally, session: Path) -> None:
    for trial in open_session(session):
        tally.judge("real walk", trial)
        backwards = replace(trial.id, repetition=trial.id.repetition + 1)
        tally.judge("real walk called backwards", replace(trial, id=backwards))
        for path in trial.rig.paths.keys() - {trial.id.path}:
            other = replace(trial.id, task=path)
            tally.judge("real walk called another path", replace(trial, id=other))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walks", type=int, default=102)
    parser.add_argument("--mistakes", type=int, default=24)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--real", type=Path)
    options, tally = parser.parse_args(), Tally()
    each = (options.walks // len(ROOMS), options.mistakes // len(ROOMS))
    warm_up(load_rig(ROOMS[0]))
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for room in ROOMS:
            simulated(tally, Path(folder), room, options.seed, *each)
        if options.real:
            real(tally, options.real)
    tally.print()


if __name__ == "__main__":
    main()
