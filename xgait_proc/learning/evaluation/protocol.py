"""One run: its folds and seeds as fits to be done, and their outcomes as scores."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.dataset import Dataset
from xgait_proc.learning.data.partition import Partition, is_leaky, partition
from xgait_proc.learning.data.splits import PROTOCOLS, Fold, groups_of, known_share, make_folds
from xgait_proc.learning.evaluation.experiment import Point, Run, Split
from xgait_proc.learning.evaluation.fold_jobs import FoldJob, FoldOutcome, TrainingSpec
from xgait_proc.learning.evaluation.metrics import Predictions, Scores, pool_windows, score
from xgait_proc.learning.models.base import Training
from xgait_proc.learning.models.catalogue import NETWORKS


@dataclass(frozen=True, eq=False)
class Round:
    """One fold under one seed."""

    seed: int
    fold: Fold
    sides: Partition
    fit: FoldJob


@dataclass(frozen=True, eq=False)
class Protocol:
    point: Point
    split: Split
    data: Dataset
    rounds: list[Round]

    @property
    def leaky(self) -> bool:
        return is_leaky(self.point.run)

    @property
    def unseen_share(self) -> float:
        """Of test captures, those of a class that training lacks."""
        return 1 - known_share(self.data.pool, [each.fold for each in self.rounds])


@dataclass(frozen=True, eq=False)
class Result:
    protocol: Protocol
    outcomes: list[FoldOutcome]
    predictions: Predictions
    """Of captures, or of windows if the protocol is leaky, as the studies that use those do."""
    captures: np.ndarray
    """The capture of each prediction."""
    scores: Scores
    window_accuracy: float

    @property
    def converged(self) -> bool:
        return all(outcome.history.converged for outcome in self.outcomes)


def plan_run(point: Point, data: Dataset, out: Path) -> Protocol:
    """Split the data, refusing what cannot be scored, before anything is trained."""
    run = point.run
    split = run.split or data.strictest_split()
    check_run(run, split, data)
    rounds = []
    for seed in range(run.seed, run.seed + run.seeds):
        folds = make_folds(data.pool, split, seed=seed)
        for fold in folds[: 1 if split.by == "random-windows" else None]:
            sides = partition(data.pool, fold, data.window_counts, run, seed=seed)
            lesson = make_lesson(run, data, sides, like_test=fold.like_test, seed=seed)
            tuning, test = (
                data.samples(s, lesson.train.shapes) for s in (sides.tuning, sides.test)
            )
            keep = bool(run.reserved) and run.adapt != "mix"
            fit = FoldJob(lesson, tuning, run.adapt == "head", test, out.absolute(), keep)
            rounds.append(Round(seed, fold, sides, fit))
    return Protocol(point, split, data, rounds)


def make_lesson(
    run: Run, data: Dataset, sides: Partition, *, like_test: bool, seed: int
) -> TrainingSpec:
    shapes = data.shapes(sides.train)
    train, validation = data.samples(sides.train, shapes), data.samples(sides.validation, shapes)
    learnt = np.isin(validation.targets, train.targets)
    validation = replace(validation, targets=np.where(learnt, validation.targets, -1))
    if run.adversary:
        groups = groups_of(data.pool, run.adversary)[sides.train[:, 0]]
        train = replace(train, domains=np.unique(groups, axis=0, return_inverse=True)[1].ravel())
    training = Training(seed, like_test, run.epochs, run.minutes)
    return TrainingSpec(run.model, data.spec, len(data.classes), train, validation, training)


def check_run(run: Run, split: Split, data: Dataset) -> None:
    if shared := set(split.by.split("+")) & set(data.task.split("+")):
        raise XgaitError(
            f"Holding out a {shared.pop()} tests only classes that training never sees, as the "
            f"task is {data.task}. Choose another --split, or score another label with --collapse."
        )
    if run.model not in NETWORKS and (run.adversary or run.adapt == "head"):
        what = "Adversarial training" if run.adversary else "Adapting the head alone"
        raise XgaitError(f"{what} is for networks, not '{run.model}'. Add --model nano or m1.")


def conclude(protocol: Protocol, outcomes: list[FoldOutcome]) -> Result:
    data = protocol.data
    classes, scored = np.unique(data.scored_as, return_inverse=True)
    truth = scored[data.targets]
    by_group = protocol.split.by not in PROTOCOLS and not protocol.split.test
    columns, window_hits = [], []
    for each, outcome in zip(protocol.rounds, outcomes, strict=True):
        captures = each.sides.test[:, 0]
        probabilities = outcome.probabilities @ np.eye(len(classes))[scored]
        window_hits.append(probabilities.argmax(1) == truth[captures])
        if not protocol.leaky:
            captures, probabilities = pool_windows(captures, probabilities)
        folds, seeds = (np.full(len(captures), value) for value in (each.fold.name, each.seed))
        columns.append((captures, probabilities, folds, seeds))
    captures, probabilities, folds, seeds = map(np.concatenate, zip(*columns, strict=True))
    clusters = folds if by_group else captures
    predictions = Predictions(truth[captures], probabilities, folds, clusters, seeds)
    scores = score(predictions, classes.tolist())
    window_accuracy = float(np.concatenate(window_hits).mean())
    return Result(protocol, outcomes, predictions, captures, scores, window_accuracy)
