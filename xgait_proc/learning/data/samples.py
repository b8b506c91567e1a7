"""Windows with their classes, read from the feature files batch by batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from safetensors import safe_open

Shapes = dict[str, tuple[int, ...]]
"""Of one sample, by part: (channel, time, bin) for an image, (view, value) for descriptors."""
Batch = dict[str, torch.Tensor]
"""By part. NaN marks what is missing: a link, or the time after a short capture's end."""


@dataclass(frozen=True, eq=False)
class Samples:
    files: Sequence[str]
    """One feature file for each capture."""
    shapes: Shapes
    index: np.ndarray
    """(sample, capture or window)."""
    targets: np.ndarray
    """(sample,): the class, or -1 for one that the model does not have."""
    domains: np.ndarray | None = None
    """(sample,): what an adversary tries to recognise."""

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        domains = None if self.domains is None else self.domains[rows]
        return replace(self, index=self.index[rows], targets=self.targets[rows], domains=domains)

    def __add__(self, other: "Samples") -> "Samples":
        index = np.concatenate([self.index, other.index + np.array([len(self.files), 0])])
        targets = np.r_[self.targets, other.targets]
        return Samples([*self.files, *other.files], self.shapes, index, targets)

    def known(self) -> Self:
        return self[self.targets >= 0]

    def chunks(self, size: int) -> Iterator[Self]:
        return (self[first : first + size] for first in range(0, len(self), size))

    def load(self, device: torch.device | str = "cpu") -> Batch:
        arrays = {
            part: np.full(
                (len(self), *shape), np.nan, np.float16 if len(shape) == 3 else np.float32
            )
            for part, shape in self.shapes.items()
        }
        rows_of: dict[int, list[int]] = {}
        for row, capture in enumerate(self.index[:, 0].tolist()):
            rows_of.setdefault(capture, []).append(row)
        for capture, rows in rows_of.items():
            with safe_open(self.files[capture], "numpy") as stored:
                for part, array in arrays.items():
                    windows = stored.get_slice(part)
                    for row in rows:
                        window = int(self.index[row, 1])
                        _place(windows[window : window + 1][0], array[row])
        return {part: torch.from_numpy(array).to(device).float() for part, array in arrays.items()}


def _place(sample: np.ndarray, slot: np.ndarray) -> None:
    """A short image starts the slot, and a long one gives its middle."""
    first = max(sample.shape[1] - slot.shape[1], 0) // 2
    kept = sample[:, first : first + slot.shape[1]]
    slot[:, : kept.shape[1]] = kept
