import re

import cv2
import numpy as np
import pytest

from calibration.pictures import read_photo
from calibration.survey.apriltags import CORNERS, detect_tags, tag_pattern, unique_tags
from sim.film.optics import rig_camera
from sim.film.scenery import tag_poses


def test_real_photos_give_the_reference_tags(recordings):
    distances = []
    for photo in (recordings / "vision/apriltag").glob("*.jpg"):
        numbers = re.findall(r"[\d.]+", photo.with_suffix(".txt").read_text())
        reference = np.array(numbers, float).reshape(-1, 9)[:, 1:].reshape(-1, 1, 4, 2) - 0.5
        found = np.array([tag.corners for tag in detect_tags(read_photo(photo).image, "tag36h11")])
        distances += list(np.linalg.norm(reference - found, axis=-1).mean(-1).min(1))
    assert len(distances) == 47
    assert np.sum(np.array(distances) < 2) >= 44


@pytest.mark.parametrize("number", [0, 6, 586])
def test_patterns_equal_opencvs(number):
    family = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    theirs = cv2.aruco.generateImageMarker(family, number, 8) > 0
    # OpenCV draws this family upside down.
    assert (tag_pattern("tag36h11", number).cells[1:-1, 1:-1] == np.rot90(theirs, 2)).all()


def test_rendered_corners_are_found_to_a_fraction_of_a_pixel(den):
    camera, poses = rig_camera(den.rig), tag_poses(den.rig)
    found = unique_tags(detect_tags(den.view.image, "tag36h11"))
    errors = [
        corners - camera.project(poses[n].apply(CORNERS * 0.25)) for n, corners in found.items()
    ]
    assert len(found) >= 6
    assert np.median(np.linalg.norm(errors, axis=-1)) < 0.15


def test_a_number_that_shows_twice_is_not_trusted(den):
    twice = np.hstack([den.view.image, den.view.image])
    assert unique_tags(detect_tags(twice, "tag36h11")) == {}
