import numpy as np
import pytest

from acquire.device import DeviceError
from acquire.drivers.acoustic.tone_search import CANDIDATES_HZ, choose_tone, tone_heights

RATE = 48_000


def chosen(gain_of, whine_hz=None):
    turn = np.arange(RATE // 4) / RATE
    played = [gain_of(hertz) * np.sin(2 * np.pi * hertz * turn) for hertz in CANDIDATES_HZ]
    heard = np.concatenate([np.zeros(RATE // 5), *played, np.zeros(RATE // 4)])
    heard += np.random.default_rng(0).normal(0, 1e-3, len(heard))
    if whine_hz:
        heard += 0.05 * np.sin(2 * np.pi * whine_hz * np.arange(len(heard)) / RATE)
    return choose_tone(tone_heights(heard, RATE, list(CANDIDATES_HZ)))


def test_the_highest_tone_below_the_laptops_cut_off_is_chosen():
    assert chosen(lambda hertz: 0.1) == 20_000
    assert chosen(lambda hertz: 0.1 if hertz <= 18_500 else 3e-4) == 18_500


def test_a_steady_whine_is_not_taken_for_our_tone():
    with pytest.raises(DeviceError, match="No tone from 17 to 20 kHz"):
        chosen(lambda hertz: 0, whine_hz=19_000)
