"""What identifies a recording when it has been renamed, trimmed, filtered or heard twice.

Copies share records exactly. Other versions of a take share only its events: the moments at which
the transmitter was late, which every receiver sees, or the chance peaks of a microphone's signal.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

HASHES_KEPT = 64
"""A recording keeps its smallest hashes, so two that overlap tend to keep the same ones."""
EVENTS_PER_HASH = 4
TIME_STEP_S = 250e-6
SIZE_STEP_US = 8.0

PACKETS_COMPARED = 1000
"""On each side of a match. Over so few, two clocks drift apart by less than a packet interval."""
INTERVAL_TOLERANCE_US = 2
"""Real receivers of one take agree on a packet interval to within this."""
MIN_JITTER_US = 5
"""An interval nearer than this to the usual one could agree with any take's."""
MIN_JITTERED_INTERVALS = 40
MIN_DISTINCT_INTERVALS = 10
"""A transmitter with fewer follows a timer, which is the same in every take."""
MIN_INTERVAL_AGREEMENT = 0.88
"""It was set on the WiTraj, WiVelo and Widar3 logs. Receivers of one take agree on 94% of their
jittered intervals or more, and other takes on 64% at most, or 72% when cut to 0.6 s."""

EVENTS_COMPARED = 60
MIN_EVENTS_COMPARED = 6
MIN_EVENT_AGREEMENT = 0.45
"""Two unrelated sounds have about 1% of their peaks at the same times."""


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    standing_channel: np.ndarray
    """The recording averaged over time, which is the input of the no-motion control."""
    record_hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    event_times: np.ndarray = field(default_factory=_nothing)
    """Ascending, in seconds from any origin."""
    event_sizes: np.ndarray = field(default_factory=_nothing)
    """Each event's packet interval in microseconds, or zeros for a signal without packets."""
    packet_intervals_us: np.ndarray = field(default_factory=_nothing)
    """Every interval. The first packet is at time 0 of `event_times`."""
    clock_span: np.ndarray = field(default_factory=_nothing)
    """The first and last time on the device's clock and the usual interval, if it has a clock."""

    def event_hashes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return hashes of short runs of events, and the time at which each run begins."""
        if len(self.event_times) <= EVENTS_PER_HASH:
            return np.empty(0, np.uint64), np.empty(0)
        gaps = np.diff(self.event_times) / TIME_STEP_S
        cells = np.rint([gaps, self.event_sizes[:-1] / SIZE_STEP_US]).astype(np.int64)
        runs = np.hstack(list(sliding_window_view(cells, EVENTS_PER_HASH, axis=1)))
        hashes, first, counts = np.unique(_hash(runs), return_index=True, return_counts=True)
        # A run that repeats comes from a timer or a hum, which other takes have too.
        kept = np.flatnonzero(counts == 1)[:HASHES_KEPT]
        return hashes[kept], self.event_times[first[kept]]

    def has_timing_of(self, time: float, other: "Fingerprint", other_time: float) -> bool:
        """Return whether both have the same timing, if these two events are the same one."""
        if len(self.packet_intervals_us) and len(other.packet_intervals_us):
            return self._has_packets_of(time, other, other_time)
        # What also agrees when one is shifted by a few events is periodic, and proves nothing.
        start = int(np.searchsorted(other.event_times, other_time))
        rivals = other.event_times[max(start - 3, 0) : start + 4]
        shares = [self._share_matched(time, other, t) for t in rivals[rivals != other_time]]
        share = self._share_matched(time, other, other_time)
        return share - max(shares, default=0.0) >= MIN_EVENT_AGREEMENT

    @property
    def _packet_times_us(self) -> np.ndarray:
        return np.r_[0, np.cumsum(self.packet_intervals_us, dtype=np.int64)]

    def _has_packets_of(self, time: float, other: "Fingerprint", other_time: float) -> bool:
        own = self._packet_times_us
        theirs = other._packet_times_us + round((time - other_time) * 1e6)
        middle = int(np.searchsorted(own, time * 1e6))
        own = own[max(middle - PACKETS_COMPARED, 0) : middle + PACKETS_COMPARED]
        usual = np.median(np.diff(own))
        reach = usual / 4
        partners = theirs[np.searchsorted(theirs, own - reach).clip(max=len(theirs) - 1)]
        both_heard = np.abs(partners - own) <= reach
        intervals = np.diff(own)
        compared = both_heard[1:] & both_heard[:-1] & (np.abs(intervals - usual) > MIN_JITTER_US)
        if compared.sum() < MIN_JITTERED_INTERVALS:
            return False
        if len(np.unique(intervals[compared])) < MIN_DISTINCT_INTERVALS:
            return False
        agree = np.abs(np.diff(partners) - intervals)[compared] <= INTERVAL_TOLERANCE_US
        return bool(agree.mean() >= MIN_INTERVAL_AGREEMENT)

    def _share_matched(self, time: float, other: "Fingerprint", other_time: float) -> float:
        middle = int(np.searchsorted(self.event_times, time))
        nearby = slice(max(middle - EVENTS_COMPARED, 0), middle + EVENTS_COMPARED)
        earliest = self.event_times[nearby] + (other_time - time) - TIME_STEP_S
        latest = earliest + 2 * TIME_STEP_S
        overlap = (latest >= other.event_times[0]) & (earliest <= other.event_times[-1])
        if overlap.sum() < MIN_EVENTS_COMPARED:
            return 0.0
        partner = np.searchsorted(other.event_times, earliest[overlap])
        return float(np.mean(other.event_times[partner] <= latest[overlap]))


def record_hashes(values: np.ndarray) -> np.ndarray:
    """Return the smallest hashes of the complex rows of `values`, in ascending order."""
    rows = np.ascontiguousarray(np.nan_to_num(values), np.complex64).view(np.uint32)
    return np.unique(_hash(rows))[:HASHES_KEPT]


def local_peaks(values: np.ndarray, reach: int, floor: float) -> np.ndarray:
    """Return the indices of values above `floor` that are the highest within `reach` samples."""
    highest = ndimage.maximum_filter1d(values, 2 * reach + 1)
    return np.flatnonzero((values == highest) & (values > floor))


def _hash(rows: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row of integers."""
    return rows.astype(np.uint64) @ _multipliers(rows.shape[1])


@cache
def _multipliers(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
