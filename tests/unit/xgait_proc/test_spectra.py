from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import encode_csi, parse_csi
from sessions.formats.wav import read_wav
from tests.support.signals import SOUND, WIFI, csi_log, csi_values, ridge_of, tone
from xgait_proc import reassigned_spectrogram, spectrogram
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.method import DEFAULT, PAPER
from xgait_proc.modalities.acoustic.demodulation import Sound, demodulate, find_carrier
from xgait_proc.modalities.acoustic.spectrum import acoustic_spectrum
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum

METHODS = pytest.mark.parametrize(
    "method",
    [DEFAULT, PAPER, PAPER.with_spectrograms(reassigned=True)],
    ids=["default", "paper", "reassigned"],
)
TIMES = np.arange(0, 3, 0.001)


def wifi(data, method=DEFAULT, packet_rate=1000):
    return wifi_spectrum(parse_csi(data), WIFI, packet_rate=packet_rate, parameters=method.wifi)


@pytest.mark.parametrize("size", [32, 128])
def test_the_spectrogram_equals_scipys(size):
    samples = np.random.default_rng(0).normal(size=(1, 700, 2)).view(complex)[..., 0]
    window = signal.windows.gaussian(67, 10)
    theirs = signal.ShortTimeFFT(window, 5, 1, fft_mode="centered", mfft=128)
    expected = theirs.spectrogram(samples[0], p0=0, p1=140).T[:, 24 : 105 : 128 // size]
    ours = spectrogram(samples, sigma=10, hop=5, size=size, half_band=40 * size // 128)
    np.testing.assert_allclose(ours, expected, atol=1e-5 * expected.max())


def test_reassignment_gathers_a_tone_into_one_bin_and_a_click_into_one_frame():
    grid = {"sigma": 20, "hop": 4, "size": 200, "half_band": 60}
    steady = reassigned_spectrogram(np.exp(-2j * np.pi * 0.151 * np.arange(1000))[None], **grid)
    assert steady[125, 60 - 30] > 0.99 * steady[125].sum()
    click = reassigned_spectrogram((np.arange(1000) == 500)[None] + 0j, **grid)
    assert click[125].sum() > 0.99 * click.sum()


@METHODS
@pytest.mark.parametrize(
    ("rate", "packet_rate"), [(1.5, 1000), (-0.8, 400), (-2.4, 2000), (1, 100)]
)
def test_wifi_gives_the_signed_plcr_at_any_packet_rate(method, rate, packet_rate):
    times = np.arange(0, 2, 1 / packet_rate)
    spectrum = wifi(csi_log(times, rate * times), method, packet_rate=1000)
    np.testing.assert_allclose(ridge_of(spectrum), rate, atol=0.07)


@METHODS
def test_lost_packets_do_not_speed_the_walker_up(method):
    heard = TIMES[np.random.default_rng(0).random(3000) > 0.3] + 4294.0  # across the wrap, too
    spectrum = wifi(csi_log(heard, 1.5 * heard), method)
    np.testing.assert_allclose(ridge_of(spectrum), 1.5, atol=0.07)
    assert spectrum.times[-1] == pytest.approx(3, abs=0.04)


@pytest.mark.parametrize(
    "stamps",
    [
        np.full(3000, 4.0),
        np.where(np.arange(3000) == 700, 2000, TIMES),
        np.where(np.arange(3000) == 2999, 2000, TIMES),
        np.where(np.arange(3000) == 0, -900, TIMES),
        np.where(TIMES > 1.5, TIMES - 7, TIMES),
    ],
    ids=["constant", "stray", "stray last", "stray first", "reset"],
)
def test_broken_timestamps_are_repaired(stamps):
    spectrum = wifi(csi_log(stamps, -TIMES))
    np.testing.assert_allclose(ridge_of(spectrum), -1, atol=0.07)
    assert spectrum.times[[0, -1]] == pytest.approx([0, 3], abs=0.04)


@METHODS
@pytest.mark.parametrize("oddity", ["foreign traffic", "missing antenna", "two antennas", "flips"])
def test_oddities_of_the_card_leave_the_ridge_alone(method, oddity):
    csi, rng = csi_values(TIMES), np.random.default_rng(1)
    odd = rng.random(3000) < 0.15
    if oddity == "flips":
        csi[odd, :, 1] *= 1j ** rng.integers(1, 4, (odd.sum(), 1, 1))
    records = []
    for n, stamp in enumerate(np.rint(TIMES * 1e6)):
        short = oddity == "two antennas" or (oddity == "missing antenna" and odd[n])
        records.append(encode_csi(csi[n : n + 1, :, : 3 - short], [stamp]))
        if oddity == "foreign traffic" and odd[n]:
            records.append(encode_csi(csi_values(TIMES[:1], seed=n), [stamp + 300], rate=0x107))
    spectrum = wifi(b"".join(records), method)
    np.testing.assert_allclose(ridge_of(spectrum), 1, atol=0.07)
    assert np.median(spectrum.power.max(1) / np.median(spectrum.power, axis=1)) > 1000


@METHODS
def test_a_log_unpacked_in_blocks_gives_the_same_spectrum(method, monkeypatch):
    csi = csi_values(TIMES)
    csi[650:1500, :, 1] *= 1j  # a jump that lasts past the end of a block
    data = encode_csi(csi, np.rint(TIMES * 1e6))
    whole = wifi(data, method).power
    monkeypatch.setattr("xgait_proc.modalities.wifi.packets.BLOCK_PACKETS", 700)
    np.testing.assert_allclose(wifi(data, method).power, whole, atol=0.02 * whole.max())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "0 CSI records"),
        (csi_log(TIMES[:100], TIMES[:100]), "lasts 0.10 s"),
        (csi_log(TIMES[::50], TIMES[::50]), "20 packets/s"),
        (encode_csi(np.zeros((3000, 30, 3, 1)), TIMES * 1e6), "never changes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@METHODS
def test_a_useless_log_says_why(data, cause, method):
    with pytest.raises(UnusableLinkError, match=cause):
        wifi(data, method)


@METHODS
@pytest.mark.parametrize(("rate", "sample_rate"), [(1.5, 48_000), (-0.6, 44_100), (3.2, 96_000)])
def test_sound_gives_the_signed_plcr_despite_clock_error(method, rate, sample_rate):
    samples = tone(rate * np.arange(2 * sample_rate) / sample_rate, sample_rate, 19_001.9)
    spectrum = acoustic_spectrum(
        Sound(samples, sample_rate), SOUND, tone_hz=19_000, parameters=method.acoustic
    )
    np.testing.assert_allclose(ridge_of(spectrum, 0.05, -0.05), rate, atol=0.07)


@pytest.mark.parametrize("offset", [-3.3, 0, 0.95, 1.9])
def test_the_carrier_is_measured(offset):
    mixed = demodulate(
        tone(np.zeros(96_000), hertz=19_000 + offset), 48_000, tone_hz=19_000, band_hz=300
    )
    assert find_carrier(mixed, within_hz=10)[0] == pytest.approx(offset, abs=0.02)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(48_000, np.float32), 48_000, "silent"),
        (
            np.random.default_rng(0).normal(0, 0.01, 48_000).astype(np.float32),
            48_000,
            "no tone at 19000",
        ),
        (tone(np.zeros(48_000), hertz=20_000), 48_000, "no tone at 19000"),
        (np.ones(16_000, np.float32), 16_000, "cannot hold"),
    ],
)
def test_a_useless_recording_says_why(samples, rate, cause):
    with pytest.raises(UnusableLinkError, match=cause):
        acoustic_spectrum(Sound(samples, rate), SOUND, tone_hz=19_000)


@METHODS
@pytest.mark.parametrize(
    ("name", "signs"),
    [
        *(("down_1", [1]), ("up_1", [-1]), ("walk_1", [-1]), ("walk_2", [-1])),
        *((f"walk_by{n}", [1, -1]) for n in ("", 2, 3)),
    ],
)
def test_doppler_has_the_right_sign_on_real_sound(recordings, method, name, signs):
    audio, link = (
        read_wav(recordings / "tone" / f"{name}.wav"),
        replace(SOUND, wavelength=343 / 20e3),
    )
    spectrum = acoustic_spectrum(
        Sound(audio.samples, audio.rate), link, tone_hz=20e3, parameters=method.acoustic
    )
    shifted = (np.abs(spectrum.doppler_hz) > 30) & (np.abs(spectrum.doppler_hz) < 200)
    balance = np.cumsum(spectrum.power[4:-4, shifted] @ np.sign(spectrum.doppler_hz[shifted]))
    if len(signs) == 1:
        assert np.sign(balance[-1]) == signs[0]
    else:
        assert balance.max() > 5 * max(-balance[: balance.argmax()].min(), 0)
        assert balance[-1] < 0.9 * balance.max()


def test_a_real_walk_is_louder_than_a_real_empty_room(recordings):
    def motion(name):
        spectrum = wifi_spectrum(read_csi(recordings / "widar3" / name), WIFI, packet_rate=1000)
        return spectrum.power[:, np.abs(spectrum.rates) < 2].mean() / np.median(
            spectrum.power[:, :5]
        )

    assert motion("1-1-r1.dat") > 10 * motion("sta-1-r1.dat")
