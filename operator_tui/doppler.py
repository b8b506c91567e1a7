"""Turns live signals into the waterfalls' columns, on a thread that may fall behind unharmed."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from acquire.coordinator.events import SignalArrived
from acquire.coordinator.walk_detection import joined
from rigs import Rig
from sessions.live import Signal

KEPT_COLUMNS = 80
PERIOD_S = 0.2
BACKLOG = 200


class DopplerFeed:
    """`pictures` holds each link's last seconds as (column, rate) from 0 to 1, newest last."""

    def __init__(self, complain: Callable[[str], object]) -> None:
        self.pictures: dict[str, np.ndarray] = {}
        self.hidden: frozenset[str] = frozenset()
        """Links that are off the screen, and so not worth computing."""
        self.held = False
        """Set while the verdict needs the processor. The pictures catch up afterwards."""
        self._complain = complain
        self._signals: deque[SignalArrived] = deque(maxlen=BACKLOG)

    def offer(self, arrived: SignalArrived) -> None:
        if arrived.device not in self.hidden:
            self._signals.append(arrived)

    @contextmanager
    def running(self, rig: Rig) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=(rig, stop), name="waterfalls")
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _run(self, rig: Rig, stop: threading.Event) -> None:
        from xgait_proc.quality import Waterfall  # too slow to load before the first screen

        waterfall, broken = Waterfall(rig), set()
        blank = np.zeros((KEPT_COLUMNS, len(waterfall.RATES)), np.float32)
        while not stop.wait(PERIOD_S):
            gathered: dict[str, list[Signal]] = {}
            while self._signals and not self.held:
                arrived = self._signals.popleft()
                gathered.setdefault(arrived.device, []).append(arrived.signal)
            pictures = dict(self.pictures)
            for name, signals in gathered.items():
                try:
                    columns = [waterfall.feed(name, signal) for signal in joined(signals)]
                except Exception as error:  # a picture must never end a session
                    if name not in broken:
                        broken.add(name)
                        self._complain(f"{name} has no live picture: {error!r}")
                    continue
                if any(map(len, columns)):
                    picture = np.concatenate([pictures.get(name, blank), *columns])
                    pictures[name] = picture[-KEPT_COLUMNS:]
            if gathered:
                self.pictures = pictures
