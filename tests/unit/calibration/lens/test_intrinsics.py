from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from calibration.lens.boards import parse_board
from calibration.lens.intrinsics import calibrate_lens
from calibration.pictures import Picture, read_pictures, save_clip, save_picture
from rigs import XgaitError, dump_model
from sim.film.photos import BOARD, board_photos


@pytest.fixture(scope="module")
def boards(den):
    return list(board_photos(den.rig, count=8))


def test_real_chessboards_give_opencvs_focal_length(recordings, xgait, tmp_path):
    photos, out = recordings / "vision/chessboard", tmp_path / "camera.yaml"
    xgait(
        "calibrate", "intrinsics", photos / "left*.jpg", "--board", "chess:9x6:0.025", "--out", out
    )
    matrix = np.array(yaml.safe_load(out.read_text())["camera_matrix"])
    assert matrix.diagonal() == pytest.approx([535.9, 535.9, 1], rel=0.01)
    assert matrix[:2, 2] == pytest.approx([342.3, 235.6], abs=3)


@pytest.mark.parametrize("spec", ["circles:11x8:0.0215", "asymmetric:6x7:0.02"])
def test_circle_grids_give_the_true_focal_length(den, spec):
    board = parse_board(spec)
    fit = calibrate_lens(board_photos(den.rig, count=7, board=board), board)
    assert fit.intrinsics.camera_matrix[0][0] == pytest.approx(
        den.lens.camera_matrix[0][0], rel=0.01
    )


def test_a_clip_serves_like_photos(den, boards, tmp_path):
    save_clip(tmp_path / "board.MP4", ((i / 30, picture.image) for i, picture in enumerate(boards)))
    fit = calibrate_lens(read_pictures([tmp_path]), BOARD)
    assert fit.views == len(boards)
    assert np.array(fit.intrinsics.camera_matrix) == pytest.approx(
        np.array(den.lens.camera_matrix), abs=3
    )


def test_a_bent_view_is_left_out(den, boards):
    y, x = np.indices(boards[0].image.shape[:2], np.float32)
    bent = cv2.remap(boards[0].image, x + 3 * np.sin(y / 25), y, cv2.INTER_LINEAR)
    fit = calibrate_lens([*boards, Picture("bent", bent)], BOARD)
    assert list(fit.skipped) == ["bent"]
    assert fit.intrinsics.reprojection_px < 0.1


def test_sets_that_cannot_give_a_lens_are_refused(boards):
    with pytest.raises(XgaitError, match="too alike"):
        calibrate_lens([replace(boards[0], name=str(i)) for i in range(6)], BOARD)
    with pytest.raises(XgaitError, match="inner corners"):
        calibrate_lens(boards[:2], parse_board("chess:10x7:0.025"))
    with pytest.raises(XgaitError, match="small is 400x225"):
        calibrate_lens([boards[0], Picture("small", boards[1].image[::2, ::2])], BOARD)


def test_a_result_never_replaces_another_kind_of_file(boards, xgait, tmp_path):
    save_picture(tmp_path / "a.jpg", boards[0].image)
    (rig := tmp_path / "rig.yaml").write_text("name: mine\n")
    run = xgait("calibrate", "intrinsics", tmp_path, "--board", BOARD, "--out", rig, status=1)
    assert "holds no intrinsics" in run.stderr
    assert rig.read_text() == "name: mine\n"


def test_a_lens_replaces_only_xgaits_own_for_the_same_resolution(den, boards, xgait, tmp_path):
    for picture in boards:
        save_picture(tmp_path / picture.name, picture.image)
    command = ("calibrate", "intrinsics", "board", "--board", BOARD)
    file = tmp_path / "camera.yaml"
    fitted = den.lens.model_copy(update={"reprojection_px": 0.123})
    stills = fitted.model_copy(update={"resolution": (6000, 4000)})
    for text, reason in [
        ("# From MATLAB.\n" + dump_model(fitted), "not written by xgait"),
        (dump_model(stills), "holds the lens for 6000x4000"),
    ]:
        file.write_text(text)
        assert reason in xgait(*command, cwd=tmp_path, status=1).stderr
        assert file.read_text() == text
    file.unlink()
    xgait(*command, cwd=tmp_path)
    xgait(*command, cwd=tmp_path)
