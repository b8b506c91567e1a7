import cv2
import numpy as np
import pytest

from sim.film.optics import rig_camera


def test_projection_equals_opencv_and_rays_undo_it(den):
    camera = rig_camera(den.rig)
    points = np.random.default_rng(0).uniform((0, 0, 0), (3, 4, 2), (200, 3))
    points = points[camera.sees(points)]
    turn, shift = cv2.Rodrigues(camera.rotation.T)[0], -camera.position @ camera.rotation
    lens = np.array(den.lens.camera_matrix), np.array(den.lens.distortion)
    expected = cv2.projectPoints(points, turn, shift, *lens)[0].reshape(-1, 2)
    assert len(points) > 100
    assert camera.project(points) == pytest.approx(expected, abs=1e-6)
    floor = points * (1, 1, 0)
    assert camera.floor_points(camera.project(floor)) == pytest.approx(floor[:, :2], abs=1e-4)
    assert not camera.sees(2 * camera.position - points).any()
