"""The transmitter and the receivers, as devices."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import JsonValue

from acquire.clocks.sample_clock import SampleClock
from acquire.device import Capture, Device, DeviceError, SpooledFile, Status
from acquire.drivers.wifi.commands import command_error, run_steps
from acquire.drivers.wifi.csi_tool import CsiTool
from acquire.drivers.wifi.feitcsi import FeitCsi
from acquire.drivers.wifi.options import WifiOptions
from acquire.drivers.wifi.remote import ANSWER_S, Remote
from acquire.drivers.wifi.tool import CardTool
from acquire.network.ssh import SshLink
from acquire.spool import INTERRUPTED
from rigs import XgaitError
from rigs.sections.wifi import CsiTools
from sessions.formats.csi import WEAK_ANTENNA_DB
from sessions.live import Signal
from sessions.records import Finding

COMMAND_S = 30.0
SILENCE_S = 2.5
MAX_TAKE_S = 3600.0
RECORDS_PER_BLOCK = 44
"""The most that the logger holds back: 4096 bytes of one-antenna records."""
LOW_RATE_SHARE = 0.8
COUNTER_SLACK_S = 0.05
MAX_BACKLOG_S = 10.0
"""No read can catch up on more than this, so a longer step is a jump of the card's counter."""

COUNTER_RESTART = Finding(
    check="counter_restart",
    message="The card's counter jumped during the take, as when its firmware restarts.",
    remedy="Record it again. If that recurs, look for 'Microcode SW error' in dmesg there.",
)
NO_CSI = (
    "The logger runs but no CSI arrives.",
    "If every receiver says so, check the transmitter and that the channel is allowed here. "
    "If only this one does, re-initialise it, then check its antennas.",
)


def card_tool(options: WifiOptions) -> CardTool:
    return CsiTool(options) if options.card == "intel5300" else FeitCsi(options)


@dataclass(frozen=True)
class WifiEdge:
    """The way to a mini-PC."""

    connect: Callable[[], SshLink]
    tools: CsiTools | None = None
    """Used in place of the rig's, whose commands must never run on a simulated host."""


class _MiniPc(Device):
    """What both roles share: the link, the card's set-up and one long-running program."""

    program: str

    def __init__(self, name: str, options: WifiOptions, edge: WifiEdge) -> None:
        self._name = name
        self._edge = edge
        self._options = options.model_copy(update={"tools": edge.tools or options.tools})
        self._tool = card_tool(self._options)
        self._connected: Remote | None = None
        self._owns_card = False
        self._settings: dict[str, JsonValue] = {}

    def open(self) -> None:
        if self._connected:
            return
        options = self._options
        try:
            self._connected = Remote.start(self._edge.connect(), options.tools.python)
            folder = self._name.replace("/", "-")
            host = self._remote.call("claim", options.tools.spool, folder, seconds=COMMAND_S)
            self._owns_card = host.pop("claimed")
            if not self._owns_card:
                raise DeviceError(
                    "Another xgait is using this card.", "Quit that one first, or wait for it."
                )
            card = self._tool.prepare(self._run, host.pop("connection"))
            asked = options.model_dump(include={"card", "channel", "bandwidth", "packet_rate"})
            self._settings = asked | host | card
            self._start_program()
        except XgaitError as error:
            self.close()
            if isinstance(error, DeviceError):
                raise
            raise DeviceError(str(error)) from error

    def close(self) -> None:
        if not (remote := self._connected):
            return
        with suppress(DeviceError):
            if self._owns_card:
                remote.call("clock", seconds=1.0)  # a dead link is not worth a longer wait
                remote.call("halt")
                run_steps(self._tool.teardown_steps(), self._options, self._run)
        self._connected = None
        self._owns_card = False
        remote.close()

    def read_clock(self) -> float:
        return self._remote.call("clock")

    @property
    def _remote(self) -> Remote:
        if not (remote := self._connected):
            raise DeviceError("Not connected.", "Re-initialise the node.")
        return remote

    def _start_program(self) -> None:
        command = [*self._options.tools.sudo, *self._tool.program]
        logs = self._options.role == "receiver"
        # A short wait for the first CSI spares a healthy rig a moment of looking broken.
        self._remote.call(
            "start", command, self._settings, self._tool.record_format, logs, SILENCE_S
        )

    def _run(self, command: Sequence[str], stdin: str) -> tuple[int, str]:
        status, output = self._remote.call("run", command, stdin, seconds=COMMAND_S)
        return status, output

    def _exit(self, ending: list[Any]) -> DeviceError:
        return command_error(f"The {self.program} exited", *ending)

    def _exit_findings(self, ending: list[Any] | None) -> list[Finding]:
        if not ending:
            return []
        error = self._exit(ending)
        return [Finding(check=f"{self.program}_exit", message=error.problem, remedy=error.remedy)]


class WifiTransmitter(_MiniPc):
    """Injects from `open` to `close`. Whether its packets reach the air, receivers tell."""

    program = "injector"

    def status(self) -> Status:
        if ending := self._ending():
            error = self._exit(ending)
            return Status(problem=error.problem, remedy=error.remedy)
        return Status(warning=self._tool.warning)

    def arm(self, take: str) -> None:
        if ending := self._ending():
            raise self._exit(ending)

    def stop(self, take: str, until: float | None = None) -> Capture:
        return Capture(settings=self._settings, findings=self._exit_findings(self._ending()))

    def held(self) -> list[str]:
        return []

    def fetch(self, take: str, suffix: str, offset: int, size: int) -> bytes:
        raise DeviceError("A transmitter records no files.")

    def release(self, take: str) -> None:
        pass

    def _ending(self) -> list[Any] | None:
        return self._remote.call("status")["ending"]


class WifiReceiver(_MiniPc):
    """Logs from `open` to `close`, and spools each take on the mini-PC's disk."""

    program = "logger"
    _is_renewing_logger = False

    @property
    def _patience_s(self) -> float:
        return SILENCE_S + RECORDS_PER_BLOCK / self._options.packet_rate

    def status(self) -> Status:
        state = self._remote.call("status")
        if self._is_renewing_logger:
            return Status(free_bytes=state["free_bytes"])
        if error := self._fault(state):
            return Status(
                problem=error.problem,
                remedy=error.remedy,
                hears_nothing=error.problem == NO_CSI[0],
                readings={"packet_rate": 0},
                free_bytes=state["free_bytes"],
            )
        readings = {}
        warnings = []
        if rate := state["packet_rate"]:
            readings["packet_rate"] = rate
            if rate < LOW_RATE_SHARE * self._options.packet_rate:
                warnings.append(f"Only {rate:.0f} of {self._options.packet_rate} packets/s arrive.")
        if state["levels"]:
            dbm = np.median(state["levels"], axis=0)
            readings |= {f"rssi_{socket}": float(x) for socket, x in zip("abc", dbm, strict=False)}
            weakest = np.argsort(-dbm)[self._options.antennas - 1]
            if (below := dbm.max() - dbm[weakest]) >= WEAK_ANTENNA_DB:
                warnings.append(f"Antenna {'ABC'[weakest]} is {below:.0f} dB below the best.")
        warning = " ".join(warnings) or None
        return Status(warning=warning, readings=readings, free_bytes=state["free_bytes"])

    def preview(self) -> Signal | None:
        reached, records = self._remote.exchange("preview")
        rows, times = self._tool.split_records(records)
        if not len(rows):
            return None
        start = float(reached + times[0])
        return Signal(start, self._options.packet_rate, rows, times - times[0])

    def arm(self, take: str) -> None:
        self._renew_logger_if_due()
        patience = self._patience_s
        if not self._remote.call("arm", take, patience, seconds=patience + ANSWER_S):
            raise self._fault(self._remote.call("status")) or DeviceError(*NO_CSI)

    def stop(self, take: str, until: float | None = None) -> Capture:
        patience = self._patience_s
        notes = self._remote.call("stop", take, until, patience, seconds=patience + COMMAND_S)
        if notes is None:
            return Capture()
        if notes["format"] > 1:
            raise DeviceError(f"A newer xgait recorded take {take}.", "Upgrade to collect it.")
        findings = self._exit_findings(notes.get("ending"))
        if notes["interrupted"]:
            findings.append(INTERRUPTED)
        if reason := notes.get("write_error"):
            error = _unwritable(reason)
            findings.append(Finding(check="disk", message=error.problem, remedy=error.remedy))
        arrivals = notes.get("pairs", [])
        if unbroken := _count_before_restart(arrivals):
            findings.append(COUNTER_RESTART)
            arrivals = arrivals[:unbroken]
        clock = SampleClock(MAX_TAKE_S)
        for card_us, host_s in arrivals:
            clock.add((card_us - notes["first_us"]) * 1e-6, host_s)
        pairs = clock.pairs(since=0)
        suffix = self._tool.suffix
        return Capture(
            files=(SpooledFile(suffix=suffix, size=notes["size"], sha256=notes["sha256"]),),
            timing=clock.fit(origin=0),
            settings=notes.get("settings", {}),
            evidence={"clock_pairs": np.round(pairs[:: len(pairs) // 64 + 1], 6).tolist()},
            findings=findings,
        )

    def held(self) -> list[str]:
        return self._remote.call("held")

    def fetch(self, take: str, suffix: str, offset: int, size: int) -> bytes:
        return self._remote.exchange("fetch", take, offset, size, seconds=COMMAND_S)[1]

    def release(self, take: str) -> None:
        self._remote.call("release", take)

    def _renew_logger_if_due(self) -> None:
        if self._tool.max_records is None:
            return
        state = self._remote.call("status")
        if state["is_armed"] or state["records"] <= self._tool.max_records:
            return
        self._is_renewing_logger = True
        try:
            self._remote.call("halt")
            self._start_program()
        finally:
            self._is_renewing_logger = False

    def _fault(self, state: dict[str, Any]) -> DeviceError | None:
        if state["ending"]:
            return self._exit(state["ending"])
        if state["write_error"]:
            return _unwritable(state["write_error"])
        is_silent = state["quiet_s"] is None or state["quiet_s"] > self._patience_s
        return DeviceError(*NO_CSI) if is_silent else None


def _count_before_restart(arrivals: Sequence[Sequence[float]]) -> int | None:
    """Return how many (card, host) pairs came before the card's counter jumped, if it did."""
    for count, (before, after) in enumerate(pairwise(arrivals), start=1):
        card_s = (after[0] - before[0]) * 1e-6
        host_s = after[1] - before[1]
        if card_s < -COUNTER_SLACK_S or card_s > host_s + MAX_BACKLOG_S:
            return count
    return None


def _unwritable(reason: str) -> DeviceError:
    return DeviceError(
        f"The mini-PC could not write its spool: {reason}.",
        "Free space there. The CSI Tool's line for each packet makes /var/log/kern.log grow fast.",
    )
