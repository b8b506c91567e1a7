"""Makes a PDF of tags and boards at true scale, each page with a ruler to check the print."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from calibration.lens.boards import CIRCLE_RADIUS, Board
from calibration.survey.apriltags import tag_pattern
from rigs import XgaitError, suggest
from rigs.sections.tags import Tag, TagSetup

PAPERS_MM = {
    "a4": (210, 297),
    "a3": (297, 420),
    "a2": (420, 594),
    "a1": (594, 841),
    "a0": (841, 1189),
    "letter": (215.9, 279.4),
    "tabloid": (279.4, 431.8),
}
UNPRINTABLE_MM = 6
CAPTIONS_MM = 58
"""The height that the heading and the ruler take, with their margins."""
RULER_MM = 150
MM_PER_INCH = 25.4


@dataclass(frozen=True, eq=False)
class _Page:
    """One tag or board to print, with its captions."""

    heading: str
    note: str
    inked: Path
    """The black areas, in millimetres from the middle of the page."""
    quiet_mm: float
    """The white margin that it needs all round."""

    @property
    def size_mm(self) -> np.ndarray:
        extents = np.ptp(self.inked.vertices, axis=0)
        across = max(self.quiet_mm, UNPRINTABLE_MM)
        return extents + 2 * np.array([across, self.quiet_mm + CAPTIONS_MM / 2])


def printable(setup: TagSetup | None, board: Board | None, paper: str | None) -> tuple[bytes, str]:
    """Return the PDF and the paper that it is for, by default the smallest A size that fits."""
    pages = list(_tag_pages(setup)) if setup else []
    if board:
        pages.append(_board_page(board))
    needed = np.max([page.size_mm for page in pages], axis=0)
    fitting = [name for name, size in PAPERS_MM.items() if (needed <= size).all()]
    if paper and paper.lower() not in PAPERS_MM:
        raise XgaitError(f"There is no paper '{paper}'. {suggest(paper, PAPERS_MM)}")
    chosen = paper.lower() if paper else next(iter(fitting), "a0")
    if chosen not in fitting:
        way = f"Use --paper {fitting[0]}, or a" if fitting else "Use a"
        raise XgaitError(
            f"These pages need {needed[0]:.0f} x {needed[1]:.0f} mm, which {chosen.upper()} does "
            f"not give. {way} smaller size."
        )
    stream = BytesIO()
    with PdfPages(stream) as document:
        for page in pages:
            document.savefig(_draw(page, PAPERS_MM[chosen]))
    return stream.getvalue(), chosen.upper()


def _tag_pages(setup: TagSetup) -> Iterator[_Page]:
    for number, tag in setup.placed.items():
        cells, across = tag_pattern(setup.family, number)
        side = setup.side(number) * 1000
        square = "black square" if cells[0].all() and across == len(cells) - 2 else "white square"
        yield _Page(
            f"TOP    Tag {number}    {_destination(tag)}",
            f"{setup.family}: its {square} must be {side:g} mm across.",
            _squares(~cells, side / across),
            0.6 * side / across,
        )


def _destination(tag: Tag) -> str:
    """Return the words of a page's heading that say where its tag goes."""
    if tag.position:
        where = f"at {list(tag.position)}"
    elif tag.near:
        where = f"near {list(tag.near)}"
    else:
        where = ", ".join(tag.marks)
    if tag.mount == "floor":
        where = f"on the floor {where}"
    return where[:70]


def _board_page(board: Board) -> _Page:
    """Return the page for a board, turned to fit upright paper."""
    pitch = board.pitch * 1000
    if board.cell:
        inked = _squares(~board.sheet(board.cell), board.cell * 1000)
    else:
        centres = (board.points - np.ptp(board.points, axis=0) / 2) * (1000, -1000)
        circles = (Path.circle(centre, CIRCLE_RADIUS * pitch) for centre in centres)
        inked = Path.make_compound_path(*circles)
    width, height = np.ptp(inked.vertices, axis=0)
    if width > height:
        inked = Path(np.fliplr(inked.vertices) * (1, -1), inked.codes)
    return _Page(f"--board {board}", "Glue it to something flat.", inked, pitch * 0.4)


def _squares(black: np.ndarray, cell: float) -> Path:
    """Return one path for all black cells, so that no hairline shows between neighbours."""
    corners = np.argwhere(black)[:, None, ::-1] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    squares = (corners - np.array(black.shape[::-1]) / 2) * (cell, -cell)
    return Path.make_compound_path(*(Path([*each, each[0]], closed=True) for each in squares))


def _draw(page: _Page, paper: tuple[float, float]) -> Figure:
    """Draw a page on paper whose (width, height) is in millimetres."""
    half_width, half_height = np.divide(paper, 2)
    figure = Figure(figsize=(paper[0] / MM_PER_INCH, paper[1] / MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-half_width, half_width))
    axes.set_ylim(-half_height, half_height)
    axes.set_axis_off()
    axes.add_patch(PathPatch(page.inked, facecolor="black", linewidth=0))
    axes.text(0, half_height - 16, page.heading, ha="center", fontsize=11, parse_math=False)
    axes.text(0, half_height - 22, page.note, ha="center", fontsize=8)
    _draw_ruler(axes, 20 - half_height)
    return figure


def _draw_ruler(axes: Axes, y: float) -> None:
    marks = np.arange(RULER_MM + 1)
    lengths = np.select([marks % 10 == 0, marks % 5 == 0], [5, 3.5], default=2)
    axes.vlines(marks - RULER_MM / 2, y, y + lengths, "black", linewidth=0.4)
    for mark in marks[::10]:
        axes.text(mark - RULER_MM / 2, y - 3.5, str(mark), ha="center", fontsize=6)
    advice = f"This ruler must be {RULER_MM} mm long. Print at 100%, never 'fit to page'."
    axes.text(0, y - 9, advice, ha="center", fontsize=8)
