"""ChArUco boards, whose markers name each corner, so that part of a board is enough."""

from itertools import product

import cv2
import numpy as np
from cv2 import aruco

from calibration.pictures import shrink

DICTIONARIES = (
    aruco.DICT_4X4_1000,
    aruco.DICT_5X5_1000,
    aruco.DICT_6X6_1000,
    aruco.DICT_7X7_1000,
    aruco.DICT_ARUCO_ORIGINAL,
    aruco.DICT_APRILTAG_36h11,
    aruco.DICT_APRILTAG_25h9,
    aruco.DICT_APRILTAG_16h5,
    aruco.DICT_ARUCO_MIP_36h12,
)
"""OpenCV's smaller ArUco dictionaries are the beginnings of these."""
PRINTED_DICTIONARY = aruco.DICT_5X5_1000
PRINTED_CELLS = 9
"""Cells across a square that we print: a marker of 7, with white all round."""
MAX_SQUARES = 2000
"""Every other square holds one of a dictionary's 1,000 markers."""

# These limits are chosen.
SEARCH_WIDTH = 2000
MIN_MARKERS = 8
"""This many markers tell which dictionary and layout a board has."""
MAX_LAYOUT_ERROR = 0.2
"""In squares. It leaves room for a lens's distortion."""
MIN_AGREEING = 0.8
MIN_CORNERS = 8


def printed_cells(columns: int, rows: int) -> np.ndarray:
    """Return the board that we print as (row, column) cells, True where white."""
    dictionary = aruco.getPredefinedDictionary(PRINTED_DICTIONARY)
    marker = PRINTED_CELLS - 2
    board = aruco.CharucoBoard((columns, rows), PRINTED_CELLS, marker, dictionary)
    return board.generateImage((columns * PRINTED_CELLS, rows * PRINTED_CELLS)) > 0


class CharucoFinder:
    """Finds a board's corners. The first clear picture tells its dictionary and layout."""

    def __init__(self, columns: int, rows: int) -> None:
        self._squares = columns, rows
        self._board: aruco.CharucoBoard | None = None

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the corners seen in a grey image: in squares on the board, and in pixels."""
        small = shrink(image, SEARCH_WIDTH)
        self._board = self._board or self._identify(small)
        if not self._board:
            return None
        corners, numbers, _, _ = aruco.CharucoDetector(self._board).detectBoard(small)
        if numbers is None or len(numbers) < MIN_CORNERS:
            return None
        points = np.array(self._board.getChessboardCorners())[numbers.ravel().astype(int), :2]
        if min(len(np.unique(axis.round())) for axis in points.T) < 3:
            return None  # a strip says little about the board's tilt
        pixels = (corners.reshape(-1, 2) + 0.5) * (image.shape[1] / small.shape[1]) - 0.5
        gaps = np.linalg.norm(pixels[:, None] - pixels, axis=-1)
        spacing = np.median(np.sort(gaps)[:, 1])
        # The window stays within the white round the markers, whose edges would pull the corner.
        half = max(int(spacing * (1 - self._board.getMarkerLength()) / 2), 2)
        stop = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 1e-3)
        start = pixels.astype(np.float32).reshape(-1, 1, 2)
        return points, cv2.cornerSubPix(image, start, (half, half), (-1, -1), stop).reshape(-1, 2)

    def _identify(self, image: np.ndarray) -> aruco.CharucoBoard | None:
        """Return the board, of unit squares, that the most markers in a picture agree with."""
        best = None
        most = MIN_MARKERS - 1
        for name in DICTIONARIES:
            dictionary = aruco.getPredefinedDictionary(name)
            corners, numbers, _ = aruco.ArucoDetector(dictionary).detectMarkers(image)
            if numbers is None or len(numbers) <= most:
                continue
            markers = np.reshape(corners, (-1, 4, 2))
            for size, is_legacy in product(self._sizes(), (False, True)):
                if size[0] * size[1] // 2 > len(dictionary.bytesList):
                    continue
                trial = _unit_board(size, 0.5, dictionary, is_legacy)
                count, side = _agreement(trial, markers, numbers.ravel())
                if count > most and count >= MIN_AGREEING * len(markers) and 0 < side < 1:
                    best = _unit_board(size, side, dictionary, is_legacy)
                    most = count
        return best

    def _sizes(self) -> list[tuple[int, int]]:
        """Return the board's size, also as it is if the user turned it or counted inner corners."""
        columns, rows = self._squares
        return [(columns, rows), (rows, columns), (columns + 1, rows + 1), (rows + 1, columns + 1)]


def _unit_board(
    size: tuple[int, int], marker: float, dictionary: aruco.Dictionary, is_legacy: bool
) -> aruco.CharucoBoard:
    board = aruco.CharucoBoard(size, 1.0, marker, dictionary)
    board.setLegacyPattern(is_legacy)  # before OpenCV 4.6, even rows began with a white square
    return board


def _agreement(
    board: aruco.CharucoBoard, markers: np.ndarray, numbers: np.ndarray
) -> tuple[int, float]:
    """Return how many markers lie where a board has them, and their side in squares."""
    places = np.array(board.getObjPoints())[..., :2].mean(1)
    known = numbers < len(places)
    if known.sum() < MIN_MARKERS:
        return 0, 0.0
    seen = markers[known]
    to_board, agreeing = cv2.findHomography(
        seen.mean(1), places[numbers[known]], cv2.RANSAC, MAX_LAYOUT_ERROR
    )
    if to_board is None:
        return 0, 0.0
    flat = cv2.perspectiveTransform(seen, to_board)
    edges = np.roll(flat, 1, axis=1) - flat
    # Another width numbers the same markers as a sheared board, on which they are not square.
    if np.median(np.abs(edges).min(-1)) > MAX_LAYOUT_ERROR / 2:
        return 0, 0.0
    return int(agreeing.sum()), float(np.median(np.linalg.norm(edges, axis=-1)))
