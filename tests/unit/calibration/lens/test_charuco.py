import cv2
import numpy as np
import pytest
from cv2 import aruco

from calibration.lens.boards import parse_board

SQUARE_PX = 80


@pytest.mark.parametrize(
    ("dictionary", "marker", "is_legacy", "spec"),
    [
        (aruco.DICT_4X4_50, 0.75, False, "8x6"),
        (aruco.DICT_6X6_250, 0.6, True, "6x8"),
        (aruco.DICT_APRILTAG_36h11, 0.8, False, "7x5"),
    ],
)
def test_part_of_anyones_board_gives_the_true_corners(dictionary, marker, is_legacy, spec):
    board = aruco.CharucoBoard((8, 6), 1.0, marker, aruco.getPredefinedDictionary(dictionary))
    board.setLegacyPattern(is_legacy)
    sheet = board.generateImage((8 * SQUARE_PX, 6 * SQUARE_PX))
    tilt = np.array([[0.95, 0.1, 150], [-0.08, 0.9, 90], [1e-4, -1e-4, 1]])
    photo = cv2.warpPerspective(cv2.blur(sheet, (3, 3)), tilt, (560, 520), borderValue=255)
    finder = parse_board(f"charuco:{spec}:0.03").finder()
    points, pixels = finder(cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR))
    true = cv2.perspectiveTransform(points[None] / 0.03 * SQUARE_PX - 0.5, tilt)[0]
    assert 12 <= len(points) < 35
    assert np.abs(pixels - true).max() < 0.5
