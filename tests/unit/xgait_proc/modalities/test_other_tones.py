import numpy as np
import pytest

from tests.support.signals import SOUND, ridge_of, tone
from xgait_proc.dsp.presence import MOVING_DB, motion_level
from xgait_proc.modalities.acoustic.demodulation import Sound
from xgait_proc.modalities.acoustic.spectrum import acoustic_spectrum

RATE = 48_000
TIMES = np.arange(2 * RATE) / RATE


def spectrum_of(samples):
    return acoustic_spectrum(Sound(np.float32(samples), RATE), SOUND, tone_hz=19_000)


@pytest.mark.parametrize("plcr", [-2.4, -1.0, 0.7, 2.6])
@pytest.mark.parametrize(
    "offsets", [(0, 200, 400, 600), (-320, -160, 0, 160), (-350, 0, 350), (-150, 0), (0, 170, 410)]
)
def test_a_row_of_tones_shows_one_echo(offsets, plcr):
    samples = sum(tone(plcr * TIMES, hertz=19_001 + hz, seed=n) for n, hz in enumerate(offsets))
    spectrum = spectrum_of(samples)
    np.testing.assert_allclose(ridge_of(spectrum), plcr, atol=0.07)
    power = spectrum.power[10:-10].mean(0)
    assert power[np.abs(spectrum.rates - plcr) > 0.6].max() < 0.05 * power.max()


def test_a_tone_that_the_room_fades_is_still_one_of_the_row():
    samples = sum(tone(-TIMES, hertz=19_000 + hz) for hz in (0, 200, 400, 600))
    samples -= 0.28 * np.cos(2 * np.pi * 19_600 * TIMES)
    np.testing.assert_allclose(ridge_of(spectrum_of(samples)), -1, atol=0.07)


@pytest.mark.parametrize(("amplitude", "seconds"), [(0.3, 2), (0.01, 5)])
@pytest.mark.parametrize("plcr", [-2.5, 1.2])
def test_a_whine_is_notched_and_hides_no_echo(amplitude, seconds, plcr):
    times = np.arange(seconds * RATE) / RATE
    lengths = plcr * (np.clip(times, 0.3, seconds - 0.3))
    spectrum = spectrum_of(tone(lengths) + amplitude * np.cos(2 * np.pi * 19_093.3 * times))
    np.testing.assert_allclose(ridge_of(spectrum, 0.5, -0.5), plcr, atol=0.07)


def test_several_tones_in_a_still_room_show_no_motion():
    samples = sum(tone(0 * TIMES, hertz=19_000 + hz, seed=hz) for hz in range(0, 1000, 100))
    assert motion_level(spectrum_of(samples)).max() < MOVING_DB
