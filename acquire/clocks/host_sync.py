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
"""Probes are kept this long, which is enough to show drift and too short for drift to change."""
SOFTNESS_S = 1e-4
"""Waking a thread takes a varying time, so the very fastest trip is luck. Weighing in those this
much slower halves the error."""
KEPT_EACH_WAY = 10
"""The record keeps this many of the tightest probes in each direction."""

_RECENT_PROBES = 16
_USED_EACH_WAY = 64
_MAX_PROBES = 20_000
_READING_ERROR_S = 1e-4
"""Two readings may disagree by this much before the host's clock is said to have jumped."""


class ClockTracker:
    """Gathers probes as (sent, host's reading, answered). Threads may share it."""

    def __init__(self) -> None:
        self.steps = 0
        """How often the host's clock has jumped, as it does with a reboot or a sleep."""
        self._probes: deque[tuple[float, float, float]] = deque()
        self._keep_since: float | None = None
        self._lock = threading.Lock()

    def add(self, sent: float, reading: float, answered: float) -> None:
        with self._lock:
            if self._probes and not _are_consistent(self._probes[-1], (sent, reading, answered)):
                self._probes.clear()
                self.steps += 1
            self._probes.append((sent, reading, answered))
            oldest = min(sent, self._keep_since or sent) - HISTORY_S
            while self._probes[0][0] < oldest or len(self._probes) > _MAX_PROBES:
                self._probes.popleft()

    def keep_since(self, start: float | None) -> None:
        """Keep the probes of a take that began then, however long it lasts. None ends this."""
        self._keep_since = start

    def offset(self) -> tuple[float, float] | None:
        """Return the host's clock less ours just now, and the most by which that can be wrong."""
        with self._lock:
            recent = [self._probes[-n - 1] for n in range(min(len(self._probes), _RECENT_PROBES))]
        if not recent:
            return None
        low = max(reading - answered for _, reading, answered in recent)
        high = min(reading - sent for sent, reading, _ in recent)
        return (low + high) / 2, abs(high - low) / 2

    def fit(self, start: float, end: float) -> ClockFit | None:
        """Return the fit for a trial, on the timeline whose zero is `start`."""
        with self._lock:
            probes = np.array(self._probes)
        return fit_clock(probes - [start, 0, start], end - start) if len(probes) else None


def fit_clock(probes: np.ndarray, duration_s: float) -> ClockFit:
    """Fit offset and drift to (probe, sent | reading | answered).

    The uncertainty is a bound, not a spread: from 0 to `duration_s`, no line that the probes allow
    is farther from the fit.
    """
    best_drift = _best_drift(probes, 0)
    probes = _tightest_probes(probes, best_drift, _USED_EACH_WAY)
    softness = float(np.clip(_slack(probes, np.array([best_drift]), 0)[0] / 4, 0, SOFTNESS_S))
    drift = _best_drift(probes, softness)
    offset = float(_joint_bounds(probes, np.array([drift]), softness).mean())

    def nearness_to_limit(drifts: np.ndarray) -> np.ndarray:
        return -abs(_slack(probes, drifts, 0))

    # The probes allow every drift between the two at which the slack falls to zero.
    slowest = _argmax(nearness_to_limit, -MAX_DRIFT, best_drift)
    fastest = _argmax(nearness_to_limit, best_drift, MAX_DRIFT)
    allowed = np.r_[np.linspace(slowest, best_drift, 8), np.linspace(best_drift, fastest, 8)]
    errors = _joint_bounds(probes, allowed, 0) - offset
    return ClockFit(
        offset_s=offset,
        rate=1 + drift,
        uncertainty_s=max(abs(errors).max(), abs(errors + (allowed - drift) * duration_s).max()),
        probes=_tightest_probes(probes, drift, KEPT_EACH_WAY).round(6).tolist(),
    )


def _bounds(probes: np.ndarray, drifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the most offset that each probe allows, as (drift, probe)."""
    sent, readings, answered = probes.T
    rates = 1 + drifts[:, None]
    return readings - rates * answered, readings - rates * sent


def _joint_bounds(probes: np.ndarray, drifts: np.ndarray, softness: float) -> np.ndarray:
    """Return the least and the most offset that all probes allow, with shape (2, drift).

    The extreme is a log-sum-exp, so that probes within `softness` seconds of the tightest count.
    """
    least, most = _bounds(probes, drifts)
    sides = np.array([least, -most])
    tightest = sides.max(2)
    if softness:
        tightest += softness * np.log(np.exp((sides - tightest[..., None]) / softness).sum(2))
    return tightest * [[1], [-1]]


def _slack(probes: np.ndarray, drifts: np.ndarray, softness: float) -> np.ndarray:
    """Return the width of the band of offsets that each drift leaves. It is negative if none."""
    least, most = _joint_bounds(probes, drifts, softness)
    return most - least


def _best_drift(probes: np.ndarray, softness: float) -> float:
    """Return the drift that leaves the widest band of offsets."""
    return _argmax(lambda drifts: _slack(probes, drifts, softness), -MAX_DRIFT, MAX_DRIFT)


def _tightest_probes(probes: np.ndarray, drift: float, count: int) -> np.ndarray:
    """Return the `count` probes that bound the offset most tightly from each side."""
    (least,), (most,) = _bounds(probes, np.array([drift]))
    return probes[np.union1d(np.argsort(-least)[:count], np.argsort(most)[:count])]


def _argmax(function: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> float:
    """Find the peak of a function that has just one, to 1 part in 100,000 of the range."""
    for _ in range(5):
        grid = np.linspace(low, high, 21)
        best = int(function(grid).argmax())
        low = grid[max(best - 1, 0)]
        high = grid[min(best + 1, 20)]
    return float(grid[best])


def _are_consistent(earlier: tuple[float, float, float], later: tuple[float, float, float]) -> bool:
    """Return whether one steady clock can have given both readings."""
    first_sent, first_reading, first_answered = earlier
    sent, reading, answered = later
    tolerance = _READING_ERROR_S + MAX_DRIFT * abs(answered - first_sent)
    shortest = sent - first_answered - tolerance
    longest = answered - first_sent + tolerance
    return shortest <= reading - first_reading <= longest
