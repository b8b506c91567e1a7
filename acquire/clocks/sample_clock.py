"""Fits a running card's sample count to its host's clock."""

from collections import deque

import numpy as np

from acquire.clocks.host_sync import MAX_DRIFT
from sessions.records import Timing

BUCKET_S = 0.25
MEMORY_S = 60.0
FLOOR_S = 50e-6
"""Even the promptest arrival is about this late, and nothing here can see it."""

MAX_CARD_DRIFT = 2e-4
SLIP_S = 0.004
SLIP_BUCKETS = 4
STEADY_S = 0.001
"""Data was lost if the lag rises by `SLIP_S` and then stays within this for `SLIP_BUCKETS`."""
STEADY_SHARE = 1 / 3
MAX_STEADY_S = 0.015
"""After a longer loss the lag may vary by this share of it, up to one tick of Windows' timer."""
LASTING_BUCKETS = 12
"""Over this many buckets the lag need not be steady, if its floor is."""


class SampleClock:
    """Data never arrives early, so the true line is the one that lies just under every arrival.

    Only the promptest arrival of each quarter second is kept. One thread adds; any may fit.
    """

    def __init__(self, memory_s: float = MEMORY_S) -> None:
        self._pairs: deque[tuple[float, float]] = deque(maxlen=round(memory_s / BUCKET_S))

    def add(self, device_s: float, host_s: float) -> None:
        """Note that what the card stamped `device_s` had reached the host by `host_s`."""
        pair = device_s, host_s - device_s
        if not self._pairs or device_s // BUCKET_S != self._pairs[-1][0] // BUCKET_S:
            self._pairs.append(pair)
        elif pair[1] < self._pairs[-1][1]:
            self._pairs[-1] = pair

    def restart(self) -> None:
        """Forget everything, because the card's count no longer runs on from it."""
        self._pairs.clear()

    def pairs(self, since: float) -> list[tuple[float, float]]:
        """Return the kept (device, host) times from a device time on."""
        return [(at, at + lag) for at, lag in self._pairs.copy() if at >= since]

    def fit(self, origin: float) -> Timing | None:
        """Fit host time to the seconds since the device time `origin`."""
        if not (pairs := self._pairs.copy()):
            return None
        at, lag = np.array(pairs).T
        at = at - origin
        drift = float(np.clip(_slope_under(at, lag), -MAX_DRIFT, MAX_DRIFT))
        level = lag - drift * at
        # Two arrivals always lie on the line, so the uncertainty is read from the next tenth.
        spread = np.sort(level)[min(len(level) // 10 + 2, len(level) - 1)] - level.min()
        # If the latest arrivals are all late, data may have been lost before them.
        spread = max(spread, level[-LASTING_BUCKETS:].min() - level.min())
        return Timing(
            start_s=origin + float(level.min()),
            scale=1 + drift,
            uncertainty_s=FLOOR_S + float(spread),
        )

    def slip(self) -> float | None:
        """Return the device time at which data was lost unreported, if that was a second ago.

        A busy host is late by varying amounts and catches up. After a loss, every arrival is late
        by the same amount.
        """
        for span in (SLIP_BUCKETS, LASTING_BUCKETS):
            if len(self._pairs) <= span + SLIP_BUCKETS:
                return None
            count = min(span + LASTING_BUCKETS, len(self._pairs) - 1)
            closed = [self._pairs[k] for k in range(-count - 1, -1)]
            before = sorted(lag for _, lag in closed[:-span])
            after = [lag for _, lag in closed[-span:]]
            # Measured from the upper quartile, so that a host's usual jitter is no rise.
            rise = min(after) - before[(len(before) - 1) * 3 // 4]
            stride = span // SLIP_BUCKETS
            floors = [min(after[k : k + stride]) for k in range(0, span, stride)]
            allowed = min(max(STEADY_SHARE * rise, STEADY_S), MAX_STEADY_S)
            is_steady = max(floors) - min(floors) < allowed
            if is_steady and rise > SLIP_S + MAX_CARD_DRIFT * count * BUCKET_S:
                return closed[-span][0]
        return None


def _slope_under(x: np.ndarray, y: np.ndarray) -> float:
    """Return the slope of the highest line under all points: the lower hull's, at the mean x."""
    slope = 0.0
    corner = 0
    middle = x.mean()
    while x[corner] < middle:
        slopes = (y[corner + 1 :] - y[corner]) / (x[corner + 1 :] - x[corner])
        slope = float(slopes.min())
        corner += 1 + int(slopes.argmin())
    return slope
