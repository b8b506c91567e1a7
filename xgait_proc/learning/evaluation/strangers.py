"""The open-set protocol: some people are left out of training, and should then get no name."""

from dataclasses import dataclass, replace

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.dataset import Dataset
from xgait_proc.learning.data.splits import Fold
from xgait_proc.learning.evaluation.experiment import Run
from xgait_proc.learning.open_set import MIN_CONFIDENCE

MIN_KNOWN_PEOPLE = 2


@dataclass(frozen=True)
class OpenSetScores:
    """What `xgait predict` would have answered by default. Each share is from 0 to 1."""

    strangers_named: float
    known_named_rightly: float
    known_named_wrongly: float
    """The rest of the known people's captures are answered `unknown`."""
    auc: float
    """The chance that a known person's capture seems more familiar than a stranger's."""
    stranger_captures: int
    known_captures: int

    def __str__(self) -> str:
        return (
            f"{self.strangers_named:.0%} of {self.stranger_captures} captures of strangers were "
            f"given a name. Of {self.known_captures} of known people, "
            f"{self.known_named_rightly:.0%} were named rightly and "
            f"{self.known_named_wrongly:.0%} wrongly (open-set AUC {self.auc:.2f})."
        )


def without_strangers(folds: list[Fold], data: Dataset, run: Run, seed: int) -> list[Fold]:
    """Return the folds with people taken out of training and validation, each in their turn."""
    people = len(data.classes)
    if people - run.strangers < MIN_KNOWN_PEOPLE:
        raise XgaitError(
            f"The data has {people} people, and --strangers {run.strangers} would leave fewer than "
            f"{MIN_KNOWN_PEOPLE} to know. Ask for fewer, or record more people."
        )
    order = np.random.default_rng(seed).permutation(people)
    changed = []
    for number, fold in enumerate(folds):
        strangers = np.roll(order, -number * run.strangers)[: run.strangers]
        is_known = ~np.isin(data.targets, strangers)
        train, validation = (side[is_known[side]] for side in (fold.train, fold.validation))
        changed.append(replace(fold, train=train, validation=validation))
    return changed


def open_set_scores(
    truth: np.ndarray, is_known: np.ndarray, probabilities: np.ndarray, margins: np.ndarray
) -> OpenSetScores:
    """Score one row for each capture.

    :param margins: how far each lies within its model's limit, and negative beyond it.
    """
    if is_known.all() or not is_known.any():
        raise XgaitError(
            "--strangers needs both known people and strangers in the test. "
            "Choose a --split that tests everyone, such as path or capture."
        )
    named = (margins >= 0) & (probabilities.max(1) >= MIN_CONFIDENCE)
    right = probabilities.argmax(1) == truth
    strangers = np.sort(margins[~is_known])
    beaten = [np.searchsorted(strangers, margins[is_known], side) for side in ("left", "right")]
    return OpenSetScores(
        strangers_named=float(named[~is_known].mean()),
        known_named_rightly=float((named & right)[is_known].mean()),
        known_named_wrongly=float((named & ~right)[is_known].mean()),
        auc=float(np.mean(beaten) / len(strangers)),
        stranger_captures=len(strangers),
        known_captures=int(is_known.sum()),
    )
