from dataclasses import replace

import numpy as np
import pytest

from sessions.formats.csi import CsiArray
from sessions.formats.intel5300 import SUBCARRIERS_HT20, encode_csi, parse_csi
from sessions.live import Signal
from tests.support.signals import LAB, WIFI, ridge_of
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.dsp.presence import MOVING_DB, motion_level
from xgait_proc.method import DEFAULT, PAPER
from xgait_proc.modalities.wifi.modality import Wifi
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum

SPACING_HZ = 312_500
TONES = np.r_[-26:0, 1:27]
LOW_BAND = replace(WIFI, wavelength=0.123)


def packets(times, plcr, link=WIFI, tones=TONES, gain_db=0, echo=0.15):
    """8-bit values of a room and one echo 40 ns late, with a random phase and slope each."""
    rng = np.random.default_rng(0)
    hertz = tones * SPACING_HZ
    room = 1 + 0.4j * np.exp(-2j * np.pi * hertz * 25e-9)
    moving = echo * np.exp(-2j * np.pi * (plcr * times[:, None] / link.wavelength + hertz * 40e-9))
    card = np.exp(1j * rng.uniform(0, 7, (len(times), 1)))
    card = card * np.exp(1j * rng.uniform(-0.6, 0.6, (len(times), 1)) * tones)
    noise = rng.normal(0, 0.7, (len(times), len(tones), 2)).view(complex)[..., 0]
    return np.round(40 * 10 ** (np.c_[gain_db] / 20) * ((room + moving) * card + noise / 40))


def spectrum_of(values, times, link=WIFI, tones=TONES, method=DEFAULT):
    log = CsiArray(values, times, tones * SPACING_HZ)
    return wifi_spectrum(log, link, packet_rate=None, parameters=method.wifi)


@pytest.mark.parametrize("plcr", [-1.9, 0.8])
@pytest.mark.parametrize(
    ("link", "rate", "tones"),
    [
        (WIFI, 400, TONES),
        (WIFI, 100, TONES),
        (LOW_BAND, 100, TONES),
        (LOW_BAND, 40, TONES[::2]),
        (WIFI, 200, np.r_[-122:-1, 2:123]),
    ],
)
def test_one_antenna_gives_the_signed_plcr(link, rate, tones, plcr):
    times = np.arange(0, 3, 1 / rate)
    gain_db = np.random.default_rng(1).integers(-3, 4, len(times))
    spectrum = spectrum_of(packets(times, plcr, link, tones, gain_db), times, link, tones)
    np.testing.assert_allclose(ridge_of(spectrum), plcr, atol=0.1)
    power = spectrum.power.mean(0)
    assert power.max() > 5 * power[::-1][power.argmax()]


@pytest.mark.parametrize("socket", [0, 2])
def test_an_intel_5300_with_one_antenna_in_any_socket(socket):
    times = np.arange(0, 2, 0.002)
    values = packets(times, -1.3, tones=SUBCARRIERS_HT20)[..., None, None]
    log = parse_csi(encode_csi(values, times * 1e6, sockets=(socket, 1, 2 - socket)))
    np.testing.assert_allclose(ridge_of(wifi_spectrum(log, WIFI, packet_rate=500)), -1.3, atol=0.07)


@pytest.mark.parametrize(
    ("link", "rate"), [(LOW_BAND, 40), (LOW_BAND, 100), (WIFI, 100), (WIFI, 500)]
)
@pytest.mark.parametrize("steps_per_second", [1, 10, 1000])
def test_gain_steps_in_a_still_room_are_not_motion(link, rate, steps_per_second):
    times = np.arange(0, 4, 1 / rate)
    rng = np.random.default_rng(2)
    gain_db = rng.integers(-4, 5, 4000)[(times * steps_per_second).astype(int)]
    spectrum = spectrum_of(packets(times, 0, gain_db=gain_db, echo=0), times, link)
    assert np.quantile(motion_level(spectrum), 0.98) < MOVING_DB


def test_blocks_and_empty_packets_leave_the_spectrum_alone(monkeypatch):
    times = np.arange(0, 3, 0.005)
    values = packets(times, 1.5)
    whole = spectrum_of(values, times).power
    monkeypatch.setattr("xgait_proc.modalities.wifi.packets.BLOCK_PACKETS", 250)
    values[::97] = 0
    np.testing.assert_allclose(spectrum_of(values, times).power, whole, atol=0.2 * whole.max())


def test_live_values_of_any_card_give_a_spectrum():
    times = np.arange(0, 1.2, 0.005)
    values = np.insert(packets(times, -1.5), 26, np.nan, axis=1).astype(np.complex64)
    signals = [Signal(times[n], 200, values[n : n + 40], times[:40]) for n in range(0, 240, 40)]
    spectrum = Wifi().live_spectrum(signals, WIFI, LAB, DEFAULT)
    np.testing.assert_allclose(ridge_of(spectrum, 0.2, -0.2), -1.5, atol=0.07)


@pytest.mark.parametrize(
    ("rate", "link", "tones", "method", "cause"),
    [
        (50, WIFI, TONES, DEFAULT, "50 packets/s, and following a walk takes 80"),
        (30, LOW_BAND, TONES, DEFAULT, "30 packets/s, and following a walk takes 37"),
        (200, WIFI, TONES[:4], DEFAULT, "one antenna and 4 subcarriers"),
        (200, WIFI, TONES, PAPER, "use the default method"),
    ],
)
def test_what_one_antenna_cannot_do_is_refused(rate, link, tones, method, cause):
    times = np.arange(0, 2, 1 / rate)
    with pytest.raises(UnusableLinkError, match=cause):
        spectrum_of(packets(times, 1, link, tones), times, link, tones, method)
