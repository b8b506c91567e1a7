"""The captures of one run with their features and classes, ready to be split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.feature_files import StoredFeatures
from xgait_proc.learning.data.features import RunContext, extract, recording_file, sample_shapes
from xgait_proc.learning.data.labelling import check_classes, chosen_captures, with_wanted_class
from xgait_proc.learning.data.pool import Pool
from xgait_proc.learning.data.samples import Samples, Shapes, captures_of
from xgait_proc.learning.data.splits import supported_splits
from xgait_proc.learning.data.takes import Takes, find_takes
from xgait_proc.learning.evaluation.experiment import Run, Split
from xgait_proc.learning.inputs.spec import PROFILE, InputSpec, choose_input
from xgait_proc.learning.inputs.transforms import STATIC_REMOVED
from xgait_proc.learning.models.catalogue import check_model
from xgait_proc.learning.models.names import DEFAULT, LOGISTIC, NEAREST

RAW_CHANNEL_INPUTS = ("csi", "fr3", "fr3-summary")
"""These hold the standing channel itself, and lose it through a transform."""


@dataclass(frozen=True, eq=False)
class Dataset:
    task: str
    """What is scored: the run's task, or the label that it is collapsed to."""
    spec: InputSpec
    pool: Pool
    stored: list[StoredFeatures]
    classes: list[str]
    """What models learn."""
    targets: np.ndarray
    """Each capture's index into `classes`."""
    scored_as: list[str]
    """For each class, the one that it counts as."""
    problems: dict[str, str]
    """By capture, why it or some of its links are left out."""
    reads_profile: bool = True
    """Whether models get the part that describes the standing channel."""

    @cached_property
    def files(self) -> list[str]:
        return [each.file for each in self.stored]

    @cached_property
    def window_counts(self) -> np.ndarray:
        return np.array([each.windows for each in self.stored])

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(self.pool.classes.tolist()).items()))

    @property
    def digests(self) -> dict[str, str]:
        """The SHA-256 of each recording that is read, by its path."""
        return {
            str(recording_file(capture.files[link])): digest
            for capture, stored in zip(self.pool.captures, self.stored, strict=True)
            for link, digest in stored.digests.items()
        }

    @property
    def simulated(self) -> bool:
        return any(capture.simulated for capture in self.pool.captures)

    def strictest_split(self) -> Split:
        return Split(by=supported_splits(self.pool, self.task)[0])

    def shapes(self, index: np.ndarray) -> Shapes:
        shapes = sample_shapes([self.stored[capture] for capture in captures_of(index)])
        return {part: s for part, s in shapes.items() if self.reads_profile or part != PROFILE}

    def samples(self, index: np.ndarray, shapes: Shapes) -> Samples:
        return Samples(self.files, shapes, index, self.targets[index[:, 0]])


class Loader:
    """Makes the datasets of an experiment's runs, reading each capture's features once."""

    def __init__(self, captures: Sequence[CaptureEntry], context: RunContext) -> None:
        self._captures = captures
        self._context = context
        self._takes: dict[tuple[InputSpec, tuple[CaptureEntry, ...]], Takes] = {}
        self._stored: dict[InputSpec, dict[CaptureEntry, StoredFeatures]] = {}

    def load(self, run: Run, spec: InputSpec | None = None) -> Dataset:
        """Return a run's dataset.

        :param spec: the input, if it is already fixed. One class is then enough, as in adapting.
        """
        task = run.checked_task()
        captures = chosen_captures(self._captures, run)
        problems = {c.name: c.problem or f"it has no {task}" for c in captures if not c.label(task)}
        captures = with_wanted_class(captures, run)
        if not spec:
            check_classes(task, captures)
        chosen = spec or self._choose_input(run, captures)
        stored = self._features(captures, chosen)
        problems |= {c.name: "; ".join(stored[c].problems.values()) for c in captures}
        if not (usable := [capture for capture in captures if stored[capture].shapes]):
            raise XgaitError(
                f"No capture gives the input '{chosen.name}'. "
                f"The first, {captures[0].name}: {problems[captures[0].name]}"
            )
        names, targets = np.unique([str(c.label(task)) for c in usable], return_inverse=True)
        classes = names.tolist()
        if not spec and len(classes) < 2:
            lost = next(capture for capture in captures if not stored[capture].shapes)
            raise XgaitError(
                f"Only captures of the {task} '{classes[0]}' are usable, so there is nothing to "
                f"tell apart. The first of the others, {lost.name}: {problems[lost.name]}"
            )
        scored_as = _collapsed(usable, task, run.collapse, classes) if run.collapse else classes
        if run.shuffle_labels:
            targets = np.random.default_rng(run.seed).permutation(targets)
        kept = [stored[capture] for capture in usable]
        key = chosen, tuple(usable)
        if key not in self._takes:
            self._takes[key] = find_takes(usable, kept)
        pool = Pool(usable, np.array(scored_as)[targets], self._takes[key])
        problems = {name: problem for name, problem in problems.items() if problem}
        return Dataset(
            run.collapse or task, chosen, pool, kept, classes, targets, scored_as, problems
        )

    def without_standing_channel(self, run: Run, data: Dataset) -> Dataset:
        """Return the dataset with only what moves, unless the run asks for the channel by name."""
        if run.model == NEAREST or run.transform:
            return data
        if data.spec.name in RAW_CHANNEL_INPUTS:
            data = self.load(run, data.spec.model_copy(update={"transform": STATIC_REMOVED}))
        return replace(data, reads_profile=False)

    def _choose_input(self, run: Run, captures: list[CaptureEntry]) -> InputSpec:
        model = self._context.model(run.model)
        if run.predictions:  # The input only decides which captures are usable.
            return choose_input(run, captures)
        if isinstance(model, str):
            spec = choose_input(run, captures)
            check_model(model, spec)
            return spec
        return stackable_input(run, captures, as_images=model.is_network)

    def _features(
        self, captures: list[CaptureEntry], spec: InputSpec
    ) -> dict[CaptureEntry, StoredFeatures]:
        known = self._stored.setdefault(spec, {})
        if any(capture not in known for capture in captures):
            known |= zip(captures, extract(captures, spec, self._context), strict=True)
        return known


def stackable_input(run: Run, captures: Sequence[CaptureEntry], *, as_images: bool) -> InputSpec:
    """Choose an input for a user's model, as for our networks or else as for our default."""
    like = LOGISTIC if as_images or run.transform else DEFAULT
    spec = choose_input(run.model_copy(update={"model": like}), captures)
    return spec.model_copy(update={"one_grid": spec.name == "doppler"})


def _collapsed(
    captures: list[CaptureEntry], task: str, label: str, classes: list[str]
) -> list[str]:
    """Return the value of a coarser label for each class."""
    coarse: dict[str | None, str] = {}
    for capture in captures:
        value = capture.label(label)
        if not value or coarse.setdefault(capture.label(task), value) != value:
            raise XgaitError(
                f"Cannot collapse {task} to {label}: '{capture.label(task)}' has no single {label} "
                f"(see {capture.name}). Choose a label that follows from the {task}."
            )
    if len(set(coarse.values())) < 2:
        raise XgaitError(f"Collapsed to {label}, every capture is of one class. Leave it out.")
    return [coarse[name] for name in classes]
