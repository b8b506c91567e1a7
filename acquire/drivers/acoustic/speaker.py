"""The speaker driver: an unbroken tone, with cues mixed over it on time."""

import statistics
import threading
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from acquire.clocks.clock import Clock
from acquire.clocks.sample_clock import SampleClock
from acquire.device import Capture, Cue, DeviceError, Status
from acquire.drivers.acoustic.cards import BUFFER_S, WATCHDOG_S, CardStream, cards_of
from acquire.drivers.acoustic.cues import cue_sound
from acquire.drivers.acoustic.options import AcousticOptions
from acquire.kinds import Surroundings
from acquire.spool import SpoolingDevice
from rigs.sections.acoustic import Speaker
from sessions.records import Finding, Timing

FADE_S = 0.02
MAX_LATENCY_S = 2.0
MAX_EVIDENCE = 100

STALLED = "The speaker's sound card is not playing."
REPLUG = "Plug it in again, then re-initialise it."


@dataclass
class _Playing:
    sound: np.ndarray
    first: int
    """The sample at which it is due. It slides on if the card is already past that."""
    begun: bool = False


class ToneOutput(CardStream):
    """Fills the card's buffers, and knows when each sample leaves it."""

    direction = "output"

    def __init__(self, node: Speaker, options: AcousticOptions, clock: Clock) -> None:
        super().__init__(node, options.sample_rate, node.channel)
        self.level = node.level
        self.count = 0
        self.underflows: list[int] | None = None
        """Collected while a take runs."""
        self.called = threading.Event()
        self._clock = clock
        self._step = options.tone / options.sample_rate
        self._gain = self._cycle = 0.0
        self._playing: deque[_Playing] = deque(maxlen=4)
        self._sample_clock = SampleClock()
        self._reports: deque[tuple[int, float]] = deque(maxlen=50)

    @property
    def recording(self) -> bool:
        return self.underflows is not None

    def restarted(self) -> None:
        self._gain = 0.0
        self._sample_clock.restart()
        self._reports.clear()

    def callback(self, samples: np.ndarray, frames: int, time: Any, status: Any) -> None:
        now = self._clock.now()
        overdue = self.note_callback(frames)
        first = self.count
        steps = np.arange(frames)
        if (slip := self._sample_clock.slip()) is not None:
            # The hole is past, so the tone goes on as it is. Only its timing starts afresh.
            self._sample_clock.restart()
            self._reports.clear()
            if (underflows := self.underflows) is not None:
                underflows.append(round(slip * self.rate))
        if overdue or status.output_underflow:
            self.restarted()
            if (underflows := self.underflows) is not None:
                underflows.append(first)
        self._sample_clock.add(first / self.rate, now)
        if 0 < (lead := time.outputBufferDacTime - time.currentTime) < MAX_LATENCY_S:
            self._reports.append((first, now + lead))

        step = self._step
        sound = np.sin(2 * np.pi * (self._cycle + step * steps))
        self._cycle = (self._cycle + step * frames) % 1
        reach = (steps + 1) / (FADE_S * self.rate)
        gains = self._gain + np.clip(self.level - self._gain, -reach, reach)
        sound = sound * gains
        self._gain = float(gains[-1])
        for cue in self._playing.copy():
            if not cue.begun and cue.first < first + frames:
                cue.first = max(cue.first, first)
                cue.begun = True
            if cue.begun:
                place = max(cue.first - first, 0)
                part = cue.sound[max(first - cue.first, 0) :][: frames - place]
                sound[place : place + len(part)] += part
        samples.fill(0)
        samples[:, self.node.channel - 1] = sound
        self.count += frames
        self.called.set()

    def retune(self, hertz: float) -> None:
        self._step = hertz / self.rate

    def play(self, sound: np.ndarray, at: float) -> _Playing:
        """Have a sound leave the card at a host time, or as soon after it as can be."""
        timing = self.timing(0)
        due = (at - timing.start_s) / timing.scale * self.rate if timing else 0
        self._playing.append(playing := _Playing(sound, round(due)))
        return playing

    def timing(self, first: int) -> Timing | None:
        """Return when a sample leaves the card: when it is asked for, plus the latency."""
        if not (asked := self._sample_clock.fit(first / self.rate)):
            return None
        latencies = [
            leaves - asked.start_s - asked.scale * (sample - first) / self.rate
            for sample, leaves in self._reports.copy()
        ]
        # Some host APIs report no times, only the size of the buffer.
        latency = statistics.median(latencies) if latencies else self.buffer_s
        return asked.model_copy(update={"start_s": asked.start_s + latency})


class SpeakerDriver(SpoolingDevice):
    """Plays from `open` to `close`. Its capture's timing is that of the start marker."""

    def __init__(self, node: Speaker, options: AcousticOptions, around: Surroundings) -> None:
        super().__init__(around.spool, around.clock)
        self._node = node
        self._options = options
        self._cards = cards_of(around.edge)
        self._sounds = {
            cue: node.cue_level * cue_sound(cue, options.sample_rate, node.cues == "spoken")
            for cue in get_args(Cue)
        }
        self._output: ToneOutput | None = None
        self._marker: _Playing | None = None
        self._last_cue: tuple[Cue, float] | None = None
        self._first = 0

    def ensure_open(self) -> None:
        if self._output is None:
            output = ToneOutput(self._node, self._options, self.clock)
            self._cards.open(output)
            self._output = output
        if not self._plays():
            self.ensure_closed()
            raise DeviceError(STALLED, REPLUG)

    def ensure_closed(self) -> None:
        output = self._output
        self._output = None
        if output:
            output.level = 0.0
            if output.delivering:
                self.clock.sleep(FADE_S + 2 * BUFFER_S)  # or the tone would end with a click
            self._cards.close(output)

    def check(self) -> Status:
        if (output := self._output) and output.delivering:
            return Status(readings={"tone_hz": self._options.tone})
        return Status(problem=STALLED, remedy=REPLUG)

    def retune(self, hertz: float) -> None:
        """Change the tone, with no break in its phase."""
        self._options = self._options.model_copy(update={"tone": hertz})
        if self._output:
            self._output.retune(hertz)

    def cue(self, cue: Cue, at: float) -> None:
        if (output := self._output) and (cue, at) != self._last_cue:
            self._last_cue = cue, at
            playing = output.play(self._sounds[cue], at)
            if cue == "start":
                self._marker = playing

    def begin(self, folder: Path) -> None:
        self._marker = None
        if not (self._output and self._plays()):
            raise DeviceError(STALLED, REPLUG)
        with self._cards.lock:
            self._first = self._output.count
            self._output.underflows = []

    def end(self, folder: Path, until: float | None) -> Capture:
        if not (output := self._output) or (underflows := output.underflows) is None:
            return Capture()
        output.underflows = None
        underflows = [sample for sample in underflows if sample >= self._first]
        findings = []
        if underflows:
            findings.append(
                Finding(
                    check="underflow",
                    message=f"The tone broke off {len(underflows)} time(s).",
                    remedy="Close other programs on the speaker's machine.",
                )
            )
        if until is not None and not self._plays():
            findings.append(Finding(check="unplugged", message=STALLED, remedy=REPLUG))
        marker = self._marker
        return Capture(
            timing=output.timing(marker.first) if marker and marker.begun else None,
            settings=output.settings | {"tone": self._options.tone, "level": self._node.level},
            evidence={"underflows": [sample - self._first for sample in underflows[:MAX_EVIDENCE]]},
            findings=tuple(findings),
        )

    def _plays(self) -> bool:
        """Wait for the card to ask for sound, since a stream can start and never do so."""
        if not (output := self._output):
            return False
        output.called.clear()
        return output.called.wait(WATCHDOG_S)
