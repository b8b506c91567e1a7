import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquire.clocks.host_sync import ClockTracker, fit_clock
from sessions.records import ClockFit, Timing


def probes(times, offset, drift, seed, out=0.2e-3, back=0.2e-3):
    jitter = np.random.default_rng(seed).exponential(1e-3, (2, len(times)))
    read = times + out + jitter[0]
    return np.c_[times, offset + (1 + drift) * read, read + back + jitter[1]]


def errors(fit, offset, drift, duration):
    ends = np.array([0, duration])
    return abs(fit.offset_s + fit.rate * ends - offset - (1 + drift) * ends)


def test_offset_and_drift_come_out_of_jittery_probes():
    times = np.r_[np.arange(-30, 6, 0.25), np.linspace(-0.5, -0.45, 16), np.linspace(6, 6.05, 16)]
    fits = [fit_clock(probes(times, 1234.5, 80e-6, seed), 6) for seed in range(100)]
    assert max(errors(fit, 1234.5, 80e-6, 6).max() for fit in fits) < 0.1e-3
    assert np.median([fit.rate for fit in fits]) == pytest.approx(1 + 80e-6, abs=1e-6)
    assert errors(fit_clock(np.array(fits[0].probes), 6), 1234.5, 80e-6, 6).max() < 0.1e-3


@given(
    times=st.lists(st.floats(-30, 10), min_size=1, max_size=40),
    offset=st.floats(-1e6, 1e6),
    drift=st.floats(-2e-4, 2e-4),
    out=st.floats(0, 0.02),
)
def test_the_uncertainty_bounds_the_error_even_on_a_lopsided_link(times, offset, drift, out):
    fit = fit_clock(probes(np.array(times), offset, drift, 0, out=out), 10)
    assert errors(fit, offset, drift, 10).max() <= 1.05 * fit.uncertainty_s


def test_a_reboot_starts_the_history_afresh():
    tracker = ClockTracker()
    for probe in probes(np.arange(0, 10, 0.25), 500, 0, 0):
        tracker.add(*probe)
    assert (tracker.steps, tracker.offset()[0]) == (0, pytest.approx(500, abs=1e-3))
    for probe in probes(np.arange(10, 20, 0.25), -7, 0, 0):
        tracker.add(*probe)
    assert (tracker.steps, tracker.fit(12, 18).offset_s) == (1, pytest.approx(5, abs=1e-3))


def test_a_file_is_carried_from_its_hosts_clock_to_the_timeline():
    fit = ClockFit(offset_s=100, rate=1.25, uncertainty_s=0.25)
    placed = fit.place(Timing(start_s=95, scale=2.5, uncertainty_s=0.5))
    assert placed == Timing(start_s=-4, scale=2, uncertainty_s=0.75)
