"""`xgait train`: a model to keep, made from scratch or adapted from another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from xgait_proc.derived.folder import DerivedFolder, open_derived, people_behind, people_pooled_in
from xgait_proc.learning.data.captures import CaptureEntry, find_captures, label_key
from xgait_proc.learning.data.confounds import data_warnings
from xgait_proc.learning.data.dataset import Dataset, Loader
from xgait_proc.learning.data.features import RunContext, recording_file
from xgait_proc.learning.data.labelling import chosen_captures
from xgait_proc.learning.data.partition import Partition
from xgait_proc.learning.data.samples import Samples, pool_windows, windows_of
from xgait_proc.learning.data.splits import VALIDATION_SHARE, Fold, make_folds
from xgait_proc.learning.evaluation.experiment import Run
from xgait_proc.learning.evaluation.no_motion import no_motion_accuracy
from xgait_proc.learning.evaluation.protocol import check_run, readable_data, training_spec
from xgait_proc.learning.model_files import (
    ModelCard,
    SavedModel,
    exemplars,
    load_saved,
    read_card,
    save_model,
)
from xgait_proc.learning.models.base import Classifier, TrainingOptions
from xgait_proc.learning.models.catalogue import Model, build, is_quick
from xgait_proc.learning.models.own.saved import OwnCode
from xgait_proc.learning.open_set import PERSON_TASK, Clusters, stranger_limit
from xgait_proc.learning.request import check_adaptable, check_trainable, checked_captures
from xgait_proc.report.page import Table

MAX_VALIDATION_SHARE = 0.4
"""A group with more of the captures would leave too few to train on."""


@dataclass(frozen=True, eq=False)
class Trained:
    card: ModelCard
    data: Dataset
    warnings: list[str]


def train(
    folders: Sequence[Path],
    run: Run,
    context: RunContext,
    captures: list[CaptureEntry] | None = None,
) -> Trained:
    """Train a model and save it in `context.out`.

    :param captures: those in the folders, if `checked_captures` has already found them.
    """
    check_trainable(run)
    captures = chosen_captures(captures or checked_captures(folders, [run], context.out), run)
    people = people_behind(capture.files.values() for capture in captures)
    with open_derived(context.out, "train", people) as folder:
        return _train(captures, run, context, folder)


def adapt(source: Path, folders: Sequence[Path], run: Run, context: RunContext) -> Trained:
    """Adapt a saved model to new captures, and save it in `context.out`. New classes are added."""
    check_adaptable(source, folders, run, context.out)
    card = read_card(source)
    named = context.model(run.model)
    maker = None if isinstance(named, str) else named
    run = run.model_copy(update={"task": card.task, "model": card.model})
    earlier = exemplars(source, card)
    captures = chosen_captures(find_captures(folders, context.out), run)
    people = people_behind(capture.files.values() for capture in captures)
    with open_derived(context.out, "train", [*people, *people_pooled_in(source)]) as folder:
        data = Loader(captures, context).load(run, card.input)
        card.check_layout(data.stored[0])
        classes, numbers = _extended_classes(card, data.classes)
        new = data.samples(windows_of(np.arange(len(data.stored)), data.window_counts), card.shapes)
        new = replace(new, targets=numbers[new.targets])

        model = load_saved(source, len(classes) - len(card.classes), maker).model
        options = TrainingOptions(
            run.seed, epochs=run.epochs, minutes=run.minutes, progress=context.show_training
        )
        model.adapt(new, earlier, options, head_only=run.adapt == "head")
        changes = {
            "classes": classes,
            "captures": card.captures + len(data.stored),
            "simulated": card.simulated or data.simulated,
            "validated_by": None,
            "validation_accuracy": None,
            "no_motion_control": None,
            "adapted_from": source.resolve().name,
        }
        return _save(card.model_copy(update=changes), model, earlier + new, data, folder, [])


def _train(
    captures: list[CaptureEntry], run: Run, context: RunContext, folder: DerivedFolder
) -> Trained:
    loader = Loader(captures, context)
    chosen = context.model(run.model)
    data = loader.load(run)
    check_run(run, chosen, run.split or data.strictest_split(), data)
    fold = _validation_fold(run, data)
    # With no validation, nothing shows that the standing channel would hold in another visit.
    tested = fold.validation if len(fold.validation) else fold.train
    data = readable_data(loader, run, data, [(fold.train, tested)])
    fold = _validation_fold(run, data)

    train = windows_of(fold.train, data.window_counts)
    validation = windows_of(fold.validation, data.window_counts)
    sides = Partition(train, validation, tuning=train[:0], test=train[:0], borrowed=0)
    like_test = fold.validation_like_test
    training = training_spec(run, chosen, data, sides, seed=run.seed, like_test=like_test)
    model, history = training.fit(context.out, context.show_training)
    clusters = Clusters.fit(model, training.train, training.classes)
    card = ModelCard(
        model=chosen if isinstance(chosen, str) else chosen.name,
        own_code=_own_code(chosen, training.classes),
        task=data.task,
        classes=tuple(data.classes),
        input=data.spec,
        shapes=training.train.shapes,
        limit=clusters.limit(model, training.validation, data.pool.captures),
        captures=len(data.stored),
        simulated=data.simulated,
        seed=run.seed,
        converged=history.converged,
    )
    if len(validation):
        tested, pooled = pool_windows(validation[:, 0], model.probabilities(training.validation))
        scores = {
            "validated_by": fold.name,
            "validation_accuracy": float(np.mean(pooled.argmax(1) == data.targets[tested])),
            "no_motion_control": no_motion_accuracy(data, [(fold.train, tested)]),
        }
        card = card.model_copy(update=scores)
    model.refit(training.train, training.validation, training.options)
    learnt = training.train + training.validation
    return _save(card, model, learnt, data, folder, data_warnings(data.pool, data.task))


def _own_code(model: Model, classes: int) -> OwnCode | None:
    if isinstance(model, str):
        return None
    return OwnCode(is_network=model.is_network, made_for=classes, source_sha256=model.source_digest)


def _validation_fold(run: Run, data: Dataset) -> Fold:
    """Set aside a group of the run's split to make choices on, or else some takes of each class."""
    split = run.split or data.strictest_split()
    everything = np.arange(len(data.stored))
    # Nothing is tested here, so a fold's test side serves as validation.
    suitable = [
        fold
        for fold in make_folds(data.pool, split, seed=run.seed)
        if set(np.delete(data.targets, fold.test)) == set(data.targets)
    ]
    like_test = bool(suitable) and len(suitable[-1].test) < MAX_VALIDATION_SHARE * len(everything)
    if like_test:
        name = f"{split.by} ({suitable[-1].name})"
        validation = suitable[-1].test
    else:
        name = "capture"
        pool = replace(data.pool, classes=data.targets)
        validation = pool.draw(everything, VALIDATION_SHARE, np.random.default_rng(run.seed))
    return Fold(name, np.setdiff1d(everything, validation), validation, everything[:0], like_test)


def _extended_classes(card: ModelCard, found: list[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the model's classes followed by new ones, and the position of each found class."""
    classes = list(card.classes)
    positions = {label_key(card.task, name): number for number, name in enumerate(classes)}
    numbers = []
    for name in found:
        key = label_key(card.task, name)
        if key not in positions:
            positions[key] = len(classes)
            classes.append(name)
        numbers.append(positions[key])
    return tuple(classes), np.array(numbers)


def _save(
    card: ModelCard,
    model: Classifier,
    learnt: Samples,
    data: Dataset,
    folder: DerivedFolder,
    warnings: list[str],
) -> Trained:
    classes = len(card.classes)
    if card.task == PERSON_TASK:
        untrained = partial(build, card.model, card.input, card.shapes, classes, card.seed)
        limit = stranger_limit(model, learnt, classes, untrained if is_quick(card.model) else None)
        card = card.model_copy(update={"limit": limit, "limit_from": "strangers"})
    clusters = Clusters.fit(model, learnt, classes)
    save_model(SavedModel(card, model, clusters), learnt, folder)
    rows = [
        [recording_file(capture.files[link]).name, digest]
        for capture, stored in zip(data.pool.captures, data.stored, strict=True)
        for link, digest in stored.digests.items()
    ]
    folder.write("inputs.csv", Table(["file", "sha256"], rows).csv_text())
    if not card.converged:
        warnings.append(
            "The model had not converged, and may gain from more --epochs or --minutes."
        )
    return Trained(card, data, warnings)
