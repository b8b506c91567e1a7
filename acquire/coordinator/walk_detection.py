"""Runs a take's live walk detector beside the coordinator, so that no command waits for it."""

import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from acquire.clocks.clock import Clock
from acquire.coordinator.events import SignalArrived
from sessions.live import Signal, WalkDetector

PERIOD_S = 0.15
JOIN_WITHIN_S = 0.02


class WalkDetection:
    """Feeds the detector whatever has gathered in one piece, so a busy machine does less work
    and does not fall ever further behind.

    :param changed: Is called when the walk has begun or ended, and with the error if the detector
        fails.
    """

    def __init__(
        self,
        detector: WalkDetector,
        cue: float,
        clock: Clock,
        changed: Callable[[Exception | None], None],
    ) -> None:
        self.detector: WalkDetector | None = detector
        """None once it has failed."""
        self._cue, self._clock, self._changed = cue, clock, changed
        self._arrived: queue.SimpleQueue[SignalArrived] = queue.SimpleQueue()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(detector,), daemon=True)
        self._thread.start()

    def hear(self, arrived: SignalArrived) -> None:
        self._arrived.put(arrived)

    def close(self) -> None:
        self._over.set()
        self._thread.join()

    def _run(self, detector: WalkDetector) -> None:
        while not self._clock.wait(self._over, PERIOD_S):
            gathered: dict[str, list[Signal]] = {}
            for _ in range(self._arrived.qsize()):
                arrived = self._arrived.get()
                gathered.setdefault(arrived.device, []).append(arrived.signal)
            for device, signals in gathered.items():
                before = detector.began, detector.ended
                try:
                    for signal in [] if self._over.is_set() else joined(signals):
                        detector.feed(device, replace(signal, start=signal.start - self._cue))
                except Exception as error:  # the take goes on, by the clock
                    self.detector = None
                    self._changed(error)
                    return
                if before != (detector.began, detector.ended):
                    self._changed(None)


def joined(signals: list[Signal]) -> Iterator[Signal]:
    """The same samples in as few pieces as their shapes and times allow."""
    run = signals[:1]
    for signal in signals[1:]:
        last = run[-1]
        gap = signal.start - last.start - len(last.samples) / last.rate
        follows = signal.offsets is not None or abs(gap) < JOIN_WITHIN_S
        if not (follows and signal.samples.shape[1:] == last.samples.shape[1:]):
            yield _join(run)
            run = []
        run.append(signal)
    yield _join(run)


def _join(run: list[Signal]) -> Signal:
    first = run[0]
    samples = np.concatenate([signal.samples for signal in run])
    if first.offsets is None:
        return replace(first, samples=samples)
    times = np.concatenate([signal.times() for signal in run])
    return replace(first, samples=samples, offsets=times - first.start)
