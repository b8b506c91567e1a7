import numpy as np
import pytest

from sessions.start_marker import find_marker, marker
from sessions.tone import tone_level


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
@pytest.mark.parametrize("at", [0.01, 0.7123456, 2.5])
def test_the_direct_sound_is_found_before_louder_echoes_and_under_the_tone(rate, at):
    times = np.arange(3 * rate) / rate
    sound = 0.02 * marker(times - at) + 0.03 * marker(times - at - 0.011)
    sound += 0.5 * np.sin(2 * np.pi * 0.4 * rate * times) + 0.1 * np.sin(2 * np.pi * 50 * times)
    sound += np.random.default_rng(0).normal(0, 0.01, len(times))
    assert find_marker(sound, rate) == pytest.approx(at, abs=4e-5)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_found_far_from_the_speaker_in_a_live_room(seed):
    rng, times = np.random.default_rng(seed), np.arange(96_000) / 48_000
    response = rng.normal(size=len(times)) * 10 ** (-3 * times / 0.6) * (times > 0.002)
    response *= 10 ** (15 / 20) / np.linalg.norm(response)
    response[0] = 1
    sound = np.fft.irfft(np.fft.rfft(marker(times - 0.5)) * np.fft.rfft(response))
    sound[80_000:80_500] += rng.normal(0, 300, 500)  # a door, far louder
    assert find_marker(sound + rng.normal(0, 0.3, len(times)), 48_000) == pytest.approx(
        0.5, abs=1e-4
    )


@pytest.mark.parametrize("seconds", [0, 0.1, 20])
def test_noise_claps_and_silence_are_not_the_marker(seconds):
    sound = np.random.default_rng(1).normal(0, 0.002, round(48_000 * seconds))
    assert find_marker(0 * sound, 48_000) is None
    sound[40_000:40_500] *= 400
    sound[100_000:100_001] = 1
    assert find_marker(sound, 48_000) is None


@pytest.mark.parametrize("amplitude", [1, 0.01])
def test_the_tone_level_is_in_decibels_of_full_scale(amplitude):
    noise = np.random.default_rng(2).normal(0, 1e-3, 9600)
    tone = amplitude * np.sin(2 * np.pi * 19_002 * np.arange(9600) / 48_000)
    assert tone_level(tone + noise, 48_000, 19_000).level_db == pytest.approx(
        20 * np.log10(amplitude), abs=0.3
    )
    assert tone_level(tone + noise, 48_000, 19_000).above_noise_db > 40
    assert tone_level(noise, 48_000, 19_000).above_noise_db < 12
