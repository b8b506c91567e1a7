"""Training and testing one fold under one seed: here, on every core, or on a cluster."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from rigs import XgaitError
from sessions.storage.atomic import write_atomically
from xgait_proc.batch.parallel import map_items, usable_cores
from xgait_proc.code_digest import code_digest
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.samples import Samples
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.models.base import Classifier, History, Training, unwatched
from xgait_proc.learning.models.catalogue import NETWORKS, build

STEPS_SHOWN = 100
MAX_WORKERS = 4
"""Unless more are asked for: each holds torch and a fold's descriptors in memory."""


@dataclass(frozen=True, eq=False)
class TrainingSpec:
    """Everything that a trained model depends on. The test side is no part of it."""

    model: str
    spec: InputSpec
    classes: int
    train: Samples
    validation: Samples
    training: Training

    @cached_property
    def key(self) -> str:
        training = self.training
        settings = training.seed, training.like_test, training.epochs, training.minutes
        facts = code_digest(), self.model, self.classes, settings
        return _digest(repr(facts), self.train, self.validation)

    def untrained(self) -> Classifier:
        return build(self.model, self.spec, self.train.shapes, self.classes, self.training.seed)

    def learn(self, out: Path, progress: Callable[[float], None]) -> tuple[Classifier, History]:
        """Train, going on from a checkpoint under `out` if there is one."""
        model, checkpoint = self.untrained(), out / "fits" / f"{self.key}.checkpoint"
        training = replace(self.training, checkpoint=checkpoint, progress=progress)
        return model, model.learn(self.train, self.validation, training)


@dataclass(frozen=True, eq=False)
class FoldOutcome:
    probabilities: np.ndarray
    """(test sample, class)."""
    history: History
    parameters: int
    seconds: float


@dataclass(frozen=True, eq=False)
class FoldJob:
    lesson: TrainingSpec
    tuning: Samples
    head_only: bool
    test: Samples
    out: Path
    keep_model: bool
    """Other points of a sweep adapt the same trained model."""

    @cached_property
    def file(self) -> Path:
        head = self.head_only and len(self.tuning) > 0
        key = _digest(f"{self.lesson.key} {head}", self.tuning, self.test)
        return self.out / "fits" / f"{key}.safetensors"


def run_fits(fits: Sequence[FoldJob], place: RunContext) -> dict[Path, FoldOutcome | str]:
    """Each fit's outcome by its file, or why it failed. Finished ones are not run again."""
    distinct = {fit.file: fit for fit in fits}
    done: dict[Path, FoldOutcome | str] = {f: found for f in distinct if (found := _read(f))}
    todo = [fit for file, fit in distinct.items() if file not in done]

    def show(share: float = 0.0) -> None:
        steps = STEPS_SHOWN * (len(done) + share) / len(distinct)
        place.progress("Training (%)", int(steps), STEPS_SHOWN)

    # A network already fills every core or the GPU, and in this process it can show its epochs.
    spread = bool(place.scheduler) or (place.jobs or 1) > 1
    here = [fit for fit in todo if fit.lesson.model in NETWORKS and not spread]
    away = [fit for fit in todo if fit.lesson.model not in NETWORKS or spread]
    if todo:
        show()
    for number, outcome in map_items(
        _run,
        away,
        on_crash=lambda fit: "Training crashed, perhaps for want of memory. Try --jobs 1.",
        jobs=place.jobs or (MAX_WORKERS if usable_cores() > MAX_WORKERS else None),
        scheduler=place.scheduler if away else None,
    ):
        done[away[number].file] = outcome
        show()
    for fit in here:
        done[fit.file] = _run(fit, lambda share: show(0.99 * share))
        show()
    return done


def _run(fit: FoldJob, progress: Callable[[float], None] = unwatched) -> FoldOutcome | str:
    began, lesson = time.monotonic(), fit.lesson
    try:
        model, history = _trained(fit, progress)
        if len(fit.tuning):
            earlier = lesson.train + lesson.validation.known()
            model.adapt(fit.tuning, earlier, lesson.training, head=fit.head_only)
        else:
            model.absorb(lesson.train, lesson.validation, lesson.training)
        probabilities = model.probabilities(fit.test)
    except torch.OutOfMemoryError:
        return (
            "The GPU ran out of memory. Pool the input with --bins 64, or choose a smaller model."
        )
    except (XgaitError, OSError) as problem:
        return str(problem)
    learnt = np.isin(np.arange(lesson.classes), np.r_[lesson.train.targets, fit.tuning.targets])
    probabilities = (probabilities + 1e-30) * learnt
    probabilities /= probabilities.sum(1, keepdims=True)
    facts = {
        "history": asdict(history),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "seconds": time.monotonic() - began,
    }
    tensors = {"probabilities": torch.tensor(probabilities).contiguous()}
    write_atomically(fit.file, save(tensors, {"facts": json.dumps(facts)}), sync=False)
    return _outcome(probabilities, facts)


def _trained(fit: FoldJob, progress: Callable[[float], None]) -> tuple[Classifier, History]:
    file = fit.out / "fits" / f"{fit.lesson.key}.model"
    try:
        with safe_open(file, "pt") as stored:
            history = History(**json.loads(stored.metadata()["history"]))
        model = fit.lesson.untrained()
        model.restore(load_file(file))
    except (SafetensorError, OSError):
        model, history = fit.lesson.learn(fit.out, progress)
        if fit.keep_model:
            write_atomically(
                file, save(model.snapshot(), {"history": json.dumps(asdict(history))}), sync=False
            )
    return model, history


def _read(file: Path) -> FoldOutcome | None:
    try:
        with safe_open(file, "numpy") as stored:
            facts = json.loads(stored.metadata()["facts"])
            return _outcome(stored.get_tensor("probabilities"), facts)
    except (SafetensorError, OSError):
        return None


def _outcome(probabilities: np.ndarray, facts: dict) -> FoldOutcome:
    return FoldOutcome(
        probabilities, History(**facts["history"]), facts["parameters"], facts["seconds"]
    )


def _digest(text: str, *sides: Samples) -> str:
    """A feature file's name already stands for its recordings and its input's settings."""
    digest = hashlib.sha256(text.encode())
    for side in sides:
        names = [side.files[capture][-36:] for capture in side.index[:, 0].tolist()]
        domains = None if side.domains is None else side.domains.tolist()
        facts = side.shapes, names, side.index[:, 1].tolist(), side.targets.tolist(), domains
        digest.update(repr(facts).encode())
    return digest.hexdigest()[:32]
