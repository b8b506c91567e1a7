import numpy as np
import pytest

from sim.hardware.clock import DeviceClock
from sim.hardware.soundcard import SoundCard
from tests.support.worlds import cued


def test_the_tone_shows_both_sound_cards_clock_errors():
    world = cued("user1-empty-1")
    card = SoundCard(world, "r1", 0.0, DeviceClock(0, 100))
    samples = np.concatenate([card.record(first, 1000) for first in range(0, 96_000, 1000)])
    spectrum = abs(np.fft.rfft(samples * np.hanning(len(samples)), 1_920_000))
    heard = 19_000 * world.clock("acoustic/tx").rate / 1.0001
    assert spectrum.argmax() / 40 == pytest.approx(heard, abs=0.05)
    beside = spectrum[(abs(np.arange(len(spectrum)) / 40 - heard) > 20)].max()
    assert beside < spectrum.max() / 20, "blocks do not join"


def test_a_cue_arrives_at_the_speed_of_sound():
    card = SoundCard(cued("user1-empty-1"), "r2", 0.0)
    samples = card.record(0, 4800, level=0, sound=lambda times: 1.0 * (times >= 0.01))
    assert np.argmax(samples > 0.04) / 48_000 - 0.01 == pytest.approx(3.536 / 343, abs=5e-5)
