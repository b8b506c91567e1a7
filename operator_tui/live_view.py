"""The waterfall of `xgait live`: one link's last seconds, as large as the terminal allows."""

import textwrap
import time
from collections import deque
from dataclasses import replace

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.segment import Segment, SegmentLines

from acquire.device import Status
from acquire.standalone import StandaloneLink
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.quality.live import LiveSpectra
from xgait_proc.viewing.levels import decibels_of, top_of_scale
from xgait_proc.viewing.terminal import MAX_WIDTH, MIN_WIDTH, Canvas, Line, heading

SHOWN_S = 8.0
PERIOD_S = 0.1
MAX_RATE = 4.0
"""Metres per second of path length. A brisk walk straight at the device gives 3."""
LEAST_TOP_DB = 30.0
"""The scale is never stretched so far that noise looks like motion."""
MAX_LINES = 31
OTHER_LINES = 8
BLANK_S = 2.0
_READINGS = {
    "tone_snr_db": "The tone is {:.0f} dB over the noise.",
    "packet_rate": "{:.0f} packets/s.",
    "rssi_a": "Signal {:.0f} dBm.",
}


class LiveView:
    """Gathers a link's frames, and draws them."""

    def __init__(self, link: StandaloneLink, console: Console) -> None:
        self._link = link
        self._console = console
        self._device = link.rig.links()[0].name
        self._spectra = LiveSpectra(link.rig)
        self._recent: deque[LinkSpectrum] = deque()
        self._began = link.receiver.read_clock()

    def wait_for_picture(self) -> None:
        """Listen until there is something to draw. Loading that code would spoil a recording."""
        deadline = time.monotonic() + BLANK_S
        while not self._recent and time.monotonic() < deadline:
            time.sleep(PERIOD_S)
            self._listen()

    def run(self, seconds: float) -> None:
        """Draw until the time is up. Where the output is no terminal, only the end is drawn."""
        deadline = time.monotonic() + seconds
        with Live(console=self._console, auto_refresh=False, vertical_overflow="crop") as screen:
            while time.monotonic() < deadline:
                self._listen()
                screen.update(SegmentLines(self._lines(), new_lines=True), refresh=True)
                time.sleep(PERIOD_S)
        if not self._console.is_terminal:
            self._console.line()  # Rich ends the last line only on a terminal.

    def _listen(self) -> None:
        signal = self._link.receiver.preview()
        if signal and (frames := self._spectra.feed(self._device, signal)):
            self._recent.append(frames.shifted(-self._began))
        while self._recent and self._recent[0].times[0] < self._recent[-1].times[-1] - SHOWN_S:
            self._recent.popleft()

    def _lines(self) -> list[Line]:
        console = self._console
        width = min(max(console.width, MIN_WIDTH), MAX_WIDTH)
        status = self._link.receiver.status()
        readings = [
            text.format(status.readings[name])
            for name, text in _READINGS.items()
            if name in status.readings
        ]
        lines = _wrapped(" ".join([f"{self._link.description}.", *readings]), width)
        advice = _wrapped(self._advice(status), width)
        if not self._recent:
            return lines + advice
        spectrum = self._joined()
        end = max(spectrum.times[-1], SHOWN_S)
        canvas = Canvas.on(console, (end - SHOWN_S, end))
        top_db = max(top_of_scale([decibels_of(spectrum)]), LEAST_TOP_DB)
        height = max(min(console.height - OTHER_LINES, MAX_LINES), 5) | 1
        return [
            *lines,
            heading("Hz", "Doppler shift; up is a path that shortens", canvas, "m/s"),
            *canvas.spectrum(spectrum, height, top_db),
            canvas.time_axis(),
            canvas.colour_bar(0, top_db, "dB over the background"),
            *advice,
        ]

    def _advice(self, status: Status) -> str:
        if status.problem:
            return f"{status.problem} {status.remedy or ''}"
        if not self._recent and self._link.receiver.read_clock() > self._began + BLANK_S:
            return "Too little arrives to draw anything. Wi-Fi needs about 40 packets/s."
        return status.warning or "Move a hand towards it and away, or walk past. Ctrl-C ends."

    def _joined(self) -> LinkSpectrum:
        """Return the recent frames as one spectrum, at the rates of the latest."""
        last = self._recent[-1]
        alike = [part for part in self._recent if len(part.rates) == len(last.rates)]
        shown = np.abs(last.rates) <= MAX_RATE + 1e-6
        times = np.concatenate([part.times for part in alike])
        power = np.concatenate([part.power[:, shown] for part in alike])
        return replace(last, times=times, rates=last.rates[shown], power=power)


def _wrapped(text: str, width: int) -> list[Line]:
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    return [[Segment(line)] for line in textwrap.wrap(printable, width)]
