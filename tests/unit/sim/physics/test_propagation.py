import numpy as np
import pytest

from rigs import in_space
from sim.physics.propagation import NodeSources
from sim.physics.surroundings import RoomSurfaces
from sim.world import World
from tests.support.worlds import LABORATORY, changed


def test_furniture_shadows_sound_more_than_radio_and_only_below_its_top():
    box = {"name": "chest", "corners": [(1.5, 1.5), (2, 3)], "height": 1.0}
    rig = changed(LABORATORY, "room", furniture=[box])
    behind = np.array([[3.5, 2.3, 0.4], [3.5, 2.3, 2.6]])
    shares = {}
    for name in ("wifi/r3", "acoustic/r3"):
        physics, rng = World(rig).physics(name), np.random.default_rng(0)
        sources = NodeSources(
            physics.receiver, RoomSurfaces(rig, None), physics.medium, behind, rng
        )
        shares[name] = sources.clearance(behind)[:, 0]
    assert shares["acoustic/r3"][0] < 0.1 < 0.4 < shares["wifi/r3"][0] < 0.6
    assert min(shares["acoustic/r3"][1], shares["wifi/r3"][1]) > 0.95


def test_walls_mirror_a_node_and_the_speaker_is_weak_behind():
    physics, rng = World(LABORATORY).physics("acoustic/r1"), np.random.default_rng(0)
    room, port = RoomSurfaces(LABORATORY, None), physics.transmitter
    sources = NodeSources(port, room, physics.medium, in_space([[3, 2]]), rng)
    images = sources.table["position"][sources.is_image].round(6).tolist()
    assert all(image in images for image in ([0.5, 3.5, -0.8], [-2.9, 3.5, 0.8], [0.5, 7.3, 0.8]))
    ahead, behind = (sources.strength(side * 2 * port.aim[None])[0] for side in (1, -1))
    assert ahead == pytest.approx(0.5 * 10 ** (-0.96 / 20), rel=0.03)
    assert behind < ahead / 10
