"""Recognising people by their gait, with each path held out in turn. Running it again resumes.

    python -m benchmarks.gait recorded WORK MOTION    motion capture under the simulator's signals
    python -m benchmarks.gait points WORK MOTION      the same under an independent signal model
    python -m benchmarks.gait real WORK SESSION       real walks, such as WiVelo's
    python -m benchmarks.gait simulated WORK          simulated people
    python -m benchmarks.gait pooling WORK            `train`, then `predict` on several walks

MOTION has a subfolder of BVH or AMC walks for each person. No recorded walk is used twice.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.gait_population import quick_descriptor
from rigs import load_rig
from sessions.plan import Plan
from sim.offline import simulate_session
from sim.seeds import generator
from sim.walker.mocap.assignment import recorded_people
from sim.walker.mocap.cycle import read_cycle
from sim.walker.person import draw_person
from xgait_cli.progress import print_table
from xgait_proc.learning.data.captures import CaptureEntry, find_captures, select
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.evaluation.evaluate import evaluate
from xgait_proc.learning.evaluation.experiment import Experiment, Run
from xgait_proc.learning.inputs.spec import EVIDENCE, GAIT_CYCLE
from xgait_proc.learning.model_files import load_saved
from xgait_proc.learning.models.gait.gallery import Gallery
from xgait_proc.learning.models.gait.population import bundled_population
from xgait_proc.learning.predict import UNKNOWN, predict
from xgait_proc.learning.train import train

LABORATORY = load_rig("laboratory")
PATHS = tuple(LABORATORY.paths)
SEED = 0
"""The model was designed on the simulated people of seeds 3 and 101, never on these."""
INPUTS = {"default": {}, "the gait input of 0.1.0": {"input": "gait"}}


def rendered(context: RunContext, name: str, people: int, motion: Path | None = None) -> Path:
    """Return a session of 18 walks by each person, before six unsynchronised links."""
    folder = context.out.parent / name
    plan = Plan(users=tuple(range(1, people + 1)), paths=PATHS, repetitions=2)
    simulate_session(
        LABORATORY, plan, folder, seed=SEED, jobs=context.jobs, clocks=False, motion=motion
    )
    return folder


def show(captures: list[CaptureEntry], context: RunContext, strangers: int) -> None:
    experiment = Experiment(task="user", split="path", runs=INPUTS)
    table = evaluate(captures, experiment, context).table
    print(f"{len(captures)} walks")
    print_table(table.header, table.rows)
    open_set = Experiment(task="user", split="path", strangers=strangers, seeds=2)
    print(*evaluate(captures, open_set, context).findings, sep="\n", flush=True)


def recorded(context: RunContext, given: argparse.Namespace) -> None:
    folder = rendered(context, "recorded", len(recorded_people(given.folder)), given.folder)
    show(find_captures([folder]), context, strangers=1)


def points(context: RunContext, given: argparse.Namespace, rounds: int = 10) -> None:
    """Deal each person's walks out over the paths, anew in each round."""
    people = recorded_people(given.folder)
    right, familiarity, is_known = [], [], []
    for number in range(rounds):
        rows = []
        for user, files in enumerate(people):
            rng = generator("points", number, user)
            for file, path in zip(
                files, np.resize(rng.permutation(PATHS), len(files)), strict=True
            ):
                person = draw_person(SEED, user, None, f"{number}/{file.name}")
                parts = quick_descriptor(read_cycle(file), person, LABORATORY, int(path), rng)
                rows.append((parts[GAIT_CYCLE][0, 0], parts[EVIDENCE][0, 0, 0], user, path))
        values, evidence, users, paths = map(np.array, zip(*rows, strict=True))
        for path in np.unique(paths):
            test = paths == path
            members = np.eye(len(people))[users[~test]]
            gallery = Gallery.fit(values[~test], evidence[~test], members, bundled_population())
            right += list(gallery.log_ratios(values[test], evidence[test]).argmax(1) == users[test])
            for stranger in range(len(people)):
                train = ~test & (users != stranger)
                members = np.eye(len(people))[users[train]]
                others = Gallery.fit(values[train], evidence[train], members, bundled_population())
                familiarity += list(others.log_ratios(values[test], evidence[test]).max(1))
                is_known += list(users[test] != stranger)
    print(f"{np.mean(right):.1%} of {len(right)} walks by {len(people)} people")
    print(
        f"Open-set AUC, each person a stranger in turn: {roc_auc_score(is_known, familiarity):.2f}"
    )


def real(context: RunContext, given: argparse.Namespace) -> None:
    show(find_captures([given.folder]), context, strangers=1)


def simulated(context: RunContext, given: argparse.Namespace) -> None:
    show(find_captures([rendered(context, "simulated", 10)]), context, strangers=3)


def pooling(context: RunContext, given: argparse.Namespace) -> None:
    """Train on seven people and six paths, then meet everyone on the other three paths."""
    folder = rendered(context, "simulated", 10)
    captures = find_captures([folder])
    outcomes: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for turn, unseen in enumerate(("147", "258", "369")):
        users = np.roll(np.arange(1, 11), 3 * turn).astype(str).tolist()
        seen = [str(path) for path in PATHS if str(path) not in unseen]
        place = replace(context, out=context.out.parent / "model")
        train([folder], Run(task="user", where={"user": users[:7], "path": seen}), place)
        saved = load_saved(place.out)
        for user in users:
            for repetition in "12":
                where = {"user": [user], "path": list(unseen), "repetition": [repetition]}
                walks = select(captures, where)
                singly = predict(saved, walks, jobs=1)
                together = predict(saved, walks, jobs=1, same_person=True)[:1]
                verdicts = {f"user{user}": "right", UNKNOWN: UNKNOWN}
                who = "known people" if user in users[:7] else "strangers"
                for count, found in ((1, singly), (len(walks), together)):
                    outcomes[who, count].update(verdicts.get(p.answer, "wrong") for p in found)
    for (who, count), answers in sorted(outcomes.items()):
        print(f"{who}, {count} at a time (simulated): {dict(answers)}")


if __name__ == "__main__":
    topics = {topic.__name__: topic for topic in (recorded, points, real, simulated, pooling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topic", choices=topics)
    parser.add_argument("work", type=Path)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    topics[arguments.topic](RunContext(arguments.work / "results", arguments.jobs), arguments)
