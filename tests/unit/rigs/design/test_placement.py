import numpy as np
import pytest

from rigs import load_rig
from rigs.design.accuracy import errors_on_paths
from rigs.design.check import check_rig
from rigs.design.editing import moved_rig
from rigs.design.obstacles import obstacles_of
from rigs.design.placement import suggest_positions, usual_spots
from rigs.design.writing import rig_text
from rigs.geometry.spots import node_spots
from tests.support.rig_files import VALID_RIG


@pytest.mark.parametrize("name", ["laboratory", "home"])
def test_suggestions_lower_the_error_and_can_be_built(name, tmp_path):
    rig = load_rig(name)
    better = moved_rig(rig, suggest_positions(rig, usual_spots(rig), keep=["wifi/r3"]))
    before, after = errors_on_paths(rig), errors_on_paths(better)
    assert after["fused"] < before["fused"]
    assert after["wifi"] * after["acoustic"] < 0.9 * before["wifi"] * before["acoustic"]
    (file := tmp_path / "better.yaml").write_text(rig_text(better))
    assert check_rig(file).errors == []
    walls = [each for each in obstacles_of(rig.room) if each.kind != "furniture"]
    for node, spot in node_spots(better).items():
        if spot != node_spots(rig)[node]:
            assert node != "wifi/r3"
            assert min(wall.distance(np.array(spot.position[:2])) for wall in walls) < 0.32


def test_suggest_uses_only_the_spots_given_and_edits_in_place(xgait, tmp_path):
    (file := tmp_path / "den.yaml").write_text(VALID_RIG)
    spots = [(0.3, 0.3), (3, 0.3), (5.7, 2.5), (3, 4.7), (0.3, 2.5), (5.7, 4.7)]
    options = [f"--spot={x},{y}" for x, y in spots]
    assert "no room" in xgait("rig", "suggest", file, *options[:3], status=1).stderr
    xgait("rig", "suggest", file, *options, "--out", file)
    assert (
        len({spot.position[:2] for spot in node_spots(load_rig(file)).values()} & set(spots)) == 5
    )
    assert "# by the door" in file.read_text()
