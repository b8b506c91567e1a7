"""The driver of a receiving ESP32. A take is a slice of what the board prints, unchanged."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic import JsonValue

from acquire.clocks.sender_counter import EVIDENCE_KEY, is_marked
from acquire.device import Capture, DeviceError, Status
from acquire.drivers.esp32.health import RECENT_S
from acquire.drivers.esp32.lines import MARK, CsiLine
from acquire.drivers.esp32.options import Esp32Options
from acquire.drivers.esp32.port import BoardPort
from acquire.drivers.esp32.stream import BoardStream, Printed
from acquire.kinds import Surroundings
from acquire.spool import STEM, SpoolingDevice
from sessions.live import Signal
from sessions.records import Finding, Timing

FILE = f"{STEM}.csv"
BOOT_S = 2.0
"""Real seconds within which a board that opening has reset prints CSI again."""
ARMING_S = 6.0
"""Long enough for a board that has just started to set its gain, at 20 packets/s."""
PREVIEW_S = 2.0
MAX_MARKS = 64
USUAL_PACKET_RATE = 100


@dataclass
class _Take:
    file: BinaryIO
    first_s: float | None = None
    """The board's time of the first line."""
    marks: list[JsonValue] = field(default_factory=list)
    lines: int = 0
    cut_lines: int = 0
    restarted: bool = False
    timing_before_restart: Timing | None = None
    unwritten: bool = False


class Esp32Driver(SpoolingDevice):
    """Reads from `open` on, since opening the port can reset the board."""

    def __init__(self, options: Esp32Options, around: Surroundings) -> None:
        super().__init__(around.spool, around.clock)
        self._options = options
        self._new_connection = around.edge
        self._stream: BoardStream | None = None
        self._take: _Take | None = None
        self._arrival = threading.Condition()
        self._unseen: deque[tuple[CsiLine, float]] = deque()
        self._latest_s: float | None = None

    def ensure_open(self) -> None:
        if self._stream:
            return
        options = self._options
        port = BoardPort(self._new_connection(), options.serial_port or "", options.baud)
        self._forget_lines()
        self._stream = BoardStream(port, options, self.clock, self._on_line, self._on_restart)
        if not self._stream.delivering.wait(BOOT_S):
            port.reset_board()  # A board that has stalled stays so until it is reset.
            self._stream.delivering.wait(BOOT_S)

    def ensure_closed(self) -> None:
        stream = self._stream
        if stream:
            stream.close()
        self._stream = None

    def check(self) -> Status:
        stream = self._stream
        if stream is None:
            return Status(problem="It is not open.", remedy="Re-initialise it.")
        if stream.failure:
            raise stream.failure
        return stream.health.status(self.clock.now())

    def preview(self) -> Signal | None:
        """Return the commonest sender's lines as uint8 (line, byte), padded with line ends."""
        with self._arrival:
            unseen = list(self._unseen)
            self._unseen.clear()
        if not unseen:
            return None
        [(sender, _)] = Counter(line.sender for line, _ in unseen).most_common(1)
        texts = [line.text for line, _ in unseen if line.sender == sender]
        times = np.array([board_s for line, board_s in unseen if line.sender == sender])
        if not (timing := self._timing(times[0])):
            return None
        width = max(map(len, texts))
        rows = np.frombuffer(b"".join(text.ljust(width, b"\n") for text in texts), np.uint8)
        rate = self._options.packet_rate or self.check().readings.get("packet_rate")
        rate = rate or USUAL_PACKET_RATE
        return Signal(timing.start_s, rate, rows.reshape(-1, width), times - times[0])

    def begin(self, folder: Path) -> None:
        self._raise_problem()
        take = _Take((folder / FILE).open("xb", buffering=0))
        with self._arrival:
            self._take = take
        if not self._wait_for(lambda: take.first_s is not None, ARMING_S):
            self._raise_problem()
            raise DeviceError("The board keeps restarting.", "Check its cable and its supply.")

    def end(self, folder: Path, until: float | None) -> Capture:
        take = self._take
        stream = self._stream
        if take is None or stream is None:
            return Capture()
        reached = True
        if until is not None:
            patience_s = max(until - self.clock.now(), 0) / self.clock.rate + RECENT_S
            reached = self._wait_for(lambda: take.restarted or self._reaches(until), patience_s)
        with self._arrival:
            self._take = None
        with suppress(OSError):
            take.file.close()
        timing = take.timing_before_restart
        if not take.restarted and take.first_s is not None:
            timing = self._timing(take.first_s)
        marks = take.marks[:MAX_MARKS]
        return Capture(
            timing=timing,
            settings={"card": "esp32", **self._options.model_dump(exclude_none=True)},
            evidence={"lines": take.lines, "cut_lines": take.cut_lines, EVIDENCE_KEY: marks},
            findings=_findings(take, stream, reached),
        )

    def _raise_problem(self) -> None:
        status = self.check()
        if status.problem:
            raise DeviceError(status.problem, status.remedy)

    def _timing(self, origin_s: float) -> Timing | None:
        stream = self._stream
        return stream.sample_clock.fit(origin_s) if stream else None

    def _reaches(self, host_s: float) -> bool:
        timing = None if self._latest_s is None else self._timing(self._latest_s)
        return timing is not None and timing.start_s >= host_s

    def _wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Wait for a condition on the lines so far, but not once the port has failed."""
        deadline = time.monotonic() + seconds
        with self._arrival:
            while not condition():
                if time.monotonic() > deadline or not self._stream or self._stream.failure:
                    return False
                self._arrival.wait(0.1)
        return True

    def _forget_lines(self) -> None:
        with self._arrival:
            self._unseen.clear()
            self._latest_s = None

    # These two are called on the stream's thread.

    def _on_line(self, printed: Printed) -> None:
        with self._arrival:
            if printed.line:
                self._latest_s = printed.board_s
                self._unseen.append((printed.line, printed.board_s))
                while self._unseen[0][1] < printed.board_s - PREVIEW_S:
                    self._unseen.popleft()
            if self._take:
                _write(self._take, printed)
            self._arrival.notify_all()

    def _on_restart(self) -> None:
        take = self._take
        if take and take.first_s is not None and not take.restarted:
            take.timing_before_restart = self._timing(take.first_s)
            take.restarted = True
        self._forget_lines()


def _write(take: _Take, printed: Printed) -> None:
    line = printed.line
    if take.first_s is None:
        if not (line and printed.is_settled):
            return
        take.first_s = printed.board_s
    if line:
        take.lines += 1
        if line.counter is not None and is_marked(line.counter) and not take.restarted:
            take.marks.append([line.counter, round(printed.board_s - take.first_s, 6)])
    elif MARK in printed.text:
        take.cut_lines += 1
    if not take.unwritten:
        try:
            take.unwritten = take.file.write(printed.text) != len(printed.text)
        except OSError:
            take.unwritten = True


def _findings(take: _Take, stream: BoardStream, reached: bool) -> tuple[Finding, ...]:
    findings = []
    if take.restarted:
        _, remedy = stream.health.last_words or (None, "Check its cable and its supply.")
        message = "The board restarted during the take."
        findings.append(Finding(check="counter_restart", message=message, remedy=remedy))
    if take.unwritten:
        message = "The recording could not be written to the node's disk."
        findings.append(Finding(check="disk", message=message, remedy="Free space there."))
    if stream.failure:
        error = stream.failure
        findings.append(Finding(check="unplugged", message=error.problem, remedy=error.remedy))
    elif not reached:
        _, remedy = stream.health.last_words or (None, "Check that the sender has power.")
        message = "The board stopped printing CSI before the trial ended."
        findings.append(Finding(check="unplugged", message=message, remedy=remedy))
    return tuple(findings)
