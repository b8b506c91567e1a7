"""The FR3 sounder's accuracy and speed.

python benchmarks/radio.py
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from acquire.drivers.fr3.recording import BurstWriter
from acquire.drivers.fr3.sounder import PILOT_RMS, REPEATS, Sounder
from acquire.drivers.fr3.sweep import Burst
from rigs import load_rig
from rigs.sections.fr3 import Fr3Setup

BATCH = 32
TAPS = 8


def through_taps(
    setup: Fr3Setup, rng: np.random.Generator, band: int, *, snr_db: float, offset_hz: float = 0
) -> tuple[np.ndarray, np.ndarray, float]:
    """Bursts through one random multipath channel, each with its own phase, delay and noise.

    :returns: the windows, the channel as (stream, subcarrier), and the noise's variance.
    """
    sounder, senders = Sounder(setup), setup.transmitter.antennas
    taps = rng.normal(size=(setup.receiver.antennas, senders, TAPS, 2)).view(complex)[..., 0]
    taps *= 0.2 * np.exp(-np.arange(TAPS) / 3)
    clean = np.array([sum(map(np.convolve, row, sounder.bursts[band])) for row in taps])
    clean = np.pad(clean, ((0, 0), (0, sounder.window)))[:, : sounder.window]
    heard = np.stack([np.roll(clean, 80 + rng.integers(3), -1) for _ in range(BATCH)])
    turns = rng.random((BATCH, 1, 1)) + offset_hz / setup.sample_rate * np.arange(sounder.window)
    channel = np.fft.fft(taps, setup.fft_size)[..., setup.subcarrier_numbers]
    in_band = (
        PILOT_RMS**2 * senders * np.mean(abs(channel) ** 2) * setup.fft_size / setup.subcarriers
    )
    variance = in_band * 10 ** (-snr_db / 10)
    noise = rng.normal(0, (variance / 2) ** 0.5, (*heard.shape, 2)).view(complex)[..., 0]
    windows = np.complex64(heard * np.exp(2j * np.pi * turns) + noise)
    return windows, channel.reshape(setup.streams, -1), variance


def excess_over_least_squares(setup: Fr3Setup, snr_db: float, channels: int = 100) -> float:
    """Decibels of error beyond that of a receiver which is told the timing and frequency offset.

    What no receiver can know is left out of the error: each burst's phase, and its whole samples of
    delay. A burst that is not found fails the measure.
    """
    rng, ratios = np.random.default_rng(0), []
    ramps = np.exp(
        2j * np.pi * np.outer(np.arange(-12, 13), setup.subcarrier_numbers) / setup.fft_size
    )
    for number in range(channels):
        band, offset = number % len(setup.bands), rng.uniform(-0.3, 0.3) / setup.fft_size
        heard, channel, variance = through_taps(
            setup, rng, band, snr_db=snr_db, offset_hz=offset * setup.sample_rate
        )
        estimates = Sounder(setup).estimate(heard, np.full(BATCH, band))
        if not estimates.found.all():
            return np.inf
        truth = channel * PILOT_RMS
        match = abs((estimates.channel * truth.conj()).sum(1) @ ramps.T).max(1)
        error = (
            (abs(estimates.channel) ** 2).sum((1, 2), float) + (abs(truth) ** 2).sum() - 2 * match
        )
        symbols = REPEATS * setup.transmitter.antennas
        bound = variance * setup.subcarriers / setup.fft_size / symbols
        ratios.append(error.mean() / truth.size / bound)
    return float(10 * np.log10(np.mean(ratios)))


def speed(setup: Fr3Setup, seconds: int) -> tuple[float, float]:
    """Frames a second estimated and written on one core, and the peak of memory in megabytes."""
    rng = np.random.default_rng(0)
    bands = [through_taps(setup, rng, band, snr_db=20)[0] for band in range(len(setup.bands))]
    with tempfile.TemporaryDirectory() as folder:
        recording = BurstWriter(setup, Sounder(setup), Path(folder, "data"), Path(folder))
        began = time.process_time()
        for first in range(0, round(seconds * setup.slots.rate), BATCH):
            slots = range(first, first + BATCH)
            recording.add([Burst(n, 0, bands[setup.slots.band(n)][n % BATCH]) for n in slots])
        spent = time.process_time() - began
    return seconds * setup.frame_rate / spent, tracemalloc.get_traced_memory()[1] / 1e6


if __name__ == "__main__":
    default = load_rig("fr3-lab").fr3
    with threadpool_limits(1):
        for snr in (10, 20, 30):
            print(f"SNR {snr} dB: {excess_over_least_squares(default, snr):.2f} dB over the bound")
        rate = speed(default, 30)[0]
        print(f"{rate:.0f} frames/s, {rate / default.frame_rate:.1f} times the default rate")
        tracemalloc.start()
        for length in (5, 60):
            print(f"{length} s of frames: {speed(default, length)[1]:.1f} MB at the peak")
