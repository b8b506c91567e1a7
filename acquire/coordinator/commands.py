"""What the console and `collect` can ask of the coordinator. A refusal comes back as a log line."""

from dataclasses import dataclass

from sessions.names import TrialId
from sessions.people.participants import Participant, Visit


class Command:
    """Any thread may give one to `Coordinator.send`. `transitions` says what it does when."""


class Advance(Command):
    """The space bar: stop the take that is running, end a pause, or start the next take."""


class Start(Command):
    """Arm the devices and cue the next trial."""


class Stop(Command):
    """End the take at the moment this was sent, and judge it."""


class Abort(Command):
    """End the take and keep it under `rejected/`."""


class Pause(Command):
    """Start nothing until `Resume`. A running take finishes first."""


class Resume(Command):
    """Go on after a pause, a failure, a break, or a change of participant or furniture."""


class Skip(Command):
    """Pass over the next trial. It is open again when the session is resumed or jumped to."""


class Checkup(Command):
    """Record for a moment without a cue, and judge each device as `xgait doctor` does."""


class Quit(Command):
    """Close the devices and end. A running take is kept under `rejected/`."""


@dataclass(frozen=True)
class Retake(Command):
    """Record a trial again, by default the last. The old take stays until a new one passes."""

    trial: TrialId | None = None
    queue: bool = False
    """Record it when its turn comes, instead of next."""


@dataclass(frozen=True)
class MarkBad(Command):
    """Move an accepted trial, by default the last, to `rejected/`. It is then open again.

    While a take is running, the trial must be named.
    """

    reason: str
    trial: TrialId | None = None


@dataclass(frozen=True)
class Accept(Command):
    """Make a take count whatever its findings, by default the last. Its record keeps the reason."""

    reason: str
    take: str | None = None


@dataclass(frozen=True)
class AddNote(Command):
    """Keep a remark with a trial, by default the running or last one, if there is one."""

    text: str
    trial: TrialId | None = None


@dataclass(frozen=True)
class Jump(Command):
    """Record this trial next and carry on from there."""

    trial: TrialId


@dataclass(frozen=True)
class ChangeParticipant(Command):
    """Go on with this user and, if a visit is given, its day tag and condition labels."""

    user: int
    visit: Visit | None = None


@dataclass(frozen=True)
class DescribeParticipant(Command):
    """Store a participant's optional details, apart from the trials' records."""

    user: int
    details: Participant


@dataclass(frozen=True)
class Reinitialise(Command):
    """Close and open one device without touching the others."""

    device: str


@dataclass(frozen=True)
class Practice(Command):
    """While on, takes are cued and judged, and nothing is kept or counted."""

    on: bool


@dataclass(frozen=True)
class HandsFree(Command):
    """While on, takes start by themselves and stop when the walk ends. A failure pauses it."""

    on: bool
