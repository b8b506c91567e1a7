import json

import numpy as np
import pytest

from rigs import XgaitError, load_rig


def test_the_laboratory_has_the_published_geometry(recordings):
    ours, published = load_rig("laboratory"), load_rig(recordings / "six-links/senario_cfg.json")
    assert ours.links() == published.links()
    assert [n for n, path in ours.paths.items() if path.curved] == [6, 7, 8, 9]
    for number, path in published.paths.items():
        np.testing.assert_allclose(ours.paths[number].route(2)[[0, -1]], path.route(2)[[0, -1]])


def test_a_scenario_file_with_an_arc_and_negative_coordinates(tmp_path):
    arc = {"center": [-1, 0], "radius": 2, "start_angle": 0, "end_angle": 90}
    scenario = {
        "wifi": {"Tx_pos": [-1, -1], "Rx_pos": [[0, 2]]},
        "trajectories": [{"id": 3, "type": "arc"}],
    }
    file = tmp_path / "senario_cfg.json"
    file.write_text(json.dumps(scenario))
    with pytest.raises(XgaitError, match=r"trajectories\.0: .*needs center"):
        load_rig(file)
    scenario["trajectories"][0] |= arc
    file.write_text(json.dumps(scenario), encoding="utf-8-sig")
    path = load_rig(file).paths[3]
    assert (path.start(1), path.start(2)) == ((1, 0), (-1, 2))


@pytest.mark.parametrize(
    "folder", ["MeetingRoom", "MeetingRoom-DifferentDays", "MeetingRoom_DifferentDays"]
)
def test_the_downloads_meeting_room_folders_are_one_room(tmp_path, folder):
    scenario = {
        "wifi": {"Tx_pos": [0, 0], "Rx_pos": [[2, 0]]},
        "trajectories": [{"id": 1, "type": "line", "start": [1, 1], "end": [3, 1]}],
    }
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "senario_cfg.json").write_text(json.dumps(scenario))
    assert load_rig(tmp_path / folder / "senario_cfg.json").name == "MeetingRoom"
