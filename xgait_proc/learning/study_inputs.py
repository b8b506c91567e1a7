"""A study's inputs as plain arrays with our folds, for a training loop of the user's own."""

import os
import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rigs import XgaitError, import_extra
from xgait_proc.learning.data.captures import check_labels
from xgait_proc.learning.data.dataset import Dataset
from xgait_proc.learning.data.samples import captures_of, windows_of
from xgait_proc.learning.data.stacking import check_fits_in_memory, stack, stacked_shape
from xgait_proc.learning.evaluation.protocol import SeededFold
from xgait_proc.learning.models.base import CHUNK
from xgait_proc.learning.splitter import FoldRows, TakeSplitter

if TYPE_CHECKING:
    from xgait_proc.learning.models.networks.torch_dataset import InputDataset


class ScratchFolder:
    """A temporary folder that lasts as long as this object does in the process that made it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="xgait-"))
        weakref.finalize(self, _remove, self.path, os.getpid())


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A data loader's forked workers have copies of the object.
        shutil.rmtree(folder, ignore_errors=True)


class Inputs:
    """What `load_inputs` returns. A row is one capture, or one window of it.

    :param scratch: the folder that holds the features, unless the user named one.
    """

    def __init__(
        self, data: Dataset, split: str, folds: list[SeededFold], scratch: ScratchFolder | None
    ) -> None:
        index = windows_of(np.arange(len(data.stored)), data.window_counts)
        self._samples = data.samples(index, data.shapes(index))
        self._entries = [data.pool.captures[capture] for capture in index[:, 0]]
        self._scratch = scratch
        self.name = data.spec.name
        """Which input it is, such as `doppler`."""
        self.links = list(data.spec.links)
        """The links in the order of their channels."""
        self.shape = stacked_shape(self._samples.shapes)
        """One row's shape: (channel, time, bin), or (value,) for descriptors."""
        self.classes = list(data.classes)
        self.y = self._samples.targets
        """Each row's class, as an index into `classes`."""
        self.captures = np.array([entry.name for entry in self._entries])
        """The name of each row's capture."""
        self.problems = dict(data.problems)
        """Why a capture is left out or has a link masked, by its name."""
        self.split = split
        self.folds = [_rows_of(each, index[:, 0]) for each in folds]

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return (
            f"Inputs({self.name}, {len(self)} rows of shape {self.shape}, "
            f"{len(self.classes)} classes, {len(self.folds)} folds by {self.split})"
        )

    @cached_property
    def x(self) -> np.ndarray:
        """Float32 (row, *shape). A missing link, and the time after a short capture, are 0."""
        return np.nan_to_num(self.with_gaps(), copy=False)

    @property
    def flat(self) -> np.ndarray:
        """`x` as (row, value), which is what scikit-learn takes."""
        return self.x.reshape(len(self), -1)

    @property
    def splitter(self) -> TakeSplitter:
        """The folds, for `cv=` in scikit-learn."""
        return TakeSplitter(self.folds, self.y)

    def with_gaps(self) -> np.ndarray:
        """Return `x` with NaN for whatever is missing."""
        check_fits_in_memory(len(self) * int(np.prod(self.shape)))
        values = np.empty((len(self), *self.shape), np.float32)
        for first in range(0, len(self), CHUNK):
            values[first : first + CHUNK] = stack(self._samples[first : first + CHUNK].load())
        return values

    def labels(self, name: str) -> np.ndarray:
        """Return each row's value of any label, such as `user`. It is empty where there is none."""
        check_labels(name, self._entries)
        return np.array([entry.label(name) or "" for entry in self._entries])

    def dataset(self, rows: Any = None) -> "InputDataset":
        """Return a torch `Dataset` of (tensor, class) that reads from the disk as it goes.

        :param rows: which rows it holds, such as a fold's `train`. By default it holds all.
        """
        import_extra("torch", "train")
        from xgait_proc.learning.models.networks.torch_dataset import InputDataset

        everything = np.arange(len(self))
        try:
            chosen = everything if rows is None else everything[rows]
        except IndexError:
            raise XgaitError(
                f"A dataset takes row numbers below {len(self)}, as in dataset(fold.train)."
            ) from None
        return InputDataset(self._read, chosen, self.y)

    def _read(self, rows: np.ndarray) -> np.ndarray:
        return np.nan_to_num(stack(self._samples[rows].load()), copy=False)


def _rows_of(each: SeededFold, captures: np.ndarray) -> FoldRows:
    sides = each.sides.train, each.sides.validation, each.sides.test
    return FoldRows(
        each.fold.name, *(np.flatnonzero(np.isin(captures, captures_of(s))) for s in sides)
    )
