import numpy as np

from sim.physics.phasors import phasors


def test_phasors():
    phases = np.linspace(-300, 300, 9999, dtype=np.float32)
    assert abs(phasors(phases) - np.exp(1j * phases)).max() < 1e-4
