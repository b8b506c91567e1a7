"""A check-up: every device records for a moment, and is judged by what it delivers."""

import tempfile
import textwrap
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from acquire.clocks.clock import Clock
from acquire.coordinator.supervisor import BURST, DeviceSupervisor, explain_failure, in_parallel
from acquire.coordinator.take_recorder import Judge, stream_record
from acquire.device import Capture
from acquire.device_set import DeviceSet
from rigs import Rig, XgaitError
from sessions.names import TrialId
from sessions.records import Finding, StreamRecord, TrialRecord, Verdict
from sessions.session import Trial
from sessions.storage import staging

RECORD_S = 2.0
SETTLE_S = 2.0
"""How long a device's problem must last, once all have opened, to count."""
OPENING_S = 120.0
DOWNLOAD_S = 90.0

_TAKE_PREFIX = "doctor-"
_TRIAL = TrialId(1, "checkup", 1)
_TRANSMITTER = "/tx"
_SILENCES = {"failing", "no_data", "tone_level"}


@dataclass
class Diagnosis:
    """One device's state of health."""

    device: str
    required: bool
    findings: list[Finding] = field(default_factory=list)
    readings: dict[str, float] = field(default_factory=dict)
    clock_error_s: float | None = None

    @property
    def works(self) -> bool:
        return Verdict(findings=self.findings).passed

    def note(self, check: str, message: str, remedy: str | None = None, fatal: bool = True) -> None:
        self.findings.append(
            Finding(check=check, device=self.device, message=message, remedy=remedy, fatal=fatal)
        )


def check_devices(rig: Rig, device_set: DeviceSet, judge: Judge) -> list[Diagnosis]:
    """Open a rig's devices, examine them and close them again."""
    stations = [
        DeviceSupervisor(spec, device, device_set.clock, lambda _: None)
        for spec, device in device_set.devices
    ]
    try:
        for station in stations:
            station.start()
        _await(stations, OPENING_S, lambda station: station.state.health != "opening")
        _await(stations, SETTLE_S, lambda station: station.state.health != "failing")
        return examine(rig, stations, device_set.clock, judge)
    finally:
        in_parallel(DeviceSupervisor.close, stations)


def _await(
    stations: Sequence[DeviceSupervisor], seconds: float, test: Callable[[DeviceSupervisor], bool]
) -> None:
    deadline = time.monotonic() + seconds
    while not all(map(test, stations)) and time.monotonic() < deadline:
        time.sleep(0.05)


def examine(
    rig: Rig, stations: Sequence[DeviceSupervisor], clock: Clock, judge: Judge
) -> list[Diagnosis]:
    """Record from every device that is ready, without a cue, and keep nothing of it.

    :param stations: started, and in no take.
    :param judge: must not care what anyone in the room does.
    """
    with tempfile.TemporaryDirectory(prefix="xgait-doctor-") as folder:
        stage = staging.Stage(Path(folder), _TAKE_PREFIX + uuid.uuid4().hex[:8])
        patients = [_Patient(station, stage) for station in stations]
        try:
            in_parallel(_Patient.arm, patients)
            start = clock.now()
            clock.sleep(RECORD_S)
            in_parallel(lambda patient: patient.collect(start, start + RECORD_S), patients)
        finally:
            in_parallel(_Patient.discharge, patients)

        streams = {patient.station.name: patient.stream for patient in patients}
        record = TrialRecord(
            trial=str(_TRIAL), started=staging.now(), duration_s=RECORD_S, streams=streams
        )
        (record_file := stage.folder / "record.json").write_text(record.model_dump_json(), "utf-8")
        files = {patient.station.name: patient.file for patient in patients if patient.file}
        verdict = judge(Trial(_TRIAL, files, lambda _: rig, record_file))

    for patient in patients:
        patient.conclude(verdict)
    diagnoses = [patient.diagnosis for patient in patients]
    for transmitter in diagnoses:
        if transmitter.device.endswith(_TRANSMITTER):
            _trace_silence(transmitter, diagnoses)
    return diagnoses


class _Patient:
    """One device on its way through the check-up. It drops out at its first failure."""

    def __init__(self, station: DeviceSupervisor, stage: staging.Stage) -> None:
        self.station, self._stage = station, stage
        self.diagnosis = Diagnosis(station.name, station.spec.required)
        self.stream = StreamRecord()
        self.file: Path | None = None
        self._armed = False

    def arm(self) -> None:
        station, state = self.station, self.station.state
        if state.health != "ready":
            problem = state.status.problem or "It has not finished opening."
            self.diagnosis.note(state.health, problem, state.status.remedy)
            return
        with station.lock, self._noting_failure():
            station.in_take = self._armed = True
            station.device.arm(self._stage.take)
            station.probe(BURST)

    def collect(self, start: float, end: float) -> None:
        station, take = self.station, self._stage.take
        if not self.diagnosis.works:
            return
        with station.lock, self._noting_failure():
            self.diagnosis.readings = station.device.status().readings
            capture = station.device.stop(take, station.host_time(end))
            station.probe(BURST)
            fit = station.tracker.fit(start, end)
            capture = self._retrieved(capture)
            self.stream = stream_record(capture, fit)
            self.diagnosis.clock_error_s = fit.uncertainty_s if fit else None
            self.diagnosis.findings += [
                finding.model_copy(update={"device": station.name}) for finding in capture.findings
            ]
            entries = station.download(take, capture, _TRIAL, self._stage)
            if any(entry.size for entry in entries):
                self.file = self._stage.folder / max(entry.path for entry in entries)
            elif station.spec.bytes_per_second and self.diagnosis.works:
                self.diagnosis.note("no_data", "It recorded nothing.", "Re-initialise it.")

    def discharge(self) -> None:
        """Delete this check-up's take, and any that an interrupted one left."""
        station = self.station
        if not self._armed:
            return
        with station.lock, suppress(XgaitError, OSError):
            try:
                for take in station.device.held():
                    if take.startswith(_TAKE_PREFIX):
                        station.device.stop(take)
                        station.device.release(take)
            finally:
                station.in_take = False

    def conclude(self, verdict: Verdict) -> None:
        diagnosis = self.diagnosis
        if diagnosis.works:
            diagnosis.findings += [f for f in verdict.findings if f.device == diagnosis.device]
        if (warning := self.station.state.status.warning) and not diagnosis.findings:
            diagnosis.note("status", warning, fatal=False)

    def _retrieved(self, capture: Capture) -> Capture:
        deadline = time.monotonic() + DOWNLOAD_S
        while capture.pending and time.monotonic() < deadline:
            capture = self.station.device.retrieve(self._stage.take)
        return capture

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # one broken driver must not hide how the others are
            self.diagnosis.note("device", *explain_failure(error))


def _trace_silence(transmitter: Diagnosis, everyone: Sequence[Diagnosis]) -> None:
    """A transmitter can be judged only through its receivers, and they only while it sends."""
    modality = transmitter.device.removesuffix(_TRANSMITTER)
    receivers = [
        other
        for other in everyone
        if other is not transmitter and other.device.startswith(f"{modality}/")
    ]
    deaf = [other for other in receivers if _hears_nothing(other)]
    complaints = {receiver.findings[0].message for receiver in deaf}
    if transmitter.works and len(deaf) == len(receivers) > 1 and len(complaints) == 1:
        transmitter.note(
            "unheard",
            f"It runs, but every receiver says: {complaints.pop()}",
            "Check the transmitter's antenna or volume and its cables, and that the rig's channel "
            "or tone is one that it may and can send.",
        )
    for receiver in [] if transmitter.works else deaf:
        receiver.findings = []
        receiver.note("unchecked", f"It cannot be checked while {transmitter.device} is down.")


def _hears_nothing(receiver: Diagnosis) -> bool:
    return any(finding.fatal and finding.check in _SILENCES for finding in receiver.findings)


def describe(diagnoses: Sequence[Diagnosis], width: int) -> str:
    """A line for each device, its findings beneath it, and a closing word."""
    lines, column = [], max(len(diagnosis.device) for diagnosis in diagnoses)
    for diagnosis in diagnoses:
        state = "FAIL" if not diagnosis.works else "warn" if diagnosis.findings else "ok"
        figures = [f"{name} {value:.5g}" for name, value in _rounded(diagnosis.readings).items()]
        if diagnosis.clock_error_s is not None:
            figures.append(f"clock_ms {diagnosis.clock_error_s * 1e3:.2f}")
        if not diagnosis.required:
            figures.append("(optional)")
        lines.append(f"{state:4}  {diagnosis.device:{column}}  {'  '.join(figures)}".rstrip())
        for finding in diagnosis.findings:
            for text in filter(None, [finding.message, finding.remedy and f"-> {finding.remedy}"]):
                lines += textwrap.wrap(
                    text,
                    width,
                    initial_indent=" " * 6,
                    subsequent_indent=" " * 9,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
    broken = [each.device for each in diagnoses if each.required and not each.works]
    ending = f"Not ready to record: {', '.join(broken)}." if broken else "Ready to record."
    return "\n".join([*lines, "", ending])


def _rounded(readings: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 2 if abs(value) < 10 else 0) for name, value in readings.items()}
