"""A microphone and its sound card, which record the speaker through the room.

The levels are chosen. docs/reference/benchmarks.md compares the result with real recordings.
"""

from collections.abc import Callable

import numpy as np

from rigs import XgaitError
from sim.hardware.clock import DeviceClock, Times
from sim.physics.channel import FASTEST_PATH
from sim.physics.phasors import cubic, phasors
from sim.seeds import SmoothNoise, generator
from sim.world import World

TONE_AT_1_M = 0.35
"""The tone's amplitude on the speaker's axis, as a share of full scale."""
CUES_AT_1_M = 0.4
CUE_ECHOES = 6
NOISE_DBFS = -50.0
"""The white noise of the microphone and the room, when sampled at 48 kHz."""
SENSITIVITY_SPREAD_DB = 2
HUM = 4e-4
"""The amplitude of mains hum, as a share of full scale."""
MAINS_HZ = 50
FLUTTER = 0.012
"""Moving air modulates the tone by this share, at up to a few hertz."""
FLUTTER_RATE = 100
"""The flutter is computed this many times a second, and interpolated."""


class SoundCard:
    """One recording channel. Samples are counted from `started`, on the card's own crystal."""

    def __init__(
        self,
        world: World,
        receiver: str,
        started: float,
        clock: DeviceClock | None = None,
        sample_rate: float | None = None,
    ) -> None:
        if not (setup := world.rig.acoustic):
            raise XgaitError(f"Rig '{world.rig.name}' has no 'acoustic' section. Add one.")
        self._world = world
        self._link = f"acoustic/{receiver}"
        self.started = started
        self.clock = clock or world.clock(self._link)
        self.sample_rate = sample_rate or setup.sample_rate
        self.gain = 1.0
        self._tone_hz = setup.tone * world.clock("acoustic/tx").rate
        physics = world.physics(self._link)
        # The tone's envelope is rendered at four times its widest Doppler shift.
        self._hop = max(int(self.sample_rate * setup.wavelength / (4 * FASTEST_PATH)), 1)
        self._weights = cubic(np.arange(self._hop) / self._hop, 4)[1].T

        rng = generator(world.seed, "card", self._link)
        self._sensitivity = 10 ** (rng.normal(0, SENSITIVITY_SPREAD_DB) / 20)
        self._flutter = SmoothNoise(rng, 0.1, 3, 2, tones=12)
        metres = np.linalg.norm(physics.receiver.position - physics.transmitter.position)
        paths = metres + np.r_[0, rng.uniform(0.6, 12, CUE_ECHOES)]
        self._cue_delays = paths / setup.speed_of_sound
        self._cue_gains = np.r_[1, rng.uniform(0.3, 0.7, CUE_ECHOES)] / np.maximum(paths, 0.5)

    def true_time(self, sample: Times) -> Times:
        """Return the true time of a sample's number."""
        return self.started + sample / (self.sample_rate * self.clock.rate)

    def record(
        self,
        first: int,
        count: int,
        level: float | np.ndarray = 1.0,
        sound: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> np.ndarray:
        """Return `count` samples from number `first` on, as float32 clipped to full scale.

        :param level: the tone's amplitude against the usual, for all samples or for each.
        :param sound: what else the speaker emits at given true times, such as a cue.
        """
        times = self.true_time(np.arange(first, first + count, dtype=float))
        carrier = phasors(_phase(self._tone_hz, times))
        samples = (self._envelope(first, count) * carrier).real * np.float32(TONE_AT_1_M * level)
        if sound:
            for delay, gain in zip(self._cue_delays, self._cue_gains, strict=True):
                samples += CUES_AT_1_M * gain * sound(times - delay)
        rng = generator(self._world.seed, "noise", self._link, self.started, first)
        noise = 10 ** (NOISE_DBFS / 20) * (self.sample_rate / 48_000) ** 0.5
        samples += rng.standard_normal(count, np.float32) * np.float32(noise)
        samples += HUM * np.sin(_phase(MAINS_HZ, times))
        return np.clip(samples * np.float32(self.gain * self._sensitivity), -1, 1)

    def _envelope(self, first: int, count: int) -> np.ndarray:
        """Return the tone's complex envelope at each sample, interpolated from a coarser grid."""
        hop = self._hop
        knots = np.arange(first // hop - 1, (first + count) // hop + 3)
        times = self.true_time(knots * float(hop))
        slow = np.arange(np.floor(times[0] * FLUTTER_RATE), times[-1] * FLUTTER_RATE + 1)
        slow /= FLUTTER_RATE
        flutter = np.interp(times, slow, FLUTTER * self._flutter(slow).view(complex)[:, 0])
        envelope = np.complex64(self._world.response(self._link, times)[:, 0, 0, 0] * (1 + flutter))
        dense = np.lib.stride_tricks.sliding_window_view(envelope, 4) @ self._weights
        return dense.ravel()[first % hop :][:count]


def _phase(hertz: float, times: np.ndarray) -> np.ndarray:
    """Return a tone's phase as float32, having dropped whole turns in double precision."""
    turns = hertz * times
    return (turns - np.floor(turns)).astype(np.float32) * np.float32(2 * np.pi)
