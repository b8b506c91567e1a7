"""A waveform's way from one X310's converters, through the room at a band, to the other's."""

import numpy as np
from scipy import fft

from rigs.sections.fr3 import Fr3Setup
from sim.hardware.x310_streams import Flight
from sim.physics.phasors import interpolate, phasors
from sim.physics.ports import FR3_STEPS, fr3_link
from sim.seeds import complex_noise, generator
from sim.world import World

GAIN_AT_1_M_DB = -30.0
"""From converter to converter at 10 GHz, with both X310s' gains at zero."""
EXTRA_LOSS_DB_PER_GHZ = 0.5
"""In cables and mixers, on top of what smaller antennas lose."""
NOISE_DBFS = -55.0
FILTER_DELAY = 47.3
"""Samples."""
OFFSET_PPM = 0.25
"""The front ends' oscillators run free, unlike the X310s'."""
GAIN_FLICKER = 0.003
_NOISE_STORE = 1 << 19


class FrontEnds:
    """Filters, gains, oscillator offset, noise and converters. Call it with each `Flight`."""

    def __init__(self, world: World, setup: Fr3Setup, key: object = 0) -> None:
        self._world, self._setup = world, setup
        self._rng = generator(world.seed, "fr3 noise", key)
        # Drawing noise afresh for every burst would be most of the work.
        self._noise = complex_noise(self._rng, _NOISE_STORE) * np.float32(10 ** (NOISE_DBFS / 20))
        hardware = generator(world.seed, "front ends")
        self._offset = hardware.uniform(0.5, 1) * OFFSET_PPM * 1e-6
        shape = len(setup.bands), setup.receiver.antennas, setup.transmitter.antennas, 1
        self._chains = np.exp(hardware.normal(0, 0.1, shape) + 2j * np.pi * hardware.random(shape))

    def __call__(self, flight: Flight) -> np.ndarray:
        band, (count, _, length) = self._setup.bands[flight.band], flight.sent.shape
        spectra = fft.fft(flight.sent, fft.next_fast_len(length))
        response = self.response(flight.band, flight.true_times, fft.fftfreq(spectra.shape[-1]))
        heard = fft.ifft((response * spectra[:, None]).sum(2), overwrite_x=True)[..., :length]

        cycles = self._offset * band.frequency * flight.true_times % 1
        ramp = (
            2 * np.pi * self._offset * band.frequency / self._setup.sample_rate * np.arange(length)
        )
        gains = 10 ** (flight.gain_db / 20) * self._rng.normal(1, GAIN_FLICKER, count)
        heard = (
            heard
            * phasors(ramp)
            * (gains * np.exp(2j * np.pi * cycles)).astype(np.complex64)[:, None, None]
        )
        stretches = np.lib.stride_tricks.sliding_window_view(self._noise, length)
        heard += stretches[self._rng.integers(len(stretches), size=heard.shape[:2])]
        parts = heard.view(np.float32)
        return np.clip(parts, -1, 1, out=parts).view(np.complex64)

    def response(self, index: int, times: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """At zero gain and at frequencies in cycles a sample: (time, rx, tx, frequency)."""
        band = self._setup.bands[index]
        gigahertz = band.frequency / 1e9
        decibels = GAIN_AT_1_M_DB - EXTRA_LOSS_DB_PER_GHZ * (gigahertz - 10)
        room = self._world.response(fr3_link(index), times)
        room *= np.complex64(self._chains[index] * 10 ** (decibels / 20) * 10 / gigahertz)
        if band.sideband == "lower":
            room = room[..., ::-1].conj()
        steps = np.ascontiguousarray(np.moveaxis(room, -1, 0)).view(np.float32)
        fine = interpolate(steps, (frequencies + 0.5) * FR3_STEPS).view(np.complex64)
        # The X310's half-band filters are 6 dB down at the edges, there and back.
        filters = phasors(-2 * np.pi * FILTER_DELAY * frequencies)
        filters *= np.float32(1 - 0.75 * (2 * frequencies) ** 16)
        return np.ascontiguousarray(np.moveaxis(fine, 0, -1)) * filters
