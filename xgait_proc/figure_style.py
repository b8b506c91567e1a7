"""Figures that can go into a paper as they are: at a column's width, with embedded fonts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

COLUMN_INCHES = 3.33
PAGE_INCHES = 7.0
"""One and two columns of the ACM's template. The IEEE's columns are a little wider."""

EMBEDDED_FONTS: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}
"""Type 42 is TrueType. Publishers reject matplotlib's usual Type 3 fonts."""

_STYLE: dict[Any, Any] = EMBEDDED_FONTS | {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 9,
    "figure.labelsize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "grid.alpha": 0.3,
    "savefig.dpi": 300,
    # Names are the user's text, in which a dollar sign is a dollar sign.
    "text.parse_math": False,
}


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw in the paper style, as a context or as a function's decorator."""
    with matplotlib.rc_context(_STYLE):
        yield


class PaperFigure(Figure):
    """A figure that is saved in the paper style, whoever saves it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with paper_style():
            super().savefig(*arguments, **options)
