"""Stacked inputs as a torch `Dataset`."""

from collections.abc import Callable

import numpy as np
import torch


class InputDataset(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    """Reads each sample from the disk when it is asked for.

    :param read: returns the stacked samples in some rows.
    """

    def __init__(
        self, read: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, targets: np.ndarray
    ) -> None:
        self._read = read
        self._rows = rows
        self._targets = targets

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: int) -> tuple[torch.Tensor, int]:
        row = self._rows[position]
        return torch.from_numpy(self._read(np.array([row]))[0]), int(self._targets[row])
