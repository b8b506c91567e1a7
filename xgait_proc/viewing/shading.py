"""Drawing an array with the terminal's colours, or with letters where it has none."""

from functools import cache
from itertools import groupby

import numpy as np
from rich.segment import Segment
from rich.style import Style

HEAT = ("#0b0d14", "#22124a", "#52156e", "#8a226a", "#c03a51", "#e9612b", "#fb9b06", "#f8e56b")
"""Each colour is brighter than the last, so that the scale reads in grey too."""
LETTERS = "  .:+*#@"


def shaded_lines(
    picture: np.ndarray, width: int, height: int, *, colour: bool = True
) -> list[list[Segment]]:
    """Draw values from 0 to 1, given as (column, row) with the top row first."""
    rows = 2 * height if colour else height
    shades = (resized(picture, width, rows) * len(HEAT)).clip(0, len(HEAT) - 1).astype(int)
    if not colour:
        return [[Segment("".join(LETTERS[shade] for shade in row))] for row in shades.tolist()]
    pairs = zip(shades[::2].tolist(), shades[1::2].tolist(), strict=True)
    return [
        [_half_blocks(*cell, len(list(run))) for cell, run in groupby(zip(*pair, strict=True))]
        for pair in pairs
    ]


def resized(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resample to (row, column), by averaging when shrinking and by repeating when stretching."""
    for axis, count in ((0, width), (1, height)):
        edges = np.arange(count + 1) * picture.shape[axis] // count
        sizes = np.expand_dims(np.maximum(np.diff(edges), 1), 1 - axis)
        picture = np.add.reduceat(picture, edges[:-1], axis) / sizes
    return picture.T


@cache
def _half_blocks(top: int, bottom: int, count: int) -> Segment:
    text = " " if top == bottom else "▀"
    return Segment(text * count, Style(color=HEAT[top], bgcolor=HEAT[bottom]))
