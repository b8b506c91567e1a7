"""Turns live signals into the waterfalls' columns, on a thread that drops what it cannot use."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from acquire.coordinator.events import SignalArrived
from acquire.coordinator.walk_detection import by_device, joined
from rigs import Rig
from sessions.logs.run_log import describe_crash, where_to_look

KEPT_COLUMNS = 80
PERIOD_S = 0.2
MAX_WAITING_SIGNALS = 200

log = logging.getLogger(__name__)


class DopplerFeed:
    """`pictures` holds each link's last seconds as (column, rate) from 0 to 1, newest last."""

    def __init__(self, warn: Callable[[str], object]) -> None:
        self.pictures: dict[str, np.ndarray] = {}
        self.hidden: frozenset[str] = frozenset()
        """Links that are off the screen, and so not worth computing."""
        self.is_suspended = False
        """Set while the verdict needs the processor. The pictures catch up afterwards."""
        self._warn = warn
        self._signals: deque[SignalArrived] = deque(maxlen=MAX_WAITING_SIGNALS)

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
        from xgait_proc.quality import Waterfall  # It is too slow to load before the first screen.

        waterfall = Waterfall(rig)
        broken = set()
        blank = np.zeros((KEPT_COLUMNS, len(waterfall.RATES)), np.float32)
        while not stop.wait(PERIOD_S):
            if self.is_suspended:
                continue
            gathered = by_device(self._signals.popleft() for _ in range(len(self._signals)))
            pictures = dict(self.pictures)
            for name, signals in gathered.items():
                try:
                    columns = [waterfall.feed(name, signal) for signal in joined(signals)]
                except Exception as error:  # A picture must never end a session.
                    if name not in broken:
                        broken.add(name)
                        log.error("%s has no live picture.", name, exc_info=error)
                        cause = describe_crash(error)
                        self._warn(f"{name} has no live picture ({cause}). {where_to_look()}")
                    continue
                if any(map(len, columns)):
                    picture = np.concatenate([pictures.get(name, blank), *columns])
                    pictures[name] = picture[-KEPT_COLUMNS:]
            if gathered:
                self.pictures = pictures
