import numpy as np

from sim.world import Cue, World
from tests.support.worlds import LABORATORY


def test_a_new_take_fades_in_and_an_empty_room_is_still():
    world, times = World(LABORATORY, 0), np.arange(0, 3, 0.001)
    world.cue(Cue(trial="user1-1-1", at=50, since=1))
    channel = world.response("acoustic/r1", times).ravel()
    assert np.ptp(abs(channel[times < 1])) == 0
    assert abs(np.diff(channel)).max() < 0.02 * abs(channel[-1] - channel[0])


def test_an_emptied_room_is_as_it_was_before_the_take():
    world = World(LABORATORY)
    times = 2 + np.arange(20) / 100
    before = world.response("wifi/r1", times)
    world.cue(Cue(trial="user1-1-1"))
    walking = world.response("wifi/r1", times)
    world.empty(since=3)
    assert not np.allclose(walking, before)
    assert np.array_equal(world.response("wifi/r1", times), walking)
    assert np.array_equal(world.response("wifi/r1", times + 2), before)
