"""Which trial comes next: the schedule, what is recorded, and where the walker stands."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Literal

from rigs import Rig, XgaitError, suggest
from sessions.names import TrialId
from sessions.people.participants import Visit, Visits
from sessions.plan import Plan, PlannedTrial, schedule
from sessions.storage.history import TakeSummary

TrialStatus = Literal["pending", "done", "failed", "skipped", "queued"]

WALKING_SPEED = 1.0
"""Metres per second of someone in no hurry."""
START_AND_STOP_S = 3.0
"""The time that a walk needs besides covering its distance."""
UNKNOWN_TRANSITION_S = 10.0
"""The time allowed for getting in place when the distance is not known."""


def walking_time(distance: float) -> float:
    """Return the seconds that an ordinary walk of this many metres takes."""
    return START_AND_STOP_S + distance / WALKING_SPEED


class TrialQueue:
    """The plan's trials and their takes. A trial is open until it has a take that counts.

    It does no I/O. The coordinator's thread changes it, and any thread may read it.
    """

    def __init__(self, plan: Plan, rig: Rig, history: Iterable[TakeSummary], visits: Visits):
        self.plan = plan
        self.rig = rig
        self.takes: dict[str, TakeSummary] = {}
        self.accepted: dict[TrialId, TakeSummary] = {}
        self.skipped: set[TrialId] = set()
        self.attempts: Counter[TrialId] = Counter()
        self._position: tuple[float, float] | None = None
        """The marker at which the walker stands, if that is known."""
        self._last_walk: str | None = None
        """The take that left the walker there."""
        self._open: set[TrialId] = set()
        self._planned: dict[TrialId, PlannedTrial] = {}
        self._by_user: dict[int, list[PlannedTrial]] = {}
        self._retakes = set(visits.retakes)
        self._planned_visit = Visit(day=plan.day, labels=plan.labels)
        self._visits = dict(visits.users) if visits.planned == self._planned_visit else {}
        self._jumped_to: TrialId | None = None
        self._user = plan.users[0]
        self._cursor = 0
        """Where in the current user's trials the search for the next one begins."""
        for take in history:
            self.note_take(take)
        self._build_schedule()
        # A session resumes with whoever was being recorded.
        last = next(reversed(self.takes.values()), None)
        if last and last.trial.user in plan.users:
            self._user = last.trial.user

    @property
    def total(self) -> int:
        return len(self._planned)

    @property
    def remaining(self) -> int:
        return len(self._open) - len(self.skipped)

    @property
    def done(self) -> int:
        return self.total - len(self._open)

    def visits(self) -> Visits:
        """Return the day tags, labels and queued retakes that a resumed session needs."""
        queued = sorted(self._retakes & {take.take for take in self.accepted.values()})
        return Visits(planned=self._planned_visit, users=self._visits, retakes=tuple(queued))

    def entries(self) -> list[tuple[PlannedTrial, TrialStatus]]:
        return [(trial, self._status(name)) for name, trial in self._planned.items()]

    def visit(self, user: int) -> Visit:
        return self._visits.get(user, self._planned_visit)

    def proposed_visit(self, user: int, today: date) -> Visit:
        """Keep the day tag if it has trials left or was used today, or take the next free one."""
        visit = self.visit(user)
        takes = [take for take in list(self.accepted.values()) if take.trial.user == user]
        is_over = not any(trial.id in self._open for trial in self._by_user.get(user, []))
        if not is_over or any(take.started.astimezone().date() == today for take in takes):
            return visit
        matches = [re.fullmatch(r"d(\d+)", take.trial.day or "") for take in takes]
        used = [int(match[1]) for match in matches if match]
        return Visit(day=f"d{max(used, default=0) + 1}", labels=self._planned_visit.labels)

    def note_take(self, take: TakeSummary) -> None:
        """Note a new take, or the new outcome of an old one."""
        if take.take not in self.takes:
            self.attempts[take.trial] += 1
        self.takes[take.take] = take
        if take.outcome == "accepted":
            self.accepted[take.trial] = take
        elif (held := self.accepted.get(take.trial)) and held.take == take.take:
            del self.accepted[take.trial]
        self._update_status(take.trial)

    def note_override(self, take: TakeSummary) -> None:
        """Note that the operator has accepted a take. If it was the last, the walk was whole."""
        self._retakes.discard(take.take)
        self.note_take(take)
        if take.take == self._last_walk and (trial := self._planned.get(take.trial)):
            self.note_walk(trial, walked=True)

    def next(self) -> PlannedTrial | None:
        """Return the trial to record next. The current user's trials come before any other's."""
        if self._jumped_to:
            return self._planned[self._jumped_to]
        users = self.plan.users
        first = users.index(self._user)
        for user in users[first:] + users[:first]:
            trials = self._by_user[user]
            start = self._cursor if user == self._user else 0
            for step in range(len(trials)):
                trial = trials[(start + step) % len(trials)]
                if self._is_due(trial):
                    return self._prefer_return_walk(trial)
        return None

    def marker(self, trial: PlannedTrial) -> tuple[float, float] | None:
        """Return where the participant stands at the cue, if the plan or the path says."""
        if trial.id.path:
            return self.rig.path(trial.id.path).start(trial.id.repetition)
        return trial.stance.position

    def must_walk_back(self, trial: PlannedTrial) -> bool:
        if not trial.id.path or self._position == self.marker(trial):
            return False
        return self._position == self.rig.path(trial.id.path).end(trial.id.repetition)

    def transition_s(self, trial: PlannedTrial, previous: PlannedTrial | None) -> float:
        """Return the seconds that the participant needs to get in place."""
        if previous and previous.levels != trial.levels:
            return UNKNOWN_TRANSITION_S
        marker = self.marker(trial)
        if not (marker and trial.id.path):
            return 0.0 if previous and previous.id.task == trial.id.task else UNKNOWN_TRANSITION_S
        if self._position is None:
            return UNKNOWN_TRANSITION_S
        distance = math.dist(self._position, marker)
        return walking_time(distance) if distance else 0.0

    def note_walk(self, trial: PlannedTrial, *, walked: bool | None) -> None:
        """Note where a take left the walker. `walked` is None if that is not known."""
        if trial.id.user != self._user:
            self._user = trial.id.user
            self._cursor = 0
        trials = self._by_user[self._user]
        # The cursor rests on the first open trial, so that finding the next takes no search.
        while self._cursor < len(trials) - 1 and not self._is_due(trials[self._cursor]):
            self._cursor += 1
        self._jumped_to = None
        self._position = None
        self._last_walk = next(reversed(self.takes), None)
        if trial.id.path and walked is not None:
            path = self.rig.path(trial.id.path)
            repetition = trial.id.repetition
            self._position = path.end(repetition) if walked else path.start(repetition)

    def forget_position(self) -> None:
        """Note that the walker may be anywhere, as after a changeover."""
        self._position = None
        self._last_walk = None

    def skip(self) -> PlannedTrial:
        if not (trial := self.next()):
            raise XgaitError("There is no trial left to skip.")
        self.skipped.add(trial.id)
        self._jumped_to = None
        return trial

    def queue(self, trial: TrialId) -> None:
        if trial not in self._planned:
            raise XgaitError(
                f"{trial} is not in the plan. Add it there, or change to its participant and day."
            )
        if take := self.accepted.get(trial):
            self._retakes.add(take.take)
        self.skipped.discard(trial)
        self._update_status(trial)

    def jump(self, trial: TrialId) -> None:
        self.queue(trial)
        self.change_participant(trial.user)
        self._jumped_to = trial
        self._cursor = self._by_user[trial.user].index(self._planned[trial])

    def change_participant(self, user: int, visit: Visit | None = None) -> None:
        if user not in self.plan.users:
            known = suggest(str(user), map(str, self.plan.users))
            raise XgaitError(f"User {user} is not in the plan; add them and resume. {known}")
        if user != self._user:
            self.forget_position()
        self._user = user
        self._cursor = 0
        self._jumped_to = None
        if visit and visit != self.visit(user):
            self._visits[user] = visit
            self._build_schedule()

    def _build_schedule(self) -> None:
        recorded = {trial: take.labels for trial, take in self.accepted.items()}
        by_user = {}
        for user in self.plan.users:
            visit = self.visit(user)
            labels = self.plan.labels | visit.labels
            own = self.plan.model_copy(
                update={"users": (user,), "day": visit.day, "labels": labels}
            )
            by_user[user] = schedule(own, self.rig, recorded)
        self._by_user = by_user
        self._planned = {trial.id: trial for trials in by_user.values() for trial in trials}
        self._open = {trial for trial in self._planned if not self._is_done(trial)}
        self.skipped &= self._open

    def _update_status(self, trial: TrialId) -> None:
        if trial in self._planned and not self._is_done(trial):
            self._open.add(trial)
        else:
            self._open.discard(trial)
            self.skipped.discard(trial)
            if self._jumped_to == trial:
                self._jumped_to = None

    def _is_done(self, trial: TrialId) -> bool:
        take = self.accepted.get(trial)
        return take is not None and take.counts and take.take not in self._retakes

    def _is_due(self, trial: PlannedTrial) -> bool:
        return trial.id in self._open and trial.id not in self.skipped

    def _status(self, trial: TrialId) -> TrialStatus:
        if trial not in self._open:
            return "done"
        if trial in self.skipped:
            return "skipped"
        if trial in self.accepted:
            return "queued"
        return "failed" if self.attempts[trial] else "pending"

    def _prefer_return_walk(self, trial: PlannedTrial) -> PlannedTrial:
        """If the walker is at the far end, return an open repetition that starts from there."""
        if trial.id.user == self._user and self.must_walk_back(trial):
            reach = self.plan.repetitions
            here = trial.id.repetition
            # Repetitions of the other parity go the other way. Only nearby ones are searched.
            first_opposite = 2 if here % 2 else 1
            first = first_opposite + 2 * (max(here - reach, 0) // 2)
            for repetition in range(first, here + reach, 2):
                other = self._planned.get(replace(trial.id, repetition=repetition))
                if other and self._is_due(other) and other.labels == trial.labels:
                    return other
        return trial
