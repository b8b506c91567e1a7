"""Faults that people meet in the field, put into otherwise sound recordings."""

import numpy as np
import pytest

from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import encode_csi, parse_csi
from sessions.formats.wav import read_wav
from xgait_proc.modalities.acoustic.checks import check_sound
from xgait_proc.modalities.acoustic.demodulation import Sound
from xgait_proc.modalities.wifi.checks import check_log

COUNT, RATE, TONE = 2000, 48_000, 19_000
ALL = np.arange(COUNT)


def csi(chains=3, streams=1):
    random = np.random.default_rng(1)
    still = 30 * np.exp(2j * np.pi * random.random((30, chains, streams)))
    values = still + random.normal(0, 1, (COUNT, 30, chains, streams))
    return values * np.exp(2j * np.pi * random.random((COUNT, 1, 1, 1)))


def log(keep=ALL, values=None, stamps=ALL * 1000, **header):
    header.setdefault("bfee_count", np.arange(len(keep)))
    return encode_csi((csi() if values is None else values)[keep], stamps[keep], **header)


def found(data, **options):
    return {f.check: f for f in check_log(parse_csi(data), packet_rate=1000, **options)}


def severities(findings):
    return {check: finding.fatal for check, finding in findings.items()}


@pytest.mark.parametrize("first", [0, 2**31 - 10**6, 2**32 - 10**6])
def test_a_sound_log_passes_across_the_counters_wraps_and_in_bursts(first):
    assert not found(log(stamps=first + ALL * 1000))
    assert not found(log(stamps=first + ALL // 10 * 10_000 + ALL % 10 * 200))


def test_an_empty_log_never_passes():
    assert severities(found(b"")) == {"no_data": True}
    assert "firmware" in found(b"")["no_data"].remedy


def test_loss_is_traced_to_the_air_or_to_the_host():
    half = ALL[::2]
    assert "on the air" in found(log(half))["packet_rate"].remedy
    assert "itself dropped 999" in found(log(half, bfee_count=half + 65_000))["packet_rate"].remedy
    assert severities(found(log(half))) == {"packet_rate": True}
    assert severities(found(log(ALL[ALL % 6 > 0]))) == {"packet_rate": False}


def test_gaps():
    assert severities(found(log(np.r_[:1000, 1150:COUNT]))) == {"gap": False}
    gap = found(log(np.r_[:1000, 1400:COUNT]))["gap"]
    assert gap.fatal
    assert "0.40 s, 1.0 s into" in gap.message


def test_a_counter_that_stands_still():
    assert severities(found(log(stamps=ALL * 0 + 4))) == {"timestamps": True}


def test_a_cut_record_is_reported_and_damage_fails():
    assert severities(found(log()[:-100])) == {"cut_record": False}
    assert found(log()[:50_000] + bytes(300) + log()[50_000:])["damage"].fatal


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_weak_or_dead_antenna_is_named_by_its_socket(order):
    weak = found(log(rssi=(40, 20, 38), sockets=order))["antenna"]
    assert (weak.message, weak.fatal) == ("Antenna B is 20 dB below the best.", False)
    dead = log(rssi=(40, 38, 10), sockets=order)
    assert found(dead)["antenna"].message.startswith("Antenna C is 30 dB")
    assert found(dead)["antenna"].fatal
    assert not found(dead, antennas=2)


def test_an_antenna_that_comes_and_goes():
    two = {"values": csi(chains=2), "sockets": (2, 1, 0), "rssi": (0, 40, 40)}
    mixed = found(log(ALL[:1800]) + log(ALL[1800:], **two))["antenna"]
    assert (mixed.message, mixed.fatal) == ("Antenna A is missing from 10% of the packets.", False)
    assert found(log(**two))["antenna"].fatal
    assert not found(log(**two), antennas=2)


def test_other_traffic_is_counted_and_does_not_make_up_for_loss():
    own, other = csi(), csi(streams=2)
    data = b"".join(
        log([n], other, rate=0x10D) if n % 3 == 0 else log([n], own) for n in range(600)
    )
    assert severities(found(data)) == {"foreign_traffic": False, "packet_rate": True}
    assert "200 of 600" in found(data)["foreign_traffic"].message


@pytest.mark.parametrize("turn", [1j, -1])
def test_phase_jumps_between_antennas(turn):
    values = csi()
    values[::50, :, 1] *= turn
    assert severities(found(log(values=values))) == {"phase_jumps": False}


def sound(level=0.05, noise=5e-4, hz=TONE + 1.9):
    times = np.arange(2 * RATE) / RATE
    hiss = np.random.default_rng(1).normal(0, noise, len(times))
    return np.clip(level * np.sin(2 * np.pi * hz * times) + hiss, -1, 1).astype(np.float32)


def replaced(samples, part, by):
    samples[part] = by[part]
    return samples


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (sound(), {}),
        (sound()[:100], {"no_data": True}),
        (sound(0, 0), {"no_data": True}),
        (sound(0), {"tone_level": True}),
        (sound(hz=18_000), {"tone_level": True}),
        (sound(4e-4), {}),
        (sound(1e-4), {"tone_level": False}),
        (sound(1.3), {"clipping": True}),
        (replaced(sound(), slice(5000, 5010), np.ones(9999)), {"clipping": False}),
        (replaced(sound(), slice(5000, 6024), sound(0, 0)), {"dropout": True, "tone_lost": True}),
        (replaced(sound(), slice(RATE, None), sound(0)), {"tone_lost": True}),
        (replaced(sound(), slice(RATE, RATE + 1440), sound(0)), {"tone_lost": True}),
        (replaced(sound(), slice(RATE, RATE + 12_000), sound(0)), {"tone_lost": True}),
        (sound(np.interp(np.arange(2 * RATE), [RATE, 1.1 * RATE], [0.05, 1e-3])), {}),
    ],
)
def test_microphone_faults(samples, expected):
    findings = check_sound(Sound(samples, RATE), tone_hz=TONE)
    assert {finding.check: finding.fatal for finding in findings} == expected


def test_sound_real_recordings_pass(recordings):
    for folder, rate in [("witraj", 400), ("widar3", 1000)]:
        for file in sorted((recordings / folder).rglob("*.dat")):
            findings = check_log(read_csi(file), packet_rate=rate)
            assert not [f for f in findings if f.fatal or f.check == "phase_jumps"], file
    for file in sorted((recordings / "tone").glob("*.wav")):
        audio = read_wav(file)
        assert not check_sound(Sound(audio.samples, audio.rate), tone_hz=20_000), file


@pytest.mark.parametrize(
    ("name", "rate", "check"),
    [
        ("empty", 100, "no_data"),
        ("log.all_csi.6.7.6", 100, "timestamps"),
        ("los_100", 15, "gap"),
        ("sample_0x1_ap", 9, "phase_jumps"),
        ("sample_0x5_64_3000", 1000, "antenna"),
        ("walk_1597159688", 100, "cut_record"),
    ],
)
def test_real_oddities_are_found(recordings, name, rate, check):
    findings = check_log(read_csi(recordings / "odd-logs" / f"{name}.dat"), packet_rate=rate)
    assert check in [finding.check for finding in findings]
