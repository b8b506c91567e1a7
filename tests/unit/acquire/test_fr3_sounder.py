import tracemalloc

import numpy as np
import pytest

from acquire.device import DeviceError
from acquire.drivers.fr3.kind import KIND
from acquire.drivers.fr3.recording import BurstWriter
from acquire.drivers.fr3.sounder import PILOT_RMS, Sounder
from acquire.drivers.fr3.sweep import Burst
from benchmarks.radio import excess_over_least_squares, through_taps
from rigs import XgaitError, load_rig
from tests.support.radio_bench import radio_setup


@pytest.mark.parametrize("snr_db", [10, 20, 30])
def test_estimates_are_within_a_decibel_of_least_squares(snr_db):
    assert -0.1 < excess_over_least_squares(radio_setup(), snr_db, channels=10) < 1


@pytest.mark.parametrize(
    "settings",
    [
        {"bands": [6.5e9, 8.75e9, 10e9, 24e9], "fft_size": 1024, "subcarriers": 900, "guard": 1e-4},
        {"transmitter": {"antennas": 1}, "subcarriers": 128},
        {"transmitter": {"antennas": 1}, "receiver": {"antennas": 1}, "bands": [12e9]},
    ],
)
def test_other_bands_sizes_and_antennas(settings):
    assert excess_over_least_squares(radio_setup(**settings), 20, channels=4) < 1


def test_the_offset_and_the_snr_are_measured():
    setup, rng = radio_setup(), np.random.default_rng(0)
    heard, _, _ = through_taps(setup, rng, 0, snr_db=20, offset_hz=-21_000)
    estimates = Sounder(setup).estimate(heard, np.zeros(len(heard), int))
    assert estimates.offset_hz.mean() == pytest.approx(-21_000, abs=50)
    assert 10 * np.log10(estimates.snr.mean()) == pytest.approx(20, abs=0.3)


def test_neither_noise_nor_another_bands_burst_is_taken_for_a_frame():
    setup, rng = radio_setup(bands=[8e9, 10e9, 12e9, 15e9]), np.random.default_rng(0)
    sounder = Sounder(setup)
    for sent in range(4):
        heard = through_taps(setup, rng, sent, snr_db=30)[0][:4]
        assert (
            sounder.estimate(heard, np.arange(4)).found.tolist() == (np.arange(4) == sent).tolist()
        )
    noise = through_taps(setup, rng, 0, snr_db=-60)[0]
    assert not sounder.estimate(noise, np.zeros(len(noise), int)).found.any()
    assert not sounder.estimate(0 * noise, np.zeros(len(noise), int)).found.any()


def test_bursts_leave_headroom_in_every_band():
    bursts = Sounder(radio_setup(bands=list(np.arange(8) * 1e9 + 7e9), frame_rate=50)).bursts
    assert 3 * PILOT_RMS > abs(bursts).max() > PILOT_RMS


def test_recording_takes_no_more_memory_as_it_goes_on(tmp_path):
    setup = radio_setup(bands=[10e9], raw_iq=True)
    heard = through_taps(setup, np.random.default_rng(0), 0, snr_db=20)[0]
    recording, held = BurstWriter(setup, Sounder(setup), tmp_path / "data", tmp_path), []
    tracemalloc.start()
    for first in range(0, 20 * len(heard), len(heard)):
        recording.add([Burst(first + k, 0, samples) for k, samples in enumerate(heard)])
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[5] < 100_000 < (tmp_path / "data.sigmf-data").stat().st_size / 10


def test_without_addresses_the_real_radio_is_never_searched_for():
    [spec] = KIND.specs(load_rig("fr3-lab"))
    with pytest.raises(DeviceError, match=r"fr3\.transmitter\.address or fr3\.receiver\.address"):
        KIND.edge(spec)


def test_what_no_vendor_states_must_be_in_the_rig():
    rig = load_rig("fr3-lab")
    unstated = radio_setup(switching="pi-radio", bands=[10e9, 15e9])
    with pytest.raises(XgaitError, match="needs its high_lo"):
        KIND.specs(rig.model_copy(update={"fr3": unstated}))
    [spec] = KIND.specs(rig.model_copy(update={"fr3": radio_setup()}))
    with pytest.raises(DeviceError, match=r"fr3\.guard"):
        KIND.edge(spec)


def test_raw_bursts_of_a_lower_sideband_are_stored_as_they_were_on_air(tmp_path):
    setup = radio_setup(bands=[{"frequency": 10e9, "sideband": "lower"}], raw_iq=True)
    sounder = Sounder(setup)
    falling = 0.5 * np.exp(-0.1j * np.arange(sounder.window), dtype=np.complex64)
    writer = BurstWriter(setup, sounder, tmp_path / "data", tmp_path)
    writer.add([Burst(0, 0, np.stack([falling, falling]))])
    raw = np.fromfile(tmp_path / "data.iq.sigmf-data", "<i2").astype(float).view(complex)[::2]
    assert np.angle(raw[1] / raw[0]) == pytest.approx(0.1, abs=1e-3)
