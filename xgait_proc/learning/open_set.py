"""How far a capture lies from every class that a model knows, which lets it answer "unknown"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.samples import Samples, pool_windows
from xgait_proc.learning.models.base import Classifier, TrainingOptions

PERSON_TASK = "user"
MIN_CONFIDENCE = 0.5
STRANGERS_NAMED = 0.07
"""For people, the share of held-out people's captures that fall within the limit. New strangers
are named somewhat more often, since a study's few people do not show all the ways to be alike."""
ACCEPTED_SHARE = 0.95
"""For other tasks, the share of validation captures that fall within the limit."""
MAX_REFITS = 5
MAX_GALLERY_REFITS = 20
FULL_WALK_M = 5.0
"""Under the `gait` input, a shorter walk strays further from its walker's usual gait."""
VARIANCE_FLOOR_SHARE = 0.1
"""This share of the mean variance is added to each, so that no one dimension decides alone."""
MAX_SAMPLES = 20_000
MAX_WIDTH = 1024


@dataclass(frozen=True, eq=False)
class Clusters:
    """Where each class's captures lie in a model's embedding."""

    centres: np.ndarray
    """The class means, as (class, dimension)."""
    spread: np.ndarray
    """Each dimension's standard deviation within classes."""

    @classmethod
    def fit(cls, model: Classifier, samples: Samples, classes: int) -> Self:
        samples = samples.thinned(MAX_SAMPLES)
        points = _embedded(model, samples)
        targets = samples.targets
        members = np.eye(classes, dtype=np.float32)[targets]
        centres = members.T @ points / np.maximum(members.sum(0), 1)[:, None]
        variance = np.var(points - centres[targets], axis=0)
        return cls(centres, np.sqrt(variance + VARIANCE_FLOOR_SHARE * variance.mean() + 1e-12))

    def distances(
        self, model: Classifier, samples: Samples, captures: Sequence[CaptureEntry] = ()
    ) -> np.ndarray:
        """Return each capture's distance from each class, as (capture, class).

        It is in standard deviations, or else the log of how much likelier a stranger is.

        :param captures: those that the samples' index counts, for the `gait` input.
        """
        if model.scores_against_strangers:
            return -pool_windows(samples.index[:, 0], model.scores(samples)[:, 0])[1]
        numbers, points = pool_windows(samples.index[:, 0], _embedded(model, samples))
        squares = [np.mean(((points - centre) / self.spread) ** 2, 1) for centre in self.centres]
        distances = np.sqrt(np.transpose(squares))
        if "gait" in samples.shapes and captures:
            distances *= [[_share_of_full_walk(captures[number])] for number in numbers]
        return distances

    def is_plausible(self) -> bool:
        finite = np.isfinite(self.centres).all() and np.isfinite(self.spread).all()
        return bool(finite and self.centres.any(1).all() and np.all(self.spread > 0))

    def limit(
        self, model: Classifier, validation: Samples, captures: Sequence[CaptureEntry]
    ) -> float | None:
        """Return the distance within which nearly all captures of known classes fall."""
        if not len(validation):
            return None
        distances = self.distances(model, validation, captures).min(1)
        return float(np.quantile(distances, ACCEPTED_SHARE, method="higher"))


def stranger_limit(
    model: Classifier, learnt: Samples, classes: int, untrained: Callable[[], Classifier] | None
) -> float:
    """Return the distance within which few strangers come, for a model's final fit.

    Each person in turn stands for a stranger.

    :param untrained: makes the model anew, to be fitted without that person. Where that costs too
        much it is None, and the distance is to the other people of the model that knows them all.
    """
    people = np.unique(learnt.targets)
    clusters = Clusters.fit(model, learnt, classes)
    # Most models cannot be fitted to a single person.
    if len(people) < 3 and not model.scores_against_strangers:
        untrained = None
    batches = MAX_GALLERY_REFITS if model.scores_against_strangers else MAX_REFITS
    distances = []
    for strangers in np.array_split(
        people, min(len(people), batches) if untrained else len(people)
    ):
        is_stranger = np.isin(learnt.targets, strangers)
        if untrained:
            model = untrained()
            model.fit(learnt[~is_stranger], learnt[:0], TrainingOptions())
            clusters = Clusters.fit(model, learnt[~is_stranger], classes)
        known = np.setdiff1d(people, strangers)
        distances.append(clusters.distances(model, learnt[is_stranger])[:, known].min(1))
    return float(np.quantile(np.concatenate(distances), STRANGERS_NAMED, method="lower"))


def _share_of_full_walk(capture: CaptureEntry) -> float:
    if not capture.rig or not capture.trial or capture.trial.id.path not in capture.rig.paths:
        return 1
    return min(capture.rig.paths[capture.trial.id.path].length / FULL_WALK_M, 1)


def _embedded(model: Classifier, samples: Samples) -> np.ndarray:
    """Return the samples' embedding, thinned to at most `MAX_WIDTH` dimensions."""
    chunks = []
    for outputs in model.outputs(samples):
        stride = outputs.embedding.shape[1] // MAX_WIDTH + 1
        chunks.append(outputs.embedding[:, ::stride].copy())
    return np.concatenate(chunks)
