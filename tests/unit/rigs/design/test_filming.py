import pytest

from rigs import load_rig
from rigs.design.accuracy import path_points
from rigs.design.check import check_rig
from rigs.design.drawing import camera_view
from rigs.design.filming import replanned, walker_in_picture, with_filming
from rigs.design.starter import rectangular_outline, starter_rig
from tests.support.rig_files import problems


@pytest.mark.parametrize("size", [(7, 5), (5, 9), (12, 8)])
def test_the_planned_camera_sees_the_walker_and_its_tags(size):
    rig = with_filming(
        starter_rig("new", rectangular_outline(size), wifi=3, microphones=3, camera=True)
    )
    assert walker_in_picture(rig, rig.camera, path_points(rig)).all()
    assert sum(bool(tag.near) for tag in rig.tags.placed.values()) >= 5


def test_replanning_clears_the_new_furniture_and_changes_nothing_else(tmp_path, xgait):
    extra = (
        "camera: {position: [0.3, 2, 1], host: cam}\n"
        "tags:\n  size: 0.2\n  placed:\n    0: {near: [5.99, 0.5, 0.4]}\n\n"
        "    1: {position: [3, 4.99, 1.5]}\n    9: {marks: wifi/r1, offset: [0, 0.1, 0]}\n"
        "# Mine.\npaths:"
    )
    assert "behind 'desk'" in problems(tmp_path, ("paths:", extra)).errors[0]
    file = tmp_path / "den.yaml"
    before = load_rig(file)
    xgait("rig", "replan", file, "--out", file)
    after = load_rig(file)
    assert check_rig(file).errors == []
    assert "# by the door" in file.read_text() and "# Mine." in file.read_text()
    assert (after.camera.host, after.tags.size, after.wifi) == ("cam", 0.2, before.wifi)
    assert all(after.tags.placed[number] == before.tags.placed[number] for number in (1, 9))
    assert replanned(after, keep_camera=False) == after


def test_the_drawn_view_ends_at_a_partition(tmp_path):
    camera = "camera: {position: [0.3, 2.5, 1], facing: [6, 2.5]}\npaths:"
    wall = "  walls: [{points: [[2, 2.5], [2, 5]]}]\n  furniture:"
    problems(tmp_path, ("paths:", camera), ("  furniture:", wall))
    rig = load_rig(tmp_path / "den.yaml")
    x, y = camera_view(rig, rig.camera, reach=20).T
    assert (x[y > 2.51].max(), x[y < 2.49].max()) == pytest.approx((2, 6))
