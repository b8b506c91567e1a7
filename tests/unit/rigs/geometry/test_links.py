import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rigs import Link, load_rig, path_gradients, path_lengths


def test_gradients_are_two_dimensional_only_without_heights():
    flat, low = (Link("wifi", "r1", end, end, 0.05).ends[None] for end in ((0, 0), (0, 0, 0.1)))
    np.testing.assert_allclose(path_gradients(np.array([1.0, 0]), flat), [[2, 0]])
    np.testing.assert_allclose(path_gradients(np.array([1.0, 0]), low), [[2**0.5, 0]])


@given(st.floats(-8, 8), st.floats(-8, 8))
def test_gradients_are_the_slopes_of_path_lengths(x, y):
    ends = np.array([link.ends for link in load_rig("laboratory").links()])
    steps = 1e-5 * np.eye(2)
    slopes = (path_lengths(steps + [x, y], ends) - path_lengths([x, y] - steps, ends)) / 2e-5  # noqa: RUF005
    np.testing.assert_allclose(path_gradients(np.array([x, y]), ends), slopes.T, atol=1e-6)
