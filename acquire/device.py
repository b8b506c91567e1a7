"""The device protocol: one life cycle for everything that takes part in a trial.

    open -> (arm -> cue -> stop -> [retrieve] -> fetch -> release)* -> close

Every call is safe to repeat. Every time is on the clock of the device's host. `read_clock`,
`status`, `preview` and `cue` come from other threads at any moment and must return at once. The
other calls never overlap one another, except that `fetch` of a finished take may overlap any.
"""

import logging
from abc import ABC, abstractmethod
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from rigs import Format, StrictModel, XgaitError
from sessions.live import Signal
from sessions.logs.run_log import describe_crash, where_to_look
from sessions.records import Finding, Timing

TAKE_PATTERN = r"^[0-9a-z][0-9a-z-]{0,63}$"
SUFFIX_PATTERN = r"^[.-][0-9A-Za-z_-]+(\.[0-9A-Za-z_-]+)*$"

TakeId = Annotated[str, Field(pattern=TAKE_PATTERN)]
"""Names one attempt at a trial. It is never used twice."""
Suffix = Annotated[str, Field(pattern=SUFFIX_PATTERN, max_length=40)]
"""How a file's name ends in the session: `.wav`, `.sigmf-meta`, `-part2.mp4`."""
Cue = Literal["start", "stop", "alert"]

log = logging.getLogger(__name__)


class DeviceError(XgaitError):
    """A device cannot do what was asked. The coordinator adds the device's name."""

    def __init__(self, problem: str, remedy: str | None = None) -> None:
        super().__init__(f"{problem} {remedy}" if remedy else problem)
        self.problem = problem
        self.remedy = remedy


def explain_failure(error: Exception, device: str = "A device") -> tuple[str, str | None]:
    """Log any error, and return its problem and remedy, since no driver may end the collection."""
    log.warning("%s has failed.", device, exc_info=error)
    if isinstance(error, DeviceError):
        return error.problem, error.remedy
    if isinstance(error, XgaitError | OSError):
        return str(error), None
    return f"Its driver failed unexpectedly ({describe_crash(error)}).", crash_remedy()


def crash_remedy() -> str:
    return f"Re-initialise it, and report this if it recurs. {where_to_look()}"


class Status(StrictModel):
    """How a device is doing, judged from the data that it delivers."""

    problem: str | None = None
    """Why a take would fail now. Repeated problems make the coordinator reopen the device."""
    remedy: str | None = None
    hears_nothing: bool = False
    """The problem is that no signal arrives. If all receivers say so, their transmitter is
    reopened."""
    warning: str | None = None
    """Something that deserves attention but is no reason to stop, such as a low battery."""
    readings: dict[str, float] = {}
    """Live figures, such as `packet_rate`, `rssi_a`, `tone_db` or `battery`."""
    free_bytes: int | None = None
    """Space left where takes are spooled."""


class SpooledFile(StrictModel):
    """A finished file on the node's disk."""

    suffix: Suffix
    size: int
    sha256: str


class Capture(StrictModel):
    """What a device holds of one take. A transmitter's has no files."""

    format: Format = 1
    files: tuple[SpooledFile, ...] = ()
    pending: bool = False
    """The files are not on the node yet, and `retrieve` brings them."""
    timing: Timing | None = None
    """Its place in time: host time = start_s + scale * (seconds into the file)."""
    settings: dict[str, JsonValue] = {}
    """The settings as they were read back from the hardware."""
    evidence: dict[str, JsonValue] = {}
    """Facts for the judge and for later audits, such as overflows, clock pairs and counts."""
    findings: tuple[Finding, ...] = ()
    """What only the driver can know, such as a logger that exited. A fatal one fails the take."""


class Device(ABC):
    """A transmitter, a receiver or a camera. Failures are raised as `DeviceError`."""

    @abstractmethod
    def open(self) -> None:
        """Connect, set up and start streaming. `close` then `open` re-initialises the device.

        All devices open at once, so this must not wait for another one's signal.
        """

    @abstractmethod
    def close(self) -> None:
        """Stop transmitting and recording, keep what is spooled, and let go. It never raises."""

    @abstractmethod
    def read_clock(self) -> float:
        """Return the host's clock in seconds, in one round trip and with no other work."""

    @abstractmethod
    def status(self) -> Status:
        """Return how the device is doing just now."""

    def preview(self) -> Signal | None:
        """Return the signal since the last call, but no more than its last two seconds."""
        return None

    @abstractmethod
    def arm(self, take: str) -> None:
        """Start spooling a take, ending any other. Return only once its data is arriving."""

    def cue(self, cue: Cue, at: float) -> None:  # noqa: B027
        """Note that a cue is due at a time. Every device is told, and a speaker sounds it."""

    @abstractmethod
    def stop(self, take: str, until: float | None = None) -> Capture:
        """End a take once its data reaches `until`, or after a short wait, and sync its files.

        For a take that has ended, even by a crash or a reboot, give whatever is held of it, with a
        fatal finding if it was cut short. For an unknown take, give an empty capture.
        """

    def retrieve(self, take: str) -> Capture:
        """Spend about 0.2 s on a pending take's files. Called between takes until they are in."""
        return self.stop(take)

    @abstractmethod
    def held(self) -> list[str]:
        """Return the takes that this process or an earlier one has armed and not released."""

    @abstractmethod
    def fetch(self, take: str, suffix: str, offset: int, size: int) -> bytes:
        """Return up to `size` bytes of a spooled file, from byte `offset` on."""

    @abstractmethod
    def release(self, take: str) -> None:
        """Delete a take. Called only when every copy's checksum has matched."""
