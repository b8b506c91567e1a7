"""Calibration boards: chessboards, ChArUco boards and grids of circles."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from calibration.lens.charuco import MAX_SQUARES, PRINTED_CELLS, CharucoFinder, printed_cells
from calibration.pictures import grey, shrink
from rigs import XgaitError

SEARCH_WIDTH = 1280
"""Chessboards are searched for at this width in pixels, and refined at the picture's own."""
CIRCLE_RADIUS = 0.3
"""A circle's radius as a share of the pitch (chosen)."""
CORNER_WINDOW = 0.35
"""A corner is refined within this share of the least spacing, clear of the next one (chosen)."""

_SPEC = re.compile(r"(chess|charuco|circles|asymmetric):(\d{1,2})[x×](\d{1,2}):(\d*\.?\d+)")  # noqa: RUF001

BoardView = tuple[np.ndarray, np.ndarray]
"""The points that one picture shows, as (point, xy): in metres on the board, and in pixels."""


@dataclass(frozen=True)
class Board:
    """A calibration target. Its `kind` is `chess`, `charuco`, `circles` or `asymmetric`."""

    kind: str
    columns: int
    rows: int
    """These count a chessboard's inner corners, a ChArUco board's squares, or circles."""
    pitch: float
    """Metres between neighbours, or between the rows of an asymmetric grid."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.columns}x{self.rows}:{self.pitch:g}"

    @property
    def points(self) -> np.ndarray:
        """The corners or centres in metres, row by row, (point, xy)."""
        row, column = np.divmod(np.arange(self.rows * self.columns), self.columns)
        across = 2 * column + row % 2 if self.kind == "asymmetric" else column
        return np.column_stack([across, row]) * self.pitch

    @property
    def cell(self) -> float | None:
        """The size in metres of the square cells that the board is made of, if it is."""
        return {"chess": self.pitch, "charuco": self.pitch / PRINTED_CELLS}.get(self.kind)

    def sheet(self, cell: float) -> np.ndarray:
        """Return the board and its margin as (row, column) cells of a size, True where white."""
        if self.kind == "charuco":
            cells = np.pad(
                printed_cells(self.columns, self.rows), PRINTED_CELLS, constant_values=True
            )
            scale = self.pitch / PRINTED_CELLS / cell
            rows, columns = ((np.arange(round(n * scale)) + 0.5) / scale for n in cells.shape)
            return cells[np.ix_(rows.astype(int), columns.astype(int))]
        margin = self.pitch * (2 if self.kind == "chess" else 1)
        x, y = np.meshgrid(
            *(np.arange(cell / 2 - margin, end + margin, cell) for end in self.points.max(0))
        )
        if self.kind == "chess":
            column, row = np.floor(np.array([x, y]) / self.pitch) + 1
            on_board = (column >= 0) & (column <= self.columns) & (row >= 0) & (row <= self.rows)
            return ~on_board | ((column + row) % 2 == 1)
        gaps = KDTree(self.points).query(np.dstack([x, y]))[0]
        return gaps > CIRCLE_RADIUS * self.pitch

    def finder(self) -> Callable[[np.ndarray], BoardView | None]:
        """Return a function that finds the board in each of a set of BGR pictures."""
        charuco = CharucoFinder(self.columns, self.rows)

        def find_part(image: np.ndarray) -> BoardView | None:
            found = charuco(grey(image))
            return (found[0] * self.pitch, found[1]) if found else None

        def find_whole(image: np.ndarray) -> BoardView | None:
            pixels = self.find(image)
            return None if pixels is None else (self.points, pixels)

        return find_part if self.kind == "charuco" else find_whole

    def find(self, image: np.ndarray) -> np.ndarray | None:
        """Return the pixels of the board's points, or None unless the whole board shows."""
        full = grey(image)
        if self.kind != "chess":
            return self._find_circles(full)
        small = shrink(full, SEARCH_WIDTH)
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE
        found, corners = cv2.findChessboardCorners(
            small, (self.columns, self.rows), flags=flags | cv2.CALIB_CB_FAST_CHECK
        )
        if not found:
            return None
        corners = (corners.reshape(-1, 1, 2) + 0.5) * (full.shape[1] / small.shape[1]) - 0.5
        grid = corners.reshape(self.rows, self.columns, 2)
        spacing = min(np.linalg.norm(np.diff(grid, axis=a), axis=-1).min() for a in (0, 1))
        half = max(round(CORNER_WINDOW * float(spacing)), 2)
        stop = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 1e-3)
        return cv2.cornerSubPix(full, corners, (half, half), (-1, -1), stop).reshape(-1, 2)

    def _find_circles(self, image: np.ndarray) -> np.ndarray | None:
        """Return the centres of a grid of circles in a grey image, or None."""
        blobs = cv2.SimpleBlobDetector.Params()
        blobs.maxArea = image.size / (self.rows * self.columns)  # the default suits VGA only
        symmetric = self.kind == "circles"
        found, centres = cv2.findCirclesGrid(
            image,
            (self.columns, self.rows),
            flags=cv2.CALIB_CB_SYMMETRIC_GRID if symmetric else cv2.CALIB_CB_ASYMMETRIC_GRID,
            blobDetector=cv2.SimpleBlobDetector.create(blobs),
        )
        return centres.reshape(-1, 2) if found else None


def parse_board(text: str) -> Board:
    """Read a board's description, such as `chess:9x6:0.025`."""
    match = _SPEC.fullmatch(text.strip().lower())
    if not match or min(int(match[2]), int(match[3])) < 3:
        raise XgaitError(
            f"'{text}' is not a board. Write KIND:COLUMNSxROWS:PITCH with at least 3x3 points and "
            "the pitch in metres: chess:9x6:0.025 (inner corners), charuco:10x7:0.025 "
            "(squares), circles:8x11:0.0215 or asymmetric:4x11:0.02."
        )
    if match[1] == "charuco" and int(match[2]) * int(match[3]) > MAX_SQUARES:
        raise XgaitError(f"Board '{text}': a ChArUco board has at most {MAX_SQUARES} squares.")
    if not 0.001 <= (pitch := float(match[4])) <= 0.5:
        raise XgaitError(f"Board '{text}': give the pitch in metres, such as 0.025 for 25 mm.")
    return Board(match[1], int(match[2]), int(match[3]), pitch)
