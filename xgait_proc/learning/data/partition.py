"""From a fold of captures to windows, with what a run borrows from the held-out side."""

from dataclasses import dataclass

import numpy as np

from rigs import XgaitError
from sessions.selection import matches
from xgait_proc.learning.data.captures import check_labels
from xgait_proc.learning.data.pool import Pool
from xgait_proc.learning.data.samples import captures_of, windows_of
from xgait_proc.learning.data.splits import VALIDATION_SHARE, Fold
from xgait_proc.learning.evaluation.experiment import LEAKY, Run


@dataclass(frozen=True, eq=False)
class Partition:
    """An index of windows for each side."""

    train: np.ndarray
    validation: np.ndarray
    tuning: np.ndarray
    """What a trained model is then adapted on."""
    test: np.ndarray
    borrowed: int
    """How many windows of the held-out side the model learns from."""

    @property
    def learnt_captures(self) -> np.ndarray:
        return captures_of(self.train, self.validation, self.tuning)


def is_leaky(run: Run) -> bool:
    borrows_from_test = run.source == "same-captures" and run.adapts
    return borrows_from_test or (run.split is not None and run.split.by in LEAKY)


def partition(pool: Pool, fold: Fold, counts: np.ndarray, run: Run, *, seed: int) -> Partition:
    """Cut a fold into windows. Unless the run is leaky, the result is checked once more.

    :param counts: how many windows each capture has.
    """
    rng = np.random.default_rng(seed)
    protocol = run.split.by if run.split else ""
    if is_leaky(run) and counts.max() < 2:
        raise XgaitError("A leaky protocol needs several windows of a capture. Add --windows 6.")
    if protocol == "random-windows":
        return _random_windows(counts, rng)
    known = _known_captures(pool, fold.test, run)
    held_out = np.setdiff1d(fold.test, known)
    reserve = pool.draw(held_out, run.reserved, rng) if run.reserved else held_out[:0]
    train = windows_of(np.r_[fold.train, known], counts)
    validation = windows_of(fold.validation, counts)
    spare = windows_of(reserve, counts)
    test = windows_of(np.setdiff1d(held_out, reserve), counts)
    if protocol == "leak-1":
        taken = test[:, 1] == rng.integers(np.maximum(counts, 2))[test[:, 0]]
        borrowed = test[taken]
        test = test[~taken]
    elif run.source == "same-captures":
        taken = _adaptation_mask(pool, test, np.r_[spare, test], run, rng)
        borrowed = test[taken]
        test = test[~taken]
    else:
        borrowed = spare[_adaptation_mask(pool, spare, np.r_[spare, test], run, rng)]
    if run.adapts and not (len(borrowed) and len(test)):
        raise XgaitError(
            f"'{fold.name}' has too few captures of each class to both adapt on and test. "
            "Record two or more of each."
        )
    if not is_leaky(run):
        pool.check_apart(captures_of(train, borrowed), captures_of(validation), captures_of(test))
    if protocol == "leak-1" or run.adapt == "mix":
        return Partition(np.r_[train, borrowed], validation, test[:0], test, len(borrowed))
    return Partition(train, validation, borrowed, test, len(borrowed))


def _random_windows(counts: np.ndarray, rng: np.random.Generator) -> Partition:
    everything = rng.permutation(windows_of(np.arange(len(counts)), counts))
    fifth = max(round(VALIDATION_SHARE * len(everything)), 1)
    test, validation, train = np.split(everything, [fifth, 2 * fifth])
    return Partition(train, validation, test[:0], test, 0)


def _known_captures(pool: Pool, held_out: np.ndarray, run: Run) -> np.ndarray:
    """Return the held-out captures that the run moves into training."""
    chosen = held_out if run.known else held_out[:0]
    for name, values in run.known.items():
        check_labels(name, pool.captures)
        chosen = chosen[[matches(pool.captures[i].label(name), values) for i in chosen]]
    return chosen


def _adaptation_mask(
    pool: Pool, source: np.ndarray, held_out: np.ndarray, run: Run, rng: np.random.Generator
) -> np.ndarray:
    """Mark the windows to adapt on. For one seed, a larger draw contains each smaller one."""
    taken = np.zeros(len(source), bool)
    order = rng.permutation(len(source))
    classes = pool.classes[source[order, 0]]
    held_out_classes = pool.classes[held_out[:, 0]]
    for value in np.unique(classes):
        members = order[classes == value]
        wanted = run.shots or int(np.ceil(run.share * (held_out_classes == value).sum() - 1e-9))
        if run.source == "same-captures":
            wanted = min(wanted, len(members) - 1)  # One is left to test on.
        taken[members[:wanted]] = True
    return taken
