"""The microphone driver: one channel of a card, spooled as a WAV file."""

import contextlib
import threading
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile

from acquire.device import Capture, DeviceError, Status
from acquire.drivers.acoustic.capture import CardInput
from acquire.drivers.acoustic.cards import WATCHDOG_S, cards_of, zeros_remedy
from acquire.drivers.acoustic.options import AcousticOptions
from acquire.kinds import Surroundings
from acquire.spool import STEM, SpoolingDevice
from rigs.sections.acoustic import Microphone
from sessions.live import Signal
from sessions.records import Finding, Timing
from sessions.tone import WINDOW_S, tone_level

FILE = f"{STEM}.wav"
RECENT_S = 2.0
MIN_TONE_DB = 15.0
FADING_S = 2.0
"""A body can put a microphone in a null of the tone for a moment, which is no fault."""
CLIPPING = 0.999
MAX_EVIDENCE = 100

SILENT = "No sound is arriving from the microphone."
REPLUG = "Plug it in again, then re-initialise it."

# soundfile meets a short write, as on a full disk, with an assertion.
WRITE_ERRORS = (soundfile.SoundFileError, OSError, AssertionError)


@dataclass
class _Take:
    file: soundfile.SoundFile
    first: int | None = None
    overflows: list[int] = field(default_factory=list)
    slips: list[int] = field(default_factory=list)
    timing_before_loss: Timing | None = None
    unwritten: bool = False


class MicrophoneDriver(SpoolingDevice):
    """Listens from `open`, so that the sample clock is known before the first take."""

    def __init__(self, node: Microphone, options: AcousticOptions, around: Surroundings) -> None:
        super().__init__(around.spool, around.clock)
        self._node = node
        self._options = options
        self._rate = options.sample_rate
        self._cards = cards_of(around.edge)
        self._input: CardInput | None = None
        self._take: _Take | None = None
        self._arrival = threading.Condition()
        self._writing = threading.Lock()
        self._recent: deque[np.ndarray] = deque()
        self._tone_at = -np.inf
        self._kept = self._heard = self._previewed = 0

    @property
    def recording(self) -> bool:
        return self._take is not None

    def ensure_open(self) -> None:
        if self._input is None:
            with self._arrival:
                self._recent.clear()
                self._kept = self._heard = self._previewed = 0
            with self._cards.lock:
                self._input = self._shared_input() or self._new_input()
                self._input.listeners[self._node.channel] = self
        if not self._wait_for(self._heard + round(WINDOW_S * self._rate)):
            self.ensure_closed()
            raise DeviceError(SILENT, REPLUG)

    def ensure_closed(self) -> None:
        with self._cards.lock:
            card = self._input
            self._input = None
            if card:
                del card.listeners[self._node.channel]
                if not card.listeners:
                    self._cards.close(card)
                    card.finish()

    def check(self) -> Status:
        if not ((card := self._input) and card.delivering):
            return Status(problem=SILENT, remedy=REPLUG)
        samples, _ = self._latest(round(WINDOW_S * self._rate))
        if not samples.any():
            return Status(
                problem="The microphone delivers nothing but zeros.",
                remedy=zeros_remedy(),
            )
        tone = tone_level(samples, self._rate, self._options.tone)
        peak = float(np.abs(samples).max())
        readings = {"tone_db": tone.level_db, "tone_snr_db": tone.above_noise_db, "peak": peak}
        if tone.above_noise_db >= MIN_TONE_DB:
            self._tone_at = self.clock.now()
        if self.clock.now() - self._tone_at > FADING_S:
            return Status(
                problem=f"The {self._options.tone / 1000:g} kHz tone is not heard.",
                remedy="Turn the speaker on and up. Turn off noise suppression and other sound "
                "effects, and use a wired microphone.",
                hears_nothing=True,
                readings=readings,
            )
        warning = "The input clips: lower its gain." if peak >= CLIPPING else None
        return Status(warning=warning, readings=readings)

    def preview(self) -> Signal | None:
        with self._arrival:
            samples, first = self._latest(self._heard - self._previewed)
            self._previewed = self._heard
        timing = self._timing(first)
        return Signal(timing.start_s, self._rate, samples) if timing and len(samples) else None

    def begin(self, folder: Path) -> None:
        if self._input is None:
            raise DeviceError("The microphone is not open.", "Re-initialise it.")
        try:
            take = _Take(soundfile.SoundFile(folder / FILE, "x", self._rate, 1, "PCM_16"))
        except WRITE_ERRORS:
            raise DeviceError(f"Cannot write in {self.spool}.", "Free space there.") from None
        with self._cards.lock:
            self._take = take
        with self._arrival:
            if not self._arrival.wait_for(lambda: take.first is not None, WATCHDOG_S):
                raise DeviceError(SILENT, REPLUG)

    def end(self, folder: Path, until: float | None) -> Capture:
        if (take := self._take) is None or (card := self._input) is None:
            return Capture()
        whole = True
        if until is not None and (timing := self._timing(0)):
            whole = self._wait_for((until - timing.start_s) / timing.scale * self._rate)
        with self._writing:
            self._take = None
            with contextlib.suppress(*WRITE_ERRORS):  # the header is already on the disk
                take.file.close()
        if take.first is None:
            return Capture(settings=card.settings)
        origin = take.first / self._rate
        pairs = card.sample_clock.pairs(origin)
        pairs = pairs[:: len(pairs) // MAX_EVIDENCE + 1]
        return Capture(
            timing=take.timing_before_loss or self._timing(take.first),
            settings=card.settings | {"channel": self._node.channel},
            evidence={
                "stream_sample": take.first,
                "overflows": list(take.overflows[:MAX_EVIDENCE]),
                "slips": list(take.slips[:MAX_EVIDENCE]),
                "clock_pairs": [
                    [round((at - origin) * self._rate), round(host, 6)] for at, host in pairs
                ],
                "reported_latency_s": round(card.reported_latency_s, 6),
            },
            findings=_findings(take, whole, self._rate),
        )

    def salvage(self, folder: Path) -> Capture:
        # Opening for update and closing writes the true length into the header.
        with contextlib.suppress(*WRITE_ERRORS):
            soundfile.SoundFile(folder / FILE, "r+").close()
        return super().salvage(folder)

    def hear(self, first: int, samples: np.ndarray) -> None:
        with self._writing:
            if (take := self._take) and not take.unwritten:
                take.first = first if take.first is None else take.first
                try:
                    take.file.write(samples)
                except WRITE_ERRORS:
                    take.unwritten = True
        with self._arrival:
            self._recent.append(samples)
            self._kept += len(samples)
            while self._kept - len(self._recent[0]) >= RECENT_S * self._rate:
                self._kept -= len(self._recent.popleft())
            self._heard = first + len(samples)
            self._arrival.notify_all()

    def lose(self, sample: int, announced: bool) -> None:
        if (take := self._take) and take.first is not None and sample > take.first:
            (take.overflows if announced else take.slips).append(sample - take.first)
            take.timing_before_loss = take.timing_before_loss or self._timing(take.first)

    def _shared_input(self) -> CardInput | None:
        """Return the stream that another microphone has open on the same card."""
        try:
            name = self._cards.find(self._node, "input")["name"]
        except DeviceError:
            return None  # opening looks again
        for card in self._cards.streams:
            if isinstance(card, CardInput) and card.settings["device"] == name:
                if self._node.channel in card.listeners or self._node.channel > card.channels:
                    raise DeviceError(
                        f"Another microphone of the rig is on '{name}' too.",
                        "Spell 'device' the same for both, and give each its own 'channel'.",
                    )
                if not card.delivering:
                    self._cards.revive(card)
                return card
        return None

    def _new_input(self) -> CardInput:
        card = CardInput(self._node, self._rate, self._options.card_channels, self.clock)
        try:
            self._cards.open(card)
        except DeviceError:
            card.finish()
            raise
        return card

    def _latest(self, count: int) -> tuple[np.ndarray, int]:
        """Return up to `count` of the newest samples, and the index of the first."""
        with self._arrival:
            blocks = [np.empty(0, np.float32)]
            size = 0
            for block in reversed(self._recent):
                if size >= count:
                    break
                blocks.append(block)
                size += len(block)
            samples = np.concatenate(blocks[::-1])[max(size - count, 0) :]
            return samples, self._heard - len(samples)

    def _timing(self, first: int) -> Timing | None:
        card = self._input
        timing = card.sample_clock.fit(first / self._rate) if card else None
        return timing and timing.model_copy(update={"start_s": timing.start_s - self._node.latency})

    def _wait_for(self, sample: float) -> bool:
        """Wait until a sample has arrived, for as long as others keep coming."""
        with self._arrival:
            while self._heard < sample:
                if not self._arrival.wait(WATCHDOG_S):
                    return False
        return True


def _findings(take: _Take, whole: bool, rate: int) -> tuple[Finding, ...]:
    findings = []
    if losses := sorted(take.overflows + take.slips):
        findings.append(
            Finding(
                check="overflow",
                message=f"Sound was lost {len(losses)} time(s), first {losses[0] / rate:.2f} s "
                "into the file.",
                remedy="Close other programs on that machine and keep it on mains power.",
            )
        )
    if take.unwritten:
        message = "The recording could not be written to the node's disk."
        findings.append(
            Finding(check="disk", message=message, remedy="Free space on that machine.")
        )
    if not whole:
        message = "The microphone stopped delivering before the trial ended."
        findings.append(Finding(check="unplugged", message=message, remedy=REPLUG))
    return tuple(findings)
