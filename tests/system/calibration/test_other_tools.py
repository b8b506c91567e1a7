"""Calibrating with a phone's pictures, and with boards and tags that other tools drew."""

import numpy as np
import pytest

from calibration.lens.boards import parse_board
from calibration.lens.intrinsics import calibrate_lens
from calibration.orientation import turned, turned_lens
from calibration.pictures import Picture
from calibration.survey.apriltags import detect_tags
from calibration.survey.survey import survey_room
from rigs import XgaitError
from sim.film.photos import board_photos


@pytest.mark.parametrize("turns", [1, 2])
def test_a_camera_that_hangs_any_way_round_is_solved_upright(den, turns):
    def stored(picture):
        return Picture(picture.name, turned(picture.image, -turns), turns)

    lens = turned_lens(den.lens, -turns)
    found = survey_room(den.rig, [lens], stored(den.view), map(stored, den.photos)).calibration
    wanted = den.survey.calibration
    assert found.intrinsics.resolution == wanted.intrinsics.resolution
    assert (*found.position, *found.rotation) == pytest.approx(
        (*wanted.position, *wanted.rotation), abs=0.01
    )


def test_the_board_that_we_print_gives_the_true_focal_length(den):
    board = parse_board("charuco:7x5:0.03")
    fit = calibrate_lens(board_photos(den.rig, count=7, board=board), board)
    focal = den.lens.camera_matrix[0][0]
    assert fit.intrinsics.camera_matrix[0][0] == pytest.approx(focal, rel=0.015)


@pytest.mark.parametrize(("corners", "said"), [(2, "upside down, as OpenCV 4"), (1, "on its side")])
def test_tags_that_are_all_turned_get_one_line(den, monkeypatch, corners, said):
    def as_if_turned(image, family):
        found = detect_tags(image, family)
        return [tag._replace(corners=np.roll(tag.corners, corners, 0)) for tag in found]

    monkeypatch.setattr("calibration.survey.survey.detect_tags", as_if_turned)
    with pytest.raises(XgaitError, match=said) as refusal:
        survey_room(den.rig, [den.lens], den.view, den.photos[::2])
    assert "\n" not in str(refusal.value)
