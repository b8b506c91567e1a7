"""Drives a coordinator to the end of its plan with nobody at the console."""

import queue
import shlex
import time
from collections import Counter
from collections.abc import Callable

from acquire.coordinator.commands import HandsFree, Resume
from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import DeviceState, Event, Logged, SignalArrived, State, TakeJudged
from rigs import XgaitError
from sessions.names import TrialId

RETAKES = 2
POLL_PERIOD_S = 0.5
PATIENCE_S = 30.0
OPENING_PATIENCE_S = 150.0
"""Real seconds. A driver that hangs while opening gives up by itself before this."""


class Unattended:
    """Answers a coordinator's prompts. Give it `listen` as a listener, and then call `run`.

    :param say: Is given a line for each thing worth knowing.
    :param confirm: Is asked to have a participant or the furniture changed, and says whether
        that has been done.
    :param retakes: How often a failed trial is tried again, and how many failures in a row pass.
    :param patience_s: How long a required device or a disk may stay out of order.
    """

    def __init__(
        self,
        say: Callable[[str], None] = lambda line: None,
        confirm: Callable[[str], bool] = lambda request: True,
        retakes: int = RETAKES,
        patience_s: float = PATIENCE_S,
    ) -> None:
        self._say = say
        self._confirm = confirm
        self._retakes = retakes
        self._patience_s = patience_s
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._takes_by_trial: Counter[TrialId] = Counter()
        self._failures_in_a_row = 0

    def listen(self, event: Event) -> None:
        if not isinstance(event, SignalArrived | DeviceState):
            self._events.put(event)

    def run(self, coordinator: Coordinator) -> State:
        """Return when the plan is complete, or raise with the reason why it cannot be."""
        coordinator.send(HandsFree(True))
        state = State()
        blocked_since = time.monotonic()
        while state.phase != "done":
            try:
                event = self._events.get(timeout=POLL_PERIOD_S)
            except queue.Empty:
                event = None
            if isinstance(event, State):
                self._respond(coordinator, state, event)
                if not state.blocked:
                    blocked_since = time.monotonic()
                state = event
            elif isinstance(event, TakeJudged):
                self._report(event)
            elif isinstance(event, Logged):
                self._say(event.text)
            is_opening = any(each.health == "opening" for each in coordinator.devices.values())
            patience = OPENING_PATIENCE_S if is_opening else self._patience_s
            if (
                state.blocked
                and state.phase != "done"
                and time.monotonic() > blocked_since + patience
            ):
                raise _stop_error(state, state.blocked)
        return state

    def _respond(self, coordinator: Coordinator, before: State, state: State) -> None:
        if state.phase == "closed":
            raise _stop_error(state, state.message)
        is_new_wait = state.phase == "waiting" and state.until != before.until
        if state.phase == before.phase and not is_new_wait:
            return
        if state.phase == "failed":
            self._failures_in_a_row += 1
            tried = self._takes_by_trial[state.trial.id] if state.trial else 0
            if max(self._failures_in_a_row, tried) > self._retakes:
                reason = f"{self._retakes} retakes did not help.\n{state.message}"
                raise _stop_error(state, reason + _how_to_override(coordinator))
            coordinator.send(Resume())
        elif state.phase == "changeover":
            if not self._confirm(state.message):
                raise _stop_error(state, state.message)
            coordinator.send(Resume())
        elif state.phase == "waiting" and state.until:
            self._say(f"{state.message} ({max(state.until - coordinator.clock.now(), 0):.0f} s)")
        elif state.phase == "recording":
            self._say(f"[{state.done + 1}/{state.total}] {state.message}")

    def _report(self, judged: TakeJudged) -> None:
        note = " (left over from the last run)" if judged.stopped is None else ""
        record = judged.trial.record
        if record and not record.duration_s and judged.outcome == "failed":
            note = " before the cue"
        self._say(f"{judged.trial.id}: {judged.outcome}{note}")
        for finding in judged.verdict.findings:
            self._say(f"  {finding}" if finding.fatal else f"  warning: {finding}")
        if judged.outcome == "accepted":
            self._failures_in_a_row = 0
        if judged.stopped is not None:
            # Late files can fail a trial that was accepted, so every take is counted.
            self._takes_by_trial[judged.trial.id] += 1


def _how_to_override(coordinator: Coordinator) -> str:
    """Say how to keep the last take, if it failed after its cue."""
    last = next(reversed(coordinator.history()), None)
    if not last or last.outcome != "failed" or not last.duration_s:
        return ""
    command = shlex.join(["xgait", "accept", str(coordinator.folder), last.folder.name])
    return (
        "\nIf the check is wrong, change it under 'quality' in the rig, or keep the take:\n"
        f"{command} --reason TEXT"
    )


def _stop_error(state: State, reason: str) -> XgaitError:
    indented = reason.replace("\n", "\n  ")
    return XgaitError(
        f"Stopped with {state.done} of {state.total} trials recorded.\n  {indented}\n"
        "Run the same command again to resume."
    )
