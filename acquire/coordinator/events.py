"""What the coordinator tells its listeners. Times are on its clock, `Coordinator.clock`."""

from dataclasses import dataclass, field
from typing import Literal

from acquire.device import Status
from sessions.live import Signal
from sessions.plan import PlannedTrial
from sessions.records import Finding, Verdict
from sessions.session import Trial

Phase = Literal[
    "preflight",  # A device or a disk is not ready.
    "ready",
    "arming",
    "recording",
    "checking",  # A take is being judged, or a check-up is running.
    "failed",  # The last take failed. The next may start if nothing blocks it.
    "paused",
    "waiting",  # A break, the least gap or the time to reach the marker lasts until `until`.
    "awaiting_clip",  # The participant should stay until one of their clips has been checked.
    "changeover",  # Another participant or layout is due, and `Resume` confirms it.
    "finishing",  # The plan is recorded, and late files or the second copy are coming in.
    "done",
    "closed",
]
TakeOutcome = Literal["accepted", "failed", "interrupted", "practice"]


class Event:
    """Listeners are called on the coordinator's threads and must return at once."""


@dataclass(frozen=True)
class State(Event):
    """Everything about where the collection stands. Sent whenever any of it changes."""

    phase: Phase = "preflight"
    message: str = ""
    """What is going on or what to do, for the operator."""
    blocked: str | None = None
    """What keeps a take from starting, or the session from finishing, and the remedy."""
    trial: PlannedTrial | None = None
    """The trial that is being recorded, or else the next one."""
    marker: tuple[float, float] | None = None
    """Where its walk starts, or the location of its activity."""
    walk_back: bool = False
    """The participant stands at the other end of the path and must return first."""
    cue: float | None = None
    """When the running take's start cue sounds."""
    walking: bool = False
    """The live signals show that the walk has begun."""
    until: float | None = None
    """When the wait or the take ends, if that is known."""
    done: int = 0
    skipped: int = 0
    total: int = 0
    seconds_left: float = 0.0
    practice: bool = False
    hands_free: bool = False


@dataclass(frozen=True)
class DeviceState(Event):
    """One device's health and readings. It is sent about twice a second."""

    name: str
    required: bool
    health: Literal["opening", "ready", "failing", "lost"] = "opening"
    status: Status = field(default_factory=Status)
    """It holds the problem and its remedy when the device is failing or lost."""
    clock_error_s: float | None = None
    """The most by which its host's clock can be misjudged."""


@dataclass(frozen=True)
class SignalArrived(Event):
    """A stretch of one device's live signal."""

    device: str
    signal: Signal


@dataclass(frozen=True)
class TakeAnnounced(Event):
    """Sent as the devices arm, and again once the cue's time is fixed."""

    take: str
    trial: PlannedTrial
    attempt: int
    """How many takes of this trial came before."""
    cue: float | None = None


@dataclass(frozen=True)
class TakeJudged(Event):
    """A take has been judged and stored."""

    take: str
    trial: Trial
    """Its files and record. Those of a practice take last until the next take is judged."""
    verdict: Verdict
    outcome: TakeOutcome
    stopped: float | None = None
    """When it was stopped. None for a take that was recovered after a crash."""


@dataclass
class Diagnosis:
    """What a check-up found out about one device."""

    device: str
    required: bool
    findings: list[Finding] = field(default_factory=list)
    readings: dict[str, float] = field(default_factory=dict)
    clock_error_s: float | None = None

    @property
    def works(self) -> bool:
        return Verdict(findings=self.findings).passed


@dataclass(frozen=True)
class Examined(Event):
    """The answer to `Checkup`."""

    diagnoses: list[Diagnosis]


@dataclass(frozen=True)
class Compiling(Event):
    """Another process has begun or finished compiling the judge and the tracker, on a first run."""

    is_running: bool


@dataclass(frozen=True)
class Logged(Event):
    """A line for the operator's log."""

    level: Literal["info", "warning", "error"]
    text: str
    is_personal: bool = False
    """It may quote what someone typed, so it is shown and not written to the log file."""
