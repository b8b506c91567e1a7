"""Puts receivers on one clock by the packets that they share, which the sender has numbered.

A serial port delays each board's lines by an amount of its own, which no arrival time reveals. No
line arrives early, so the receiver that places the shared packets earliest is the nearest to right.
"""

from collections.abc import Mapping

import numpy as np

from sessions.records import StreamRecord, Timing

EVIDENCE_KEY = "sender_counter"
"""In a stream's evidence: [the sender's count, seconds into the file] of the marked packets."""
MARK_EVERY = 16
MIN_SHARED = 5
MAX_SHIFT_S = 0.05
"""More than any serial bridge holds a line back, and less than an 8-bit count takes to wrap."""
MAX_SCATTER_S = 50e-6
"""Two boards' stamps of one packet lie this near a straight line. Those of different packets show
the sender's jitter, as when a firmware prints a count of its own."""


def is_marked(counter: int) -> bool:
    """Say whether a packet is one of those that every receiver notes."""
    return counter % MARK_EVERY == 0


def align_by_sender_counter(streams: Mapping[str, StreamRecord]) -> dict[str, StreamRecord]:
    """Return the streams, with the timing of those that share numbered packets made to agree."""
    aligned = dict(streams)
    timings = {
        name: stream.timing
        for name, stream in streams.items()
        if stream.timing and stream.evidence.get(EVIDENCE_KEY)
    }
    for name, own in timings.items():
        candidates = [
            _timing_by(streams[name], own, streams[other], timing)
            for other, timing in timings.items()
            if other != name
        ]
        earliest = min([own, *filter(None, candidates)], key=lambda timing: timing.start_s)
        if any(candidates):
            shift = {"counter_shift_s": round(earliest.start_s - own.start_s, 6)}
            changes = {"timing": earliest, "evidence": streams[name].evidence | shift}
            aligned[name] = streams[name].model_copy(update=changes)
    return aligned


def _timing_by(
    stream: StreamRecord, own: Timing, other: StreamRecord, others: Timing
) -> Timing | None:
    """Return a stream's timing if it took the time of each shared packet from another stream."""
    counts, into = np.array(stream.evidence[EVIDENCE_KEY], float).T
    other_counts, other_into = np.array(other.evidence[EVIDENCE_KEY], float).T
    times = own.start_s + own.scale * into
    other_times = others.start_s + others.scale * other_into
    is_near = abs(times[:, None] - other_times) < MAX_SHIFT_S
    ours, theirs = np.nonzero((counts[:, None] == other_counts) & is_near)
    if len(ours) < MIN_SHARED:
        return None
    scale, start_s = np.polyfit(into[ours], other_times[theirs], 1)
    if np.median(abs(start_s + scale * into[ours] - other_times[theirs])) > MAX_SCATTER_S:
        return None
    return Timing(start_s=start_s, scale=scale, uncertainty_s=others.uncertainty_s)
