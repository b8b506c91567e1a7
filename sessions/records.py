"""What is stored about a trial beside its raw files."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue

from rigs import Format, StrictModel
from rigs.document import formats_up_to, read_json_document
from sessions.layout import LATE_FOLDER

RejectionKind = Literal["failed", "interrupted", "replaced", "marked_bad", "unrecorded"]

OVERRIDE_FORMAT = 2
"""The format of a trial's record that has an override. All others are of format 1."""


class FileEntry(StrictModel):
    """One recorded file."""

    path: str
    """Relative to the session, with forward slashes."""
    size: int
    sha256: str

    def size_problem(self, file: Path) -> str | None:
        """Say what is wrong if `file` is missing or is not of the recorded size."""
        try:
            size = file.stat().st_size
        except FileNotFoundError:
            return f"{file}: missing. Restore it from a copy."
        except OSError as error:
            return f"{file}: {error.strerror}. Restore it from a copy."
        if size != self.size:
            return f"{file}: {size} bytes, recorded as {self.size}. Restore it from a copy."
        return None


class Timing(StrictModel):
    """Places a file on the trial's timeline: t = start_s + scale * (seconds into the file).

    Seconds into the file are counted by the device: from the first CSI record's timestamp, or
    samples over the nominal rate. Time zero is the trial's start on the coordinator's clock.
    """

    start_s: float
    scale: float = 1.0
    uncertainty_s: float


class ClockFit(StrictModel):
    """A host's clock against the trial's timeline: host time = offset_s + rate * t."""

    offset_s: float
    rate: float = 1.0
    uncertainty_s: float
    probes: tuple[tuple[float, float, float], ...] = ()
    """The round trips that bound the fit: t when sent, the host's reading, t when answered."""

    def place(self, timing: Timing) -> Timing:
        """Convert a file's timing from the host's clock to the trial's timeline."""
        return Timing(
            start_s=(timing.start_s - self.offset_s) / self.rate,
            scale=timing.scale / self.rate,
            uncertainty_s=timing.uncertainty_s + self.uncertainty_s,
        )


class StreamRecord(StrictModel):
    """What one device contributed to a trial."""

    timing: Timing | None = None
    clock: ClockFit | None = None
    settings: dict[str, JsonValue] = {}
    """As read back from the device."""
    evidence: dict[str, JsonValue] = {}
    """What the driver saw: overflows, raw clock pairs, counts."""
    pending: bool = False
    """Whether its files come after the trial, with a `LateRecord` of their own."""


class Finding(StrictModel):
    """One thing that is wrong with a trial or a device."""

    check: str
    """A stable name such as `packet_rate`."""
    device: str | None = None
    message: str
    remedy: str | None = None
    fatal: bool = True

    @property
    def summary(self) -> str:
        """The device and the message, without the remedy. An export keeps only the check."""
        text = self.message or f"Failed the check '{self.check}'."
        return f"{self.device}: {text}" if self.device else text

    def __str__(self) -> str:
        return f"{self.summary} {self.remedy}" if self.remedy else self.summary


class Verdict(StrictModel):
    """A trial's quality, judged from its signals."""

    findings: tuple[Finding, ...] = ()
    track: tuple[tuple[float, float], ...] = ()
    """A coarse estimate of the walk, for the operator to look at."""

    @property
    def passed(self) -> bool:
        return not any(finding.fatal for finding in self.findings)

    @property
    def reason(self) -> str:
        """Why it failed, one finding a line."""
        return "\n".join(str(finding) for finding in self.findings if finding.fatal)


class Override(StrictModel):
    """The operator's decision that a take counts, whatever was found."""

    reason: str
    when: datetime
    outcome: RejectionKind
    """What had become of the take until then."""
    findings: tuple[Finding, ...] = ()
    """The failures that are overridden. One that is found later still fails the take."""
    earlier: "Override | None" = None
    """An override from before the take was last rejected."""

    def __str__(self) -> str:
        text = f"Accepted by the operator: {self.reason}"
        overridden = " ".join(finding.summary for finding in self.findings)
        return f"{text} (Overridden: {overridden})" if overridden else text


class TrialRecord(StrictModel):
    """The record of one take. A trial exists once this is in place.

    Nothing in it ever changes, except that an override may be added.
    """

    format: Annotated[int, formats_up_to(OVERRIDE_FORMAT)] = 1
    trial: str
    take: str | None = None
    """Which attempt at the trial this is."""
    labels: dict[str, str] = {}
    started: datetime
    duration_s: float
    simulated: bool = False
    rig_version: int = 1
    rig_sha256: str | None = None
    calibration_version: int | None = None
    streams: dict[str, StreamRecord] = {}
    """By device name, such as `wifi/r1`."""
    files: tuple[FileEntry, ...] = ()
    verdict: Verdict | None = None
    override: Override | None = None

    def with_override(self, override: Override | None) -> Self:
        version = OVERRIDE_FORMAT if override else 1
        return self.model_copy(update={"override": override, "format": version})


class LateRecord(StrictModel):
    """Ties files that came after a trial's record, such as video or truth, to its take."""

    format: Format = 1
    trial: str
    take: str | None = None
    source: str
    """A device's name, or `truth`."""
    stream: StreamRecord = StreamRecord()
    files: tuple[FileEntry, ...] = ()
    findings: tuple[Finding, ...] = ()


class Rejection(StrictModel):
    """Why a take lies in `rejected/`."""

    format: Format = 1
    trial: str
    kind: RejectionKind
    reason: str
    when: datetime


class SessionInfo(StrictModel):
    """`session.yaml`."""

    format: Format = 1
    id: str = Field(pattern=r"^[0-9a-z]{1,16}$")
    """Each take's name begins with this, so that nodes can serve several sessions."""
    created: datetime
    software: str
    simulated: bool = False
    seed: int | None = None
    """The seed of the simulated world."""
    second_copy: str | None = None
    """A folder that gets a verified copy of each take before the nodes delete theirs."""


def as_recorded(record: TrialRecord | LateRecord) -> TrialRecord | LateRecord:
    """Return a record as it was first written, so that its versions can be compared."""
    return record.with_override(None) if isinstance(record, TrialRecord) else record


def read_record(file: Path) -> TrialRecord:
    return read_json_document(file).validate(TrialRecord)


def read_late_record(file: Path) -> LateRecord:
    return read_json_document(file).validate(LateRecord)


def read_any_record(file: Path) -> TrialRecord | LateRecord:
    """Read a trial's record or a late one, whichever belongs in the file's folder."""
    return read_late_record(file) if file.parent.name == LATE_FOLDER else read_record(file)


def read_rejection(file: Path) -> Rejection:
    return read_json_document(file).validate(Rejection)
