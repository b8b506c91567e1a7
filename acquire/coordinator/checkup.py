"""A check-up, in which every device records for a moment and is judged by what it delivers."""

import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from acquire.clocks.clock import Clock
from acquire.coordinator.events import Diagnosis
from acquire.coordinator.supervisor import DeviceSupervisor, in_parallel
from acquire.coordinator.take_recorder import (
    Delivery,
    Judge,
    checked_delivery,
    judge_safely,
    main_files,
    with_deliveries,
)
from acquire.coordinator.transmitters import TRANSMITTER, is_receiver_of
from acquire.device import explain_failure
from rigs import Rig, XgaitError
from sessions.names import TrialId
from sessions.records import Finding, TrialRecord, Verdict
from sessions.session import Trial
from sessions.storage import staging

RECORD_S = 2.0

_TAKE_PREFIX = "doctor-"
_TRIAL = TrialId(1, "checkup", 1)
_SILENCE_CHECKS = {"failing", "no_data", "tone_level"}
"""A receiver fails one of these when its transmitter is silent."""


def examine(
    rig: Rig, supervisors: Sequence[DeviceSupervisor], clock: Clock, judge: Judge
) -> list[Diagnosis]:
    """Record from every device that is ready, without a cue, and keep nothing of it.

    :param supervisors: They must be started, and in no take.
    :param judge: It must not care what anyone in the room does.
    """
    with tempfile.TemporaryDirectory(prefix="xgait-doctor-") as folder:
        stage = staging.Stage(Path(folder), _TAKE_PREFIX + uuid.uuid4().hex[:8])
        checks = [_DeviceCheck(supervisor, stage) for supervisor in supervisors]
        try:
            in_parallel(_DeviceCheck.arm, checks)
            start = clock.now()
            clock.sleep(RECORD_S)
            in_parallel(lambda check: check.collect(start, start + RECORD_S), checks)
        finally:
            in_parallel(_DeviceCheck.release, checks)

        deliveries = {check.name: check.delivery for check in checks if check.has_passed}
        record = TrialRecord(trial=str(_TRIAL), started=staging.now(), duration_s=RECORD_S)
        record_file = stage.folder / "record.json"
        record_file.write_text(with_deliveries(record, deliveries).model_dump_json(), "utf-8")
        files = main_files(deliveries, stage.folder)
        verdict = judge_safely(judge, Trial(_TRIAL, files, lambda _: rig, record_file))

    diagnoses = [check.diagnosis(verdict) for check in checks]
    for diagnosis in diagnoses:
        if diagnosis.device.endswith(TRANSMITTER):
            _attribute_silence(diagnosis, diagnoses)
    return diagnoses


class _DeviceCheck:
    """One device's steps in a check-up. They end at its first failure."""

    def __init__(self, supervisor: DeviceSupervisor, stage: staging.Stage) -> None:
        self.name = supervisor.name
        self.delivery = Delivery()
        self._supervisor = supervisor
        self._stage = stage
        self._readings: dict[str, float] = {}
        self._was_armed = False

    @property
    def has_passed(self) -> bool:
        return Verdict(findings=self.delivery.findings).passed

    def arm(self) -> None:
        state = self._supervisor.state
        if state.health != "ready":
            problem = state.status.problem or "It has not finished opening."
            self._fail(state.health, problem, state.status.remedy)
            return
        self._was_armed = True
        try:
            self._supervisor.arm(self._stage.take)
        except Exception as error:  # One broken driver must not hide how the others are.
            self._fail("device", *explain_failure(error, self.name))

    def collect(self, start: float, end: float) -> None:
        if not self.has_passed:
            return
        supervisor = self._supervisor
        take = self._stage.take
        self._readings = supervisor.state.status.readings
        try:
            capture = supervisor.wait_for_files(take, supervisor.stop(take, end))
            files = supervisor.download(take, capture, _TRIAL, self._stage)
        except Exception as error:
            self._fail("device", *explain_failure(error, self.name))
            return
        clock_fit = supervisor.clock_fit(take, start, end)
        self.delivery = checked_delivery(supervisor, capture, files, clock_fit)

    def release(self) -> None:
        """Delete this check-up's take from the node, and any that an interrupted one left."""
        if not self._was_armed:
            return
        try:
            with suppress(XgaitError, OSError):
                for take in self._supervisor.held():
                    if take.startswith(_TAKE_PREFIX):
                        self._supervisor.stop(take)
                        self._supervisor.release(take)
        finally:
            self._supervisor.disarm()

    def diagnosis(self, verdict: Verdict) -> Diagnosis:
        """Combine what the device reported with the judge's verdict on its files."""
        findings = list(self.delivery.findings)
        if self.has_passed:
            findings += [finding for finding in verdict.findings if finding.device == self.name]
        warning = self._supervisor.state.status.warning
        if warning and not findings:
            findings.append(Finding(check="status", device=self.name, message=warning, fatal=False))
        clock_fit = self.delivery.stream.clock
        clock_error_s = clock_fit.uncertainty_s if clock_fit else None
        required = self._supervisor.spec.required
        return Diagnosis(self.name, required, findings, self._readings, clock_error_s)

    def _fail(self, check: str, message: str, remedy: str | None) -> None:
        finding = self._supervisor.finding(check, message, remedy)
        self.delivery = replace(self.delivery, findings=(finding,))


def _attribute_silence(transmitter: Diagnosis, diagnoses: Sequence[Diagnosis]) -> None:
    """Blame a transmitter that no receiver hears, and excuse the receivers of one that is down."""
    receivers = [each for each in diagnoses if is_receiver_of(transmitter.device, each.device)]
    silences = [_silence(receiver) for receiver in receivers]
    first = silences[0] if len(silences) > 1 else None
    if transmitter.works and first and all(_is_same_fault(first, each) for each in silences):
        unheard = Finding(
            check="unheard",
            device=transmitter.device,
            message=f"It runs, but every receiver says: {first.message}",
            remedy="Check the transmitter's antenna or volume and its cables, and that the rig's "
            "channel or tone is one that it may and can send.",
        )
        transmitter.findings.append(unheard)
    if transmitter.works:
        return
    message = f"It cannot be checked while {transmitter.device} is down."
    for receiver, silence in zip(receivers, silences, strict=True):
        if silence:
            unchecked = Finding(check="unchecked", device=receiver.device, message=message)
            receiver.findings = [unchecked]


def _silence(receiver: Diagnosis) -> Finding | None:
    """Return the finding that a receiver hears nothing, if it has one."""
    fatal = (finding for finding in receiver.findings if finding.fatal)
    return next((finding for finding in fatal if finding.check in _SILENCE_CHECKS), None)


def _is_same_fault(first: Finding, other: Finding | None) -> bool:
    return other is not None and other.model_copy(update={"device": first.device}) == first
