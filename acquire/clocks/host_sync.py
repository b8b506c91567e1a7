"""A host's clock measured against the coordinator's by round trips.

The host read its clock after a probe was sent and before it was answered, so every probe bounds
the line between the two clocks from both sides. The fit is the line that keeps farthest from all
bounds: the fastest trips each way decide, and slow ones cost nothing.
"""

import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from sessions.records import ClockFit

MAX_DRIFT = 1e-3
"""Twice the rate at which NTP may slew a clock."""
HISTORY_S = 60.0
"""Long enough to show drift, short enough for drift to be constant."""
SOFTNESS_S = 1e-4
"""Waking a thread takes a varying time, so the very fastest trip is luck. Weighing in those this
much slower halves the error."""
KEPT_EACH_WAY = 10

_RECENT = 16
_USED_EACH_WAY = 64
_MAX_PROBES = 20_000


class ClockTracker:
    """Gathers probes as (sent, host's reading, answered). Threads may share it."""

    def __init__(self) -> None:
        self.steps = 0
        """How often the host's clock has jumped, as it does with a reboot or a sleep."""
        self._probes: deque[tuple[float, float, float]] = deque()
        self._held_from: float | None = None
        self._lock = threading.Lock()

    def add(self, sent: float, reading: float, answered: float) -> None:
        with self._lock:
            if self._probes and not _agree(self._probes[-1], (sent, reading, answered)):
                self._probes.clear()
                self.steps += 1
            self._probes.append((sent, reading, answered))
            oldest = min(sent, self._held_from or sent) - HISTORY_S
            while self._probes[0][0] < oldest or len(self._probes) > _MAX_PROBES:
                self._probes.popleft()

    def hold(self, since: float | None) -> None:
        """Keep the probes of a take that began then, however long it lasts."""
        self._held_from = since

    def offset(self) -> tuple[float, float] | None:
        """The host's clock less ours just now, and the most by which that can be wrong."""
        with self._lock:
            recent = [self._probes[-n - 1] for n in range(min(len(self._probes), _RECENT))]
        if not recent:
            return None
        low = max(reading - answered for _, reading, answered in recent)
        high = min(reading - sent for sent, reading, _ in recent)
        return (low + high) / 2, abs(high - low) / 2

    def fit(self, start: float, end: float) -> ClockFit | None:
        """The fit for a trial, on the timeline whose zero is `start`."""
        with self._lock:
            probes = np.array(self._probes)
        return fit_clock(probes - [start, 0, start], end - start) if len(probes) else None


def fit_clock(probes: np.ndarray, duration_s: float) -> ClockFit:
    """Fit offset and drift to (probe, sent | reading | answered).

    The uncertainty is a bound, not a spread: from 0 to `duration_s`, no line that the probes allow
    is farther from the fit.
    """
    widest = _widest(probes, 0)
    probes = _fastest(probes, widest, _USED_EACH_WAY)
    softness = float(np.clip(_room(probes, np.array([widest]), 0)[0] / 4, 0, SOFTNESS_S))
    drift = _widest(probes, softness)
    offset = float(_limits(probes, np.array([drift]), softness).mean())

    slowest, fastest = (
        _argmax(lambda drifts: -abs(_room(probes, drifts, 0)), *span)
        for span in ((-MAX_DRIFT, widest), (widest, MAX_DRIFT))
    )
    allowed = np.r_[np.linspace(slowest, widest, 8), np.linspace(widest, fastest, 8)]
    errors = _limits(probes, allowed, 0) - offset
    return ClockFit(
        offset_s=offset,
        rate=1 + drift,
        uncertainty_s=max(abs(errors).max(), abs(errors + (allowed - drift) * duration_s).max()),
        probes=_fastest(probes, drift, KEPT_EACH_WAY).round(6).tolist(),
    )


def _bounds(probes: np.ndarray, drifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most offset that each probe allows, as (drift, probe)."""
    sent, readings, answered = probes.T
    rates = 1 + drifts[:, None]
    return readings - rates * answered, readings - rates * sent


def _limits(probes: np.ndarray, drifts: np.ndarray, softness: float) -> np.ndarray:
    """(least | most, drift): what all probes allow. Those within `softness` of it weigh in."""
    least, most = _bounds(probes, drifts)
    sides = np.array([least, -most])
    tightest = sides.max(2)
    if softness:
        tightest += softness * np.log(np.exp((sides - tightest[..., None]) / softness).sum(2))
    return tightest * [[1], [-1]]


def _room(probes: np.ndarray, drifts: np.ndarray, softness: float) -> np.ndarray:
    least, most = _limits(probes, drifts, softness)
    return most - least


def _widest(probes: np.ndarray, softness: float) -> float:
    return _argmax(lambda drifts: _room(probes, drifts, softness), -MAX_DRIFT, MAX_DRIFT)


def _fastest(probes: np.ndarray, drift: float, count: int) -> np.ndarray:
    (least,), (most,) = _bounds(probes, np.array([drift]))
    return probes[np.union1d(np.argsort(-least)[:count], np.argsort(most)[:count])]


def _argmax(function: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> float:
    """The peak of a function that has one, to 1 part in 100,000 of the range."""
    for _ in range(5):
        grid = np.linspace(low, high, 21)
        best = int(function(grid).argmax())
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 20)]
    return float(grid[best])


def _agree(earlier: tuple[float, float, float], later: tuple[float, float, float]) -> bool:
    """Whether one steady clock can have given both readings."""
    slack = 1e-4 + MAX_DRIFT * abs(later[2] - earlier[0])
    return later[0] - earlier[2] - slack <= later[1] - earlier[1] <= later[2] - earlier[0] + slack
