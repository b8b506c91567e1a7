"""Predictions that were made elsewhere on our folds, read from a CSV file.

Each row has a `capture`, and either a `predicted` class or a probability under each class's name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs import XgaitError, suggest
from sessions.formats.csv_table import read_number, read_table
from xgait_proc.learning.data.captures import label_key
from xgait_proc.learning.data.dataset import Dataset
from xgait_proc.learning.data.pool import LeakError

SUM_TOLERANCE = 0.05
"""Rounded probabilities may sum to this much more or less than 1."""


@dataclass(frozen=True, eq=False)
class Tested:
    """The test side of one fold under one seed."""

    seed: int
    fold: str
    captures: np.ndarray
    """The capture of each test window."""


@dataclass(frozen=True, eq=False)
class OutsidePredictions:
    probabilities: list[np.ndarray]
    """For each fold, (test window, class)."""
    has_scores: bool
    """Whether the file gives probabilities, and not only a class."""


@dataclass(frozen=True, eq=False)
class _Row:
    where: str
    fold: str | None
    probabilities: np.ndarray


def read_predictions(
    file: Path, data: Dataset, task: str, sides: Sequence[Tested]
) -> OutsidePredictions:
    """Return a file's answer for every test window, or refuse it if any is missing.

    :raises LeakError: if it says that a capture was tested in another fold than ours.
    """
    (_, header), *body = read_table(file, ["capture"], "capture,predicted")
    columns = [name.lower() for name in header]
    keys = [label_key(task, name) for name in data.classes]
    class_columns = _class_columns(file, header, data, task)
    if not class_columns and "predicted" not in columns:
        raise XgaitError(
            f"{file}: there is no column 'predicted', nor one of probabilities for each class "
            f"({', '.join(data.classes):.200}). Add one or the other."
        )
    seeds = sorted({side.seed for side in sides})
    if len(seeds) > 1 and "seed" not in columns:
        raise XgaitError(f"{file}: each seed has its own folds. Add a column 'seed'.")
    numbers = {capture.name: number for number, capture in enumerate(data.pool.captures)}
    rows: dict[tuple[float, int], _Row] = {}
    for line, cells in body:
        where = f"{file}:{line}"
        cells = [*cells, *[""] * (len(columns) - len(cells))]
        # The tables that xgait writes put an apostrophe before what a spreadsheet would run.
        named = {name: cell.removeprefix("'") for name, cell in zip(columns, cells, strict=False)}
        name = named["capture"]
        if name not in numbers:
            if name in data.problems:
                continue
            raise XgaitError(
                f"{where}: the run has no capture '{name:.80}'. Use the names in splits.csv, "
                f"such as '{next(iter(numbers))}'."
            )
        if class_columns:
            probabilities = _probabilities([cells[column] for column in class_columns], where)
        elif (key := label_key(task, named["predicted"])) in keys:
            probabilities = np.eye(len(keys))[keys.index(key)]
        else:
            raise XgaitError(
                f"{where}: '{named['predicted']:.40}' is no {task}. "
                f"{suggest(named['predicted'], data.classes):.300}"
            )
        seed = read_number(named["seed"], where) if "seed" in named else seeds[0]
        row = _Row(where, named.get("fold") or None, probabilities)
        if (earlier := rows.setdefault((seed, numbers[name]), row)) is not row:
            raise XgaitError(
                f"{where}: '{name}' is already predicted at {earlier.where}. Keep one row for "
                "each capture, from the fold that tests it."
            )
    return OutsidePredictions([_answers(file, data, rows, s) for s in sides], bool(class_columns))


def _class_columns(file: Path, header: list[str], data: Dataset, task: str) -> list[int]:
    """Return the column of each class's probability, or none if the file gives no such thing."""
    positions = {label_key(task, name): column for column, name in enumerate(header)}
    missing = [name for name in data.classes if label_key(task, name) not in positions]
    if len(missing) == len(data.classes):
        return []
    if missing:
        raise XgaitError(f"{file}: some classes have a column, but not '{missing[0]}'. Add it.")
    return [positions[label_key(task, name)] for name in data.classes]


def _probabilities(cells: list[str], where: str) -> np.ndarray:
    values = np.array([read_number(cell, where) for cell in cells])
    if not (np.all(values >= 0) and abs(values.sum() - 1) <= SUM_TOLERANCE):
        raise XgaitError(
            f"{where}: the classes' values are not probabilities that sum to 1. Apply a softmax, "
            "or give only a column 'predicted'."
        )
    return values / values.sum()


def _answers(
    file: Path, data: Dataset, rows: dict[tuple[float, int], _Row], side: Tested
) -> np.ndarray:
    tested = np.unique(side.captures).tolist()
    if missing := [capture for capture in tested if (side.seed, capture) not in rows]:
        raise XgaitError(
            f"{file} lacks {len(missing)} of the {len(tested)} captures that '{side.fold}' tests "
            f"under seed {side.seed}, such as '{data.pool.captures[missing[0]].name}'. Predict "
            "every one, since leaving hard ones out would raise the score."
        )
    for capture in tested:
        row = rows[side.seed, capture]
        # A column of splits.csv has a title that ends in the fold's name.
        if row.fold not in (None, side.fold) and not str(row.fold).endswith(f", {side.fold}"):
            raise LeakError(
                f"{row.where}: '{data.pool.captures[capture].name}' is tested in the fold "
                f"'{side.fold}', not in '{row.fold:.40}'. Give the --split and --seed that the "
                "predictions were made on, and name folds as xgait does."
            )
    return np.array([rows[side.seed, capture].probabilities for capture in side.captures.tolist()])
