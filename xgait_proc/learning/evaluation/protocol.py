"""One run: its folds and seeds as jobs to be done, and their outcomes as scores."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.confounds import follows_time
from xgait_proc.learning.data.dataset import Dataset, Loader
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.labelling import check_holds_out_no_class
from xgait_proc.learning.data.partition import Partition, is_leaky, partition
from xgait_proc.learning.data.samples import UNKNOWN_CLASS, captures_of, pool_windows
from xgait_proc.learning.data.splits import PROTOCOLS, Fold, groups_of, known_share, make_folds
from xgait_proc.learning.data.standing_channel import holds_out_visits, visit_gives_class_away
from xgait_proc.learning.evaluation.experiment import Point, Run, Split
from xgait_proc.learning.evaluation.fold_jobs import FoldJob, FoldOutcome, TrainingSpec
from xgait_proc.learning.evaluation.metrics import Predictions, Scores, score
from xgait_proc.learning.evaluation.no_motion import no_motion_accuracy
from xgait_proc.learning.evaluation.outside import OutsidePredictions, Tested, read_predictions
from xgait_proc.learning.evaluation.strangers import (
    OpenSetScores,
    open_set_scores,
    without_strangers,
)
from xgait_proc.learning.inputs.spec import PROFILE
from xgait_proc.learning.models.base import TrainingOptions
from xgait_proc.learning.models.catalogue import Model, is_network


@dataclass(frozen=True, eq=False)
class SeededFold:
    """One fold under one seed."""

    seed: int
    fold: Fold
    sides: Partition


@dataclass(frozen=True, eq=False)
class Protocol:
    point: Point
    split: Split
    data: Dataset
    folds: list[SeededFold]
    jobs: list[FoldJob]
    """One for each fold, unless the predictions were made elsewhere."""
    outside: OutsidePredictions | None = None

    @property
    def leaky(self) -> bool:
        return is_leaky(self.point.run)

    @property
    def unseen_share(self) -> float:
        """The share of test captures whose class training lacks, other than by design."""
        if self.point.run.strangers:
            return 0.0
        return 1 - known_share(self.data.pool, [each.fold for each in self.folds])


@dataclass(frozen=True, eq=False)
class Result:
    protocol: Protocol
    outcomes: list[FoldOutcome]
    predictions: Predictions
    """One for each capture, or for each window if the protocol is leaky, as such studies count."""
    captures: np.ndarray
    """The capture of each prediction."""
    scores: Scores
    window_accuracy: float
    no_motion_accuracy: float | None
    """The control's score on the same folds, if the task is about people."""
    open_set: OpenSetScores | None = None
    """With `strangers`. The other scores are then those of the known people's captures."""

    @property
    def converged(self) -> bool:
        return all(outcome.history.converged for outcome in self.outcomes)

    @property
    def name(self) -> str:
        run = self.protocol.point.run
        return self.protocol.point.name or (
            Path(run.predictions).stem if run.predictions else run.model
        )


def plan_run(point: Point, loader: Loader, context: RunContext) -> Protocol:
    """Split the data, and refuse what cannot be scored, before anything is trained."""
    run = point.run
    model = context.model(run.model)
    split, data, folds = split_data(run, loader, loader.load(run))
    if run.predictions:
        sides = [Tested(each.seed, each.fold.name, each.sides.test[:, 0]) for each in folds]
        outside = read_predictions(Path(run.predictions), data, run.checked_task(), sides)
        return Protocol(point, split, data, folds, [], outside)
    check_run(run, model, split, data)
    # Not every estimator can be saved, and adapting one fits it afresh in any case.
    is_estimator = not (isinstance(model, str) or model.is_network)
    jobs = []
    for each in folds:
        like_test = each.fold.validation_like_test
        training = training_spec(run, model, data, each.sides, seed=each.seed, like_test=like_test)
        job = FoldJob(
            training,
            tuning=data.samples(each.sides.tuning, training.train.shapes),
            head_only=run.adapt == "head",
            test=data.samples(each.sides.test, training.train.shapes),
            out=context.out.absolute(),
            keep_model=run.reserved > 0 and run.adapt != "mix" and not is_estimator,
            open_set=run.strangers > 0,
        )
        jobs.append(job)
    if not isinstance(model, str):
        jobs[0].training.untrained()  # A module that cannot read the input fails before any work.
    return Protocol(point, split, data, folds, jobs)


def split_data(run: Run, loader: Loader, data: Dataset) -> tuple[Split, Dataset, list[SeededFold]]:
    """Return a run's split, what a model may read under it, and the folds."""
    split = run.split or data.strictest_split()
    check_holds_out_no_class(split.by, data.task)
    folds = _seeded_folds(run, split, data)
    if is_leaky(run):
        return split, data, folds
    allowed = readable_data(loader, run, data, _learnt_and_tested(folds))
    if allowed.spec != data.spec:  # Another input may leave out other captures.
        folds = _seeded_folds(run, split, allowed)
    return split, allowed, folds


def readable_data(
    loader: Loader, run: Run, data: Dataset, sides: list[tuple[np.ndarray, np.ndarray]]
) -> Dataset:
    """Return the data without the standing channel, if that would give the class away.

    :param sides: the learnt and the tested captures of each fold.
    """
    if holds_out_visits(data.pool, sides):
        return data
    if visit_gives_class_away(data.pool, data.task):
        return loader.without_standing_channel(run, data)
    if follows_time(data.pool) and PROFILE in data.stored[0].shapes:
        # Drift shows in the profile. Raw inputs stay whole, since a posture shows in nothing else.
        return replace(data, reads_profile=False)
    return data


def training_spec(
    run: Run, model: Model, data: Dataset, sides: Partition, *, seed: int, like_test: bool
) -> TrainingSpec:
    shapes = data.shapes(sides.train)
    train = data.samples(sides.train, shapes)
    validation = data.samples(sides.validation, shapes)
    learnt = np.isin(validation.targets, train.targets)
    validation = replace(validation, targets=np.where(learnt, validation.targets, UNKNOWN_CLASS))
    if run.adversary:
        groups = groups_of(data.pool, run.adversary)[sides.train[:, 0]]
        train = replace(train, domains=np.unique(groups, axis=0, return_inverse=True)[1].ravel())
    options = TrainingOptions(seed, like_test, run.epochs, run.minutes)
    return TrainingSpec(model, data.spec, len(data.classes), train, validation, options)


def check_run(run: Run, model: Model, split: Split, data: Dataset) -> None:
    check_holds_out_no_class(split.by, data.task)
    if not is_network(model) and (run.adversary or run.adapt == "head"):
        what = "Adversarial training" if run.adversary else "Adapting the head alone"
        raise XgaitError(f"{what} is for networks, not '{run.model}'. Add --model nano or m1.")


def score_run(protocol: Protocol, outcomes: list[FoldOutcome]) -> Result:
    data = protocol.data
    classes, scored_as = np.unique(data.scored_as, return_inverse=True)
    truth = scored_as[data.targets]
    columns = []
    windows_correct = []
    for each, outcome in zip(protocol.folds, outcomes, strict=True):
        captures = each.sides.test[:, 0]
        probabilities = outcome.probabilities @ np.eye(len(classes))[scored_as]
        correct = probabilities.argmax(1) == truth[captures]
        if protocol.point.run.strangers:
            correct = correct[np.isin(data.targets[captures], data.targets[each.fold.train])]
        windows_correct.append(correct)
        if not protocol.leaky:
            captures, probabilities = pool_windows(captures, probabilities)
        names = np.full(len(captures), each.fold.name)
        columns.append((captures, probabilities, names, np.full(len(captures), each.seed)))
    captures, probabilities, names, seeds = map(np.concatenate, zip(*columns, strict=True))

    sides = _learnt_and_tested(protocol.folds)
    open_set = None
    if protocol.point.run.strangers:
        masks = [_is_known(data, each) for each in protocol.folds]
        sides = [(learnt, tested[m]) for (learnt, tested), m in zip(sides, masks, strict=True)]
        is_known = np.concatenate(masks)
        margins = np.concatenate([each.margins for each in outcomes if each.margins is not None])
        open_set = open_set_scores(truth[captures], is_known, probabilities, margins)
        captures, probabilities, names, seeds = (
            column[is_known] for column in (captures, probabilities, names, seeds)
        )

    takes = data.pool.takes.numbers[captures]
    holds_out_groups = protocol.split.by not in PROTOCOLS and not protocol.split.test
    predictions = Predictions(
        truth[captures],
        probabilities,
        groups=names,
        clusters=names if holds_out_groups else takes,
        seeds=seeds,
        takes=np.arange(len(captures)) if protocol.leaky else takes,
        has_scores=protocol.outside is None or protocol.outside.has_scores,
    )
    return Result(
        protocol,
        outcomes,
        predictions,
        captures,
        score(predictions, classes.tolist()),
        float(np.concatenate(windows_correct).mean()),
        no_motion_accuracy(data, sides),
        open_set,
    )


def _is_known(data: Dataset, each: SeededFold) -> np.ndarray:
    """Return whether each test capture is of a class that training has."""
    return np.isin(data.targets[captures_of(each.sides.test)], data.targets[each.fold.train])


def _seeded_folds(run: Run, split: Split, data: Dataset) -> list[SeededFold]:
    seeded = []
    for seed in range(run.seed, run.seed + run.seeds):
        folds = make_folds(data.pool, split, seed=seed)
        if split.by == "random-windows":  # It ignores the folds of captures.
            folds = folds[:1]
        if run.strangers:
            folds = without_strangers(folds, data, run, seed)
        for fold in folds:
            sides = partition(data.pool, fold, data.window_counts, run, seed=seed)
            seeded.append(SeededFold(seed, fold, sides))
    return seeded


def _learnt_and_tested(folds: list[SeededFold]) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(each.sides.learnt_captures, captures_of(each.sides.test)) for each in folds]
