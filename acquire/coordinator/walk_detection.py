"""Runs a take's live walk detector on a thread of its own, so that no command waits for it."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np

from acquire.clocks.clock import Clock
from acquire.coordinator.events import SignalArrived
from acquire.coordinator.supervisor import DeviceSupervisor
from rigs import Rig
from sessions.live import Signal, WalkDetector
from sessions.names import TrialId
from sessions.plan import PlannedTrial

DetectorFactory = Callable[[Rig, TrialId], WalkDetector]
WalkProgress = Literal["unknown", "not_begun", "walking", "ended"]
"""It is unknown when the take has no detector, or the detector has failed."""

PERIOD_S = 0.15
JOIN_WITHIN_S = 0.02
"""Evenly sampled signals are joined if one starts this close to the end of the other."""


class WalkDetection:
    """Follows the walk in each take from the devices' live signals.

    The detector is fed everything that has gathered in one piece, so a busy machine does less work
    and does not fall ever further behind.

    :param on_change: Is called when `progress` changes, with the error if the detector failed.
    :param live: Have the devices send signals at all times, and follow timed walks too.
    """

    def __init__(
        self,
        make_detector: DetectorFactory | None,
        rig: Rig,
        supervisors: Sequence[DeviceSupervisor],
        clock: Clock,
        on_change: Callable[[Exception | None], None],
        *,
        live: bool,
    ) -> None:
        self.progress: WalkProgress = "unknown"
        self._make_detector = make_detector
        self._rig = rig
        self._supervisors = supervisors
        self._clock = clock
        self._on_change = on_change
        self._live = live
        self._arrivals: queue.SimpleQueue[SignalArrived] | None = None
        self._send_signals(live)

    def offer(self, arrived: SignalArrived) -> None:
        """Take a signal from any thread. It is dropped unless a walk is being followed."""
        if (arrivals := self._arrivals) is not None:
            arrivals.put(arrived)

    @contextmanager
    def following(self, trial: PlannedTrial, cue: float) -> Iterator[None]:
        """Keep `progress` up to date during a take."""
        self.progress = "unknown"
        is_needed = self._live or not trial.duration_s
        if not (self._make_detector and trial.id.path and is_needed):
            yield
            return
        detector = self._make_detector(self._rig, trial.id)
        self.progress = "not_begun"
        self._arrivals = queue.SimpleQueue()
        stop = threading.Event()
        thread = threading.Thread(
            target=self._run, args=(detector, cue, self._arrivals, stop), daemon=True
        )
        thread.start()
        self._send_signals(True)
        try:
            yield
        finally:
            self._send_signals(self._live)
            self._arrivals = None
            stop.set()
            thread.join()

    def _send_signals(self, on: bool) -> None:
        for supervisor in self._supervisors:
            supervisor.send_signals(on)

    def _run(
        self,
        detector: WalkDetector,
        cue: float,
        arrivals: queue.SimpleQueue[SignalArrived],
        stop: threading.Event,
    ) -> None:
        try:
            while not self._clock.wait(stop, PERIOD_S):
                gathered = by_device(arrivals.get() for _ in range(arrivals.qsize()))
                for device, signals in gathered.items():
                    if stop.is_set():
                        return
                    for signal in joined(signals):
                        detector.feed(device, replace(signal, start=signal.start - cue))
                    self._read_progress(detector)
        except Exception as error:  # The take goes on, and ends by the clock.
            self.progress = "unknown"
            self._arrivals = None
            self._on_change(error)

    def _read_progress(self, detector: WalkDetector) -> None:
        progress: WalkProgress = "not_begun"
        if detector.ended is not None:
            progress = "ended"
        elif detector.began is not None:
            progress = "walking"
        if progress != self.progress:
            self.progress = progress
            self._on_change(None)


def by_device(arrivals: Iterable[SignalArrived]) -> dict[str, list[Signal]]:
    """Group signals by their device, in the order of arrival."""
    signals: dict[str, list[Signal]] = {}
    for arrived in arrivals:
        signals.setdefault(arrived.device, []).append(arrived.signal)
    return signals


def joined(signals: list[Signal]) -> Iterator[Signal]:
    """Yield the same samples in as few pieces as their shapes and times allow."""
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
