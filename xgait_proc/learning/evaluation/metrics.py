"""Scores from class probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from xgait_proc.intervals import mean_margin

Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row for each thing scored under each seed."""

    truth: np.ndarray
    probabilities: np.ndarray
    """The probabilities as (row, class)."""
    groups: np.ndarray
    """The fold of each row."""
    clusters: np.ndarray
    """Rows of one cluster have related errors. It is the held-out group, or else the take."""
    seeds: np.ndarray
    takes: np.ndarray
    """Rows of one take count as one observation in the interval."""
    has_scores: bool = True
    """It is false where only the answers are known, as probabilities of 0 and 1."""

    @property
    def correct(self) -> np.ndarray:
        return self.probabilities.argmax(1) == self.truth


@dataclass(frozen=True)
class Scores:
    """Every score is a share from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]
    chance: float
    """The accuracy of always naming the commonest class."""
    macro_f1: float
    eer: float | None
    """The equal error rate, which needs probabilities."""
    classes: list[str]
    confusion: list[list[int]]
    """Counts as [true][predicted], summed over seeds."""
    far: dict[str, float]
    """For each class, the share of other classes' captures that were taken for it."""
    frr: dict[str, float]
    """For each class, the share of its captures that were taken for another."""
    by_group: dict[str, float]
    by_seed: dict[str, float]


def score(predictions: Predictions, classes: Sequence[str]) -> Scores:
    truth = predictions.truth
    named = predictions.probabilities.argmax(1)
    tested = np.unique(truth)
    confusion = metrics.confusion_matrix(truth, named, labels=np.arange(len(classes)))
    far = {}
    frr = {}
    against_rest = metrics.multilabel_confusion_matrix(truth, named, labels=tested)
    for target, counts in zip(tested.tolist(), against_rest.tolist(), strict=True):
        (true_rejects, false_accepts), (false_rejects, true_accepts) = counts
        far[classes[target]] = false_accepts / max(false_accepts + true_rejects, 1)
        frr[classes[target]] = false_rejects / (false_rejects + true_accepts)
    return Scores(
        accuracy=float(metrics.accuracy_score(truth, named)),
        interval=interval(predictions),
        chance=float(np.bincount(truth).max() / len(truth)),
        macro_f1=float(metrics.f1_score(truth, named, labels=tested, average="macro")),
        eer=equal_error_rate(truth, predictions.probabilities) if predictions.has_scores else None,
        classes=list(classes),
        confusion=confusion.tolist(),
        far=far,
        frr=frr,
        by_group=_means(predictions.correct, predictions.groups),
        by_seed=_means(predictions.correct, predictions.seeds),
    )


def interval(predictions: Predictions) -> tuple[float, float]:
    """Return a 95% interval for the accuracy on a new group, under a new seed.

    The errors of one group are related, so the variance is taken between groups, with Student's t
    for how few they are. The interval is never narrower than Wilson's for independent takes. Seeds
    test the same takes again, so they add variance and no observations.
    """
    correct = predictions.correct
    accuracy = correct.mean()
    margin = _margin(correct.astype(float), predictions, predictions.clusters)
    seeds = len(np.unique(predictions.seeds))
    observations = np.unique(np.column_stack([predictions.seeds, predictions.takes]), axis=0)
    wilson_low, wilson_high = _wilson_95(accuracy, len(observations) / seeds)
    low = min(accuracy - margin, wilson_low)
    high = max(accuracy + margin, wilson_high)
    return float(max(low, 0)), float(min(high, 1))


def paired_difference(one: Predictions, other: Predictions) -> tuple[float, float, float]:
    """Return one's gain in accuracy over another on the same rows, and its 95% interval.

    As for an accuracy, the interval is taken between groups, and is never narrower than between
    takes. It also allows for a disagreement too rare to have shown, by the rule of three.
    """
    gains = one.correct.astype(float) - other.correct
    margins = [_margin(gains, one, clusters) for clusters in (one.clusters, one.takes)]
    margin = max(*margins, 3 / len(np.unique(one.takes)))
    gain = float(gains.mean())
    return gain, max(gain - margin, -1), min(gain + margin, 1)


def error_tradeoff(truth: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the false accept and false reject rates, with each row claiming each class in turn."""
    genuine = np.arange(probabilities.shape[1]) == truth[:, None]
    false_accepts, true_accepts, _ = metrics.roc_curve(genuine.ravel(), probabilities.ravel())
    return false_accepts, 1 - true_accepts


def equal_error_rate(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the rate at which false accepts equal false rejects."""
    false_accepts, false_rejects = error_tradeoff(truth, probabilities)
    return float(np.interp(0, false_accepts - false_rejects, false_accepts))


def _margin(values: np.ndarray, predictions: Predictions, clusters: np.ndarray) -> float:
    """Combine the margins between clusters and between seeds."""
    margins = mean_margin(values, clusters), mean_margin(values, predictions.seeds)
    return math.hypot(*(margin or 0 for margin in margins))


def _wilson_95(share: float, count: float) -> tuple[float, float]:
    correction = Z_95**2 / count
    centre = (share + correction / 2) / (1 + correction)
    margin = np.sqrt(correction * share * (1 - share) + correction**2 / 4) / (1 + correction)
    return centre - margin, centre + margin


def _means(correct: np.ndarray, keys: np.ndarray) -> dict[str, float]:
    distinct, row = np.unique(keys, return_inverse=True)
    means = np.bincount(row, correct) / np.bincount(row)
    return dict(zip(map(str, distinct), means.tolist(), strict=True))
