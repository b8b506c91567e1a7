"""Our folds as a scikit-learn splitter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from xgait_proc.learning.data.pool import LeakError


@dataclass(frozen=True, eq=False)
class FoldRows:
    """The rows on each side of one fold. No take is on two of them."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


class TakeSplitter(BaseCrossValidator):
    """Gives `cv=` the folds of `xgait evaluate`. Its training side includes the validation rows.

    The folds are row numbers, so it refuses data whose rows were dropped or reordered.
    """

    def __init__(self, folds: Sequence[FoldRows], targets: np.ndarray) -> None:
        self._folds = folds
        self._targets = targets

    def __repr__(self) -> str:
        return f"TakeSplitter({len(self._folds)} folds of {len(self._targets)} rows)"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._folds)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Return the training and test rows of each fold. `groups` is ignored."""
        for given in (X, y):
            if given is not None:
                self._check_count(given.shape[0] if hasattr(given, "shape") else len(given))
        if y is not None:
            self._check_order(np.asarray(y))
        return ((np.union1d(fold.train, fold.validation), fold.test) for fold in self._folds)

    def _check_count(self, count: int) -> None:
        if count != len(self._targets):
            raise LeakError(
                f"The splitter is for {len(self._targets)} rows and was given {count}, so its "
                "folds could cut a take. Choose captures with load_inputs(where=...). To tune "
                "within a fold, use the validation rows of `folds`."
            )

    def _check_order(self, given: np.ndarray) -> None:
        """Refuse classes that are not ours, row for row, under any names."""
        _, named = np.unique(given, return_inverse=True, axis=0 if given.ndim > 1 else None)
        pairs = np.unique(np.column_stack([self._targets, named.ravel()]), axis=0)
        if len(pairs) > len(np.unique(self._targets)):
            raise LeakError(
                "y is not the task's classes in the order of the inputs, so the folds could cut a "
                "take. Keep the rows in order, and load another label with load_inputs(task=...)."
            )
