"""Scores from class probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row for each thing scored under each seed."""

    truth: np.ndarray
    probabilities: np.ndarray
    """(row, class)."""
    groups: np.ndarray
    """The fold of each row."""
    clusters: np.ndarray
    """What rises and falls together: the held-out group if there are several, or the capture."""
    seeds: np.ndarray

    @property
    def correct(self) -> np.ndarray:
        return self.probabilities.argmax(1) == self.truth


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]
    chance: float
    """The accuracy of always naming the commonest class."""
    macro_f1: float
    eer: float
    classes: list[str]
    confusion: list[list[int]]
    """[true][predicted], summed over seeds."""
    far: dict[str, float]
    """For each class, the share of other classes' captures that were taken for it."""
    frr: dict[str, float]
    """For each class, the share of its captures that were taken for another."""
    by_group: dict[str, float]
    by_seed: dict[str, float]


def score(predictions: Predictions, classes: Sequence[str]) -> Scores:
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (predictions.truth, predictions.probabilities.argmax(1)), 1)
    hits, actual, named = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    tested = np.flatnonzero(actual)
    others = np.maximum(actual.sum() - actual, 1)
    return Scores(
        accuracy=float(predictions.correct.mean()),
        interval=interval(predictions),
        chance=float(actual.max() / actual.sum()),
        macro_f1=float(np.mean(2 * hits[tested] / (actual + named)[tested])),
        eer=equal_error_rate(predictions.truth, predictions.probabilities),
        classes=list(classes),
        confusion=confusion.tolist(),
        far={classes[k]: float((named - hits)[k] / others[k]) for k in tested.tolist()},
        frr={classes[k]: float(1 - hits[k] / actual[k]) for k in tested.tolist()},
        by_group=_means(predictions.correct, predictions.groups),
        by_seed=_means(predictions.correct, predictions.seeds),
    )


def interval(predictions: Predictions) -> tuple[float, float]:
    """A 95% interval for the accuracy on a new group, under a new seed.

    Captures of one group rise and fall together, so the variance is taken between groups, with
    Student's t for how few they are. The interval is never narrower than Wilson's for independent
    captures. Seeds test the same captures again, so they add variance and no captures.
    """
    correct = predictions.correct
    accuracy = correct.mean()
    by_seed = list(_means(correct, predictions.seeds).values())
    count = len(correct) / len(by_seed)
    _, group_of = np.unique(predictions.clusters, return_inverse=True)
    excess = np.bincount(group_of, correct - accuracy) / len(correct)
    squares = 0.0
    if (groups := len(excess)) > 1:
        squares += special.stdtrit(groups - 1, 0.975) ** 2 * groups / (groups - 1) * excess @ excess
    if (seeds := len(by_seed)) > 1:
        squares += special.stdtrit(seeds - 1, 0.975) ** 2 * np.var(by_seed, ddof=1) / seeds
    pull = Z_95**2 / count
    centre = (accuracy + pull / 2) / (1 + pull)
    wilson = np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4) / (1 + pull)
    low = min(accuracy - np.sqrt(squares), centre - wilson)
    high = max(accuracy + np.sqrt(squares), centre + wilson)
    return float(max(low, 0)), float(min(high, 1))


def equal_error_rate(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """Where false accepts equal false rejects, with every row claiming every class in turn."""
    genuine = np.arange(probabilities.shape[1]) == truth[:, None]
    own, foreign = np.sort(probabilities[genuine]), np.sort(probabilities[~genuine])
    thresholds = np.r_[np.unique(probabilities), np.inf]
    rejected = np.searchsorted(own, thresholds) / len(own)
    accepted = 1 - np.searchsorted(foreign, thresholds) / len(foreign)
    return float(np.interp(0, rejected - accepted, rejected))


def pool_windows(captures: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each capture once, with the mean probabilities of its windows."""
    distinct, row, counts = np.unique(captures, return_inverse=True, return_counts=True)
    sums = np.zeros((len(distinct), probabilities.shape[1]))
    np.add.at(sums, row, probabilities)
    return distinct, sums / counts[:, None]


def _means(correct: np.ndarray, keys: np.ndarray) -> dict[str, float]:
    distinct, row = np.unique(keys, return_inverse=True)
    means = np.bincount(row, correct) / np.bincount(row)
    return dict(zip(map(str, distinct), means.tolist(), strict=True))
