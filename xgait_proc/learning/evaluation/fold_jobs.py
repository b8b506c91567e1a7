"""Training and testing one fold under one seed: here, on every core, or on a cluster."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from rigs import XgaitError
from sessions.storage.atomic import write_atomically
from xgait_proc.batch.parallel import map_items, usable_cores
from xgait_proc.code_digest import code_digest
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.samples import Samples
from xgait_proc.learning.data.stacking import stacked_shape
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.models.base import (
    Classifier,
    History,
    State,
    TrainingOptions,
    ignore_progress,
)
from xgait_proc.learning.models.catalogue import Model, build, is_network, is_quick
from xgait_proc.learning.open_set import Clusters, stranger_limit

FITS_FOLDER = "fits"
DEFAULT_MAX_WORKERS = 4
"""Each worker holds a fold's descriptors in memory."""
MIN_PROBABILITY = 1e-30


@dataclass(frozen=True, eq=False)
class TrainingSpec:
    """Everything that a trained model depends on. The test side is no part of it."""

    model: Model
    input: InputSpec
    classes: int
    train: Samples
    validation: Samples
    options: TrainingOptions

    @cached_property
    def key(self) -> str:
        options = self.options
        settings = options.seed, options.validation_like_test, options.epochs, options.minutes
        model = self.model
        if not isinstance(model, str):
            shape = stacked_shape(self.train.shapes)
            model = f"{model.name} {model.digest(shape=shape, classes=self.classes)}"
        facts = code_digest(), model, self.classes, settings
        return _digest(repr(facts), self.train, self.validation)

    def untrained(self) -> Classifier:
        return build(self.model, self.input, self.train.shapes, self.classes, self.options.seed)

    def fit(self, out: Path, progress: Callable[[float], None]) -> tuple[Classifier, History]:
        """Train, going on from a checkpoint under `out` if there is one."""
        model = self.untrained()
        checkpoint = out / FITS_FOLDER / f"{self.key}.checkpoint"
        options = replace(self.options, checkpoint=checkpoint, progress=progress)
        return model, model.fit(self.train, self.validation, options)


@dataclass(frozen=True, eq=False)
class FoldOutcome:
    probabilities: np.ndarray
    """The probabilities as (test sample, class)."""
    history: History
    parameters: int
    seconds: float
    margins: np.ndarray | None = None
    """In an open set, how far each test capture lies within the limit for strangers."""


@dataclass(frozen=True, eq=False)
class FoldJob:
    training: TrainingSpec
    tuning: Samples
    head_only: bool
    test: Samples
    out: Path
    keep_model: bool
    """Whether other points of a sweep adapt the same trained model."""
    open_set: bool = False

    @cached_property
    def file(self) -> Path:
        tunes_head = self.head_only and len(self.tuning) > 0
        key = _digest(f"{self.training.key} {tunes_head} {self.open_set}", self.tuning, self.test)
        return self.out / FITS_FOLDER / f"{key}.safetensors"


def run_jobs(jobs: Sequence[FoldJob], context: RunContext) -> dict[Path, FoldOutcome | str]:
    """Return each job's outcome, or why it failed, by its file. Finished ones are not run again."""
    distinct = {job.file: job for job in jobs}
    done: dict[Path, FoldOutcome | str] = {}
    in_process = []
    in_workers = []
    # A network already fills every core or the GPU, and in this process it can show its epochs.
    workers_asked_for = context.scheduler is not None or (context.jobs or 1) > 1
    for file, job in distinct.items():
        if outcome := _read_outcome(file):
            done[file] = outcome
        elif is_network(job.training.model) and not workers_asked_for:
            in_process.append(job)
        else:
            in_workers.append(job)

    def show(share_of_job: float = 0.0) -> None:
        context.show_training((len(done) + min(share_of_job, 0.99)) / len(distinct))

    if len(done) < len(distinct):
        show()
    workers = context.jobs
    if workers is None and usable_cores() > DEFAULT_MAX_WORKERS:
        workers = DEFAULT_MAX_WORKERS
    for number, result in map_items(
        _run,
        in_workers,
        on_crash=lambda job: "Training crashed, perhaps for want of memory. Try --jobs 1.",
        jobs=workers,
        scheduler=context.scheduler if in_workers else None,
    ):
        done[in_workers[number].file] = result
        show()
    for job in in_process:
        done[job.file] = _run(job, show)
        show()
    return done


def encode_state(state: State, metadata: dict[str, str] | None = None) -> bytes:
    """Return a model's arrays as safetensors, which takes every array to be in C order."""
    return save({name: np.array(array, order="C") for name, array in state.items()}, metadata)


def _run(job: FoldJob, progress: Callable[[float], None] = ignore_progress) -> FoldOutcome | str:
    began = time.monotonic()
    training = job.training
    try:
        model, history = _trained_model(job, progress)
        if len(job.tuning):
            earlier = training.train + training.validation.known()
            model.adapt(job.tuning, earlier, training.options, head_only=job.head_only)
        else:
            model.refit(training.train, training.validation, training.options)
        probabilities = model.probabilities(job.test) + MIN_PROBABILITY
        arrays = {"margins": _margins(job, model)} if job.open_set else {}
    except (XgaitError, OSError) as problem:
        return str(problem)
    learnt = np.r_[training.train.targets, job.tuning.targets]
    probabilities[:, np.setdiff1d(np.arange(training.classes), learnt)] = 0
    probabilities /= probabilities.sum(1, keepdims=True)
    facts = {
        "history": asdict(history),
        "parameters": model.parameter_count,
        "seconds": time.monotonic() - began,
    }
    arrays["probabilities"] = probabilities
    content = encode_state(arrays, {"facts": json.dumps(facts)})
    write_atomically(job.file, content, sync=False)
    return _outcome(arrays, facts)


def _margins(job: FoldJob, model: Classifier) -> np.ndarray:
    training = job.training
    learnt = training.train + training.validation.known() + job.tuning
    untrained = training.untrained if is_quick(training.model) else None
    limit = stranger_limit(model, learnt, training.classes, untrained)
    distances = Clusters.fit(model, learnt, training.classes).distances(model, job.test)
    return limit - distances[:, np.unique(learnt.targets)].min(1)


def _trained_model(job: FoldJob, progress: Callable[[float], None]) -> tuple[Classifier, History]:
    file = job.out / FITS_FOLDER / f"{job.training.key}.model"
    try:
        with safe_open(file, "numpy") as stored:
            history = History(**json.loads(stored.metadata()["history"]))
        model = job.training.untrained()
        model.restore(load_file(file))
    except (SafetensorError, OSError):
        model, history = job.training.fit(job.out, progress)
        if job.keep_model:
            content = encode_state(model.state(), {"history": json.dumps(asdict(history))})
            write_atomically(file, content, sync=False)
    return model, history


def _read_outcome(file: Path) -> FoldOutcome | None:
    try:
        with safe_open(file, "numpy") as stored:
            facts = json.loads(stored.metadata()["facts"])
        arrays = load_file(file)
    except (SafetensorError, OSError):
        return None
    # A power cut can leave a file of the right size that is partly zeros.
    return _outcome(arrays, facts) if np.allclose(arrays["probabilities"].sum(1), 1) else None


def _outcome(arrays: State, facts: dict[str, Any]) -> FoldOutcome:
    history = History(**facts["history"])
    return FoldOutcome(
        arrays["probabilities"],
        history,
        facts["parameters"],
        facts["seconds"],
        arrays.get("margins"),
    )


def _digest(text: str, *sides: Samples) -> str:
    """Digest samples by their feature files' names, which stand for recordings and settings."""
    digest = hashlib.sha256(text.encode())
    for side in sides:
        names = [Path(side.files[capture]).name for capture in side.index[:, 0].tolist()]
        domains = None if side.domains is None else side.domains.tolist()
        facts = side.shapes, names, side.index[:, 1].tolist(), side.targets.tolist(), domains
        digest.update(repr(facts).encode())
    return digest.hexdigest()[:32]
