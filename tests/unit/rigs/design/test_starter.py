import json

import pytest

from rigs import load_rig
from rigs.design.check import check_rig
from rigs.design.filming import with_filming
from rigs.design.starter import rectangular_outline, starter_rig
from rigs.design.writing import rig_text


@pytest.mark.parametrize(
    ("size", "wifi", "microphones"), [((3, 3), 2, 0), ((5, 9), 0, 4), ((20, 12), 6, 3)]
)
def test_new_rigs_pass_the_check(tmp_path, size, wifi, microphones):
    rig = with_filming(
        starter_rig(
            "new", rectangular_outline(size), wifi=wifi, microphones=microphones, camera=True
        )
    )
    (file := tmp_path / "new.yaml").write_text(rig_text(rig))
    assert check_rig(file).errors == []
    assert len(load_rig(file).links()) == wifi + microphones


def test_new_asks_copies_and_never_overwrites(xgait, tmp_path):
    xgait("rig", "new", "a.yaml", input="6x4\n2\n0\nn\n", cwd=tmp_path)
    assert [link.name for link in load_rig(tmp_path / "a.yaml").links()] == ["wifi/r1", "wifi/r2"]
    scenario = {
        "wifi": {"Tx_pos": [0, 0], "Rx_pos": [[2, 0], [0, 2]]},
        "trajectories": [{"id": 3, "type": "line", "start": [1, 1], "end": [3, 2]}],
    }
    (tmp_path / "senario_cfg.json").write_text(json.dumps(scenario))
    xgait("rig", "new", "b.yaml", "--from", "senario_cfg.json", cwd=tmp_path)
    assert load_rig(tmp_path / "b.yaml").path(3).points == ((1, 1), (3, 2))
    assert (
        "exists" in xgait("rig", "new", "b.yaml", "--from", "home", status=1, cwd=tmp_path).stderr
    )
    assert load_rig(tmp_path / "b.yaml").room is None


def test_new_keeps_a_schema_that_it_did_not_write(xgait, tmp_path):
    (schema := tmp_path / "rig.schema.json").write_text("{}")
    assert "kept" in xgait("rig", "new", "a.yaml", "--from", "home", cwd=tmp_path).stdout
    assert schema.read_text() == "{}"


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("new a.yaml --from home --resolution 960x540", "--resolution"),
        ("suggest home --spot 1,1 --within 1", "--within"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(xgait, tmp_path, arguments, option):
    assert option in xgait("rig", *arguments.split(), cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(
    "outline", ["0,0 8,0 8,4 5,4 5,7 0,7", "[[-2, 1], [7, 1], [5, 6], [-1, 7]]"]
)
def test_a_room_of_any_shape_gets_a_sound_rig(xgait, tmp_path, outline):
    xgait("rig", "new", tmp_path / "a.yaml", f"--outline={outline}", "--microphones", 0)
    assert check_rig(tmp_path / "a.yaml").errors == []


@pytest.mark.parametrize(
    ("outline", "complaint"),
    [("0,0 8,5 8,0 0,5", "cross"), ("0,0 9,0 9,2 0,2", "No square"), ("0,0 800,0 0,500", "metres")],
)
def test_an_impossible_outline_is_refused(xgait, tmp_path, outline, complaint):
    said = xgait("rig", "new", tmp_path / "a.yaml", "--outline", outline, status=1).stderr
    assert complaint in said
