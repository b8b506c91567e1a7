import numpy as np
import pytest

from acquire.clocks.sender_counter import EVIDENCE_KEY, align_by_sender_counter, is_marked
from sessions.records import StreamRecord, Timing

SENT = 0.01 * np.arange(900) + np.random.default_rng(0).uniform(0, 0.002, 900)


def stream(first, late_s, count=lambda number: number, ppm=0.0):
    """A receiver whose file begins at a packet, and whose arrivals are all this late."""
    marks = [
        [count(number), (SENT[number] - SENT[first]) * (1 + ppm * 1e-6)]
        for number in range(first, len(SENT))
        if is_marked(count(number))
    ]
    timing = Timing(start_s=SENT[first] + late_s, uncertainty_s=0.001)
    return StreamRecord(timing=timing, evidence={EVIDENCE_KEY: marks})


@pytest.mark.parametrize("wrap", [256, 2**32])
def test_receivers_take_the_timing_of_the_promptest(wrap):
    def count(number):
        return number % wrap

    streams = {
        "wifi/r1": stream(3, 0.016, count, ppm=40),
        "wifi/r2": stream(0, 0.001, count),
        "wifi/r3": stream(9, 0.004, count),
        "video": StreamRecord(),
    }
    aligned = align_by_sender_counter(streams)
    starts = [aligned[f"wifi/r{number}"].timing.start_s for number in (1, 2, 3)]
    assert starts == pytest.approx(SENT[[3, 0, 9]] + 0.001, abs=1e-6)
    assert aligned["wifi/r1"].timing.scale == pytest.approx(1 - 40e-6, abs=1e-7)
    assert aligned["video"] == StreamRecord()


def test_boards_that_print_counts_of_their_own_are_left_alone():
    streams = {"wifi/r1": stream(0, 0.002), "wifi/r2": stream(0, 0.001, lambda number: number + 2)}
    assert align_by_sender_counter(streams) == streams
