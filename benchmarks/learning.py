"""Recognition figures. Each command keeps its data in WORK, and running it again resumes.

python benchmarks/learning.py real WORK RECORDINGS/activities
python benchmarks/learning.py gait WORK [--models m1 m2] [--inputs ppvp]    (with a GPU: all)
python benchmarks/learning.py enrol WORK
python benchmarks/learning.py fr3 WORK [--models milli]
python benchmarks/learning.py memory WORK
"""

import argparse
import resource
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from rigs import load_rig
from sessions.plan import Plan
from sim.offline import simulate_session
from xgait_cli.progress import print_table
from xgait_proc.learning.data.captures import find_captures, select
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.samples import Samples, windows_of
from xgait_proc.learning.evaluation.evaluate import Evaluation
from xgait_proc.learning.evaluation.experiment import Experiment, Run
from xgait_proc.learning.evaluation.output import evaluate_into_folder
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.model_files import load_saved
from xgait_proc.learning.models.base import TrainingOptions
from xgait_proc.learning.models.catalogue import build
from xgait_proc.learning.models.networks.catalogue import has_gpu
from xgait_proc.learning.predict import UNKNOWN, predict
from xgait_proc.learning.train import adapt, train

SEED = 0
"""The default gait model was designed on the people of seed 101, never on these."""
LABORATORY = Plan(users=tuple(range(1, 11)), paths=tuple(range(1, 10)), repetitions=6)
INPUTS: dict[str, dict[str, Any]] = {
    "spectra": {},
    "paper-spectra": {"method": "paper"},
    "ppvp": {"input": "ppvp"},
}
FR3_STUDY = Plan(
    users=(1, 2, 3, 4, 5),
    activities=tuple(load_rig("fr3-lab").activities),
    repetitions=1,
    rounds=4,
    duration=3,
)


def simulated(rig: str, plan: Plan, context: RunContext) -> Path:
    folder = context.out.parent / rig
    simulate_session(load_rig(rig), plan, folder, seed=SEED, jobs=context.jobs)
    return folder


def show(name: str, folder: Path, context: RunContext, **settings: Any) -> Evaluation:
    began = time.monotonic()
    own_folder = replace(context, out=context.out / name)
    found = evaluate_into_folder([folder], Experiment(**settings), own_folder)
    print(f"{name}{' (simulated)' * found.simulated}: {time.monotonic() - began:.0f} s")
    table = found.table
    print_table(table.header, table.rows)
    print(*found.findings, *found.warnings, sep="\n", flush=True)
    return found


def real(context: RunContext, given: argparse.Namespace) -> None:
    for split in ("user", "session"):
        fresh = replace(context, out=context.out / split)  # so that each time includes the features
        show("activity", given.folder, fresh, task="activity", split=split, seeds=3)
    control = {"task": "activity", "split": "user", "shuffle_labels": True}
    show("shuffled", given.folder, fresh, **control)
    show("audit", given.folder, fresh, task="user", split="audit")


def gait(context: RunContext, given: argparse.Namespace) -> None:
    folder = simulated("laboratory", LABORATORY, context)
    unseen_path = {"task": "user", "split": "cross-path"}
    own = show("default", folder, context, **unseen_path).headline.scores.accuracy
    show("every-path", folder, context, task="user", split="path")
    full = has_gpu()
    runs = {name: INPUTS[name] for name in given.inputs or (INPUTS if full else ["spectra"])}
    models = given.models or (["m1", "m2", "m3", "m4", "m5"] if full else ["m1"])
    limits = {} if full else {"minutes": given.minutes, "bins": 48}
    published = show(
        "published", folder, context, runs=runs, sweep={"model": models}, **unseen_path, **limits
    )
    best = max(published.results, key=lambda result: result.scores.accuracy)
    error, name = 1 - best.scores.accuracy, best.protocol.point.name
    print(f"Error: default {1 - own:.1%}, best of the rest {error:.1%} ({name})")


def enrol(context: RunContext, given: argparse.Namespace) -> None:
    """Train on seven people, meet three strangers on an unseen path, then enrol those."""
    folder = simulated("laboratory", LABORATORY, context)
    known, strangers = tuple("1234567"), ("8", "9", "10")
    seven, ten = (replace(context, out=context.out / name) for name in ("seven", "ten"))
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for unseen in "3579":
        seen = tuple("123456789".replace(unseen, ""))
        train([folder], Run(task="user", where={"user": known, "path": seen}), seven)
        walks = {"user": strangers, "path": ("1", "2", "4"), "repetition": tuple("1234")}
        adapt(seven.out, [folder], Run(where=walks), ten)
        for model in (seven, ten):
            for name, users in (("first seven", known), ("other three", strangers)):
                captures = select(find_captures([folder]), {"user": users, "path": [unseen]})
                found = predict(load_saved(model.out), captures, jobs=context.jobs)
                outcomes[f"Model of {model.out.name}, {name}"].update(
                    {capture.labels["user"]: "right", UNKNOWN: UNKNOWN}.get(each.answer, "wrong")
                    for capture, each in zip(captures, found, strict=True)
                )
    for case, counts in outcomes.items():
        print(f"{case} (simulated): {dict(counts)}")


def fr3(context: RunContext, given: argparse.Namespace) -> None:
    folder = simulated("fr3-lab", FR3_STUDY, context)
    show("fr3-audit", folder, context, task="activity", split="audit")
    if given.models:
        sweep = {"model": given.models, "split": ("random-windows", "leak-1", "capture", "user")}
        show("fr3-networks", folder, context, task="activity", sweep=sweep)


def memory(context: RunContext, given: argparse.Namespace) -> None:
    """22,000 trials of random features at full size. Their files are links to a few real ones."""
    rng, count = np.random.default_rng(0), 22_000
    index, targets = windows_of(np.arange(count), np.ones(count, int)), np.arange(count) % 27
    context.out.mkdir(parents=True, exist_ok=True)
    cases: dict[str, dict[str, tuple[int, ...]]] = {
        "default": {"gait": (1, 134), "profile": (1, 6)},
        "m1": {"wifi": (3, 200, 161), "acoustic": (3, 200, 257)},
    }
    for name, shapes in cases.items():
        files = [str(context.out / f"{name}-{number}.safetensors") for number in range(2000)]
        kind = np.float32 if name == "default" else np.float16
        for file in files if name == "default" else files[:50]:
            save_file({p: rng.normal(size=(1, *s)).astype(kind) for p, s in shapes.items()}, file)
        pool = files if name == "default" else files[:50]
        samples = Samples([pool[n % len(pool)] for n in range(count)], shapes, index, targets)
        model = build(name, InputSpec(name="doppler", links=()), shapes, 27, seed=0)
        began = time.monotonic()
        model.fit(samples, samples[:64], TrainingOptions(minutes=0.3))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{name}: peak {peak:.2f} GiB, {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    topics = {topic.__name__: topic for topic in (real, gait, enrol, fr3, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topic", choices=topics)
    parser.add_argument("work", type=Path)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--models", nargs="*")
    parser.add_argument("--inputs", nargs="*", choices=INPUTS)
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    topics[arguments.topic](RunContext(arguments.work / "results", arguments.jobs), arguments)
