"""What the coordinator tells its listeners. Times are on its clock, `Coordinator.clock`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from acquire.device import Status
from sessions.live import Signal
from sessions.plan import PlannedTrial
from sessions.records import Verdict
from sessions.session import Trial

if TYPE_CHECKING:
    from acquire.doctor import Diagnosis

Phase = Literal[
    "preflight",  # a device or a disk is not ready
    "ready",
    "arming",
    "recording",
    "checking",
    "failed",  # the last take failed; the next may start if nothing blocks it
    "paused",
    "waiting",  # a break, the least gap, or time to reach the marker: see `until`
    "changeover",  # another participant or layout is due, and `Resume` confirms it
    "finishing",  # the plan is recorded, and late files or the second copy are coming in
    "done",
    "closed",
]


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
    """The one being recorded, or the next."""
    marker: tuple[float, float] | None = None
    """Where its walk starts."""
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
    """One device, about twice a second."""

    name: str
    required: bool
    health: Literal["opening", "ready", "failing", "lost"] = "opening"
    status: Status = field(default_factory=Status)
    """With the problem and its remedy when it is failing or lost."""
    clock_error_s: float | None = None
    """The most by which its host's clock can be misjudged."""


@dataclass(frozen=True)
class SignalArrived(Event):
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
    """A take has its verdict and lies where it belongs."""

    take: str
    trial: Trial
    """Its files and record. Those of a practice take last until the next take is judged."""
    verdict: Verdict
    outcome: Literal["accepted", "failed", "interrupted", "practice"]
    stopped: float | None = None
    """When it was stopped. None for a take that was recovered after a crash."""


@dataclass(frozen=True)
class Examined(Event):
    """The answer to `Checkup`."""

    diagnoses: "list[Diagnosis]"


@dataclass(frozen=True)
class Logged(Event):
    level: Literal["info", "warning", "error"]
    text: str
