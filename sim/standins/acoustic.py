"""Stands in for the `sounddevice` module: one card, wired to the simulated room.

Faults: `unplugged` and `gone` (callbacks cease and the card vanishes), `silent` (zeros in, nothing
out), `overflow` (a fifth of a second is lost once, and flagged) and `stalled` (the same with no
flag, as under WASAPI).
"""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from acquire.drivers.acoustic.options import AcousticOptions
from acquire.kinds import DeviceSpec
from rigs.sections.acoustic import Speaker
from sim.hardware.clock import DeviceClock
from sim.hardware.soundcard import SoundCard
from sim.live.bench import Bench, DeviceFault
from sim.standins.air import Air
from sim.standins.stage import HostWorld

BLOCK_S = 0.04
MAX_BLOCK_S = 0.16
"""Blocks grow with the clock's speed, which keeps down the number of callbacks."""
LOST_S = 0.2
_LOSSES: tuple[DeviceFault, ...] = ("overflow", "stalled")
ECHOES_S = 0.1
SPEAKER_WAIT_S = 0.1
USUAL_LEVEL = Speaker.model_fields["level"].default


class PortAudioError(Exception):
    pass


class SoundDevice:
    """The part of `sounddevice` that the drivers use."""

    PortAudioError = PortAudioError

    def __init__(self, spec: DeviceSpec, bench: Bench) -> None:
        self.name = spec.name
        self.bench = bench
        self.options = AcousticOptions.model_validate(spec.options)
        self.air = Air(bench, self.options.sample_rate)
        self._initialize()

    @property
    def plugged(self) -> bool:
        return not any(self.bench.has_fault(self.name, fault) for fault in ("unplugged", "gone"))

    def query_hostapis(self) -> list[dict[str, Any]]:
        return [{"name": "simulated", "default_input_device": 0, "default_output_device": 0}]

    def query_devices(self) -> list[dict[str, Any]]:
        node = self.options.speaker or self.options.microphone
        channels = max(self.options.card_channels, node.channel if node else 1)
        card = {
            "index": 0,
            "hostapi": 0,
            "name": (node and node.device) or self.name,
            "max_input_channels": channels if self.options.microphone else 0,
            "max_output_channels": channels if self.options.speaker else 0,
            "default_samplerate": float(self.options.sample_rate),
        }
        return [card] if self._listed else []

    def InputStream(self, **settings: Any) -> "_Stream":
        return _Input(self, **settings)

    def OutputStream(self, **settings: Any) -> "_Stream":
        return _Output(self, **settings)

    def _initialize(self) -> None:
        self._listed = self.plugged  # like PortAudio's, the list is fixed until the next start

    def _terminate(self) -> None:
        self._listed = False


class _Stream(ABC):
    """Calls back from a thread of its own, on the card's crystal."""

    def __init__(
        self,
        card: SoundDevice,
        samplerate: int,
        channels: int,
        latency: float,
        callback: Callable[..., None],
        **_: Any,
    ) -> None:
        if not card.plugged:
            raise PortAudioError("Error opening stream: Device unavailable")
        self.samplerate = float(samplerate)
        self.latency = latency
        self._card = card
        self._channels = channels
        self._callback = callback
        self._true = card.bench.setup.true_clock
        self._crystal = _crystal(card.bench)
        self._frames = round(min(BLOCK_S * max(self._true.rate, 1), MAX_BLOCK_S) * samplerate)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, name=card.name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def abort(self) -> None:
        self._ended.set()
        self._thread.join()

    def close(self) -> None:
        self._ended.set()

    @abstractmethod
    def _run(self) -> None: ...

    def _reach(self, true_time: float) -> bool:
        """Wait until then, and say whether the stream is still running."""
        return not self._true.wait(self._ended, true_time - self._true.now()) and self._card.plugged

    def _loss(self) -> tuple[int, bool]:
        """Return how many samples are lost just now, and whether PortAudio flags that."""
        bench = self._card.bench
        name = self._card.name
        for fault in _LOSSES:
            if bench.has_fault(name, fault):
                bench.set_fault(name, fault, False)
                return round(LOST_S * self.samplerate), fault == "overflow"
        return 0, False


class _Input(_Stream):
    def _run(self) -> None:
        bench = self._card.bench
        name = self._card.name
        air = self._card.air
        frames = self._frames
        stage = HostWorld(bench)
        stage.follow()
        receiver = name.removeprefix("acoustic/")
        microphone = SoundCard(stage.world, receiver, self._true.now(), self._crystal)
        microphone.record(0, frames)  # the first block is slow, and a card is never late with it
        microphone.started = self._true.now()
        (bench.folder / _start_file(bench)).write_text(repr(microphone.started))
        first = 0
        level = air.level
        while True:
            lost, flagged = self._loss()
            first += lost
            start = microphone.true_time(first)
            end = microphone.true_time(first + frames)
            patience = time.perf_counter() + SPEAKER_WAIT_S
            while not air.is_ahead_of(end) and time.perf_counter() < patience:
                time.sleep(0.002)
            # Rendered ahead of time, so that the callback is as prompt as a card's interrupt.
            stage.follow()
            levels = np.linspace(level, level := air.level, frames, dtype=np.float32) / USUAL_LEVEL
            cues = None if air.is_quiet(start - ECHOES_S, end) else air.sound
            block = microphone.record(first, frames, levels, cues)
            block *= not bench.has_fault(name, "silent")
            samples = np.repeat(block[:, None], self._channels, axis=1)
            status = SimpleNamespace(input_overflow=flagged, input_underflow=False)
            if not self._reach(end):
                return
            times = SimpleNamespace(currentTime=self._true.now(), inputBufferAdcTime=start)
            self._callback(samples, frames, times, status)
            first += frames


class _Output(_Stream):
    def _run(self) -> None:
        bench = self._card.bench
        name = self._card.name
        air = self._card.air
        frames = self._frames
        period = 1 / (self.samplerate * self._crystal.rate)
        # A card asks for a block when its buffer has room for one.
        lead = self.latency + frames * period
        started = self._true.now() + lead
        first = 0
        bend = 2 * np.cos(2 * np.pi * self._card.options.tone / self.samplerate)
        played = np.zeros(3)
        while self._reach(started + first * period - lead):
            lost, flagged = self._loss()
            first += lost
            samples = np.empty((frames, self._channels), np.float32)
            leaves = started + first * period
            times = SimpleNamespace(currentTime=self._true.now(), outputBufferDacTime=leaves)
            self._callback(samples, frames, times, SimpleNamespace(output_underflow=flagged))
            played = np.r_[played[-3:], samples.sum(1) * (not bench.has_fault(name, "silent"))]
            # The room renders the tone itself. Three taps take it out and leave the cues.
            cues = (played[2:] - bend * played[1:-1] + played[:-2]) / (2 - bend)
            level = float(np.sqrt(2 * np.mean((played[1:-1] - cues) ** 2)))
            air.emit(leaves + period * np.arange(-2, frames - 1), cues, level)
            first += frames
        air.hush()


def edge(spec: DeviceSpec, bench: Bench) -> SoundDevice:
    return SoundDevice(spec, bench)


def true_time(bench: Bench, sample: float) -> float:
    """Return when a microphone really took a sample of its stream, for scoring clocks."""
    rate = bench.setup.rig.acoustic.sample_rate if bench.setup.rig.acoustic else np.nan
    started = float((bench.folder / _start_file(bench)).read_text())
    return started + sample / (rate * _crystal(bench).rate)


def _crystal(bench: Bench) -> DeviceClock:
    return DeviceClock.following(bench.own_clock("card"), bench.setup.true_clock)


def _start_file(bench: Bench) -> str:
    return f"{bench.host}.stream"
