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

Standing = Literal["pending", "done", "failed", "skipped", "queued"]

WALKING_SPEED = 1.0
"""Metres per second of someone in no hurry."""
ACTIVITY_TRANSITION_S = 10.0


class TrialQueue:
    """Pure bookkeeping. The coordinator's thread changes it; any thread may read it."""

    def __init__(self, plan: Plan, rig: Rig, history: Iterable[TakeSummary], visits: Visits):
        self.plan, self.rig = plan, rig
        self.takes: dict[str, TakeSummary] = {}
        self.accepted: dict[TrialId, TakeSummary] = {}
        self.skipped: set[TrialId] = set()
        self.position: tuple[float, float] | None = None
        """The marker at which the walker stands, if that is known."""
        self.attempts: Counter[TrialId] = Counter()
        self._open: set[TrialId] = set()
        self._planned: dict[TrialId, PlannedTrial] = {}
        self._by_user: dict[int, list[PlannedTrial]] = {}
        self._retakes = set(visits.retakes)
        self._default = Visit(day=plan.day, labels=plan.labels)
        self._visits = dict(visits.users) if visits.planned == self._default else {}
        self._forced: TrialId | None = None
        self._user, self._cursor = plan.users[0], 0
        for take in history:
            self.note(take)
        self._lay_out()
        # A session resumes with whoever was being recorded.
        if self.takes and (last := next(reversed(self.takes.values()))).trial.user in plan.users:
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

    def stored(self) -> Visits:
        queued = sorted(self._retakes & {take.take for take in self.accepted.values()})
        return Visits(planned=self._default, users=self._visits, retakes=tuple(queued))

    def entries(self) -> list[tuple[PlannedTrial, Standing]]:
        return [(trial, self._standing(name)) for name, trial in self._planned.items()]

    def visit(self, user: int) -> Visit:
        return self._visits.get(user, self._default)

    def proposed_visit(self, user: int, today: date) -> Visit:
        """The same tag while it has trials left or was used today, and else the next free one."""
        visit = self.visit(user)
        takes = [take for take in list(self.accepted.values()) if take.trial.user == user]
        is_over = not any(trial.id in self._open for trial in self._by_user.get(user, []))
        if not is_over or any(take.started.astimezone().date() == today for take in takes):
            return visit
        used = [int(m[1]) for t in takes if (m := re.fullmatch(r"d(\d+)", t.trial.day or ""))]
        return Visit(day=f"d{max(used, default=0) + 1}", labels=self._default.labels)

    def note(self, take: TakeSummary) -> None:
        """Take in a new take, or a change in the fate of an old one."""
        self.attempts[take.trial] += take.take not in self.takes
        self.takes[take.take] = take
        if take.outcome == "accepted":
            self.accepted[take.trial] = take
        elif (held := self.accepted.get(take.trial)) and held.take == take.take:
            del self.accepted[take.trial]
        self._update(take.trial)

    def next(self) -> PlannedTrial | None:
        if self._forced:
            return self._planned[self._forced]
        users = self.plan.users
        first = users.index(self._user)
        for user in users[first:] + users[:first]:
            trials, start = self._by_user[user], self._cursor if user == self._user else 0
            for step in range(len(trials)):
                if self._is_due(trial := trials[(start + step) % len(trials)]):
                    return self._from_here(trial)
        return None

    def marker(self, trial: PlannedTrial) -> tuple[float, float] | None:
        return self.rig.path(trial.id.path).start(trial.id.repetition) if trial.id.path else None

    def must_walk_back(self, trial: PlannedTrial) -> bool:
        if not trial.id.path or self.position == self.marker(trial):
            return False
        return self.position == self.rig.path(trial.id.path).end(trial.id.repetition)

    def transition_s(self, trial: PlannedTrial, previous: TrialId | None) -> float:
        """How long the participant needs to get in place."""
        if not (marker := self.marker(trial)):
            return 0.0 if previous and previous.task == trial.id.task else ACTIVITY_TRANSITION_S
        if self.position is None:
            return ACTIVITY_TRANSITION_S
        distance = math.dist(self.position, marker)
        return distance and 3 + distance / WALKING_SPEED

    def performed(self, trial: PlannedTrial, *, walked: bool | None) -> None:
        """Follow the walker. `walked` is None if nobody knows how far they got."""
        if trial.id.user != self._user:
            self._user, self._cursor = trial.id.user, 0
        trials = self._by_user[self._user]
        # The cursor rests on the first open trial, so that finding the next takes no search.
        while self._cursor < len(trials) - 1 and not self._is_due(trials[self._cursor]):
            self._cursor += 1
        self._forced, self.position = None, None
        if trial.id.path and walked is not None:
            self.position = self.rig.path(trial.id.path).start(trial.id.repetition + walked)

    def skip(self) -> PlannedTrial:
        if not (trial := self.next()):
            raise XgaitError("There is no trial left to skip.")
        self.skipped.add(trial.id)
        self._forced = None
        return trial

    def queue(self, trial: TrialId) -> None:
        if trial not in self._planned:
            raise XgaitError(
                f"{trial} is not in the plan. Add it there, or change to its participant and day."
            )
        if take := self.accepted.get(trial):
            self._retakes.add(take.take)
        self.skipped.discard(trial)
        self._update(trial)

    def jump(self, trial: TrialId) -> None:
        self.queue(trial)
        self.change_participant(trial.user)
        self._forced, self._cursor = trial, self._by_user[trial.user].index(self._planned[trial])

    def change_participant(self, user: int, visit: Visit | None = None) -> None:
        if user not in self.plan.users:
            known = suggest(str(user), map(str, self.plan.users))
            raise XgaitError(f"User {user} is not in the plan; add them and resume. {known}")
        if user != self._user:
            self.position = None
        self._user, self._cursor, self._forced = user, 0, None
        if visit and visit != self.visit(user):
            self._visits[user] = visit
            self._lay_out()

    def _lay_out(self) -> None:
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

    def _update(self, trial: TrialId) -> None:
        if trial in self._planned and not self._is_done(trial):
            self._open.add(trial)
        else:
            self._open.discard(trial)
            self.skipped.discard(trial)
            self._forced = None if self._forced == trial else self._forced

    def _is_done(self, trial: TrialId) -> bool:
        take = self.accepted.get(trial)
        return take is not None and take.counts and take.take not in self._retakes

    def _is_due(self, trial: PlannedTrial) -> bool:
        return trial.id in self._open and trial.id not in self.skipped

    def _standing(self, trial: TrialId) -> Standing:
        if trial not in self._open:
            return "done"
        if trial in self.skipped:
            return "skipped"
        if trial in self.accepted:
            return "queued"
        return "failed" if self.attempts[trial] else "pending"

    def _from_here(self, trial: PlannedTrial) -> PlannedTrial:
        """After a failed walk the way back is a trial too, if one in that direction is open."""
        if trial.id.user == self._user and self.must_walk_back(trial):
            reach = self.plan.repetitions
            here = trial.id.repetition
            for repetition in range(here % 2 + 1 + max(here - reach, 0) // 2 * 2, here + reach, 2):
                other = self._planned.get(replace(trial.id, repetition=repetition))
                if other and self._is_due(other) and other.labels == trial.labels:
                    return other
        return trial
