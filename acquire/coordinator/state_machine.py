"""The phase that a collection is in, and how commands and takes change it.

The machine uses no device, disk or thread. The coordinator gives it each command, carries out the
action that comes back, and reports how each take progresses:

    ready -> arming -> recording -> checking -> (the phase between takes)

Between takes the phase is worked out afresh from the hold, the rig and the plan.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from acquire.clocks.clock import Clock
from acquire.coordinator import commands
from acquire.coordinator.commands import Command
from acquire.coordinator.events import Phase, State
from acquire.coordinator.pacing import Pacing
from acquire.coordinator.transitions import BUSY_PHASES, Action, action_for
from acquire.coordinator.trial_queue import TrialQueue
from rigs import XgaitError
from sessions.plan import PlannedTrial


class Readiness(Protocol):
    """What the machine needs to know about the devices and the disks."""

    def obstacle(self) -> str | None:
        """Return what keeps a take from starting, with its remedy."""

    def has_uncommitted_take(self) -> bool: ...

    def awaits_first_clip(self, user: int) -> bool:
        """Return whether this participant should stay until one of their clips is checked."""

    def is_syncing(self) -> bool:
        """Return whether files are still to be fetched from a node or copied."""

    def sync_obstacle(self) -> str | None: ...


@dataclass(frozen=True)
class Hold:
    """Why no take starts by itself. A hold that begins during a take lets that take finish."""

    phase: Literal["failed", "paused", "closed"]
    message: str


_HOLD_PRECEDENCE = ("failed", "paused", "closed")
"""A hold never replaces one that comes later in this list."""


class StateMachine:
    """Owns the `State`, and publishes it whenever it changes.

    :param in_place_at_once: The participant is simulated, and needs no time to reach a marker.
    """

    def __init__(
        self,
        trials: TrialQueue,
        readiness: Readiness,
        clock: Clock,
        publish: Callable[[State], None],
        *,
        in_place_at_once: bool,
    ) -> None:
        self.state = State()
        self._trials = trials
        self._readiness = readiness
        self._clock = clock
        self._publish = publish
        self._pacing = Pacing(trials, clock.now(), in_place_at_once=in_place_at_once)
        self._hold: Hold | None = None
        self._idle_since = clock.now()
        """When the last take or check-up was over."""
        self._message_since = clock.now()
        """When the operator was first shown the present message."""

    @property
    def is_closing(self) -> bool:
        return self._hold is not None and self._hold.phase == "closed"

    def refresh(self) -> State:
        """Work out the state again. Unless a take is recording, this ends a busy phase."""
        self._update()
        return self.state

    def handle(self, command: Command, sent: float) -> Action:
        """Apply a command that was sent at a given time, and return the action that it led to.

        :raises XgaitError: if the command is refused.
        """
        phase = self.refresh().phase
        if isinstance(command, commands.Advance | commands.Start):
            phase = self._phase_when_pressed(sent)
        action = action_for(command, phase, hands_free=self.state.hands_free)
        if action is Action.RETRY:
            action = Action.RESUME if self._due_changeover() else Action.START

        match action, command:
            case Action.REFUSE_START, _:
                raise XgaitError(f"Cannot start. {self.state.blocked or self.state.message}")
            case Action.REFUSE_STOP, _:
                raise XgaitError("No take is running.")
            case Action.REFUSE_DURING_TAKE, _:
                raise XgaitError("A take is running. Stop it first.")
            case Action.START, _:
                self._check_start()
            case Action.PAUSE, _:
                self._add_hold(Hold("paused", "Paused."))
            case Action.QUIT, _:
                self._add_hold(Hold("closed", ""))
            case Action.RESUME, _:
                self._resume()
            case Action.CONFIRM, _:
                self._confirm(sent)
            case Action.SET_HANDS_FREE, commands.HandsFree(on):
                self._pacing.restart_transition(sent)
                self._update(hands_free=on)
            case Action.SET_PRACTICE, commands.Practice(on):
                self._update(practice=on)
        return action

    def begin_take(self) -> PlannedTrial:
        """Enter the arming phase, and return the trial that is to be recorded."""
        trial = self.state.trial
        if trial is None:
            raise XgaitError("There is no trial left to record.")
        self._hold = None
        self._pacing.end_break()
        self._show(replace(self.state, phase="arming", message="Arming the devices.", until=None))
        return trial

    def show_recording(self, trial: PlannedTrial, cue: float, *, walking: bool) -> None:
        """Enter the recording phase, or update it."""
        self._show(
            replace(
                self.state,
                phase="recording",
                message=self._describe(trial),
                walk_back=False,
                cue=cue,
                walking=walking,
                until=cue + trial.duration_s if trial.duration_s else None,
            )
        )

    def begin_check(self, message: str = "Checking.") -> None:
        self._show(replace(self.state, phase="checking", message=message, until=None))

    def finish_take(
        self, trial: PlannedTrial, end: float, *, accepted: bool, walked: bool | None
    ) -> None:
        """Move on from a take that was cued. `walked` is None if nobody knows how far they got."""
        self._trials.note_walk(trial, walked=True if accepted else walked)
        self._pacing.note_take(trial, end, self._clock.now(), accepted=accepted)

    def fail(self, reason: str) -> None:
        self._add_hold(Hold("failed", reason))

    def clear_failure(self) -> None:
        """Go on, because the operator has accepted the take that failed."""
        if self._hold and self._hold.phase == "failed":
            self._resume()

    def participant_changed(self) -> None:
        """Note that the operator has chosen the participant, so need not confirm them again."""
        self._pacing.confirm_participant(self._trials.next())

    def close(self, message: str) -> None:
        self._show(replace(self.state, phase="closed", message=message))

    def _phase_when_pressed(self, sent: float) -> Phase:
        """Return the phase that a press belongs to, since presses queue up while we are busy."""
        if self.state.phase == "recording" and sent <= (self.state.cue or 0):
            return "arming"
        if sent < self._idle_since:
            return "checking"
        return self.state.phase

    def _due_changeover(self) -> str | None:
        return self._pacing.changeover(self.state.trial) if self.state.trial else None

    def _check_start(self) -> None:
        trial = self.state.trial
        reason = self.state.blocked or self._due_changeover()
        if reason or trial is None:
            raise XgaitError(f"Cannot start. {reason or self.state.message}")
        wait = self._pacing.gap_until(trial) - self._clock.now()
        if wait > 0:
            raise XgaitError(f"The plan's least gap has {wait:.0f} s to run.")

    def _add_hold(self, hold: Hold) -> None:
        rank = _HOLD_PRECEDENCE.index
        if self._hold is None or rank(hold.phase) >= rank(self._hold.phase):
            self._hold = hold

    def _resume(self) -> None:
        if not self.is_closing:
            self._hold = None
        self._pacing.restart_transition(self._clock.now())

    def _confirm(self, sent: float) -> None:
        # Confirming a changeover that nobody has seen would record the wrong person or layout.
        if sent < self._message_since:
            return
        if self.state.trial and self._due_changeover():
            self._pacing.confirm_changeover(self.state.trial)
            self._trials.forget_position()
        elif self._clock.now() >= self._pacing.break_until:
            return  # The least gap and the time to reach the marker run their course.
        self._pacing.end_break()
        self._pacing.restart_transition(self._clock.now())

    def _update(self, **modes: Any) -> None:
        state = replace(self.state, **modes)
        if state.phase != "recording":
            state = self._between_takes(practice=state.practice, hands_free=state.hands_free)
        self._show(state)

    def _show(self, state: State) -> None:
        if state == self.state:
            return
        if self.state.phase in BUSY_PHASES and state.phase not in BUSY_PHASES:
            self._idle_since = self._clock.now()
        if state.message != self.state.message:
            self._message_since = self._clock.now()
        self.state = state
        self._publish(state)

    def _between_takes(self, *, practice: bool, hands_free: bool) -> State:
        trials = self._trials
        trial = trials.next()
        state = State(
            trial=trial,
            marker=trials.marker(trial) if trial else None,
            walk_back=trial is not None and trials.must_walk_back(trial),
            done=trials.done,
            skipped=len(trials.skipped),
            total=trials.total,
            seconds_left=self._pacing.seconds_left(trial),
            practice=practice,
            hands_free=hands_free,
        )
        if trial is None and not self._readiness.has_uncommitted_take():
            return self._after_last_trial(state)
        state = replace(state, blocked=self._readiness.obstacle())
        if self._hold:
            return replace(state, phase=self._hold.phase, message=self._hold.message)
        if state.blocked or trial is None:
            return replace(state, phase="preflight", message="Waiting for the rig.")
        return self._before_trial(state, trial)

    def _before_trial(self, state: State, trial: PlannedTrial) -> State:
        pacing = self._pacing
        if changeover := pacing.changeover(trial):
            leaving = pacing.leaving_user(trial)
            if leaving is not None and self._readiness.awaits_first_clip(leaving):
                message = f"Checking a clip of user {leaving} before they leave."
                return replace(state, phase="awaiting_clip", message=message)
            return replace(state, phase="changeover", message=changeover)

        instruction = self._describe(trial)
        if state.walk_back:
            instruction = f"Walk back to the start first. {instruction}"
        waits = [
            (pacing.break_until, "Break."),
            (pacing.gap_until(trial), f"Keeping the least gap. Then: {instruction}"),
        ]
        if state.hands_free:
            waits.append((pacing.in_place_at(trial), instruction))
        for until, message in waits:
            if self._clock.now() < until:
                return replace(state, phase="waiting", message=message, until=until)
        return replace(state, phase="ready", message=instruction)

    def _after_last_trial(self, state: State) -> State:
        state = replace(state, blocked=self._readiness.sync_obstacle())
        if self._readiness.is_syncing():
            return replace(state, phase="finishing", message="Fetching and copying the last files.")
        message = "The plan is complete."
        if state.skipped:
            message = f"The plan is recorded but for {state.skipped} skipped."
        return replace(state, phase="done", message=message)

    def _describe(self, trial: PlannedTrial) -> str:
        """Say who does what, and from where."""
        name = trial.id
        conditions = [f"{factor} {level}" for factor, level in trial.levels]
        if layout := trial.labels.get("layout"):
            conditions.append(f"layout {layout}")
        where = f" ({', '.join(conditions)})" if conditions else ""
        marker = self._trials.marker(trial)
        if name.is_free_walk:
            return f"User {name.user} walks about freely for {trial.duration_s:g} s{where}."
        if name.activity and trial.levels:  # Its number runs on through all combinations.
            return f"User {name.user}: {name.activity}{where}."
        if marker is None:
            return f"User {name.user}: {name.activity}, repetition {name.repetition}{where}."
        start = f"({marker[0]:g}, {marker[1]:g})"
        path = self._trials.rig.path(int(name.task))
        direction = "forwards" if path.is_forwards(name.repetition) else "backwards"
        return f"User {name.user} walks path {name.path} {direction} from {start}{where}."
