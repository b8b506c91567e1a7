"""One card's input, shared by the microphones on its channels."""

import queue
import threading
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from acquire.clocks.clock import Clock
from acquire.clocks.sample_clock import SampleClock
from acquire.drivers.acoustic.cards import CardStream
from rigs.sections.acoustic import SoundNode


class InputListener(Protocol):
    """A microphone. Its methods are called in order from the card's own thread."""

    @property
    def recording(self) -> bool: ...

    def hear(self, first: int, samples: np.ndarray) -> None: ...

    def lose(self, sample: int, announced: bool) -> None:
        """Sound is missing before this sample. The sample clock restarts after the call."""


@dataclass(frozen=True)
class _Block:
    samples: np.ndarray
    arrived: float
    overflow: bool
    age_s: float


class CardInput(CardStream):
    """The callback only stamps and queues. Everything that can wait happens in another thread."""

    direction = "input"

    def __init__(self, node: SoundNode, rate: int, channels: int, clock: Clock) -> None:
        super().__init__(node, rate, channels)
        self.sample_clock = SampleClock()
        self.listeners: dict[int, InputListener] = {}
        """By channel."""
        self.reported_latency_s = 0.0
        """The age that PortAudio gave the last block's end. Not to be trusted on every system."""
        self._clock = clock
        self._blocks: queue.SimpleQueue[_Block | None] = queue.SimpleQueue()
        self._count = 0
        self._broken = False
        self._worker = threading.Thread(target=self._deliver, name="microphones", daemon=True)
        self._worker.start()

    @property
    def recording(self) -> bool:
        return any(listener.recording for listener in self.listeners.values())

    def restarted(self) -> None:
        self._broken = self._count > 0

    def callback(self, samples: np.ndarray, frames: int, time: Any, status: Any) -> None:
        arrived = self._clock.now()
        overdue = self.note_callback(frames)
        lost = overdue or self._broken or status.input_overflow or status.input_underflow
        self._broken = False
        age = time.currentTime - time.inputBufferAdcTime - frames / self.rate
        self._blocks.put(_Block(samples.copy(), arrived, lost, age))

    def finish(self) -> None:
        self._blocks.put(None)
        self._worker.join()

    def _deliver(self) -> None:
        while block := self._blocks.get():
            listeners = self.listeners.copy()
            slip = self.sample_clock.slip()
            if block.overflow or slip is not None:
                sample = self._count if slip is None else round(slip * self.rate)
                for listener in listeners.values():
                    listener.lose(sample, announced=slip is None)
                self.sample_clock.restart()
            first = self._count
            self._count = self._count + len(block.samples)
            self.sample_clock.add(self._count / self.rate, block.arrived)
            self.reported_latency_s = block.age_s
            for channel, listener in listeners.items():
                listener.hear(first, block.samples[:, channel - 1])
