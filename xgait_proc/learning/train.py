"""`xgait train`: a model to keep, made from scratch or adapted from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.captures import find_captures
from xgait_proc.learning.data.confounds import confounds
from xgait_proc.learning.data.dataset import Dataset, Loader
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.partition import Partition, windows_of
from xgait_proc.learning.data.splits import LEAKY, VALIDATION_SHARE, make_folds
from xgait_proc.learning.evaluation.audit import AUDIT
from xgait_proc.learning.evaluation.experiment import Run
from xgait_proc.learning.evaluation.fold_jobs import STEPS_SHOWN
from xgait_proc.learning.evaluation.metrics import pool_windows
from xgait_proc.learning.evaluation.protocol import check_run, make_lesson
from xgait_proc.learning.model_files import (
    ModelCard,
    SavedModel,
    exemplars,
    load_saved,
    read_card,
    save_model,
)
from xgait_proc.learning.models.base import Training
from xgait_proc.learning.open_set import Clusters
from xgait_proc.learning.predict import check_layout
from xgait_proc.report.page import Table


@dataclass(frozen=True, eq=False)
class Trained:
    card: ModelCard
    data: Dataset
    warnings: list[str]


def train(folders: Sequence[Path], run: Run, place: RunContext) -> Trained:
    """Train on all the data but what the run's split sets aside to make choices on."""
    data = Loader(find_captures(folders, place.out), place).load(run)
    split = run.split or data.strictest_split()
    if split.by in (AUDIT, *LEAKY):
        raise XgaitError(f"A model is not validated by '{split.by}'. Leave --split out.")
    check_run(run, split, data)
    # Nothing is tested here, so a fold's held-out side serves as validation.
    everything = np.arange(len(data.stored))
    folds = make_folds(data.pool, split, seed=run.seed)
    whole = [f for f in folds if set(np.delete(data.targets, f.test)) == set(data.targets)]
    if like_test := bool(whole) and len(whole[-1].test) < 0.4 * len(everything):
        held_out, validated_by = whole[-1].test, f"{split.by} ({whole[-1].name})"
    else:
        pool = replace(data.pool, classes=data.targets)
        held_out = pool.draw(everything, VALIDATION_SHARE, np.random.default_rng(run.seed))
        validated_by = "capture"
    rest, validation = (
        windows_of(side, data.window_counts)
        for side in (np.setdiff1d(everything, held_out), held_out)
    )
    sides = Partition(rest, validation, rest[:0], rest[:0], 0)
    lesson = make_lesson(run, data, sides, like_test=like_test, seed=run.seed)
    model, history = lesson.learn(place.out, _shown(place))
    accuracy = None
    if len(held_out):
        captures, pooled = pool_windows(validation[:, 0], model.probabilities(lesson.validation))
        accuracy = float(np.mean(pooled.argmax(1) == data.targets[captures]))
    clusters = Clusters.fit(model, lesson.train, lesson.classes)
    limit = clusters.limit(model, lesson.validation, data.pool.captures)
    model.absorb(lesson.train, lesson.validation, lesson.training)
    card = ModelCard(
        model=run.model,
        task=data.task,
        classes=tuple(data.classes),
        input=data.spec,
        shapes=lesson.train.shapes,
        limit=limit,
        captures=len(everything),
        simulated=data.simulated,
        seed=run.seed,
        validated_by=validated_by if len(held_out) else None,
        validation_accuracy=accuracy,
        converged=history.converged,
    )
    learnt = lesson.train + lesson.validation
    save_model(
        SavedModel(card, model, Clusters.fit(model, learnt, lesson.classes)), learnt, place.out
    )
    return _finish(card, data, place, confounds(data.pool, data.task))


def adapt(source: Path, folders: Sequence[Path], run: Run, place: RunContext) -> Trained:
    """Adapt a saved model to new captures. A class that it lacks is added."""
    card = read_card(source)
    if source.resolve() == place.out.resolve():
        raise XgaitError(f"--out is the model that is being adapted, {source}. Name a new folder.")
    if run.task not in (None, card.task):
        raise XgaitError(
            f"{source} recognises the {card.task}, not the {run.task}. Leave --task out."
        )
    run = run.model_copy(update={"task": card.task, "model": card.model})
    data = Loader(find_captures(folders, place.out), place).load(run, card.input)
    check_layout(data.stored[0], card)
    known = {name.casefold(): number for number, name in enumerate(card.classes)}
    added = [name for name in data.classes if name.casefold() not in known]
    classes = (*card.classes, *added)
    numbers = np.array(
        [known.get(n.casefold(), n in added and classes.index(n)) for n in data.classes]
    )
    new = data.samples(windows_of(np.arange(len(data.stored)), data.window_counts), card.shapes)
    new, earlier = replace(new, targets=numbers[new.targets]), exemplars(source, card)
    model = load_saved(source, len(added)).model
    training = Training(run.seed, epochs=run.epochs, minutes=run.minutes, progress=_shown(place))
    model.adapt(new, earlier, training, head=run.adapt == "head")
    changes = {
        "classes": classes,
        "captures": card.captures + len(data.stored),
        "simulated": card.simulated or data.simulated,
        "validated_by": None,
        "validation_accuracy": None,
        "adapted_from": str(source),
    }
    card, learnt = card.model_copy(update=changes), earlier + new
    save_model(
        SavedModel(card, model, Clusters.fit(model, learnt, len(classes))), learnt, place.out
    )
    return _finish(card, data, place, [])


def _shown(place: RunContext) -> Callable[[float], None]:
    return lambda share: place.progress("Training (%)", int(STEPS_SHOWN * share), STEPS_SHOWN)


def _finish(card: ModelCard, data: Dataset, place: RunContext, warnings: list[str]) -> Trained:
    Table(["file", "sha256"], data.digests.items()).write_csv(place.out / "inputs.csv")
    if not card.converged:
        warnings.append(
            "The model had not converged, and may gain from more --epochs or --minutes."
        )
    return Trained(card, data, warnings)
