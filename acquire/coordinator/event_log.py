"""Writes the coordinator's events to the log, less what people typed."""

import logging
import time

from acquire.coordinator.events import (
    DeviceState,
    Event,
    Examined,
    Logged,
    State,
    TakeAnnounced,
    TakeJudged,
)

READINGS_PERIOD_S = 60.0
"""A device's readings are logged this often, and whenever its health changes."""

log = logging.getLogger(__name__)


class EventLog:
    """A listener of the coordinator."""

    def __init__(self) -> None:
        self._state_line = ""
        self._devices: dict[str, tuple[str, float]] = {}
        """Each device's health when it was last logged, and the time of that."""

    def __call__(self, event: Event) -> None:
        match event:
            case State():
                self._log_state(event)
            case DeviceState():
                self._log_device(event)
            case TakeAnnounced(cue=None):
                log.info("%s: take %s, attempt %d", event.trial.id, event.take, event.attempt + 1)
            case TakeJudged():
                findings = "".join(
                    f"\n  {'fails' if each.fatal else 'warns'} {each.check}: {each.summary}"
                    for each in event.verdict.findings
                )
                log.info("%s: take %s: %s%s", event.trial.id, event.take, event.outcome, findings)
            case Examined():
                for diagnosis in event.diagnoses:
                    log.info("%s", diagnosis)
            case Logged(is_personal=False):
                log.log(logging.getLevelNamesMapping()[event.level.upper()], "%s", event.text)

    def _log_state(self, state: State) -> None:
        # The message is left out, since it may quote the plan's labels.
        parts = [f"{state.phase}, {state.done} of {state.total} done"]
        if state.trial:
            parts.append(f"at {state.trial.id}")
        if state.blocked:
            parts.append(f"blocked: {' '.join(state.blocked.split())}")
        line = ", ".join(parts)
        if line != self._state_line:
            self._state_line = line
            log.info("%s", line)

    def _log_device(self, device: DeviceState) -> None:
        now = time.monotonic()
        health, logged_at = self._devices.get(device.name, ("", now))
        if device.health != health or now > logged_at + READINGS_PERIOD_S:
            self._devices[device.name] = (device.health, now)
            readings = (f"{key}={value:.4g}" for key, value in device.status.readings.items())
            log.info("%s is %s. %s", device.name, device.health, " ".join(readings))
