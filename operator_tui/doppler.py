"""Turns live signals into waterfalls and a track, on a thread that drops what it cannot use."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from acquire.coordinator.events import Event, Logged, SignalArrived, State
from acquire.coordinator.walk_detection import by_device, joined
from rigs import Rig
from sessions.live import Signal
from sessions.logs.run_log import describe_crash, where_to_look
from xgait_proc.links import in_turn

if TYPE_CHECKING:
    from xgait_proc.tracking.default.live import LiveTrack, LiveTracker

KEPT_COLUMNS = 80
PERIOD_S = 0.2
TRACKING_PERIOD_S = 0.15
MAX_TRACKED_LINKS = 8
DRAWN_POINTS = 80
DRAWN_S = 30.0
"""A longer walk is drawn by its last seconds, or it would fill the floor plan."""
MAX_WAITING_SIGNALS = 200

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WalkerSeen(Event):
    """The running take's track so far, in metres. Its last point is where the walker is now."""

    cue: float
    track: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class _Walk:
    cue: float
    marker: tuple[float, float] | None


class DopplerFeed:
    """`pictures` holds each link's last seconds as (column, rate) from 0 to 1, newest last.

    :param post: is given each `WalkerSeen`, and a `Logged` warning if a picture fails.
    """

    def __init__(self, post: Callable[[Event], object]) -> None:
        self.pictures: dict[str, np.ndarray] = {}
        self.hidden: frozenset[str] = frozenset()
        """Links that are off the screen, and so not worth computing unless they are tracked."""
        self.can_track = True
        """False until the tracker is compiled, since compiling it here would disturb a take."""
        self._post = post
        self._signals: deque[SignalArrived] = deque(maxlen=MAX_WAITING_SIGNALS)
        self._is_suspended = False
        self._walk: _Walk | None = None
        self._tracked: list[str] = []
        self._broken: set[str] = set()

    def offer(self, arrived: SignalArrived) -> None:
        if arrived.device not in self.hidden or (self._walk and arrived.device in self._tracked):
            self._signals.append(arrived)

    def follow(self, state: State) -> None:
        """Track during a walk, and rest while the verdict needs the processor."""
        self._is_suspended = state.phase == "checking"
        is_walk = state.trial is not None and not state.trial.id.activity
        if state.phase == "recording" and is_walk and state.cue is not None:
            self._walk = _Walk(state.cue, state.marker)
        else:
            self._walk = None

    @contextmanager
    def running(self, rig: Rig, now: Callable[[], float]) -> Iterator[None]:
        """:param now: the clock by which the signals are timed."""
        self._tracked = in_turn(link.name for link in rig.links())[:MAX_TRACKED_LINKS]
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=(rig, now, stop), name="waterfalls")
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _run(self, rig: Rig, now: Callable[[], float], stop: threading.Event) -> None:
        # These are too slow to load before the first screen.
        from xgait_proc.quality import LiveSpectra, Waterfall, live_tracker

        spectra = LiveSpectra(rig)
        waterfall = Waterfall()
        blank = np.zeros((KEPT_COLUMNS, len(waterfall.RATES)), np.float32)
        walk: _Walk | None = None
        tracker: LiveTracker | None = None
        began = time.monotonic()
        while not stop.wait(_rest_s(TRACKING_PERIOD_S if self._walk else PERIOD_S, began)):
            began = time.monotonic()
            if self._is_suspended:
                continue
            if walk != (walk := self._walk):
                tracker = live_tracker(rig, walk.marker) if walk else None
            pictures = dict(self.pictures)
            for name, signal in self._take_signals():
                with self._reporting(f"{name} has no live picture"):
                    if not (frames := spectra.feed(name, signal)):
                        continue
                    picture = np.concatenate([pictures.get(name, blank), waterfall.columns(frames)])
                    pictures[name] = picture[-KEPT_COLUMNS:]
                    if tracker and name in self._tracked:
                        tracker.feed(frames)
            if any(picture is not self.pictures.get(name) for name, picture in pictures.items()):
                self.pictures = pictures
            with self._reporting("The walker cannot be drawn live"):
                if walk and tracker and self.can_track and (track := tracker.update()):
                    self._post(WalkerSeen(walk.cue, _drawn(track, now())))

    def _take_signals(self) -> Iterator[tuple[str, Signal]]:
        gathered = by_device(self._signals.popleft() for _ in range(len(self._signals)))
        for name, signals in gathered.items():
            for signal in joined(signals):
                yield name, signal

    @contextmanager
    def _reporting(self, failure: str) -> Iterator[None]:
        """Warn once of each failure, since a picture must never end a session."""
        try:
            yield
        except Exception as error:
            if failure not in self._broken:
                self._broken.add(failure)
                log.error("%s.", failure, exc_info=error)
                text = f"{failure} ({describe_crash(error)}). {where_to_look()}"
                self._post(Logged("warning", text))


def _rest_s(period_s: float, began: float) -> float:
    """Return what is left of the period, but at least half, so that a slow machine keeps up."""
    return max(period_s - (time.monotonic() - began), period_s / 2)


def _drawn(track: "LiveTrack", now: float) -> tuple[tuple[float, float], ...]:
    """Return a few points of the track, up to where the walker is while it is on the screen."""
    recent = track.positions[track.times > track.times[-1] - DRAWN_S]
    points = np.vstack(
        [recent[:: len(recent) // DRAWN_POINTS + 1], track.position_at(now + TRACKING_PERIOD_S / 2)]
    )
    return tuple((x, y) for (x, y), _ in groupby(points.round(2).tolist()))
