"""Widar-style names: user-path-repetition[-day][-receiver].

Widar3's gestures have user-gesture-location-orientation-repetition in place of the first three.
"""

import re
from dataclasses import dataclass, field
from unicodedata import normalize

from rigs.sections.nodes import NAME_PATTERN

DAY_PATTERN = r"\w{1,40}"
FREE_WALK = 0
"""The path number of a walk with no marker and no route. A rig's own paths count from 1."""

_NUMBER = r"[0-9]{1,9}"
_TRIAL = re.compile(
    rf"(?:user-?)?({_NUMBER})-(?:({_NUMBER})|({NAME_PATTERN}))-({_NUMBER})(?:-({DAY_PATTERN}))?"
)
_GESTURE = re.compile(rf"(?:user-?)?{'-'.join([f'({_NUMBER})'] * 5)}(?:-({DAY_PATTERN}))?")
_DATED = re.compile(r"(20[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01]))(?![0-9])")


@dataclass(frozen=True)
class TrialId:
    """What a trial's file names say about it."""

    user: int
    task: int | str
    """A path's number, an activity's name or, with a `placement`, a gesture's number."""
    repetition: int
    day: str | None = None
    placement: tuple[int, int] | None = None
    """The numbers of a gesture's location and orientation."""
    is_day_in_name: bool = field(default=True, compare=False, repr=False)
    """False if the day comes from the folder."""

    def __str__(self) -> str:
        tag = f"-{self.day}" if self.day and self.is_day_in_name else ""
        task = "-".join(map(str, (self.task, *(self.placement or ()))))
        return f"user{self.user}-{task}-{self.repetition}{tag}"

    def __lt__(self, other: "TrialId") -> bool:
        return self._order() < other._order()

    def _order(self) -> tuple[int, str, int, str, tuple[int, ...], int]:
        task = self.path or 0, self.activity or "", self.placement or ()
        return self.user, self.day or "", *task, self.repetition

    @property
    def path(self) -> int | None:
        return self.task if isinstance(self.task, int) and not self.placement else None

    @property
    def is_free_walk(self) -> bool:
        return self.task == FREE_WALK

    @property
    def activity(self) -> str | None:
        if self.placement:
            return f"gesture{self.task}"
        return self.task if isinstance(self.task, str) else None

    @property
    def gesture_labels(self) -> dict[str, str]:
        """What Widar3's names say beyond ours."""
        if not self.placement:
            return {}
        location, orientation = map(str, self.placement)
        return {"gesture": str(self.task), "location": location, "orientation": orientation}


def parse_trial(stem: str) -> TrialId | None:
    """Read `user1-3-2`, `user1-walk_left-2-d1` or Widar3's `user1-2-1-1-1`. Case is ignored.

    `user` may be left out, or be followed by a hyphen as in the XGait authors' truth files.
    """
    if match := _GESTURE.fullmatch(_folded(stem)):
        person, gesture, location, orientation, count = map(int, match.groups()[:5])
        return TrialId(person, gesture, count, match[6], (location, orientation))
    if not (match := _TRIAL.fullmatch(_folded(stem))):
        return None
    user, path, activity, repetition, day = match.groups()
    return TrialId(int(user), activity or int(path), int(repetition), day)


def parse_stream(stem: str) -> tuple[TrialId, str] | None:
    """Read `user1-3-2-r1` into the trial and the receiver's name."""
    trial_part, _, receiver = _folded(stem).rpartition("-")
    trial = parse_trial(trial_part)
    return (trial, receiver) if trial and re.fullmatch(NAME_PATTERN, receiver) else None


def date_in(folder_name: str) -> str | None:
    """Return the date that a name such as `20181109` or `20181130_user5_10_11` begins with."""
    match = _DATED.match(folder_name)
    return match[1] if match else None


def is_movie_part(trial: TrialId) -> bool:
    """Tell whether a clip's name, read as a trial's, could be that of a movie's later part."""
    return bool(trial.day and re.fullmatch(r"part[0-9]+", trial.day))


def _folded(stem: str) -> str:
    """Fold case, and compose the accents that macOS stores as separate characters."""
    return normalize("NFC", stem.lower())
