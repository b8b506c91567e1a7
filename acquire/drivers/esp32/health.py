"""Judges a board by what it has printed lately, and names the usual faults."""

import math
import statistics
from collections import Counter, deque
from typing import NamedTuple

from acquire.device import Status
from acquire.drivers.esp32.lines import MARK, CsiLine
from acquire.drivers.esp32.options import Esp32Options
from acquire.drivers.esp32.port import BITS_PER_BYTE

RECENT_S = 2.5
"""A board that prints no CSI for this long is out of order."""
MIN_LINES = 5
LOW_RATE_SHARE = 0.8
CUT_WARNING_SHARE = 0.02
GARBLED_SHARE = 0.2
"""Text has no bytes beyond ASCII, and about half of those read at the wrong baud rate are."""
BAUD_RATES = (115_200, 460_800, 921_600, 1_500_000, 2_000_000, 3_000_000)
BAUD_MARGIN = 1.1
LENGTH_SCATTER = 0.15
"""How far one line may be above the mean length: five standard deviations of simulated lines."""
USUAL_BAUD_RATES = "esp-csi prints at 921600, esp-radar at 2000000, and a new project at 115200."

_LAST_WORDS = {
    b"waiting for download": (
        "The board is waiting to be flashed.",
        "Press its reset button without holding BOOT.",
    ),
    b"Brownout": (
        "The board restarts because its supply sags.",
        "Use a short, thick cable or a powered hub.",
    ),
    b"watchdog": (
        "The board has stalled, and its watchdog complains.",
        "It cannot print as fast as packets come: raise the baud rate or send fewer packets.",
    ),
}


class _Printed(NamedTuple):
    host_s: float
    text: bytes
    line: CsiLine | None
    board_s: float


class BoardHealth:
    """One thread adds what the board prints, and any may ask for the status.

    :param byte_s: how long each byte is on the wire.
    """

    def __init__(self, options: Esp32Options, byte_s: float) -> None:
        self._options = options
        self._byte_s = byte_s
        self._recent: deque[_Printed] = deque()
        self.last_words: tuple[str, str] | None = None
        """The problem and remedy behind the last complaint that the board printed."""

    def add(self, host_s: float, text: bytes, line: CsiLine | None, board_s: float) -> None:
        self._recent.append(_Printed(host_s, text, line, board_s))
        while self._recent[0].host_s < host_s - RECENT_S:
            self._recent.popleft()
        if line is None:
            for words, meaning in _LAST_WORDS.items():
                if words in text:
                    self.last_words = meaning

    def status(self, now: float) -> Status:
        printed = [each for each in self._recent.copy() if each.host_s >= now - RECENT_S]
        heard = [(each.line, each.board_s) for each in printed if each.line]
        if not heard:
            return self._silence(printed)
        [(sender, _)] = Counter(line.sender for line, _ in heard).most_common(1)
        lines = [line for line, _ in heard if line.sender == sender]
        times = [board_s for line, board_s in heard if line.sender == sender]
        readings = {}
        if levels := [line.rssi_dbm for line in lines if line.rssi_dbm is not None]:
            readings["rssi_a"] = float(statistics.median(levels))
        if len(times) >= MIN_LINES and times[-1] > times[0]:
            readings["packet_rate"] = (len(times) - 1) / (times[-1] - times[0])
        if self._options.channel is None and lines[-1].channel:
            readings["channel"] = lines[-1].channel
        if fault := self._wrong_channel(lines[-1]) or self._slow_port(lines):
            return Status(problem=fault[0], remedy=fault[1], readings=readings)
        cut = sum(MARK in each.text and not each.line for each in printed)
        warning = self._warning(readings.get("packet_rate"), cut / (cut + len(heard)))
        return Status(warning=warning, readings=readings)

    def _silence(self, printed: list[_Printed]) -> Status:
        text = b"".join(each.text for each in printed)
        readings = {"packet_rate": 0.0}
        if text and sum(byte > 127 for byte in text) > GARBLED_SHARE * len(text):
            problem = f"What the board prints is not text at {self._options.baud} baud."
            remedy = f"Give the rate that its firmware was built for. {USUAL_BAUD_RATES}"
        elif text.count(MARK) >= MIN_LINES:
            problem = "None of the board's CSI lines is whole."
            remedy = "Its firmware must print a list of raw numbers, as esp-csi's csi_recv does."
        elif self.last_words:
            problem, remedy = self.last_words
        else:
            return Status(
                problem="The board prints no CSI.",
                remedy="If every board says so, power the sender, and check that all were built "
                "for one channel. If only this one does, flash it with csi_recv.",
                hears_nothing=True,
                readings=readings,
            )
        return Status(problem=problem, remedy=remedy, readings=readings)

    def _wrong_channel(self, line: CsiLine) -> tuple[str, str] | None:
        wanted = self._options.channel
        if wanted is None or line.channel in (None, wanted):
            return None
        return (
            f"The board is on channel {line.channel}, and the rig says {wanted}.",
            "Its firmware sets the channel, so correct the rig's.",
        )

    def _slow_port(self, lines: list[CsiLine]) -> tuple[str, str] | None:
        rate = self._options.packet_rate
        size = statistics.fmean(len(line.text) for line in lines)
        # Just after opening there are few lines, and they may be long by chance.
        tolerance = LENGTH_SCATTER / math.sqrt(len(lines))
        if rate is None or rate * size * self._byte_s <= 1 + tolerance:
            return None
        needed = BAUD_MARGIN * rate * size * BITS_PER_BYTE
        enough = next((baud for baud in BAUD_RATES if baud >= needed), BAUD_RATES[-1])
        return (
            f"At {self._options.baud} baud, lines of {size:.0f} bytes allow "
            f"{1 / (size * self._byte_s):.0f} packets/s, and the rig asks for {rate}.",
            f"Build the firmware for {enough} baud and set wifi.baud to that, or send less often.",
        )

    def _warning(self, rate: float | None, cut_share: float) -> str | None:
        wanted = self._options.packet_rate
        if cut_share > CUT_WARNING_SHARE:
            return f"{cut_share:.0%} of the lines are cut. Try another cable, and use no hub."
        if rate and wanted and rate < LOW_RATE_SHARE * wanted:
            return f"Only {rate:.0f} of {wanted} packets/s arrive."
        return None
