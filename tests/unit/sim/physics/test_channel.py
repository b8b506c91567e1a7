import numpy as np
import pytest

from rigs import path_lengths
from sim.world import Cue
from tests.support.worlds import LABORATORY, cued


@pytest.mark.parametrize("name", ["wifi/r3", "acoustic/r3"])
@pytest.mark.parametrize("repetition", [1, 2])
def test_the_strongest_echo_has_the_doppler_shift_that_geometry_gives(name, repetition):
    trial = f"user1-3-{repetition}"
    world, times = cued(trial), np.arange(1.8, 3.3, 0.001)
    link = next(link for link in LABORATORY.links() if link.name == name)
    lengths = path_lengths(world.scene(Cue(trial=trial)).floor_track(times), link.ends[None])[:, 0]
    channel = world.response(name, times).reshape(len(times), -1)
    # Undoing the pelvis's own phase leaves the trunk's echo at 0 Hz.
    echo = (channel - channel.mean(0)) * np.exp(2j * np.pi * lengths / link.wavelength)[:, None]
    power = (abs(np.fft.fft(echo, axis=0)) ** 2).sum(1)
    rates = np.fft.fftfreq(len(times), 0.001) * link.wavelength
    near = [power[abs(rates - centre) < 0.2].sum() for centre in np.arange(-25, 26) / 5]
    assert abs(np.argmax(near) - 25) <= 1
    assert abs(lengths[-1] - lengths[0]) > 2


@pytest.mark.parametrize("name", ["wifi/r1", "acoustic/r1"])
def test_blocks_of_any_size_and_order_give_one_signal(name):
    times = np.arange(0.5, 2.5, 0.0013)
    whole, world = cued("user1-1-1").response(name, times), cued("user1-1-1")
    blocks = [world.response(name, block) for block in np.array_split(times, 37)[::-1]]
    assert abs(np.concatenate(blocks[::-1]) - whole).max() < 1e-4 * abs(whole).mean()
