"""The plan: what to record, and in which order."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rigs import Format, Rig, StrictModel, XgaitError
from rigs.document import read_document
from rigs.sections.nodes import Name
from sessions.factors import (
    ACTIVITY_FACTORS,
    LOCATION,
    NO_STANCE,
    Combination,
    Factors,
    Stance,
    combinations,
    count_combinations,
    crossed,
    stance_of,
)
from sessions.names import DAY_PATTERN, FREE_WALK, TrialId

MAX_TRIALS = 100_000
ACTIVITY_DURATION_S = 4.0
MIN_FREE_WALK_S = 3
NOBODY = "nobody"
"""The `user` label of a capture of the empty room."""

_RESERVED_LABELS = ("user", "path", "activity", "repetition", "day", "round", "session")


def _check_day(day: str) -> str:
    if not re.fullmatch(DAY_PATTERN, day):
        raise ValueError(
            f"'{day}' cannot go into a file name; use letters, digits and underscores, such as d1"
        )
    return day.lower()


def _check_labels(labels: dict[str, str]) -> dict[str, str]:
    if taken := [key for key in labels if key in _RESERVED_LABELS]:
        raise ValueError(f"xgait sets the label '{taken[0]}' itself; choose another name")
    return labels


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) and str(value).isalnum() else value


def _check_unique(values: tuple) -> tuple:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]} is listed twice; list it once and raise 'repetitions'")
    return values


Day = Annotated[str, AfterValidator(_check_day)]
Labels = Annotated[dict[Name, Annotated[str, Field(max_length=200)]], AfterValidator(_check_labels)]
UserNumber = Annotated[int, Field(ge=0, le=999_999_999)]
_LIST = BeforeValidator(_as_list), AfterValidator(_check_unique)


class _Block(NamedTuple):
    """The trials of one user that share a layout, a round and a level of each factor."""

    layout: str | None
    round: str
    levels: Combination


class Breaks(StrictModel):
    """A rest for the participant."""

    every: int = Field(ge=1)
    """Trials between rests."""
    duration: float = Field(gt=0, le=86_400)
    """Seconds."""


class Plan(StrictModel):
    """Each user does each path or activity `repetitions` times in each round of each layout.

    With `factors`, they do so at every combination of the factors' levels.
    """

    format: Format = 1
    users: Annotated[tuple[UserNumber, ...], Field(min_length=1), *_LIST]
    paths: Annotated[tuple[int, ...], *_LIST] = ()
    activities: Annotated[tuple[Name, ...], *_LIST] = ()
    free_walk: float | None = Field(default=None, ge=MIN_FREE_WALK_S, le=3600)
    """Seconds of walking about with no marker and no route. Such trials are named as path 0."""
    repetitions: int = Field(ge=1)
    day: Day | None = None
    """A tag for the file names, such as d1."""
    labels: Labels = {}
    """Conditions stored with every trial, such as clothing."""
    duration: float | None = Field(default=None, gt=0, le=3600)
    """Seconds of each capture. Default: until the walk ends, and 4 for an activity."""
    rounds: int = Field(default=1, ge=1)
    shuffle: bool | None = None
    """Mix the order within each round. Default: yes if there are rounds, a seed or a least gap."""
    seed: int | None = None
    least_gap: float = Field(default=0, ge=0, le=86_400)
    """Seconds that must pass between two captures of one path or activity."""
    transition: float | None = Field(default=None, ge=0, le=3600)
    """Seconds that hands-free recording allows for getting to another marker or activity.
    Default: by the distance, and 10 before an activity."""
    breaks: Breaks | None = None
    layouts: Annotated[tuple[Name, ...], *_LIST] = ()
    """Furniture layouts. Recording pauses while the furniture is moved."""
    factors: Factors = {}
    """Conditions to cross, with their levels, such as `orientation: [0, 90]`. Each is a label."""

    @model_validator(mode="before")
    @classmethod
    def _activities_from_factor(cls, data: Any) -> Any:
        """Take the levels of a factor named `gesture` or `activity` for the activities."""
        if not isinstance(data, dict):
            return data
        keys = {str(key).lower(): value for key, value in data.items()}
        factors = keys.get("factors")
        if isinstance(factors, dict) and "activities" not in keys:
            for name, levels in factors.items():
                if str(name).lower() in ACTIVITY_FACTORS and isinstance(levels, list | tuple):
                    return data | {"activities": levels}
        return data

    @model_validator(mode="after")
    def _check_factors(self) -> Self:
        for name, levels in self.factors.items():
            if name in ACTIVITY_FACTORS:
                if [level.lower() for level in levels] != list(self.activities):
                    raise ValueError(f"factor '{name}' lists the activities; remove 'activities'")
            elif name in _RESERVED_LABELS or name == "layout":
                raise ValueError(
                    f"xgait sets the label '{name}' itself, so it cannot be a factor; use the "
                    "plan's own key for it, or another name"
                )
            if name in self.labels:
                raise ValueError(f"'{name}' is a factor; remove it from 'labels'")
            if set(levels.values()) != {None} and (self.paths or self.free_walk):
                raise ValueError(
                    f"a walk has its own {name}, so that factor is for activities; put "
                    "'paths' and 'free_walk' in a plan of their own"
                )
        return self

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if not self.tasks:
            raise ValueError(
                "nothing to record; add 'paths: [1, 2]', 'activities: [sit, empty]' or, for "
                "20 seconds of walking about, 'free_walk: 20'"
            )
        if self.layouts and "layout" in self.labels:
            raise ValueError("'layouts' sets the label 'layout'; remove it from 'labels'")
        if self.size > MAX_TRIALS:
            raise ValueError(
                f"{self.size} trials is over the limit of {MAX_TRIALS}; split the plan"
            )
        return self

    @property
    def tasks(self) -> tuple[int | str, ...]:
        free_walks = [FREE_WALK] if self.free_walk else []
        return (*self.paths, *free_walks, *self.activities)

    @property
    def size(self) -> int:
        blocks = self.rounds * (len(self.layouts) or 1) * count_combinations(self.factors)
        return len(self.users) * len(self.tasks) * self.repetitions * blocks

    @property
    def shuffled(self) -> bool:
        implied = self.rounds > 1 or self.seed is not None or self.least_gap > 0
        return implied if self.shuffle is None else self.shuffle


@dataclass(frozen=True)
class PlannedTrial:
    """One entry of the schedule."""

    id: TrialId
    labels: Mapping[str, str]
    duration_s: float | None
    """None means until the walk ends."""
    levels: Combination = ()
    """The level of each factor. They are among the labels too."""
    stance: Stance = NO_STANCE


def load_plan(file: Path, rig: Rig) -> Plan:
    """Read a plan and check that the rig has its paths."""
    document = read_document(file)
    if isinstance(document.data, dict) and "name" in document.data and "users" not in document.data:
        raise XgaitError(
            f"{file} has a 'name' and no 'users', so it is a rig and not a plan. A plan begins "
            "like 'users: [1, 2]'."
        )
    plan = document.validate(Plan)
    if problem := _outside_room(plan, rig):
        raise XgaitError(f"{document.locate(['factors', LOCATION])}: {problem}")
    for index, path in enumerate(plan.paths):
        try:
            rig.path(path)
        except XgaitError as error:
            raise XgaitError(
                f"{document.locate(['paths', index])}: {error} For 20 seconds of walking with "
                "no path, write 'free_walk: 20'."
            ) from None
    return plan


def _outside_room(plan: Plan, rig: Rig) -> str | None:
    """Name a location that lies beyond the room's outermost walls."""
    if not rig.room:
        return None
    xs, ys = zip(*rig.room.outline, strict=True)
    for name, point in plan.factors.get(LOCATION, {}).items():
        if point and not (min(xs) <= point[0] <= max(xs) and min(ys) <= point[1] <= max(ys)):
            return (
                f"location {name} at {list(point)} is outside the room of rig '{rig.name}'. "
                "Give metres in the rig's frame."
            )
    return None


def schedule(
    plan: Plan, rig: Rig, recorded: Mapping[TrialId, Mapping[str, str]] | None = None
) -> list[PlannedTrial]:
    """List every trial of the plan in recording order: by user, layout, round and factors.

    :param recorded: The labels of trials that exist. They keep their numbers, rounds, layouts and
        levels, so that a plan can grow without renumbering.
    """
    for path in plan.paths:
        rig.path(path)
    return [
        trial for user in plan.users for trial in _schedule_user(plan, rig, user, recorded or {})
    ]


def _schedule_user(
    plan: Plan, rig: Rig, user: int, recorded: Mapping[TrialId, Mapping[str, str]]
) -> Iterator[PlannedTrial]:
    layouts: tuple[str | None, ...] = plan.layouts or (None,)
    rounds = list(product(layouts, (str(n + 1) for n in range(plan.rounds))))
    every = combinations(plan.factors)
    blocks = [_Block(layout, round_, levels) for layout, round_ in rounds for levels in every]
    own: dict[int | str, dict[TrialId, Mapping[str, str]]] = {task: {} for task in plan.tasks}
    for trial, labels in recorded.items():
        if (trial.user, trial.day) == (user, plan.day) and trial.task in own:
            own[trial.task][trial] = labels
    numbers = {task: _assign_repetitions(plan, user, task, blocks, own[task]) for task in own}
    previous = None
    for layout, round_ in rounds:
        draw = random.Random(f"{plan.seed or 0}/{user}/{layout}/{round_}")
        # All tasks are done at one combination before the next, so that people move least.
        mixes_levels = plan.shuffled and len(every) > 1
        for levels in draw.sample(every, len(every)) if mixes_levels else every:
            block = _Block(layout, round_, levels)
            runs = {task: _round_trips(numbers[task][block]) for task in plan.tasks}
            order = [task for task in plan.tasks for _ in runs[task]]
            if plan.shuffled:
                order = _shuffle(order, previous, draw)
            for task in order:
                previous = task
                for trial in runs[task].pop():
                    yield _planned(trial, block, plan, rig)


def _planned(trial: TrialId, block: _Block, plan: Plan, rig: Rig) -> PlannedTrial:
    labels = plan.labels | dict(block.levels)
    if block.layout:
        labels["layout"] = block.layout
    if plan.rounds > 1:
        labels["round"] = block.round
    if trial.is_free_walk:
        return PlannedTrial(trial, labels, plan.free_walk, block.levels)
    if not trial.activity:
        return PlannedTrial(trial, labels, plan.duration, block.levels)
    if "gesture" in plan.factors:
        labels["gesture"] = trial.activity
    stance = stance_of(plan.factors, labels) if block.levels else NO_STANCE
    if rig.activity(trial.activity).kind == "empty":
        labels["user"] = NOBODY
        stance = NO_STANCE
    return PlannedTrial(trial, labels, plan.duration or ACTIVITY_DURATION_S, block.levels, stance)


def _assign_repetitions(
    plan: Plan,
    user: int,
    task: int | str,
    blocks: list[_Block],
    recorded: Mapping[TrialId, Mapping[str, str]],
) -> dict[_Block, list[TrialId]]:
    """Assign one task's repetitions to the blocks. Recorded ones stay in their own block."""
    assigned: dict[_Block, list[TrialId]] = {block: [] for block in blocks}
    factors = crossed(plan.factors)
    taken = set()
    for trial in sorted(recorded):
        labels = recorded[trial]
        layout = labels.get("layout") if plan.layouts else None
        levels = tuple((name, labels.get(name, "")) for name in factors)
        block = _Block(layout, labels.get("round", "1"), levels)
        is_planned = bool(factors) or trial.repetition <= plan.repetitions * len(blocks)
        if is_planned and block in assigned and len(assigned[block]) < plan.repetitions:
            assigned[block].append(trial)
            taken.add(trial)
        elif factors:
            taken.add(trial)  # It must not pass for a trial at other levels.
    numbered = (TrialId(user, task, repetition, plan.day) for repetition in count(1))
    spare = (trial for trial in numbered if trial not in taken)
    for trials in assigned.values():
        trials += [next(spare) for _ in range(plan.repetitions - len(trials))]
    return assigned


def _round_trips(trials: list[TrialId]) -> list[list[TrialId]]:
    """Pair each walk out with its walk back, for shuffling. The last pair comes first."""
    runs: list[list[TrialId]] = []
    for trial in sorted(trials):
        is_return = bool(trial.path) and trial.repetition % 2 == 0
        if is_return and runs and runs[-1][-1].repetition == trial.repetition - 1:
            runs[-1].append(trial)
        else:
            runs.append([trial])
    return runs[::-1]


def _shuffle(
    order: list[int | str], previous: int | str | None, draw: random.Random
) -> list[int | str]:
    """Shuffle in passes over the tasks, so that each is spread out and none follows itself."""
    left = Counter(order)
    mixed: list[int | str] = []
    while left:
        tasks = draw.sample(list(left), len(left))
        mixed += tasks[::-1] if tasks[0] == previous else tasks
        previous = mixed[-1]
        left -= Counter(tasks)
    return mixed
