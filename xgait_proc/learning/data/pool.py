"""The captures of one run, which are drawn and checked as whole takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.takes import Match, Takes

_NO_SIDE = -1


class LeakError(XgaitError):
    """A split would test on what it trained on."""


@dataclass(frozen=True, eq=False)
class Pool:
    captures: Sequence[CaptureEntry]
    classes: np.ndarray
    """The class that each capture is scored as."""
    takes: Takes

    def draw(self, among: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        """Return the captures of a share of each class's takes: at least one, but never all."""
        shuffled = rng.permutation(self.takes.representatives(among))
        drawn = []
        for value in np.unique(self.classes[shuffled]):
            members = shuffled[self.classes[shuffled] == value]
            count = min(max(round(share * len(members)), 1), len(members) - 1)
            drawn += members[:count].tolist()
        return self.takes.whole(np.array(drawn, int), among)

    def check_apart(self, *sides: np.ndarray) -> None:
        """Refuse sides that share a capture or a take."""
        side_of = np.full(len(self.captures), _NO_SIDE)
        side_of_take = np.full(len(self.captures), _NO_SIDE)
        for number, side in enumerate(sides):
            if len(shared := side[side_of[side] != _NO_SIDE]):
                raise LeakError(
                    f"The split puts capture {self.captures[shared[0]].name} on both sides. "
                    "List each group on one side only."
                )
            side_of[side] = number
            takes = self.takes.numbers[side]
            if len(cut := takes[side_of_take[takes] != _NO_SIDE]):
                raise _one_take_error(
                    next(
                        match
                        for match in self.takes.matches
                        if self.takes.numbers[match.one] == cut[0]
                        and side_of[match.one] != side_of[match.other]
                    )
                )
            side_of_take[takes] = number

    def check_no_identical_files(self) -> None:
        for match in self.takes.matches:
            if match.identical:
                raise LeakError(f"{match.evidence}, so one take counts twice. Remove one of them.")


def _one_take_error(match: Match) -> LeakError:
    return LeakError(
        f"{match.evidence}, so they are one take, and the split puts them on both sides. Remove "
        "one of the two, or give both the same labels in a labels.csv."
    )
