"""Each link's last seconds of Doppler: time runs to the right, and approaching is up."""

import math

import numpy as np
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from operator_tui.doppler import DopplerFeed
from operator_tui.widgets.braille import BrailleCanvas
from operator_tui.widgets.drawing import Drawing, Line
from operator_tui.wording import FAINT, plain
from xgait_proc.viewing.shading import HEAT, resized, shaded_lines

MIN_PANE_CELLS = 12
SHADED_FROM_LINES = 5
"""In a lower pane, dots show more than shades do."""
DOT_LEVELS = ((0.45, HEAT[4]), (0.6, HEAT[6]), (0.75, HEAT[7]))
FAINTEST_PEAK = 0.55
"""Each picture is scaled to its own peak, but never so far that noise looks like a walker."""


class Waterfalls(Drawing):
    """Shows as many links as fit. `turn_page` shows the others."""

    def __init__(self, feed: DopplerFeed, *, id: str) -> None:
        super().__init__(id=id)
        self.links: list[str] = []
        self._feed = feed
        self._page = 0
        self._pictures: dict[str, np.ndarray] = {}

    def follow(self) -> None:
        """Draw again if the feed has new pictures."""
        if self._feed.pictures is not self._pictures:
            self._pictures = self._feed.pictures
            self.links += [name for name in self._pictures if name not in self.links]
            self.redraw()

    def turn_page(self) -> None:
        self._page += 1
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.links:
            return [Text(" No link has a live picture.", FAINT)]
        rows = 2 if height > 2 * SHADED_FROM_LINES + 1 and len(self.links) > 3 else 1
        across = max(min(math.ceil(len(self.links) / rows), (width + 1) // (MIN_PANE_CELLS + 1)), 1)
        pages = math.ceil(len(self.links) / (rows * across))
        shown = self.links[self._page % pages * rows * across :][: rows * across]
        self._feed.hidden = frozenset(self.links) - set(shown)
        cells = (width + 1) // across - 1
        lines = height // rows - 1
        drawn: list[Line] = []
        for first in range(0, len(shown), across):
            names = shown[first : first + across]
            titles = [plain(name, FAINT) for name in names]
            if pages > 1 and first == 0:
                titles[-1] = plain(f"{names[-1]:{cells - 2}.{cells - 2}} w", FAINT)
                titles[-1].stylize("reverse", -1)
            for title in titles:
                title.truncate(cells, overflow="ellipsis", pad=True)
            drawn.append(Text(" ").join(titles))
            panes = [_pane(self._pictures.get(name), cells, lines) for name in names]
            drawn += [[s for pane in panes for s in (*pane[y], Segment(" "))] for y in range(lines)]
        return drawn


def _pane(picture: np.ndarray | None, width: int, height: int) -> list[list[Segment]]:
    picture = np.zeros((1, 1)) if picture is None else picture / max(picture.max(), FAINTEST_PEAK)
    if height >= SHADED_FROM_LINES:
        return shaded_lines(picture, width, height)
    canvas = BrailleCanvas(width, height)
    levels = resized(picture, 2 * width, 4 * height)
    for threshold, colour in DOT_LEVELS:
        canvas.plot(np.argwhere(threshold < levels.T), colour)
    ground = Style(bgcolor=HEAT[0])
    return [list(Segment.apply_style(line, ground)) for line in canvas.lines()]
