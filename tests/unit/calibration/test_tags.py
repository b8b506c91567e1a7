import re

import cv2
import numpy as np
import pytest

from calibration.pictures import read_photo
from calibration.sheets import printable
from calibration.survey.apriltags import CORNERS, detect_tags, tag_pattern, unique_tags
from rigs import XgaitError, dump_model
from rigs.sections.tags import TagSetup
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


def test_a_tag_is_never_shrunk_to_fit():
    setup = TagSetup(size=0.25, placed={0: {}})
    assert printable(setup, None, None)[1] == "A3"
    with pytest.raises(XgaitError, match="Use --paper a3"):
        printable(setup, None, "letter")


def test_the_sheets_never_replace_a_users_pdf(xgait, tmp_path):
    (pdf := tmp_path / "tags.pdf").write_bytes(b"%PDF mine")
    xgait("calibrate", "tags", "--count", "1", cwd=tmp_path, status=1)
    assert pdf.read_bytes() == b"%PDF mine"
    pdf.unlink()
    xgait("calibrate", "tags", "--count", "1", cwd=tmp_path)
    xgait("calibrate", "tags", "--count", "1", "--size", "0.1", cwd=tmp_path)


def test_a_size_beside_a_rig_is_refused_and_not_ignored(den, xgait, tmp_path):
    (tmp_path / "den.yaml").write_text(dump_model(den.rig))
    run = xgait("calibrate", "tags", "den.yaml", "--size", "0.1", cwd=tmp_path, status=1)
    assert "drop --family, --size" in run.stderr
