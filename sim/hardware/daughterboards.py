"""The phases of the local oscillators on the simulated X310s' daughterboards.

UHD's manual on synchronisation gives the behaviour: a synthesiser locks at a random phase unless
its tuning is timed, and even a timed one drifts afterwards as the board warms and cools.
"""

from typing import Literal

import numpy as np

from sim.seeds import SmoothNoise, generator

Direction = Literal["tx", "rx"]

PER_X310 = 2
DRIFT_RAD = 0.3
"""The drift's standard deviation. It is an assumption, since the manual gives no figure."""
DRIFT_BAND_HZ = (1 / 86_400, 1 / 1200)
"""The drift follows the room's temperature, with periods from a day down to 20 minutes."""


class Daughterboards:
    """Two that transmit and two that receive. They start as if tuned at one command time.

    :param seed: Chooses the hardware, and so its drift.
    """

    def __init__(self, seed: int) -> None:
        self._locked_at = {direction: np.zeros(PER_X310) for direction in ("tx", "rx")}
        self._drifts = {
            direction: SmoothNoise(generator(seed, "drift", direction), *DRIFT_BAND_HZ, PER_X310)
            for direction in ("tx", "rx")
        }

    def tune(
        self, direction: Direction, index: int, command_time: float | None, rng: np.random.Generator
    ) -> None:
        """Lock one synthesiser again. Those that share a command time share the new phase."""
        if command_time is not None:
            rng = generator("timed tuning", command_time)
        self._locked_at[direction][index] = rng.uniform(0, 2 * np.pi)

    def phasors(self, direction: Direction, antennas: int, true_time: float) -> np.ndarray:
        """Return what each antenna's signal is multiplied by, as complex64 (antenna, 1)."""
        drift = DRIFT_RAD * self._drifts[direction](np.array([true_time]))[0]
        phases = self._locked_at[direction] + drift
        return np.exp(1j * phases[:antennas, None]).astype(np.complex64)
