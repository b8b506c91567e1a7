"""Dealing whole takes to training, validation and test. No window exists yet at this stage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rigs import XgaitError
from sessions.selection import matches
from xgait_proc.learning.data.captures import check_labels, label_names
from xgait_proc.learning.data.pool import LeakError, Pool
from xgait_proc.learning.evaluation.experiment import AUDIT, LEAKY, Split

STRICTEST_FIRST = ("room", "session", "day", "user", "layout", "clothing", "path", "round")
PROTOCOLS = ("capture", "temporal", "chronological", "6:2:2", "cross-path", *LEAKY)
CAPTURE_FOLDS = 5
TEST_SHARE = 1 / CAPTURE_FOLDS
VALIDATION_SHARE = 0.2
MIN_KNOWN_SHARE = 0.9
"""A split suits the data if this share of test captures is of classes that training has."""


@dataclass(frozen=True, eq=False)
class Fold:
    """The captures on each side, by their index in the pool."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    validation_like_test: bool
    """Whether validation differs from training as the test does, so that it can rank models."""


def groups_of(pool: Pool, by: str) -> np.ndarray:
    """Return the values (capture, label) that a split by one label or several goes by."""
    check_labels(by, pool.captures, others=(*PROTOCOLS, AUDIT))
    names = by.split("+")
    rows = [
        [c.participant if name == "user" else c.labels.get(name) for name in names]
        for c in pool.captures
    ]
    if unlabelled := [c.name for c, row in zip(pool.captures, rows, strict=True) if not all(row)]:
        raise XgaitError(
            f"Cannot split by {by}: {len(unlabelled)} captures have none, such as {unlabelled[0]}. "
            "Label them, or leave them out with --where."
        )
    return np.array(rows)


def supported_splits(pool: Pool, task: str) -> list[str]:
    """Return the splits by label that can score this data, strictest first, then `capture`."""
    found = []
    for name in STRICTEST_FIRST:
        if name in label_names(pool.captures) and name not in task.split("+"):
            try:
                folds = make_folds(pool, Split(by=name), seed=0)
            except LeakError:
                raise
            except XgaitError:
                continue
            if known_share(pool, folds) >= MIN_KNOWN_SHARE:
                found.append(name)
    return [*found, "capture"]


def known_share(pool: Pool, folds: Sequence[Fold]) -> float:
    """Return the share of test captures whose class is in training."""
    known = [np.isin(pool.classes[fold.test], pool.classes[fold.train]) for fold in folds]
    return float(np.concatenate(known).mean())


def make_folds(pool: Pool, split: Split, *, seed: int) -> list[Fold]:
    """Return the folds of a split. The leaky protocols begin from folds of captures.

    :raises LeakError: if a take would be on two sides.
    :raises XgaitError: if the split has one group or leaves nothing to learn from.
    """
    rng = np.random.default_rng(seed)
    if split.by == "cross-path":
        split = _published_paths(pool)
    if split.by in PROTOCOLS and (split.test or split.train_on):
        raise XgaitError(f"'{split.by}' is not a label, so it has no groups to train or test on.")
    if split.by in PROTOCOLS:
        pool.check_no_identical_files()
    if split.by == "temporal":
        folds = [_in_time(pool)]
    elif split.by == "chronological":
        folds = [_chronological(pool)]
    elif split.by == "6:2:2":
        folds = _by_capture(pool, CAPTURE_FOLDS, VALIDATION_SHARE / (1 - TEST_SHARE), rng)[:1]
    elif split.by in PROTOCOLS:
        folds = _by_capture(pool, split.folds or CAPTURE_FOLDS, VALIDATION_SHARE, rng)
    elif split.test:
        folds = [_fixed(pool, split, rng)]
    else:
        folds = _by_label(pool, split, rng)
    for fold in folds:
        pool.check_apart(fold.train, fold.validation, fold.test)
        if len(set(pool.classes[fold.train])) < 2 or not len(fold.test):
            raise XgaitError(
                f"Splitting by {split.by} leaves {len(fold.train)} captures to train on and "
                f"{len(fold.test)} to test ({fold.name}), too few to tell two classes apart. "
                "Record more, or choose another --split."
            )
    if not known_share(pool, folds):
        raise XgaitError(
            f"Splitting by {split.by} tests only classes that training never sees. Choose another "
            "--split, or record each class in several groups."
        )
    return folds


def _with_drawn_validation(
    pool: Pool, name: str, rest: np.ndarray, test: np.ndarray, rng: np.random.Generator
) -> Fold:
    validation = pool.draw(rest, VALIDATION_SHARE, rng)
    return Fold(name, np.setdiff1d(rest, validation), validation, test, validation_like_test=False)


def _by_capture(pool: Pool, count: int, share: float, rng: np.random.Generator) -> list[Fold]:
    everything = np.arange(len(pool.captures))
    shuffled = rng.permutation(pool.takes.representatives(everything))
    order = shuffled[np.argsort(pool.classes[shuffled], kind="stable")]
    folds = []
    for number in range(min(count, len(order))):
        test = pool.takes.whole(order[number::count], everything)
        rest = np.setdiff1d(everything, test)
        validation = pool.draw(rest, share, rng)
        train = np.setdiff1d(rest, validation)
        folds.append(Fold(f"fold {number + 1}", train, validation, test, validation_like_test=True))
    return folds


def _by_label(pool: Pool, split: Split, rng: np.random.Generator) -> list[Fold]:
    """Hold each group out once. With `user+session`, training shares neither with the test."""
    values = groups_of(pool, split.by)
    groups, group_of = np.unique(values, axis=0, return_inverse=True)
    if len(groups) < 2:
        raise XgaitError(
            f"Cannot split by {split.by}: there is only one, '{'+'.join(groups[0])}', so nothing "
            "can be held out. Add another, or choose another --split."
        )
    if split.train_on == "largest":
        return _from_largest(pool, ["+".join(group) for group in groups], group_of.ravel(), rng)
    count = min(split.folds or len(groups), len(groups))
    batch_of = group_of.ravel() % count
    folds = []
    for batch in range(count):
        test = np.flatnonzero(batch_of == batch)
        related = [np.isin(column, column[test]) for column in values.T]
        rest = np.flatnonzero(~np.any(related, axis=0))
        name = ", ".join("+".join(group) for group in groups[batch::count])
        validation = rest[batch_of[rest] == (batch + 1) % count]
        train = np.setdiff1d(rest, validation)
        if len(validation) and set(pool.classes[train]) == set(pool.classes[rest]):
            folds.append(Fold(name, train, validation, test, validation_like_test=True))
        else:
            folds.append(_with_drawn_validation(pool, name, rest, test, rng))
    return folds


def _from_largest(
    pool: Pool, names: list[str], group_of: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Train on the group with the most captures alone, and test on each of the others."""
    source = int(np.bincount(group_of).argmax())
    learnt = np.flatnonzero(group_of == source)
    validation = pool.draw(learnt, VALIDATION_SHARE, rng)
    train = np.setdiff1d(learnt, validation)
    folds = []
    for group, name in enumerate(names):
        if group != source:
            test = np.flatnonzero(group_of == group)
            title = f"{name}, from {names[source]}"
            folds.append(Fold(title, train, validation, test, validation_like_test=False))
    return folds


def _fixed(pool: Pool, split: Split, rng: np.random.Generator) -> Fold:
    values = ["+".join(row) for row in groups_of(pool, split.by)]
    for wanted in (*split.train, *split.validation, *split.test):
        if not any(matches(value, [wanted]) for value in set(values)):
            there = ", ".join(dict.fromkeys(values))
            raise XgaitError(f"The split names {split.by} '{wanted}', but the data has: {there}.")
    train, validation, test = (
        np.flatnonzero([matches(value, side) for value in values])
        for side in (split.train, split.validation, split.test)
    )
    if not split.train:
        train = np.setdiff1d(np.arange(len(values)), np.r_[validation, test])
    name = ", ".join(split.test)
    if split.validation:
        return Fold(name, train, validation, test, validation_like_test=True)
    return _with_drawn_validation(pool, name, train, test, rng)


def _published_paths(pool: Pool) -> Split:
    """Return XGait's partition of its laboratory's nine paths, or of the other rooms' five."""
    paths = set(groups_of(pool, "path").ravel())
    if paths == set("123456789"):
        return Split(by="path", validation=("9",), test=("1",))
    if paths == set("12345"):
        return Split(by="path", validation=("4",), test=("5",))
    raise XgaitError(
        f"cross-path is XGait's partition of paths 1-9 or 1-5, and the data has "
        f"{', '.join(sorted(paths))}. Use --split path, which holds out each in turn."
    )


def _in_time(pool: Pool) -> Fold:
    """Train on the first 60% of each person's takes of each class, and test on the last 20%."""
    strata: dict[tuple[object, ...], list[tuple[object, int]]] = {}
    timed = all(capture.time is not None for capture in pool.captures)
    everything = np.arange(len(pool.captures))
    for index in pool.takes.representatives(everything).tolist():
        capture = pool.captures[index]
        stratum: tuple[object, ...] = capture.participant, pool.classes[index]
        if timed:
            strata.setdefault(stratum, []).append((capture.time, index))
        elif capture.trial:  # Without records, the names order each path's repetitions.
            named = capture.trial.id
            stratum += capture.labels["room"], named.task
            strata.setdefault(stratum, []).append(((named.day or "", named.repetition), index))
        else:
            raise _no_time_error(capture.name)
    return _early_and_late(pool, strata.values())


def _chronological(pool: Pool) -> Fold:
    """Train on the first 60% of all takes, whatever their class, and test on the last 20%."""
    if untimed := [capture.name for capture in pool.captures if capture.time is None]:
        raise _no_time_error(untimed[0])
    takes = pool.takes.representatives(np.arange(len(pool.captures))).tolist()
    return _early_and_late(pool, [[(pool.captures[index].time, index) for index in takes]])


def _no_time_error(name: str) -> XgaitError:
    return XgaitError(f"Cannot split by time: {name} has none. Add a 'time' column to labels.csv.")


def _early_and_late(pool: Pool, strata: Iterable[list[tuple[object, int]]]) -> Fold:
    """Cut each stratum, a list of times with their takes, into training, validation and test."""
    everything = np.arange(len(pool.captures))
    sides: tuple[list[int], ...] = [], [], []
    for members in strata:
        order = [index for _, index in sorted(members)]
        fifth = max(round(len(order) * TEST_SHARE), 1)
        first_test = max(len(order) - fifth, 1)
        first_validation = max(first_test - fifth, 1)
        for side, part in zip(sides, np.split(order, [first_validation, first_test]), strict=True):
            side += part.tolist()
    train, validation, test = (pool.takes.whole(np.array(side, int), everything) for side in sides)
    return Fold("later captures", train, validation, test, validation_like_test=True)
