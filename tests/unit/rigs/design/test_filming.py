import pytest

from rigs.design.accuracy import path_points
from rigs.design.filming import walker_in_picture, with_filming
from rigs.design.starter import starter_rig


@pytest.mark.parametrize("size", [(7, 5), (5, 9), (12, 8)])
def test_the_planned_camera_sees_the_walker_and_its_tags(size):
    rig = with_filming(starter_rig("new", size, wifi=3, microphones=3, camera=True))
    assert walker_in_picture(rig, rig.camera, path_points(rig)).all()
    assert sum(bool(tag.near) for tag in rig.tags.placed.values()) >= 5
