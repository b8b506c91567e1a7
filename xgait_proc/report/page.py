"""The parts that every report is made of: tables, charts and the page."""

import base64
import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from sessions.storage.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES_FOLDER = "figures"

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("xgait_proc.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Iterable[Sequence[object]]

    def csv_text(self) -> str:
        """Return the table as CSV. Text that a spreadsheet would run gets a leading apostrophe."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [_csv_cell(cell) for cell in row] for row in (self.header, *self.rows)
        )
        return text.getvalue()

    def write_csv(self, file: Path) -> None:
        write_atomically(file, self.csv_text(), sync=False)


@dataclass(frozen=True)
class Chart:
    name: str
    """Fit for a file name."""
    caption: str
    figure: "Figure"
    table: Table
    """The numbers that the figure shows."""

    def data_uri(self) -> str:
        picture = io.BytesIO()
        self.figure.savefig(picture, format="png", dpi=110, pil_kwargs={"compress_level": 3})
        return "data:image/png;base64," + base64.b64encode(picture.getbuffer()).decode()

    def files(self) -> dict[str, bytes]:
        """Return the figure as PDF and its numbers as CSV, by their paths under `figures/`."""
        document = io.BytesIO()
        self.figure.savefig(document, format="pdf")
        return {
            f"{FIGURES_FOLDER}/{self.name}.pdf": document.getvalue(),
            f"{FIGURES_FOLDER}/{self.name}.csv": self.table.csv_text().encode(errors="replace"),
        }

    def save(self, folder: Path) -> None:
        """Write the figure as PDF and its numbers as CSV, for a paper."""
        self.table.write_csv(folder / f"{self.name}.csv")
        self.figure.savefig(folder / f"{self.name}.pdf")


def render_page(template: str, **values: Any) -> str:
    """Render a template that extends `base.html`. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(values)


def write_page(file: Path, template: str, **values: Any) -> None:
    """Render a template that extends `base.html`. Every value is escaped."""
    page = _TEMPLATES.get_template(template).render(values)
    write_atomically(file, page.encode(errors="replace"), sync=False)


def _csv_cell(cell: object) -> object:
    if isinstance(cell, float):
        return round(float(cell), 5)
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
