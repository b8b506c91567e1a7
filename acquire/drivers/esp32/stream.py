"""Reads a board from opening to closing, and keeps its clock tied to the host's."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from acquire.clocks.clock import Clock
from acquire.clocks.sample_clock import SampleClock
from acquire.device import DeviceError
from acquire.drivers.esp32.health import BoardHealth
from acquire.drivers.esp32.lines import CsiLine, LineParser
from acquire.drivers.esp32.options import Esp32Options
from acquire.drivers.esp32.port import BoardPort

MAX_LINE_BYTES = 1 << 13
"""Twice the longest CSI line. Bytes read at the wrong baud rate may hold no end of line."""
STALE_LINES = 2
"""After opening, the bridge first hands over what it held, which is cut short and seconds old."""
SETTLING_LINES = 100
"""esp-csi sets the board's gain from this many packets after a start."""
BOOT_BANNER = b"rst:0x"
BACKWARD_SLACK_S = 0.05
MAX_BACKLOG_S = 30.0
"""A clock that runs further ahead of the host's than this has jumped."""


@dataclass(frozen=True)
class Printed:
    """One line, which may be other text or a damaged line of CSI."""

    text: bytes
    line: CsiLine | None
    board_s: float
    """The board's time of the latest whole line, without wraps."""
    is_settled: bool


class BoardStream:
    """A thread that reads the port, and calls back for each line.

    :param on_restart: called when the board has started afresh, before its clock is forgotten.
    """

    def __init__(
        self,
        port: BoardPort,
        options: Esp32Options,
        clock: Clock,
        on_line: Callable[[Printed], None],
        on_restart: Callable[[], None],
    ) -> None:
        self.port = port
        self.health = BoardHealth(options, port.byte_s)
        self.sample_clock = SampleClock()
        self.failure: DeviceError | None = None
        self.delivering = threading.Event()
        """Set once a whole line has come, or the port has failed."""
        self._clock = clock
        self._on_line = on_line
        self._on_restart = on_restart
        self._parser = LineParser()
        self._stale = STALE_LINES
        self._settling = 0
        self._last: tuple[int, float] | None = None
        """The stamp and the host's time of the latest whole line."""
        self._board_s = 0.0
        self._is_closing = False
        self._thread = threading.Thread(target=self._read, name=port.name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closing = True
        self._thread.join()
        self.port.close()

    def _read(self) -> None:
        rest = b""
        try:
            while not self._is_closing:
                rest += self.port.read()
                arrived = self._clock.now()
                while b"\n" in rest or len(rest) >= MAX_LINE_BYTES:
                    size = rest.index(b"\n") + 1 if b"\n" in rest else len(rest)
                    # The board began this line before all that has come since went over the wire.
                    self._take(rest[:size], arrived - len(rest) * self.port.byte_s)
                    rest = rest[size:]
        except DeviceError as error:
            self.failure = error
            self.delivering.set()

    def _take(self, text: bytes, host_s: float) -> None:
        line = self._parser.parse(text)
        if BOOT_BANNER in text:
            self._restart()
        if self._stale and (line or self._stale == STALE_LINES):
            self._stale -= 1
            return
        if line:
            self._advance(line, host_s)
        self.health.add(host_s, text, line, self._board_s)
        self._on_line(Printed(text, line, self._board_s, is_settled=not self._settling))
        if line:
            self._settling = max(self._settling - 1, 0)
            self.delivering.set()

    def _advance(self, line: CsiLine, host_s: float) -> None:
        if self._last:
            step_s = ((line.stamp_us - self._last[0] + 2**31) % 2**32 - 2**31) * 1e-6
            if -BACKWARD_SLACK_S <= step_s <= host_s - self._last[1] + MAX_BACKLOG_S:
                self._board_s += step_s
            else:
                self._restart()
        self._last = line.stamp_us, host_s
        self.sample_clock.add(self._board_s, host_s)

    def _restart(self) -> None:
        self._on_restart()
        self._last = None
        self._settling = SETTLING_LINES
        self.sample_clock.restart()
