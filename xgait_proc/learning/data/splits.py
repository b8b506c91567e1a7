"""Dealing whole captures to training, validation and test. No window exists yet at this stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.captures import CaptureEntry, check_labels, label_names, matches
from xgait_proc.learning.evaluation.experiment import Split

STRICTEST_FIRST = ("room", "session", "day", "user", "layout", "clothing", "path", "round")
LEAKY = ("random-windows", "leak-1")
PROTOCOLS = ("capture", "temporal", "6:2:2", "cross-path", *LEAKY)
CAPTURE_FOLDS = 5
VALIDATION_SHARE = 0.2
MIN_KNOWN_SHARE = 0.9
"""A split suits the data if this share of test captures is of classes that training has."""


class LeakError(XgaitError):
    """A split would test on what it trained on."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The captures of one run."""

    captures: Sequence[CaptureEntry]
    classes: np.ndarray
    """(capture,): the class that is scored."""
    digests: Sequence[dict[str, str]]
    """Each capture's files, by path, with their SHA-256."""

    @cached_property
    def twins(self) -> list[tuple[int, int, str]]:
        """Pairs of captures that hold an identical file, with a sentence that names the files."""
        first: dict[str, tuple[int, str]] = {}
        pairs = []
        for index, files in enumerate(self.digests):
            for file, digest in files.items():
                other, original = first.setdefault(digest, (index, file))
                if other != index:
                    pairs.append((other, index, f"{original} and {file} are identical"))
        return pairs

    def draw(self, among: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        """A share of each class, at least one capture but never all, and none that has a twin."""
        single = rng.permutation(np.setdiff1d(among, [pair[:2] for pair in self.twins]))
        drawn = []
        for value in np.unique(self.classes[single]):
            members = single[self.classes[single] == value]
            drawn += list(members[: min(max(round(share * len(members)), 1), len(members) - 1)])
        return np.sort(np.array(drawn, int))

    def check_apart(self, *sides: np.ndarray) -> None:
        """Refuse sides that share a capture, or identical files under two names."""
        side_of = np.full(len(self.captures), -1)
        for number, side in enumerate(sides):
            if len(shared := side[side_of[side] >= 0]):
                raise LeakError(
                    f"The split puts capture {self.captures[shared[0]].name} on both sides. "
                    "List each group on one side only."
                )
            side_of[side] = number
        for one, other, sentence in self.twins:
            if min(side_of[one], side_of[other]) >= 0 and side_of[one] != side_of[other]:
                raise _twin_error(sentence)


@dataclass(frozen=True, eq=False)
class Fold:
    """Indices of captures."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    like_test: bool
    """Validation is as foreign to training as the test is, so it can rank models."""


def groups_of(pool: Pool, by: str) -> np.ndarray:
    """(capture, label): the values that a split by one label or several goes by."""
    check_labels(by, pool.captures, others=(*PROTOCOLS, "audit"))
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
    """The honest splits by label that can score this data, strictest first, then `capture`."""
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
    known = [np.isin(pool.classes[fold.test], pool.classes[fold.train]) for fold in folds]
    return float(np.concatenate(known).mean())


def make_folds(pool: Pool, split: Split, *, seed: int) -> list[Fold]:
    """The folds of a split. The leaky protocols begin from folds of captures.

    :raises LeakError: if a capture or identical files would be on two sides.
    :raises XgaitError: if the split has one group or leaves nothing to learn from.
    """
    rng = np.random.default_rng(seed)
    if split.by == "cross-path":
        split = _published_paths(pool)
    if split.by in PROTOCOLS and split.test:
        raise XgaitError(f"'{split.by}' is not a label, so it has no values for 'test' to name.")
    if split.by in PROTOCOLS and pool.twins:
        raise _twin_error(pool.twins[0][2])
    if split.by == "temporal":
        folds = [_in_time(pool)]
    elif split.by == "6:2:2":
        folds = _by_capture(pool, CAPTURE_FOLDS, 0.25, rng)[:1]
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


def _twin_error(sentence: str) -> LeakError:
    return LeakError(f"{sentence}, and the split puts them on both sides. Remove one of the two.")


def _holding_back(
    pool: Pool, name: str, rest: np.ndarray, test: np.ndarray, rng: np.random.Generator
) -> Fold:
    validation = pool.draw(rest, VALIDATION_SHARE, rng)
    return Fold(name, np.setdiff1d(rest, validation), validation, test, like_test=False)


def _by_capture(pool: Pool, count: int, share: float, rng: np.random.Generator) -> list[Fold]:
    shuffled = rng.permutation(len(pool.captures))
    order = shuffled[np.argsort(pool.classes[shuffled], kind="stable")]
    folds = []
    for number in range(min(count, len(order))):
        test = np.sort(order[number::count])
        rest = np.setdiff1d(order, test)
        validation = pool.draw(rest, share, rng)
        train = np.setdiff1d(rest, validation)
        folds.append(Fold(f"fold {number + 1}", train, validation, test, like_test=True))
    return folds


def _by_label(pool: Pool, split: Split, rng: np.random.Generator) -> list[Fold]:
    """Each group is held out once. With `user+session`, training shares neither with the test."""
    values = groups_of(pool, split.by)
    groups, group_of = np.unique(values, axis=0, return_inverse=True)
    if len(groups) < 2:
        raise XgaitError(
            f"Cannot split by {split.by}: there is only one, '{'+'.join(groups[0])}', so nothing "
            "can be held out. Add another, or choose another --split."
        )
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
            folds.append(Fold(name, train, validation, test, like_test=True))
        else:
            folds.append(_holding_back(pool, name, rest, test, rng))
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
        return Fold(name, train, validation, test, like_test=True)
    return _holding_back(pool, name, train, test, rng)


def _published_paths(pool: Pool) -> Split:
    """XGait's partitions: one for its laboratory's nine paths, one for the other rooms' five."""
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
    """Of each person's captures of each class, the first 60% train and the last 20% test."""
    strata: dict[tuple[object, ...], list[tuple[object, int]]] = {}
    timed = all(capture.time is not None for capture in pool.captures)
    for index, capture in enumerate(pool.captures):
        stratum: tuple[object, ...] = capture.participant, pool.classes[index]
        if timed:
            strata.setdefault(stratum, []).append((capture.time, index))
        elif capture.trial:  # without records, the names order each path's repetitions
            named = capture.trial.id
            stratum += capture.labels["room"], named.task
            strata.setdefault(stratum, []).append(((named.day or "", named.repetition), index))
        else:
            raise XgaitError(
                f"Cannot split by time: {capture.name} has none. Add a 'time' column to labels.csv."
            )
    sides: tuple[list[int], ...] = [], [], []
    for members in strata.values():
        order = [index for _, index in sorted(members)]
        fifth = max(round(len(order) / 5), 1)
        first_test = max(len(order) - fifth, 1)
        first_validation = max(first_test - fifth, 1)
        for side, part in zip(sides, np.split(order, [first_validation, first_test]), strict=True):
            side += part.tolist()
    train, validation, test = (np.array(sorted(side), int) for side in sides)
    return Fold("later captures", train, validation, test, like_test=True)
