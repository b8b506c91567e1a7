"""Widar-style names: user-path-repetition[-day][-receiver]."""

import re
from dataclasses import dataclass
from unicodedata import normalize

from rigs.sections.nodes import NAME_PATTERN

DAY_PATTERN = r"\w{1,40}"
FREE_WALK = 0
"""The path number of a walk with no marker and no route. A rig's own paths count from 1."""

_NUMBER = r"[0-9]{1,9}"
_TRIAL = re.compile(
    rf"(?:user-?)?({_NUMBER})-(?:({_NUMBER})|({NAME_PATTERN}))-({_NUMBER})(?:-({DAY_PATTERN}))?"
)


@dataclass(frozen=True)
class TrialId:
    """What a trial's file names say about it."""

    user: int
    task: int | str
    """A path's number or an activity's name."""
    repetition: int
    day: str | None = None

    def __str__(self) -> str:
        tag = f"-{self.day}" if self.day else ""
        return f"user{self.user}-{self.task}-{self.repetition}{tag}"

    def __lt__(self, other: "TrialId") -> bool:
        return self._order() < other._order()

    def _order(self) -> tuple[int, str, int, str, int]:
        return self.user, self.day or "", self.path or 0, self.activity or "", self.repetition

    @property
    def path(self) -> int | None:
        return self.task if isinstance(self.task, int) else None

    @property
    def is_free_walk(self) -> bool:
        return self.task == FREE_WALK

    @property
    def activity(self) -> str | None:
        return self.task if isinstance(self.task, str) else None


def parse_trial(stem: str) -> TrialId | None:
    """Read `user1-3-2` or `user1-walk_left-2-d1`. Case is ignored.

    `user` may be left out, or be followed by a hyphen as in the XGait authors' truth files.
    """
    if not (match := _TRIAL.fullmatch(_folded(stem))):
        return None
    user, path, activity, repetition, day = match.groups()
    return TrialId(int(user), activity or int(path), int(repetition), day)


def parse_stream(stem: str) -> tuple[TrialId, str] | None:
    """Read `user1-3-2-r1` into the trial and the receiver's name."""
    trial_part, _, receiver = _folded(stem).rpartition("-")
    trial = parse_trial(trial_part)
    return (trial, receiver) if trial and re.fullmatch(NAME_PATTERN, receiver) else None


def is_movie_part(trial: TrialId) -> bool:
    """Tell whether a clip's name, read as a trial's, could be that of a movie's later part."""
    return bool(trial.day and re.fullmatch(r"part[0-9]+", trial.day))


def _folded(stem: str) -> str:
    """Fold case, and compose the accents that macOS stores as separate characters."""
    return normalize("NFC", stem.lower())
