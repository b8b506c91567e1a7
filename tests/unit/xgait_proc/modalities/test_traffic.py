import numpy as np
import pytest

from sessions.formats.csi import CsiArray
from sessions.formats.intel5300 import encode_csi, parse_csi
from tests.support.signals import WIFI, csi_values, ridge_of
from xgait_proc.dsp.presence import MOVING_DB, motion_level
from xgait_proc.modalities.wifi.checks import check_log
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.modalities.wifi.traffic import own_traffic

TIMES = np.arange(0, 4, 0.005)
SPELL = (TIMES > 1) & (TIMES < 2.5)
RANDOM = np.random.default_rng(0).random(len(TIMES))
RATE_WORDS = {
    "one spell": np.where(SPELL, 0x106, 0x107),
    "most of the time": np.where(TIMES > 1.5, 0x104 + (TIMES > 2.8), 0x107),
    "every packet": 0x103 + (RANDOM * 4).astype(int),
}


@pytest.mark.parametrize("pattern", RATE_WORDS)
def test_a_change_of_rate_loses_no_packet(pattern):
    log = parse_csi(encode_csi(csi_values(TIMES), TIMES * 1e6, rate=RATE_WORDS[pattern]))
    assert own_traffic(log).all()
    assert not check_log(log, packet_rate=200)


def stepped_log(lengths, streams, in_spell=SPELL):
    """A log whose channel is another one during the spell, as a new spatial mapping makes it."""
    usual = csi_values(lengths)
    other = csi_values(lengths, seed=5).repeat(streams, axis=3)
    word = 0x106 if streams == 1 else 0x10C
    return parse_csi(
        b"".join(
            encode_csi(
                (other if odd else usual)[[n]], [TIMES[n] * 1e6], rate=word if odd else 0x107
            )
            for n, odd in enumerate(in_spell)
        )
    )


@pytest.mark.parametrize("streams", [1, 2])
def test_a_step_of_the_channel_neither_hides_motion_nor_fakes_it(streams):
    walking = stepped_log(1.4 * TIMES, streams)
    assert not check_log(walking, packet_rate=200)
    spectrum = wifi_spectrum(walking, WIFI, packet_rate=200)
    np.testing.assert_allclose(ridge_of(spectrum), 1.4, atol=0.13)
    still = wifi_spectrum(stepped_log(0 * TIMES, streams), WIFI, packet_rate=200)
    assert motion_level(still).max() < MOVING_DB


def test_probes_at_the_old_rate_do_not_break_up_a_spell():
    log = stepped_log(-TIMES, 2, SPELL & (RANDOM > 0.1))
    assert own_traffic(log).mean() > 0.94
    np.testing.assert_allclose(ridge_of(wifi_spectrum(log, WIFI, packet_rate=200)), -1, atol=0.13)


def test_a_step_that_no_header_announces_is_not_motion():
    values = np.where(
        SPELL[:, None, None, None], csi_values(0 * TIMES, seed=5), csi_values(0 * TIMES)
    )
    spectrum = wifi_spectrum(parse_csi(encode_csi(values, TIMES * 1e6)), WIFI, packet_rate=200)
    assert motion_level(spectrum).max() < MOVING_DB


def test_a_neighbours_beacons_do_not_fill_a_gap():
    heard = ~SPELL | (np.arange(len(TIMES)) % 20 == 0)
    log = stepped_log(TIMES, 1).select(heard)
    np.testing.assert_array_equal(own_traffic(log), ~SPELL[heard])
    assert "gap" in {finding.check for finding in check_log(log, packet_rate=200)}


def test_the_sender_is_chosen_before_the_frame_type():
    senders = np.array(["router"] * 6 + ["phone"] * 5)
    types = np.array([0, 0, 0, 0, 1, 1] + [0] * 5)
    log = CsiArray(
        np.ones((11, 8), complex), range(11), range(8), senders=senders, frame_types=types
    )
    assert np.flatnonzero(own_traffic(log)).tolist() == [0, 1, 2, 3]
