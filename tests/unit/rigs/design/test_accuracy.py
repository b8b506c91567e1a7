import numpy as np
import pytest

from rigs import Rig
from rigs.design.accuracy import LINK_NOISE, velocity_errors


def test_velocity_error_is_that_of_least_squares():
    near = {"r1": {"position": [-0.5, 0]}, "r2": {"position": [0, -0.5]}}
    wifi = {"channel": 64, "packet_rate": 1000, "transmitter": near["r1"], "receivers": near}
    (error,) = velocity_errors(Rig(format=1, name="a", wifi=wifi), np.zeros((1, 2)))["wifi"]
    solver = np.linalg.pinv([[2, 0], [1, 1]])
    assert error == pytest.approx(LINK_NOISE * np.linalg.norm(solver), rel=0.02)
