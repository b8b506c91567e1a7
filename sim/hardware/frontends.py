"""A waveform's way from one X310's converters, through the room at a band, to the other's."""

import numpy as np
from scipy import fft

from rigs.sections.fr3 import Fr3Setup
from sim.hardware.x310 import BurstBatch
from sim.physics.modalities import FR3_STEPS, fr3_link, fr3_span_hz
from sim.physics.phasors import interpolate, phasors
from sim.seeds import complex_noise, generator
from sim.world import World

# The figures below are assumptions that give a plausible link. None was measured on hardware.
GAIN_AT_1_M_DB = -30.0
"""From converter to converter at 10 GHz, with both X310s' gains at zero."""
EXTRA_LOSS_DB_PER_GHZ = 0.5
"""In cables and mixers, on top of what smaller antennas lose."""
NOISE_DBFS = -55.0
NOISE_BANDWIDTH_HZ = 20e6
"""The noise has that power in this bandwidth, and grows with the sample rate."""
FILTER_DELAY = 47.3
"""The delay of both X310s' filters together, in samples."""
OFFSET_PPM = 0.25
"""The front ends' oscillators run free, unlike the X310s'."""
GAIN_FLICKER = 0.003
"""The standard deviation of the gain from burst to burst, as a share of it."""
CHAIN_GAIN_SPREAD = 0.1
"""The standard deviation of the logarithm of each antenna pair's gain."""
FILTER_CUTOFF = 0.88
FILTER_ORDER = 32
"""Both X310s' filters together, as a share of the sample rate: flat over the 83% that UHD calls
usable, and 15 dB down at 98%."""
_NOISE_STORE = 1 << 19


class FrontEnds:
    """Filters, gains, oscillator offset, noise and converters. Call it with each `BurstBatch`."""

    def __init__(self, world: World, setup: Fr3Setup, key: object = 0) -> None:
        self._world = world
        self._setup = setup
        self._rng = generator(world.seed, "fr3 noise", key)
        # Drawing noise afresh for every burst would be most of the work.
        noise_power = 10 ** (NOISE_DBFS / 10) * setup.sample_rate / NOISE_BANDWIDTH_HZ
        self._noise = complex_noise(self._rng, _NOISE_STORE) * np.float32(np.sqrt(noise_power))
        hardware = generator(world.seed, "front ends")
        self._offset = hardware.uniform(0.5, 1) * OFFSET_PPM * 1e-6
        shape = len(setup.bands), setup.receiver.antennas, setup.transmitter.antennas, 1
        log_gains = hardware.normal(0, CHAIN_GAIN_SPREAD, shape)
        self._chains = np.exp(log_gains + 2j * np.pi * hardware.random(shape))

    def __call__(self, batch: BurstBatch) -> np.ndarray:
        band = self._setup.bands[batch.band]
        count, _, length = batch.sent.shape
        spectra = fft.fft(batch.sent, fft.next_fast_len(length))
        response = self.response(batch.band, batch.true_times, fft.fftfreq(spectra.shape[-1]))
        received = fft.ifft((response * spectra[:, None]).sum(2), overwrite_x=True)[..., :length]
        received *= batch.receive_phasors

        cycles = self._offset * band.frequency * batch.true_times % 1
        ramp = (
            2 * np.pi * self._offset * band.frequency / self._setup.sample_rate * np.arange(length)
        )
        gains = 10 ** (batch.gain_db / 20) * self._rng.normal(1, GAIN_FLICKER, count)
        received = (
            received
            * phasors(ramp)
            * (gains * np.exp(2j * np.pi * cycles)).astype(np.complex64)[:, None, None]
        )
        stretches = np.lib.stride_tricks.sliding_window_view(self._noise, length)
        received += stretches[self._rng.integers(len(stretches), size=received.shape[:2])]
        parts = received.view(np.float32)
        return np.clip(parts, -1, 1, out=parts).view(np.complex64)

    def response(self, index: int, times: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """Return a band's response at zero gain, as (time, rx, tx, frequency).

        :param frequencies: In cycles a sample.
        """
        band = self._setup.bands[index]
        gigahertz = band.frequency / 1e9
        decibels = GAIN_AT_1_M_DB - EXTRA_LOSS_DB_PER_GHZ * (gigahertz - 10)
        room = self._world.response(fr3_link(index), times)
        room *= np.complex64(self._chains[index] * 10 ** (decibels / 20) * 10 / gigahertz)
        if band.sideband == "lower":
            room = room[..., ::-1].conj()
        steps = np.ascontiguousarray(np.moveaxis(room, -1, 0)).view(np.float32)
        across = frequencies * self._setup.sample_rate / fr3_span_hz(self._setup) + 0.5
        fine = interpolate(steps, across.clip(0, 1 - 1e-9) * FR3_STEPS).view(np.complex64)
        filters = phasors(-2 * np.pi * FILTER_DELAY * frequencies)
        filters /= np.sqrt(1 + (2 * frequencies / FILTER_CUTOFF) ** FILTER_ORDER, dtype=np.float32)
        return np.ascontiguousarray(np.moveaxis(fine, 0, -1)) * filters
