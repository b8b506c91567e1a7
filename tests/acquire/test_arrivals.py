import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquire.arrivals import fit_arrivals


@pytest.mark.parametrize("ppm", [-200, 0, 200])
def test_the_quickest_deliveries_give_the_clock_through_jitter_and_stalls(ppm):
    random = np.random.default_rng(1)
    device = np.arange(0.019, 8, 0.019)
    true = 1234.5 + device * (1 + ppm * 1e-6)
    delay = random.exponential(1e-3, len(device))
    delay[100:150] += np.linspace(0.9, 0, 50)
    timing = fit_arrivals(device, true + delay).timing
    error = np.abs(timing.start_s + timing.scale * device - true).max()
    assert error < 30e-6
    assert error < timing.uncertainty_s < 300e-6


def test_a_counter_that_stands_still_gives_no_confidence():
    assert fit_arrivals(np.zeros(300), np.arange(300) * 0.02).timing.uncertainty_s > 0.1


@given(st.lists(st.tuples(st.integers(0, 10_000), st.floats(0, 1)), min_size=1, max_size=30))
def test_nothing_ever_arrives_before_the_line(points):
    device, delay = np.array(points).T
    device /= 1000
    timing = fit_arrivals(device, device + delay).timing
    gaps = device + delay - (timing.start_s + timing.scale * device)
    assert gaps.min() == pytest.approx(0, abs=1e-9)
