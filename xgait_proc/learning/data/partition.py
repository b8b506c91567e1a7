"""From a fold of captures to windows, with what a run borrows from the held-out side."""

from dataclasses import dataclass

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.captures import check_labels, matches
from xgait_proc.learning.data.splits import LEAKY, VALIDATION_SHARE, Fold, Pool
from xgait_proc.learning.evaluation.experiment import Run


@dataclass(frozen=True, eq=False)
class Partition:
    """Each side is (sample, capture or window)."""

    train: np.ndarray
    validation: np.ndarray
    tuning: np.ndarray
    """What a trained model is then adapted on."""
    test: np.ndarray
    borrowed: int
    """How many windows of the held-out side the model learns from."""


def is_leaky(run: Run) -> bool:
    same = run.source == "same-captures" and bool(run.share or run.shots)
    return same or bool(run.split and run.split.by in LEAKY)


def windows_of(captures: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(sample, capture or window) for every window of these captures."""
    sizes = counts[captures]
    within = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.column_stack([np.repeat(captures, sizes), within])


def partition(pool: Pool, fold: Fold, counts: np.ndarray, run: Run, *, seed: int) -> Partition:
    """Cut a fold into windows. Unless the run is leaky, the result is checked once more.

    :param counts: (capture,): how many windows each has.
    """
    rng = np.random.default_rng(seed)
    protocol = run.split.by if run.split else ""
    if is_leaky(run) and counts.max() < 2:
        raise XgaitError("A leaky protocol needs several windows of a capture. Add --windows 6.")
    if protocol == "random-windows":
        return _random_windows(counts, rng)
    known = _known(pool, fold.test, run)
    held_out = np.setdiff1d(fold.test, known)
    reserve = pool.draw(held_out, run.reserved, rng) if run.reserved else held_out[:0]
    train, validation, spare, test = (
        windows_of(side, counts)
        for side in (
            np.r_[fold.train, known],
            fold.validation,
            reserve,
            np.setdiff1d(held_out, reserve),
        )
    )
    if protocol == "leak-1":
        taken = test[:, 1] == rng.integers(np.maximum(counts, 2))[test[:, 0]]
        borrowed, test = test[taken], test[~taken]
    elif run.source == "same-captures":
        taken = _take(pool, test, np.r_[spare, test], run, rng)
        borrowed, test = test[taken], test[~taken]
    else:
        borrowed = spare[_take(pool, spare, np.r_[spare, test], run, rng)]
    if (run.share or run.shots) and not (len(borrowed) and len(test)):
        raise XgaitError(
            f"'{fold.name}' has too few captures of each class to both adapt on and test. "
            "Record two or more of each."
        )
    if not is_leaky(run):
        learnt = np.unique(np.r_[train, borrowed][:, 0])
        pool.check_apart(learnt, np.unique(validation[:, 0]), np.unique(test[:, 0]))
    if protocol == "leak-1" or run.adapt == "mix":
        return Partition(np.r_[train, borrowed], validation, test[:0], test, len(borrowed))
    return Partition(train, validation, borrowed, test, len(borrowed))


def _random_windows(counts: np.ndarray, rng: np.random.Generator) -> Partition:
    everything = rng.permutation(windows_of(np.arange(len(counts)), counts))
    fifth = max(round(VALIDATION_SHARE * len(everything)), 1)
    test, validation, train = np.split(everything, [fifth, 2 * fifth])
    return Partition(train, validation, test[:0], test, 0)


def _known(pool: Pool, held_out: np.ndarray, run: Run) -> np.ndarray:
    chosen = held_out if run.known else held_out[:0]
    for name, values in run.known.items():
        check_labels(name, pool.captures)
        chosen = chosen[[matches(pool.captures[i].label(name), values) for i in chosen]]
    return chosen


def _take(
    pool: Pool, source: np.ndarray, held_out: np.ndarray, run: Run, rng: np.random.Generator
) -> np.ndarray:
    """A mask of the windows to adapt on. For one seed, a larger draw contains each smaller one."""
    taken = np.zeros(len(source), bool)
    order = rng.permutation(len(source))
    classes, held_out_classes = pool.classes[source[order, 0]], pool.classes[held_out[:, 0]]
    for value in np.unique(classes):
        members = order[classes == value]
        wanted = run.shots or int(np.ceil(run.share * (held_out_classes == value).sum() - 1e-9))
        left_to_test = run.source == "same-captures"
        taken[members[: min(wanted, len(members) - left_to_test)]] = True
    return taken
