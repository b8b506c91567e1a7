"""Stands in for an ESP32 with `csi_recv`, at the far end of a real pseudo-terminal.

The driver opens that with pyserial. As real boards do, this one first hands over a stale line,
restarts when its port is opened, and drops packets while its port is too busy to print them.

Faults: `unplugged` and `gone`, `silent` (no packets), `stalled` (until it is reset), `restarts`
(a brown-out), `cut_lines` and `wrong_baud`.
"""

import os
import random
import threading
import time
import tty
from contextlib import suppress
from functools import partial
from pathlib import Path

import serial

from acquire.clocks.clock import Clock
from acquire.drivers.esp32.options import Esp32Options
from acquire.drivers.esp32.port import BITS_PER_BYTE
from acquire.kinds import DeviceSpec
from sim.hardware.clock import DeviceClock, Times
from sim.hardware.esp32 import Esp32
from sim.live.bench import Bench, DeviceFault
from sim.standins.stage import HostWorld

BLOCK_S = 0.1
MAX_LAG_S = 3.0
"""Packets that a slow machine renders this late are dropped."""
BOOT_S = 0.3
MAX_QUEUE_S = 0.05
"""A packet is dropped if its line could not begin within this."""
CUT_SHARE = 0.1
LATENCY_S = (0.0003, 0.002)
MEAN_JITTER_S = 0.0005
"""Each board's bridge delays every line by a time in that range, and by an exponential time more.
Both are assumed from USB's frames of 1 ms."""

_BANNER = b"\r\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"
_BROWN_OUT = b"\r\nBrownout detector was triggered\r\n\r\n"
_WATCHDOG = b"E (61532) task_wdt: Task watchdog got triggered.\r\n"


class Board:
    """Runs for as long as its host does."""

    def __init__(self, spec: DeviceSpec, bench: Bench) -> None:
        self._name = spec.name
        self._bench = bench
        self._true = bench.setup.true_clock
        self._stage = HostWorld(bench)
        self._crystal = DeviceClock.following(board_clock(bench, spec.name), self._true)
        self._card = Esp32(self._stage.world, spec.name.partition("/")[2], clock=self._crystal)
        self._card.receive(0, BLOCK_S)  # The first block is slow, and a board is never late.
        self._byte_s = BITS_PER_BYTE / Esp32Options.model_validate(spec.options).baud
        self._random = random.Random(f"{bench.setup.seed}/{spec.name}")
        self._latency_s = self._random.uniform(*LATENCY_S)
        self._terminal: tuple[int, int] | None = None
        self._plugging = threading.Lock()
        self._reset = threading.Event()
        self._off = threading.Event()
        self._wire_free_at = 0.0
        self._stale = b""
        self._thread = threading.Thread(target=self._run, name=spec.name, daemon=True)
        self._thread.start()

    def follow_cable(self) -> str:
        """Plug or unplug the board as the faults say, and return the name of its port."""
        with self._plugging:
            if self._has("unplugged") or self._has("gone"):
                self._unplug()
                return os.fspath(self._bench.folder / "ttyUSB0")
            if self._terminal is None:
                self._terminal = os.openpty()
                tty.setraw(self._terminal[1])
                os.set_blocking(self._terminal[0], False)
            return os.ttyname(self._terminal[1])

    def reset(self) -> None:
        self._bench.set_fault(self._name, "stalled", False)
        self._reset.set()

    def switch_off(self) -> None:
        self._off.set()
        self._thread.join()
        self._unplug()

    def _has(self, fault: DeviceFault) -> bool:
        return self._bench.has_fault(self._name, fault)

    def _unplug(self) -> None:
        for descriptor in self._terminal or ():
            os.close(descriptor)
        self._terminal = None

    def _run(self) -> None:
        start = self._true.now()
        while not self._off.is_set():
            self.follow_cable()
            start = max(start, self._true.now() - MAX_LAG_S * self._true.rate)
            if self._has("restarts"):
                self._bench.set_fault(self._name, "restarts", False)
                self._print(_BROWN_OUT, start)
                self._reset.set()
            if self._reset.is_set():
                start = self._boot()
            self._print_block(start)
            start += BLOCK_S
            self._true.wait(self._off, start - BLOCK_S / 2 - self._true.now())

    def _boot(self) -> float:
        """Start afresh, and return when packets are heard again."""
        self._reset.clear()
        now = self._true.now()
        self._print(self._stale[len(self._stale) // 2 :] + self._stale + _BANNER, now)
        self._card.clock = DeviceClock(-now * self._crystal.rate, self._crystal.ppm)
        with suppress(OSError):  # The host's disk may be full, which a board does not notice.
            _boot_file(self._bench, self._name).write_text(repr(now))
        self._stale = b""
        return now + BOOT_S

    def _print_block(self, start: float) -> None:
        if self._has("stalled"):
            self._print(_WATCHDOG, start)
        if self._has("silent") or self._has("stalled"):
            return
        self._stage.follow(start)
        packets = self._card.receive(start, start + BLOCK_S)
        for heard, line in zip(packets.times, packets.log.splitlines(keepends=True), strict=True):
            if self._reset.is_set():
                return
            self._stale = self._stale or line
            if self._has("cut_lines") and self._random.random() < CUT_SHARE:
                line = line[: len(line) // 3] + line[len(line) // 2 :]
            if self._has("wrong_baud"):
                line = self._random.randbytes(len(line))
            if self._wire_free_at < heard + MAX_QUEUE_S:
                self._print(line, heard)

    def _print(self, text: bytes, due: float) -> None:
        """Hand text to the host once its last byte has crossed the wire and the bridge."""
        self._wire_free_at = max(self._wire_free_at, due) + len(text) * self._byte_s
        arrives = self._wire_free_at + self._latency_s + self._random.expovariate(1 / MEAN_JITTER_S)
        time.sleep(max(arrives - self._true.now(), 0) / self._true.rate)
        with self._plugging, suppress(OSError):  # Nobody may be reading, and the buffer be full.
            if self._terminal:
                os.write(self._terminal[0], text)


class Connection(serial.Serial):
    """pyserial on the board's terminal, whatever port the rig names.

    A pseudo-terminal has no modem lines, so this tells the board of each change of RTS.
    """

    def __init__(self, board: Board) -> None:
        super().__init__()
        self.board = board

    def open(self) -> None:
        self.port = self.board.follow_cable()
        super().open()
        self.board.reset()

    def _update_rts_state(self) -> None:
        if self.rts:
            self.board.reset()


def edge(spec: DeviceSpec, bench: Bench) -> "partial[Connection]":
    return partial(Connection, Board(spec, bench))


def board_clock(bench: Bench, name: str) -> Clock:
    """Return the crystal of one of a host's boards."""
    return bench.own_clock(f"card/{name}")


def true_time(bench: Bench, name: str, stamp_s: Times) -> Times:
    """Return when a board really stamped something since its last start, for scoring clocks."""
    rate = board_clock(bench, name).rate / bench.setup.true_clock.rate
    return float(_boot_file(bench, name).read_text()) + stamp_s / rate


def _boot_file(bench: Bench, name: str) -> Path:
    return bench.folder / f"{name.replace('/', '-')}.boot"
