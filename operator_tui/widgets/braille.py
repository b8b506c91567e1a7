"""A picture of Braille dots: two across and four down in each cell, which makes them square."""

from itertools import groupby

import numpy as np
from rich.segment import Segment
from rich.style import Style

from rigs.geometry.polyline import evenly

_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_BRAILLE = 0x2800


class BrailleCanvas:
    """A grid of dots. A cell has one colour, that of whatever was drawn in it last."""

    def __init__(self, width: int, height: int) -> None:
        self._cells = np.zeros((height, width), int)
        self._styles = np.full((height, width), "", object)
        self._letters: dict[tuple[int, int], str] = {}

    def plot(self, points: np.ndarray, style: str, cover: bool = False) -> None:
        """Set the dots at (point, column or row). With `cover`, their cells show nothing else."""
        x, y = np.round(points).astype(int).reshape(-1, 2).T
        height, width = self._cells.shape
        inside = (x >= 0) & (x < 2 * width) & (y >= 0) & (y < 4 * height)
        x, y = x[inside], y[inside]
        if cover:
            self._cells[y // 4, x // 2] = 0
        np.bitwise_or.at(self._cells, (y // 4, x // 2), _BITS[y % 4, x % 2])
        self._styles[y // 4, x // 2] = style

    def line(self, points: np.ndarray, style: str, every: float = 0.7, cover: bool = False) -> None:
        """Draw a polyline with a dot every so many dots of its length."""
        self.plot(evenly(points, every, most=5000), style, cover)

    def write(self, point: np.ndarray, text: str, style: str) -> None:
        """Put one-cell characters at a dot, moved left if they would not fit."""
        height, width = self._cells.shape
        row = round(point[1]) // 4
        column = round(point[0]) // 2
        if 0 <= row < height and 0 <= column < width:
            for at, letter in enumerate(text[:width], max(min(column, width - len(text)), 0)):
                self._letters[row, at] = letter
                self._styles[row, at] = style

    def lines(self) -> list[list[Segment]]:
        rows = [[chr(_BRAILLE + c) if c else " " for c in row] for row in self._cells.tolist()]
        for (row, column), letter in self._letters.items():
            rows[row][column] = letter
        return [
            [
                Segment("".join(letter for _, letter in run), Style.parse(style or "none"))
                for style, run in groupby(zip(styles, row, strict=True), lambda cell: cell[0])
            ]
            for styles, row in zip(self._styles, rows, strict=True)
        ]
