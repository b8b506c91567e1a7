"""Runs one take, from arming the devices to storing it in the session."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from acquire.clocks.clock import Clock
from acquire.clocks.sender_counter import align_by_sender_counter
from acquire.coordinator.events import Event, TakeAnnounced, TakeJudged, TakeOutcome
from acquire.coordinator.supervisor import DeviceSupervisor, in_parallel
from acquire.device import Capture, Cue, DeviceError
from sessions import layout
from sessions.logs.run_log import describe_crash, where_to_look
from sessions.names import TrialId
from sessions.plan import PlannedTrial
from sessions.records import (
    ClockFit,
    FileEntry,
    Finding,
    StreamRecord,
    TrialRecord,
    Verdict,
    read_record,
)
from sessions.session import RigVersions, Trial
from sessions.storage import staging
from sessions.storage.atomic import write_atomically
from sessions.storage.staging import Stage
from sessions.storage.writer import PRACTICE, SessionWriter

Judge = Callable[[Trial], Verdict]

PRE_ROLL_S = 0.4
"""From the last device arming to the start cue. It also lets the cue reach the speaker in time."""
CUE_LEAD_S = 0.05
"""The least notice that a speaker needs to sound a cue."""

_DRAFT = "take.json"
"""The record so far. It is written before the devices arm, so a restart knows what the take was."""

log = logging.getLogger(__name__)


@dataclass
class ActiveTake:
    """A take that has not been accepted or rejected yet. Times are on the coordinator's clock."""

    stage: Stage
    draft: TrialRecord
    cue: float | None = None
    end: float | None = None
    start_cues: dict[str, Future[Finding | None]] = field(default_factory=dict)
    """By device: a finding if the start cue did not reach it."""

    @property
    def name(self) -> str:
        return self.stage.take

    @property
    def trial(self) -> TrialId:
        return staging.trial_of(self.draft)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (self.draft.verdict or Verdict()).findings

    @property
    def is_interrupted(self) -> bool:
        """Whether the whole take was cut short, as opposed to one device's part of it."""
        return any(each.check == "interrupted" and each.device is None for each in self.findings)

    def interrupt(self, cause: str) -> None:
        self.revise(Finding(check="interrupted", message=cause))

    def revise(self, *findings: Finding, **changes: Any) -> None:
        """Add findings to the draft, and change its other fields."""
        verdict = Verdict(findings=(*self.findings, *findings))
        self.draft = self.draft.model_copy(update={"verdict": verdict, **changes})

    def save(self) -> None:
        write_atomically(self.stage.folder / _DRAFT, self.draft.model_dump_json())


@dataclass(frozen=True)
class Delivery:
    """What one device contributed to a take."""

    stream: StreamRecord = field(default_factory=StreamRecord)
    files: tuple[FileEntry, ...] = ()
    findings: tuple[Finding, ...] = ()


def is_practice(take: str) -> bool:
    return PRACTICE in take


def judge_safely(judge: Judge, trial: Trial) -> Verdict:
    """Judge a take. A fault in the checks says nothing about the take, so it only warns."""
    try:
        return judge(trial)
    except Exception as error:
        log.error("The checks have failed on %s.", trial.id, exc_info=error)
        message = f"The checks failed ({describe_crash(error)}), so the take is unchecked."
        unchecked = Finding(check="judge", message=message, remedy=where_to_look(), fatal=False)
        return Verdict(findings=[unchecked])


def stream_record(capture: Capture, clock: ClockFit | None) -> StreamRecord:
    """Return a capture's facts, with its timing carried over to the trial's timeline."""
    return StreamRecord(
        timing=clock.place(capture.timing) if clock and capture.timing else None,
        clock=clock,
        settings=capture.settings,
        evidence=capture.evidence,
        pending=capture.pending,
    )


def checked_delivery(
    supervisor: DeviceSupervisor,
    capture: Capture,
    files: tuple[FileEntry, ...],
    clock: ClockFit | None,
) -> Delivery:
    """Describe a downloaded capture, with a finding if it is empty or cannot be placed in time."""
    findings = list(capture.findings)
    has_data = capture.pending or any(file.size for file in files)
    if supervisor.spec.bytes_per_second and not has_data:
        findings.append(supervisor.finding("no_data", "It recorded nothing.", "Re-initialise it."))
    elif files and not clock:
        findings.append(supervisor.finding("clock", "Its host's clock jumped during the take."))
    return Delivery(stream_record(capture, clock), files, tuple(findings))


def with_deliveries(record: TrialRecord, deliveries: Mapping[str, Delivery]) -> TrialRecord:
    """Return a record with these devices' streams and files, and no verdict."""
    streams = align_by_sender_counter({name: each.stream for name, each in deliveries.items()})
    files = tuple(file for delivery in deliveries.values() for file in delivery.files)
    return record.model_copy(update={"streams": streams, "files": files, "verdict": None})


def main_files(deliveries: Mapping[str, Delivery], folder: Path) -> dict[str, Path]:
    """Return the file that readers open for each device. It sorts last: .sigmf-meta, .mp4."""
    return {
        name: folder / max(file.path for file in delivery.files)
        for name, delivery in deliveries.items()
        if delivery.files
    }


class TakeRecorder:
    """Runs the steps of a take on all devices at once: `prepare`, `arm`, `stop` and `finish`."""

    def __init__(
        self,
        session: SessionWriter,
        supervisors: Sequence[DeviceSupervisor],
        clock: Clock,
        judge: Judge,
        emit: Callable[[Event], None],
    ) -> None:
        self._session = session
        self._supervisors = {supervisor.name: supervisor for supervisor in supervisors}
        self._clock = clock
        self._judge = judge
        self._emit = emit
        self._rigs = RigVersions(session.folder / layout.RIG_FILE)
        self._last_practice: Stage | None = None

    def unfinished(self) -> list[ActiveTake]:
        """Return the takes that an earlier run left behind."""
        takes = []
        for stage in self._session.stages():
            if is_practice(stage.take) or not (stage.folder / _DRAFT).exists():
                self._session.discard(stage)
                continue
            take = ActiveTake(stage, read_record(stage.folder / _DRAFT))
            if not take.draft.duration_s:
                take.interrupt("xgait ended before the take did.")
            takes.append(take)
        return takes

    def prepare(self, trial: PlannedTrial, *, practice: bool) -> ActiveTake:
        """Put a take on disk, so that nothing a device records is ever unaccounted for."""
        ready = [name for name, supervisor in self._supervisors.items() if supervisor.ready]
        draft = TrialRecord(
            trial=str(trial.id),
            labels=dict(trial.labels),
            started=staging.now(),
            duration_s=0,
            simulated=self._session.info.simulated,
            rig_version=self._session.rig_version,
            calibration_version=self._session.calibration_version,
            streams={name: StreamRecord() for name in ready},
        )
        take = ActiveTake(self._session.stage(PRACTICE if practice else ""), draft)
        for name, supervisor in self._supervisors.items():
            if name not in ready:
                problem = supervisor.state.status.problem or "It was not ready."
                take.revise(supervisor.finding("device", problem))
        try:
            take.save()
        except OSError:
            self._session.discard(take.stage)
            raise
        return take

    def arm(self, take: ActiveTake, trial: PlannedTrial, attempt: int) -> float | None:
        """Arm every device. If all the required ones deliver, cue the walker and return when."""
        self._emit(TakeAnnounced(take.name, trial, attempt))

        def arm_device(name: str) -> Finding | None:
            supervisor = self._supervisors[name]
            try:
                supervisor.arm(take.name)
            except Exception as error:
                return supervisor.report_fault(error)
            return None

        take.revise(*filter(None, in_parallel(arm_device, take.draft.streams)))
        if not self._verdict(take.findings).passed:
            return None
        lead = max(PRE_ROLL_S, CUE_LEAD_S * self._clock.rate)
        take.cue = self._clock.now() + lead
        take.revise(started=staging.now() + timedelta(seconds=lead / self._clock.rate))
        self._emit(TakeAnnounced(take.name, trial, attempt, take.cue))
        take.start_cues = self.sound("start", take.cue)
        return take.cue

    def sound(self, cue: Cue, at: float | None = None) -> dict[str, Future[Finding | None]]:
        """Tell every device of a cue, which by default is due at once."""
        due = self._clock.now() + CUE_LEAD_S if at is None else at
        return {name: supervisor.cue(cue, due) for name, supervisor in self._supervisors.items()}

    def stop(self, take: ActiveTake, end: float) -> None:
        """Fix the take's end. From here on, a crash no longer loses the walk."""
        if take.cue is None:
            return
        take.end = max(end, take.cue)
        self.sound("stop")
        streams = {
            name: StreamRecord(clock=self._clock_fit(take, name)) for name in take.draft.streams
        }
        take.revise(duration_s=take.end - take.cue, streams=streams)
        with suppress(OSError):  # A full disk must not keep the devices running.
            take.save()

    def finish(self, take: ActiveTake) -> TakeJudged:
        """Collect, judge and store a take. After an `OSError` it can be tried again."""
        names = list(take.draft.streams)
        try:
            collected = in_parallel(lambda name: self._collect(take, name), names)
        finally:
            for supervisor in self._supervisors.values():
                supervisor.disarm()
        deliveries = dict(zip(names, collected, strict=True))
        findings = [*take.findings, *(each for part in collected for each in part.findings)]
        from_signals = Verdict()
        if take.draft.duration_s and not take.is_interrupted:
            from_signals = self._judge_signals(take, deliveries)
            # A device that has failed already needs no more findings.
            failed = _failed_devices(findings)
            findings += [each for each in from_signals.findings if each.device not in failed]
        damaged = _failed_devices(findings) & deliveries.keys()
        findings += _missed_cues(take, findings)
        verdict = self._verdict(findings).model_copy(update={"track": from_signals.track})
        if verdict.passed:
            for name in damaged:
                deliveries[name] = _without_files(deliveries[name], take.stage)
        record = with_deliveries(take.draft, deliveries).model_copy(update={"verdict": verdict})
        outcome, folder = self._store(take, record, verdict)
        record_file = folder / staging.record_path(record)
        trial = Trial(take.trial, main_files(deliveries, folder), self._rigs, record_file)
        return TakeJudged(take.name, trial, verdict, outcome, take.end)

    def discard_practice(self) -> None:
        """Delete the last practice take, whose files were kept for the console to show."""
        if self._last_practice:
            self._session.discard(self._last_practice)

    def _clock_fit(self, take: ActiveTake, name: str) -> ClockFit | None:
        if take.cue is None or take.end is None:
            # A take that is recovered after a crash has only the fit that was saved at its stop.
            return take.draft.streams[name].clock
        return self._supervisors[name].clock_fit(take.name, take.cue, take.end)

    def _collect(self, take: ActiveTake, name: str) -> Delivery:
        supervisor = self._supervisors.get(name)
        if supervisor is None:
            missing = Finding(check="device", device=name, message="It is no longer in the rig.")
            return Delivery(findings=(missing,))
        had_failed = any(finding.device == name for finding in take.findings)
        try:
            capture = supervisor.stop(take.name, take.end)
        except Exception as error:
            return Delivery(findings=() if had_failed else (supervisor.report_fault(error),))
        try:
            files = supervisor.download(take.name, capture, take.trial, take.stage)
        except DeviceError as error:
            stream = stream_record(capture, self._clock_fit(take, name))
            return Delivery(stream, findings=(supervisor.report_fault(error),))
        delivery = checked_delivery(supervisor, capture, files, self._clock_fit(take, name))
        if had_failed or not take.draft.duration_s:
            # The cause is known already, and these findings would only be its effects.
            return replace(delivery, findings=())
        return delivery

    def _judge_signals(self, take: ActiveTake, deliveries: Mapping[str, Delivery]) -> Verdict:
        folder = take.stage.folder
        record_file = folder / f".{_DRAFT}"
        record_file.write_text(with_deliveries(take.draft, deliveries).model_dump_json(), "utf-8")
        try:
            trial = Trial(take.trial, main_files(deliveries, folder), self._rigs, record_file)
            return judge_safely(self._judge, trial)
        finally:
            record_file.unlink()

    def _verdict(self, findings: Sequence[Finding]) -> Verdict:
        """Return a verdict in which the findings of optional devices only warn."""
        optional = {name for name, each in self._supervisors.items() if not each.spec.required}
        return Verdict(
            findings=[
                each.model_copy(update={"fatal": False}) if each.device in optional else each
                for each in findings
            ]
        )

    def _store(
        self, take: ActiveTake, record: TrialRecord, verdict: Verdict
    ) -> tuple[TakeOutcome, Path]:
        """Move a take to where it belongs, and return its outcome and that folder."""
        if is_practice(take.name):
            staging.write_record(take.stage.folder, record)
            self.discard_practice()
            self._last_practice = take.stage
            return "practice", take.stage.folder
        if verdict.passed:
            self._session.accept(take.stage, record)
            return "accepted", self._session.folder
        outcome: Literal["failed", "interrupted"] = "failed"
        if take.is_interrupted:
            outcome = "interrupted"
        folder = self._session.reject(take.stage, record, outcome, verdict.reason)
        (folder / _DRAFT).unlink()
        return outcome, folder


def _failed_devices(findings: Sequence[Finding]) -> set[str]:
    return {finding.device for finding in findings if finding.fatal and finding.device}


def _missed_cues(take: ActiveTake, known: Sequence[Finding]) -> list[Finding]:
    """Return a finding for each device that missed the start cue and has no other fault."""
    names = [name for name in take.draft.streams if name not in _failed_devices(known)]
    results = (take.start_cues[name].result() for name in names if name in take.start_cues)
    return [finding for finding in results if finding]


def _without_files(delivery: Delivery, stage: Stage) -> Delivery:
    """Leave out an optional device's damaged files. Spool sync fetches them to `rejected/`."""
    for file in delivery.files:
        (stage.folder / file.path).unlink()
    return Delivery(delivery.stream.model_copy(update={"timing": None}), (), delivery.findings)
