"""When a take may start and when it must end: breaks, gaps, changeovers and time limits."""

import math
from dataclasses import replace

from acquire.coordinator.trial_queue import TrialQueue, walking_time
from acquire.coordinator.walk_detection import WalkProgress
from rigs import Rig
from sessions.plan import PlannedTrial
from sessions.storage import staging

START_WITHIN_S = 8.0
"""Hands-free recording gives up on a walk that has not begun by then."""
SLOWEST_WALK = 0.3
"""Metres per second."""
UNWATCHED_WALK_MARGIN = 1.5
"""With no live detector, a hands-free walk gets this multiple of an ordinary walk's time."""
LONGEST_TAKE_S = 600.0
"""A take that the operator forgot to stop ends after this long."""

# These only shape the estimate of the time left.
TAKE_OVERHEAD_S = 2.0
"""Arming and checking a take, until a whole cycle has been timed."""
NEWEST_CYCLE_WEIGHT = 0.2
PAUSE_FACTOR = 10
"""A cycle this many times longer than its trial held a pause, and is left out."""


def expected_duration(rig: Rig, trial: PlannedTrial) -> float:
    """Return the seconds that a trial takes at an ordinary pace."""
    return trial.duration_s or walking_time(_path_length(rig, trial))


def take_limit(rig: Rig, trial: PlannedTrial, walk: WalkProgress, *, hands_free: bool) -> float:
    """Return the seconds after the cue at which a take ends, unless something ends it sooner."""
    if trial.duration_s:
        return trial.duration_s
    if not hands_free:
        return LONGEST_TAKE_S
    if walk == "unknown":
        return UNWATCHED_WALK_MARGIN * expected_duration(rig, trial)
    if walk == "not_begun":
        return START_WITHIN_S
    return START_WITHIN_S + _path_length(rig, trial) / SLOWEST_WALK


def _path_length(rig: Rig, trial: PlannedTrial) -> float:
    return rig.path(trial.id.path or 0).length


class Pacing:
    """What the plan asks to happen between takes. Times are on the coordinator's clock."""

    def __init__(self, trials: TrialQueue, now: float, *, in_place_at_once: bool) -> None:
        self.break_until = -math.inf
        self._trials = trials
        self._plan = trials.plan
        self._in_place_at_once = in_place_at_once
        self._previous: PlannedTrial | None = None
        """The trial whose participant and layout are known to be in the room."""
        self._transition_began = now
        self._takes_since_break = 0
        self._mean_cycle_s: float | None = None
        self._last_end_by_task = {}
        wall_time = staging.now()
        for take in trials.takes.values():
            ended_ago_s = (wall_time - take.started).total_seconds() - take.duration_s
            self._last_end_by_task[take.trial.task] = now - max(ended_ago_s, 0)

    def leaving_user(self, trial: PlannedTrial) -> int | None:
        """Return the participant who leaves before this trial, if one does."""
        if self._previous and self._previous.id.user != trial.id.user:
            return self._previous.id.user
        return None

    def changeover(self, trial: PlannedTrial) -> str | None:
        """Return what someone must do, and confirm, before this trial."""
        if not self._previous:
            return None
        steps = []
        if self.leaving_user(trial) is not None:
            steps.append(f"Bring in user {trial.id.user}.")
        layout = trial.labels.get("layout")
        if layout != self._previous.labels.get("layout"):
            steps.append(f"Move the furniture to layout '{layout}'.")
        return " ".join(steps) or None

    def confirm_changeover(self, trial: PlannedTrial) -> None:
        """Note that this trial's participant and furniture are in place."""
        self._previous = trial
        self._takes_since_break = 0

    def confirm_participant(self, trial: PlannedTrial | None) -> None:
        """Note that this trial's participant is in the room. The furniture may still be due."""
        if trial and self._previous and self.leaving_user(trial) is not None:
            self.confirm_changeover(replace(self._previous, id=trial.id))
            self.end_break()

    def end_break(self) -> None:
        self.break_until = -math.inf

    def restart_transition(self, now: float) -> None:
        """Count the participant's time to get in place from now."""
        self._transition_began = now

    def gap_until(self, trial: PlannedTrial) -> float:
        """Return when the plan's least gap since the last take of this task is over."""
        return self._last_end_by_task.get(trial.id.task, -math.inf) + self._plan.least_gap

    def in_place_at(self, trial: PlannedTrial) -> float:
        """Return when the participant can be expected at the marker."""
        needed_s = self._trials.transition_s(trial, self._previous)
        if needed_s and self._plan.transition is not None:
            needed_s = self._plan.transition
        elif self._in_place_at_once:
            needed_s = 0
        return self._transition_began + needed_s

    def note_take(self, trial: PlannedTrial, end: float, now: float, *, accepted: bool) -> None:
        """Note that a take ended, and begin a break if one is due."""
        if accepted:
            self._note_cycle(trial, end - self._transition_began)
            self._takes_since_break += 1
        self._previous = trial
        self._transition_began = end
        self._last_end_by_task[trial.id.task] = end
        breaks = self._plan.breaks
        if breaks and self._takes_since_break >= breaks.every:
            self._takes_since_break = 0
            self.break_until = now + breaks.duration

    def seconds_left(self, trial: PlannedTrial | None) -> float:
        """Estimate how long the rest of the plan takes, if `trial` is next."""
        if trial is None:
            return 0.0
        remaining = self._trials.remaining
        cycle_s = self._mean_cycle_s
        if cycle_s is None:
            cycle_s = TAKE_OVERHEAD_S + expected_duration(self._trials.rig, trial)
        seconds = remaining * cycle_s
        if breaks := self._plan.breaks:
            seconds += (self._takes_since_break + remaining - 1) // breaks.every * breaks.duration
        return seconds

    def _note_cycle(self, trial: PlannedTrial, cycle_s: float) -> None:
        if cycle_s >= PAUSE_FACTOR * expected_duration(self._trials.rig, trial):
            return
        if self._mean_cycle_s is None:
            self._mean_cycle_s = cycle_s
        else:
            self._mean_cycle_s += NEWEST_CYCLE_WEIGHT * (cycle_s - self._mean_cycle_s)
