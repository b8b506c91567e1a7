"""When a take may start and when it ends: breaks, gaps, changeovers and the live detector."""

import math
from collections.abc import Callable
from dataclasses import replace

from acquire.coordinator.trial_queue import WALKING_SPEED, TrialQueue
from rigs import Rig
from sessions.live import WalkDetector
from sessions.names import TrialId
from sessions.plan import PlannedTrial
from sessions.storage import staging

DetectorFactory = Callable[[Rig, TrialId], WalkDetector]

START_WITHIN_S = 8.0
"""Hands-free recording gives up on a walk that has not begun by then."""
SLOWEST_WALK = 0.3
"""Metres per second."""
LONGEST_TAKE_S = 600.0
"""A take that the operator forgot to stop."""


def expected_duration(rig: Rig, trial: PlannedTrial) -> float:
    """Time enough for an ordinary walk, with starting and stopping."""
    return trial.duration_s or 3 + rig.path(trial.id.path or 0).length / WALKING_SPEED


def take_limit(
    rig: Rig, trial: PlannedTrial, hands_free: bool, detector: WalkDetector | None
) -> float:
    """Seconds after the cue at which a take ends unless something ends it sooner."""
    if trial.duration_s:
        return trial.duration_s
    if not hands_free:
        return LONGEST_TAKE_S
    if detector is None:
        return 1.5 * expected_duration(rig, trial)
    if detector.began is None:
        return START_WITHIN_S
    return START_WITHIN_S + rig.path(trial.id.path or 0).length / SLOWEST_WALK


class Pacing:
    """What the plan asks to happen between takes. Times are on the coordinator's clock."""

    def __init__(self, agenda: TrialQueue, now: float, *, in_place_at_once: bool) -> None:
        self.previous: PlannedTrial | None = None
        self.break_until = -math.inf
        self._agenda, self._plan, self._at_once = agenda, agenda.plan, in_place_at_once
        self._free_since, self._since_break = now, 0
        self._cycle_s: float | None = None
        wall = staging.now()
        self._last_end = {
            take.trial.task: now - max((wall - take.started).total_seconds() - take.duration_s, 0)
            for take in agenda.takes.values()
        }

    def changeover(self, trial: PlannedTrial) -> str | None:
        """What someone must see to, and confirm, before this trial."""
        if not self.previous:
            return None
        steps = []
        if trial.id.user != self.previous.id.user:
            steps.append(f"Bring in user {trial.id.user}.")
        if (layout := trial.labels.get("layout")) != self.previous.labels.get("layout"):
            steps.append(f"Move the furniture to layout '{layout}'.")
        return " ".join(steps) or None

    def confirm(self, trial: PlannedTrial | None) -> None:
        """The operator ends a break or a changeover."""
        if trial and self.changeover(trial):
            self.previous, self._since_break, self._agenda.position = trial, 0, None
        self.break_until = -math.inf

    def admit(self, trial: PlannedTrial | None) -> None:
        """The operator has chosen this trial's participant, but not spoken of the furniture."""
        if trial and self.previous and trial.id.user != self.previous.id.user:
            self.previous = replace(self.previous, id=trial.id)
            self.break_until, self._since_break = -math.inf, 0

    def restart(self, now: float) -> None:
        """The participant's time to get in place counts from now."""
        self._free_since = now

    def gap_until(self, trial: PlannedTrial) -> float:
        return self._last_end.get(trial.id.task, -math.inf) + self._plan.least_gap

    def in_place_at(self, trial: PlannedTrial) -> float:
        """When the participant can be expected at the marker."""
        needed = self._agenda.transition_s(trial, self.previous.id if self.previous else None)
        if needed and self._plan.transition is not None:
            return self._free_since + self._plan.transition
        return self._free_since + (0 if self._at_once else needed)

    def recorded(self, trial: PlannedTrial, end: float, now: float, *, counts: bool) -> None:
        cycle = end - self._free_since
        if counts and cycle < 10 * expected_duration(self._agenda.rig, trial):  # else, a pause
            self._cycle_s = 0.8 * (self._cycle_s or cycle) + 0.2 * cycle
        self.previous, self._free_since, self._last_end[trial.id.task] = trial, end, end
        self._since_break += counts
        if (breaks := self._plan.breaks) and self._since_break >= breaks.every:
            self._since_break, self.break_until = 0, now + breaks.duration

    def seconds_left(self, trial: PlannedTrial | None) -> float:
        if trial is None:
            return 0.0
        left, breaks = self._agenda.remaining, self._plan.breaks
        rests = (self._since_break + left - 1) // breaks.every * breaks.duration if breaks else 0
        return left * (self._cycle_s or 2 + expected_duration(self._agenda.rig, trial)) + rests
