import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs import XgaitError, load_rig
from rigs.design.check import check_rig
from tests.support.rig_files import VALID_RIG, problems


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
    st.integers(0, VALID_RIG.count("\n") - 1),
    st.sampled_from(["", " 7", " []", " [[1]]", " {a: b}", " [1, 1]"]),
)
def test_no_malformed_value_breaks_the_check(tmp_path_factory, line, value):
    lines = VALID_RIG.splitlines()
    lines[line] = lines[line].partition(":")[0] + ":" + value
    (file := tmp_path_factory.mktemp("rig") / "den.yaml").write_text("\n".join(lines))
    try:
        load_rig(file)
    except XgaitError as refusal:
        if "not valid YAML" not in str(refusal):
            assert set(str(refusal).splitlines()) <= set(check_rig(file).errors)
    else:
        assert not any("required" in error for error in check_rig(file).errors)


def test_a_camera_that_misses_the_feet_is_a_warning(tmp_path):
    camera = "camera: {position: [4.5, 4, 1], facing: [1.5, 1.5, 1]}\npaths:"
    (warning,) = problems(tmp_path, ("paths:", camera)).warnings
    assert "paths.1: the camera may miss the walker's feet" in warning


@pytest.mark.parametrize(
    ("placed", "expected"),
    [
        ("0: {near: [2, 5, 1.6]}, 1: {position: [2.1, 5, 1.6]}", "tag 0 is on the same spot"),
        ("0: {mount: floor, near: [1.5, 1.5]}, 1: {mount: floor, marks: paths/1/start}", "same"),
        ("0: {near: [5.2, 0.01, 0.4]}", "behind 'desk'"),
        ("0: {mount: floor, position: [5.2, 0.5]}", "under 'desk'"),
        ("0: {near: [2, 5, 1.6]}, 1: {near: [2, 5, 0.5]}", None),
        ("0: {near: [5.2, 0.01, 1.2]}", None),
        ("0: {near: [5.2, 1.01, 0.4]}", None),
    ],
)
def test_a_tag_needs_a_free_spot_of_its_own(tmp_path, placed, expected):
    tags = f"tags: {{size: 0.25, placed: {{{placed}}}}}\npaths:"
    errors = problems(tmp_path, ("paths:", tags)).errors
    assert [expected in error for error in errors] == ([True] if expected else [])


@pytest.mark.parametrize(
    ("second", "warnings"),
    [
        ("serial_port: /dev/ttyUSB1", 1),
        ("serial_port: /dev/ttyUSB0, host: corner", 0),
        ("serial_port: /dev/serial/by-path/usb-0", 0),
    ],
)
def test_boards_that_could_swap_their_ports_get_a_warning(tmp_path, second, warnings):
    found = problems(
        tmp_path,
        ("channel:", "card: esp32\n  channel:"),
        ("[3, 0.3, 0.8]", "[3, 0.3, 0.8], serial_port: /dev/ttyUSB0"),
        ("[0.3, 3, 0.8]", f"[0.3, 3, 0.8], {second}"),
    )
    assert found.errors == []
    assert sum("r1 and r2 swap ports" in warning for warning in found.warnings) == warnings
