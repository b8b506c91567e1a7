import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rigs import Rig, XgaitError, bundled_rigs, load_rig
from rigs.design.accuracy import LINK_NOISE, errors_on_paths, path_points, velocity_errors
from rigs.design.check import check_rig
from rigs.design.drawing import draw_rig
from rigs.design.editing import moved_rig, moved_text
from rigs.design.filming import walker_in_picture, with_filming
from rigs.design.obstacles import obstacles_of
from rigs.design.placement import suggest_positions, usual_spots
from rigs.design.starter import starter_rig
from rigs.design.writing import rig_schema, rig_text
from rigs.geometry.spots import Spot, node_spots
from rigs.loading import rig_file

SOUND = """\
format: 1
name: den
wifi:
  channel: 64
  packet_rate: 1000
  transmitter: {position: [0.5, 0.5, 0.8]}  # by the door
  receivers:
    r1: {position: [3, 0.3, 0.8]}
    r2: {position: [0.3, 3, 0.8]}
acoustic:
  tone: 19000
  sample_rate: 48000
  transmitter: {position: [0.5, 4.5, 0.8]}
  receivers:
    r1: {position: [3, 4.7, 0.8]}
room:
  outline: [[0, 0], [6, 0], [6, 5], [0, 5]]
  furniture:
    - {name: desk, corners: [[4.5, 0], [6, 1]], height: 0.75}
paths:
  1: {points: [[1.5, 1.5], [4, 3.5]]}
"""


def problems(tmp_path, *swaps):
    text = SOUND
    for old, new in swaps:
        assert old in text
        text = text.replace(old, new)
    (file := tmp_path / "den.yaml").write_text(text)
    return check_rig(file)


def test_a_sound_rig_has_no_problems(tmp_path):
    found = problems(tmp_path)
    assert found.errors + found.warnings == []


def test_every_problem_is_reported_at_once_with_its_line_and_key(tmp_path, xgait):
    problems(
        tmp_path,
        ("channel:", "chanel:"),
        ("[3, 0.3, 0.8]", "[300, 30, 80]"),
        ("[0.3, 3, 0.8]", "[-1, 3, 0.8]"),
        ("19000", "25000"),
        ("[4, 3.5]", "[5.5, 0.5]"),
    )
    said = xgait("rig", "check", "den.yaml", status=1, cwd=tmp_path).stderr
    for expected in (
        r":4: wifi.chanel: .*Did you mean 'channel'",
        r":8: wifi.receivers.r1.position: 300 looks like centimetres",
        r":9: wifi.receivers.r2.position: .* 1.00 m outside the room",
        r":11: acoustic.tone: .*Nyquist",
        r":21: paths.1: the path runs through 'desk'",
    ):
        assert re.search(f"error: den.yaml{expected}", said), said


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[3, 0.3, 0.8]", "[3, 0.3, 80]", "r1.position: 80 looks like centimetres"),
        ("[3, 0.3, 0.8]", "[3, 0.3, -1]", "below the floor"),
        ("[3, 0.3, 0.8]", "[3, 0.3, 3.5]", "above the ceiling"),
        ("[3, 0.3, 0.8]", "[5, 0.5, 0.3]", "inside 'desk'"),
        ("height: 0.75", "height: 75", "room.furniture.0: 75 looks like centimetres"),
        ("[6, 0], [6, 5], [0, 5]", "[600, 0], [600, 500], [0, 500]", "room.outline: 600 looks"),
        ("[4, 3.5]", "[400, 350]", "paths.1.points: 400 looks"),
        ("[4, 3.5]", "[4, 5.5]", "leaves the room"),
        ("  furniture:", "  walls: [{points: [[2, 3], [3, 2]]}]\n  furniture:", "a partition"),
        ("paths:", "tags: {size: 0.2, placed: {1: {marks: wifi/r9}}}\npaths:", "no 'wifi/r9'"),
    ],
)
def test_one_mistake_gives_one_error(tmp_path, old, new, expected):
    (error,) = problems(tmp_path, (old, new)).errors
    assert expected in error


def test_weak_geometry_and_shared_places_only_warn(tmp_path, xgait):
    in_line = ("[3, 0.3, 0.8]", "[5.5, 4.5, 0.8]"), ("[0.3, 3, 0.8]", "[0.5, 0.5, 0.5]")
    problems(tmp_path, *in_line, ("[1.5, 1.5], [4, 3.5]", "[1.5, 1.3], [4, 3.3]"))
    said = xgait("rig", "check", tmp_path / "den.yaml").stdout
    assert "wifi/r2 stands with wifi/tx" in said
    assert "the wifi links alone cannot resolve 2-D velocity from (1.5, 1.3) to (4.0, 3.3)" in said


@given(
    st.integers(0, SOUND.count("\n") - 1),
    st.sampled_from(["", " 7", " []", " [[1]]", " {a: b}", " [1, 1]"]),
)
def test_no_malformed_value_breaks_the_check(tmp_path_factory, line, value):
    lines = SOUND.splitlines()
    lines[line] = lines[line].partition(":")[0] + ":" + value
    (file := tmp_path_factory.mktemp("rig") / "den.yaml").write_text("\n".join(lines))
    try:
        load_rig(file)
    except XgaitError as refusal:
        if "not valid YAML" not in str(refusal):
            assert set(str(refusal).splitlines()) <= set(check_rig(file).errors)
    else:
        assert not any("required" in error for error in check_rig(file).errors)


@pytest.mark.parametrize("name", bundled_rigs())
def test_bundled_rigs_pass_and_survive_rewriting(name, tmp_path):
    assert check_rig(rig_file(name)).errors == []
    (file := tmp_path / "copy.yaml").write_text(text := rig_text(rig := load_rig(name)))
    assert load_rig(file) == rig
    jsonschema.validate(json.loads(json.dumps(yaml.safe_load(text))), json.loads(rig_schema()))


@given(st.text(min_size=1, max_size=100))
def test_any_name_stays_a_name(tmp_path_factory, name):
    (file := tmp_path_factory.mktemp("rig") / "a.yaml").write_bytes(
        rig_text(Rig(format=1, name=name)).encode()
    )
    assert load_rig(file).name == name


def test_the_schema_refuses_a_mistyped_key():
    data = json.loads(json.dumps(yaml.safe_load(SOUND.replace("height", "hight"))))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json.loads(rig_schema()))


@pytest.mark.parametrize(
    ("size", "wifi", "microphones"), [((3, 3), 2, 0), ((5, 9), 0, 4), ((20, 12), 6, 3)]
)
def test_new_rigs_pass_the_check(tmp_path, size, wifi, microphones):
    rig = with_filming(starter_rig("new", size, wifi=wifi, microphones=microphones, camera=True))
    (file := tmp_path / "new.yaml").write_text(rig_text(rig))
    assert check_rig(file).errors == []
    assert len(load_rig(file).links()) == wifi + microphones


@pytest.mark.parametrize("size", [(7, 5), (5, 9), (12, 8)])
def test_the_planned_camera_sees_the_walker_and_its_tags(size):
    rig = with_filming(starter_rig("new", size, wifi=3, microphones=3, camera=True))
    assert walker_in_picture(rig, rig.camera, path_points(rig)).all()
    assert sum(bool(tag.near) for tag in rig.tags.placed.values()) >= 5


def test_a_camera_that_misses_the_feet_is_a_warning(tmp_path):
    camera = "camera: {position: [4.5, 4, 1], facing: [1.5, 1.5, 1]}\npaths:"
    (warning,) = problems(tmp_path, ("paths:", camera)).warnings
    assert "paths.1: the camera may miss the walker's feet" in warning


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


def test_velocity_error_is_that_of_least_squares():
    near = {"r1": {"position": [-0.5, 0]}, "r2": {"position": [0, -0.5]}}
    wifi = {"channel": 64, "packet_rate": 1000, "transmitter": near["r1"], "receivers": near}
    (error,) = velocity_errors(Rig(format=1, name="a", wifi=wifi), np.zeros((1, 2)))["wifi"]
    solver = np.linalg.pinv([[2, 0], [1, 1]])
    assert error == pytest.approx(LINK_NOISE * np.linalg.norm(solver), rel=0.02)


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
    (file := tmp_path / "den.yaml").write_text(SOUND)
    spots = [(0.3, 0.3), (3, 0.3), (5.7, 2.5), (3, 4.7), (0.3, 2.5), (5.7, 4.7)]
    options = [f"--spot={x},{y}" for x, y in spots]
    assert "no room" in xgait("rig", "suggest", file, *options[:3], status=1).stderr
    xgait("rig", "suggest", file, *options, "--out", file)
    assert (
        len({spot.position[:2] for spot in node_spots(load_rig(file)).values()} & set(spots)) == 5
    )
    assert "# by the door" in file.read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_editing_changes_the_numbers_and_nothing_else(tmp_path, encoding):
    text = SOUND.replace(
        "r1: {position: [3, 0.3, 0.8]}", "R1:\n      Position:\n      - 3  # é\n      - 0.3"
    )
    (file := tmp_path / "den.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    moves = [
        Spot(("wifi", "receivers", "r1", "position"), (3.1, 0.25, 0.9)),
        Spot(("paths", 1, "points", 1), (4.2, 3.5)),
    ]
    text = text.replace("- 3  #", "- 3.1  #").replace("- 0.3", "- 0.25\n      - 0.9")
    expected = text.replace("[4, 3.5]", "[4.2, 3.5]").replace("\n", "\r\n")
    assert moved_text(file, moves) == expected.encode(encoding)


def test_a_position_shared_by_an_anchor_does_not_drag_the_other_along(tmp_path):
    text = SOUND.replace("[3, 0.3, 0.8]", "&shelf [3, 0.3, 0.8]").replace("[3, 4.7, 0.8]", "*shelf")
    (file := tmp_path / "den.yaml").write_text(text)
    with pytest.raises(XgaitError, match="anchors"):
        moved_text(file, [Spot(("wifi", "receivers", "r1", "position"), (2, 0.3, 0.8))])


def test_show_draws_each_modality_and_the_fusion(xgait, tmp_path):
    xgait("rig", "show", "home", "--out", tmp_path / "home.svg")
    for name, error in errors_on_paths(load_rig("home")).items():
        assert f"{error:.2f} m/s on the paths" in (tmp_path / "home.svg").read_text(), name
    for rig in (load_rig("fr3-lab"), Rig(format=1, name=r"$\bare$")):
        assert draw_rig(rig, Path("plan.PNG")).startswith(b"\x89PNG")


def test_show_replaces_its_own_drawing_and_never_the_users(xgait, tmp_path):
    (picture := tmp_path / "fr3-lab.png").write_bytes(b"a photo of the room")
    assert "will not be replaced" in xgait("rig", "show", "fr3-lab", cwd=tmp_path, status=1).stderr
    assert picture.read_bytes() == b"a photo of the room"
    picture.unlink()
    xgait("rig", "show", "fr3-lab", cwd=tmp_path)
    first = picture.read_bytes()
    (tmp_path / "bare.yaml").write_text("format: 1\nname: bare\n")
    xgait("rig", "show", "bare.yaml", "--out", picture, cwd=tmp_path)
    assert picture.read_bytes() != first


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
