"""One take, from arming the devices to its place in the session."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from acquire.clocks.clock import Clock
from acquire.coordinator.events import Event, TakeAnnounced, TakeJudged
from acquire.coordinator.supervisor import DeviceSupervisor, in_parallel
from acquire.device import Capture, Cue, DeviceError
from sessions import layout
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

_DRAFT = "take.json"
"""The record so far. From before the devices arm, it tells a restart what the take was."""


@dataclass
class ActiveTake:
    """A take that has not been accepted or rejected yet."""

    stage: Stage
    draft: TrialRecord
    cue: float | None = None
    end: float | None = None
    clock_steps: dict[str, int] = field(default_factory=dict)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (self.draft.verdict or Verdict()).findings

    def revise(self, *findings: Finding, **changes: Any) -> None:
        verdict = Verdict(findings=(*self.findings, *findings))
        self.draft = self.draft.model_copy(update={"verdict": verdict, **changes})

    def save(self) -> None:
        write_atomically(self.stage.folder / _DRAFT, self.draft.model_dump_json())


def interruption(message: str) -> Finding:
    return Finding(check="interrupted", message=message)


def is_practice(take: str) -> bool:
    return PRACTICE in take


class TakeRecorder:
    """Runs the steps of a take on all devices at once."""

    def __init__(
        self,
        session: SessionWriter,
        stations: Sequence[DeviceSupervisor],
        clock: Clock,
        judge: Judge,
        emit: Callable[[Event], None],
    ) -> None:
        self._session, self._clock, self._judge, self._emit = session, clock, judge, emit
        self._stations = {station.name: station for station in stations}
        self._rigs = RigVersions(session.folder / layout.RIG_FILE)
        self._last_practice: Stage | None = None

    def unfinished(self) -> list[ActiveTake]:
        """The takes that an earlier run left behind."""
        takes = []
        for stage in self._session.stages():
            if is_practice(stage.take) or not (stage.folder / _DRAFT).exists():
                self._session.discard(stage)
                continue
            takes.append(take := ActiveTake(stage, read_record(stage.folder / _DRAFT)))
            if not take.draft.duration_s:
                take.revise(interruption("xgait ended before the take did."))
        return takes

    def prepare(self, trial: PlannedTrial, *, practice: bool) -> ActiveTake:
        """Put a take on disk, so that nothing a device records is ever unaccounted for."""
        ready = [station for station in self._stations.values() if station.ready]
        draft = TrialRecord(
            trial=str(trial.id),
            labels=dict(trial.labels),
            started=staging.now(),
            duration_s=0,
            simulated=self._session.info.simulated,
            rig_version=self._session.rig_version,
            calibration_version=self._session.calibration_version,
            streams={station.name: StreamRecord() for station in ready},
        )
        take = ActiveTake(self._session.stage(PRACTICE if practice else ""), draft)
        for station in self._stations.values():
            if station not in ready:
                problem = station.state.status.problem or "It was not ready."
                take.revise(Finding(check="device", device=station.name, message=problem))
        try:
            take.save()
        except OSError:
            self._session.discard(take.stage)
            raise
        return take

    def arm(self, take: ActiveTake, trial: PlannedTrial, attempt: int) -> bool:
        """Arm every device, and cue the walker if all the required ones are delivering."""
        self._emit(TakeAnnounced(take.stage.take, trial, attempt))

        def arm_one(station: DeviceSupervisor) -> Finding | None:
            with station.lock:
                station.in_take = True
                station.tracker.hold(self._clock.now())
                try:
                    station.device.arm(take.stage.take)
                except Exception as error:
                    return station.fault(error)
            take.clock_steps[station.name] = station.tracker.steps
            station.probe_soon()
            return None

        take.revise(*filter(None, in_parallel(arm_one, self._taking_part(take))))
        if not self._verdict(take.findings).passed:
            return False
        lead = max(PRE_ROLL_S, CUE_LEAD_S * self._clock.rate)
        take.cue = self._clock.now() + lead
        take.revise(started=staging.now() + timedelta(seconds=lead / self._clock.rate))
        self._emit(TakeAnnounced(take.stage.take, trial, attempt, take.cue))
        self.sound("start", take.cue)
        return True

    def sound(self, cue: Cue, at: float | None = None) -> None:
        due = self._clock.now() + CUE_LEAD_S if at is None else at
        for station in self._stations.values():
            station.cue(cue, due)

    def stop(self, take: ActiveTake, end: float) -> None:
        """Fix the take's end. From here on a crash no longer costs the walk."""
        if take.cue is None:
            return
        take.end = max(end, take.cue)
        self.sound("stop")
        streams = {s.name: StreamRecord(clock=self._fit(take, s)) for s in self._taking_part(take)}
        take.revise(duration_s=take.end - take.cue, streams=streams)
        with suppress(OSError):  # a full disk must not keep the devices running
            take.save()

    def settle(self, take: ActiveTake) -> TakeJudged:
        """Collect, judge and file a take. After an `OSError` it can be tried again."""
        try:
            results = in_parallel(lambda name: self._collect(take, name), take.draft.streams)
        finally:
            for station in self._stations.values():
                station.in_take = False
                station.tracker.hold(None)
        streams = dict(zip(take.draft.streams, (stream for stream, _, _ in results), strict=True))
        files = dict(zip(streams, (entries for _, entries, _ in results), strict=True))
        findings = [*take.findings, *(finding for *_, found in results for finding in found)]
        record = take.draft.model_copy(
            update={"streams": streams, "files": sum(files.values(), ()), "verdict": None}
        )
        interrupted = any(f.check == "interrupted" and f.device is None for f in findings)
        opinion = Verdict()
        if record.duration_s and not interrupted:
            opinion = self._opinion(take, record, files)
            # A device that has failed already needs no second opinion.
            failed = {finding.device for finding in findings if finding.fatal} - {None}
            findings += [finding for finding in opinion.findings if finding.device not in failed]
        verdict = self._verdict(findings).model_copy(update={"track": opinion.track})
        if verdict.passed:
            # An optional device's damaged file stays on its node until it is swept to rejected/.
            for name in files.keys() & {f.device or "" for f in findings if f.fatal}:
                for entry in files.pop(name):
                    (take.stage.folder / entry.path).unlink()
                streams[name] = streams[name].model_copy(update={"timing": None})
        record = record.model_copy(update={"files": sum(files.values(), ()), "verdict": verdict})
        outcome, folder = self._file(take, record, "interrupted" if interrupted else "failed")
        trial = self._trial(record, files, folder, folder / staging.record_path(record))
        return TakeJudged(take.stage.take, trial, verdict, outcome, take.end)

    def close(self) -> None:
        if self._last_practice:
            self._session.discard(self._last_practice)

    def _taking_part(self, take: ActiveTake) -> list[DeviceSupervisor]:
        return [self._stations[name] for name in take.draft.streams]

    def _fit(self, take: ActiveTake, station: DeviceSupervisor) -> ClockFit | None:
        """None if the host's clock has jumped since arming."""
        if take.cue is None or take.end is None:
            return take.draft.streams[station.name].clock
        if take.clock_steps.get(station.name) != station.tracker.steps:
            return None
        return station.tracker.fit(take.cue, take.end)

    def _collect(
        self, take: ActiveTake, name: str
    ) -> tuple[StreamRecord, tuple[FileEntry, ...], list[Finding]]:
        def failure(check: str, message: str, remedy: str | None = None) -> Finding:
            return Finding(check=check, device=name, message=message, remedy=remedy)

        if not (station := self._stations.get(name)):
            return StreamRecord(), (), [failure("device", "It is no longer in the rig.")]
        had_failed = any(finding.device == name for finding in take.findings)
        try:
            station.probe_soon()
            with station.lock:
                until = None if take.end is None else station.host_time(take.end)
                capture = station.device.stop(take.stage.take, until)
        except Exception as error:
            return StreamRecord(), (), [] if had_failed else [station.fault(error)]
        findings = [finding.model_copy(update={"device": name}) for finding in capture.findings]
        try:
            files = station.download(
                take.stage.take, capture, staging.trial_of(take.draft), take.stage
            )
        except DeviceError as error:
            files, had_failed = (), True
            findings.append(station.fault(error))
        stream = stream_record(capture, self._fit(take, station))
        if not take.draft.duration_s or had_failed:
            return stream, files, [finding for finding in findings if finding.check == "device"]
        if station.spec.bytes_per_second and not (capture.pending or any(f.size for f in files)):
            findings.append(failure("no_data", "It recorded nothing.", "Re-initialise it."))
        elif files and not stream.clock:
            findings.append(failure("clock", "Its host's clock jumped during the take."))
        return stream, files, findings

    def _opinion(
        self, take: ActiveTake, record: TrialRecord, files: dict[str, tuple[FileEntry, ...]]
    ) -> Verdict:
        (draft := take.stage.folder / f".{_DRAFT}").write_text(record.model_dump_json(), "utf-8")
        try:
            return self._judge(self._trial(record, files, take.stage.folder, draft))
        except Exception as error:  # whatever happens, the take is kept
            message = f"The take could not be judged: {error!r}."
            return Verdict(findings=[Finding(check="judge", message=message)])
        finally:
            draft.unlink()

    def _verdict(self, findings: Sequence[Finding]) -> Verdict:
        optional = {name for name, station in self._stations.items() if not station.spec.required}
        lenient = {"fatal": False}
        return Verdict(
            findings=[f.model_copy(update=lenient) if f.device in optional else f for f in findings]
        )

    def _file(
        self, take: ActiveTake, record: TrialRecord, kind: Literal["failed", "interrupted"]
    ) -> tuple[Literal["accepted", "failed", "interrupted", "practice"], Path]:
        verdict = record.verdict or Verdict()
        if is_practice(take.stage.take):
            staging.write_record(take.stage.folder, record)
            self.close()
            self._last_practice = take.stage
            return "practice", take.stage.folder
        if verdict.passed:
            self._session.accept(take.stage, record)
            return "accepted", self._session.folder
        folder = self._session.reject(take.stage, record, kind, verdict.reason)
        (folder / _DRAFT).unlink()
        return kind, folder

    def _trial(
        self,
        record: TrialRecord,
        files: dict[str, tuple[FileEntry, ...]],
        folder: Path,
        record_file: Path,
    ) -> Trial:
        # Of a device's files, the one that readers open sorts last: .sigmf-meta, .mp4.
        paths = {name: folder / max(e.path for e in own) for name, own in files.items() if own}
        return Trial(staging.trial_of(record), paths, self._rigs, record_file)


def stream_record(capture: Capture, clock: ClockFit | None) -> StreamRecord:
    """A capture's facts, with its timing carried over to the trial's timeline."""
    return StreamRecord(
        timing=clock.place(capture.timing) if clock and capture.timing else None,
        clock=clock,
        settings=capture.settings,
        evidence=capture.evidence,
        pending=capture.pending,
    )
