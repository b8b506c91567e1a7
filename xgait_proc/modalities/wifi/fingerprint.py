"""The fingerprint of a CSI log."""

import numpy as np

from sessions.formats.csi import CsiLog
from xgait_proc.dsp.fingerprint import (
    HASHES_KEPT,
    MIN_JITTER_US,
    Fingerprint,
    local_peaks,
    record_hashes,
)

BLOCK_PACKETS = 1 << 13
EVENT_REACH_PACKETS = 4
LOST_PACKET_INTERVALS = 1.5


def wifi_fingerprint(log: CsiLog) -> Fingerprint:
    hashes = []
    amplitudes = []
    for first in range(0, len(log), BLOCK_PACKETS):
        csi = log.select(slice(first, first + BLOCK_PACKETS)).csi()[..., 0]
        rows = np.nan_to_num(csi.reshape(len(csi), -1))
        hashes.append(record_hashes(rows))
        amplitudes.append(np.abs(rows).sum(0))
    amplitude = np.sum(amplitudes, axis=0)

    times = np.maximum.accumulate(log.times)
    intervals_us = np.rint(np.diff(times) * 1e6)
    usual_us = np.median(intervals_us)
    # A lost packet is this receiver's alone, and so is no event of the take.
    lateness = np.where(intervals_us < LOST_PACKET_INTERVALS * usual_us, intervals_us - usual_us, 0)
    late = local_peaks(lateness, EVENT_REACH_PACKETS, MIN_JITTER_US)
    clock_span = []
    if log.clock_start_s is not None:
        clock_span = [log.clock_start_s, log.clock_start_s + times[-1], usual_us * 1e-6]
    return Fingerprint(
        standing_channel=amplitude / max(amplitude.mean(), 1e-12),
        record_hashes=np.unique(np.concatenate(hashes))[:HASHES_KEPT],
        event_times=times[late + 1],
        event_sizes=intervals_us[late],
        packet_intervals_us=intervals_us.clip(max=np.iinfo(np.uint32).max).astype(np.uint32),
        clock_span=np.array(clock_span),
    )
