"""Windows with their classes, read from the feature files batch by batch.

An index of windows is an array (sample, 2), whose columns are a capture and a window of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from safetensors import safe_open

Shapes = dict[str, tuple[int, ...]]
"""One sample's shape by part: (channel, time, bin) for images, (view, value) for descriptors."""
Batch = dict[str, np.ndarray]
"""Float32 samples by part. NaN marks a missing link, or the time after a short capture's end."""

UNKNOWN_CLASS = -1


@dataclass(frozen=True, eq=False)
class Samples:
    files: Sequence[str]
    """One feature file for each capture."""
    shapes: Shapes
    """The parts that are read. The files may hold others too."""
    index: np.ndarray
    targets: np.ndarray
    """Each sample's class, or `UNKNOWN_CLASS` for one that the model does not have."""
    domains: np.ndarray | None = None
    """Each sample's value of the label that an adversary tries to recognise."""

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        domains = None if self.domains is None else self.domains[rows]
        return replace(self, index=self.index[rows], targets=self.targets[rows], domains=domains)

    def __add__(self, other: "Samples") -> "Samples":
        index = np.concatenate([self.index, other.index + np.array([len(self.files), 0])])
        targets = np.concatenate([self.targets, other.targets])
        return Samples([*self.files, *other.files], self.shapes, index, targets)

    @property
    def captures(self) -> np.ndarray:
        """The distinct captures that the samples come from."""
        return captures_of(self.index)

    def known(self) -> Self:
        """Return the samples of classes that the model has."""
        return self[self.targets != UNKNOWN_CLASS]

    def thinned(self, limit: int) -> Self:
        """Return evenly spaced samples, at most `limit` of them."""
        return self[:: len(self) // limit + 1]

    def chunks(self, size: int) -> Iterator[Self]:
        return (self[first : first + size] for first in range(0, len(self), size))

    def load(self) -> Batch:
        batch = {
            part: np.full((len(self), *shape), np.nan, np.float32)
            for part, shape in self.shapes.items()
        }
        rows_by_capture: dict[int, list[int]] = {}
        for row, capture in enumerate(self.index[:, 0].tolist()):
            rows_by_capture.setdefault(capture, []).append(row)
        for capture, rows in rows_by_capture.items():
            with safe_open(self.files[capture], "numpy") as stored:
                for part, array in batch.items():
                    windows = stored.get_slice(part)
                    for row in rows:
                        window = int(self.index[row, 1])
                        _copy_into(array[row], windows[window : window + 1][0])
        return batch


def windows_of(captures: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the index of every window of these captures, given how many each capture has."""
    sizes = counts[captures]
    windows = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.column_stack([np.repeat(captures, sizes), windows])


def captures_of(*indices: np.ndarray) -> np.ndarray:
    """Return the distinct captures in these indices of windows, in order."""
    return np.unique(np.concatenate(indices)[:, 0])


def pool_windows(captures: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each capture once, and the mean of its windows' rows of `values`."""
    distinct, row, counts = np.unique(captures, return_inverse=True, return_counts=True)
    sums = np.zeros((len(distinct), values.shape[1]))
    np.add.at(sums, row, values)
    return distinct, sums / counts[:, None]


def _copy_into(slot: np.ndarray, sample: np.ndarray) -> None:
    """Copy a short image to the start of the slot, or the middle of a long one into all of it."""
    first = max(sample.shape[1] - slot.shape[1], 0) // 2
    kept = sample[:, first : first + slot.shape[1]]
    slot[:, : kept.shape[1]] = kept
