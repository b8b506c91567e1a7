"""The parts that every report is made of: tables, charts and the page."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES_FOLDER = "figures"
TABLES_FOLDER = "tables"
SCREEN_DPI = 160
"""A figure as wide as a printed page then fills the report's width."""

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("xgait_proc.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_DECIMAL = re.compile(r"[-+]\d+\.\d+")
_NUMERIC = re.compile(r"([-+\d.,() ]|\\%|\$-\$)*")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # After a row's end, these three would be read as its arguments.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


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

    def latex_text(self) -> str:
        """Return the table as a LaTeX `tabular`, with columns of numbers aligned to the right."""
        header, *rows = ([_latex_cell(cell) for cell in row] for row in (self.header, *self.rows))
        alignment = "".join(
            "r" if all(_NUMERIC.fullmatch(row[column]) for row in rows) else "l"
            for column in range(len(header))
        )
        lines = [
            r"% This needs \usepackage{booktabs}.",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def files(self, name: str) -> dict[str, bytes]:
        """Return the table as CSV and as LaTeX, by their paths under `tables/`."""
        table = Table(self.header, list(self.rows))
        return {
            f"{TABLES_FOLDER}/{name}.csv": table.csv_text().encode(errors="replace"),
            f"{TABLES_FOLDER}/{name}.tex": table.latex_text().encode(errors="replace"),
        }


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
        self.figure.savefig(picture, format="png", dpi=SCREEN_DPI, pil_kwargs={"compress_level": 3})
        return "data:image/png;base64," + base64.b64encode(picture.getbuffer()).decode()

    def files(self) -> dict[str, bytes]:
        """Return the figure as PDF and its numbers as CSV, by their paths under `figures/`."""
        from xgait_proc.figure_style import paper_style  # A table needs no matplotlib.

        document = io.BytesIO()
        with paper_style():
            self.figure.savefig(document, format="pdf")
        return {
            f"{FIGURES_FOLDER}/{self.name}.pdf": document.getvalue(),
            f"{FIGURES_FOLDER}/{self.name}.csv": self.table.csv_text().encode(errors="replace"),
        }


def render_page(template: str, **values: Any) -> str:
    """Render a template that extends `base.html`. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(values)


def _csv_cell(cell: object) -> object:
    if isinstance(cell, float):
        return round(float(cell), 5)
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula and not _SIGNED_DECIMAL.fullmatch(str(cell)) else cell


def _latex_cell(cell: object) -> str:
    if cell is None:
        return "--"
    text = f"{cell:.3f}" if isinstance(cell, float) else str(cell)
    text = " ".join(text.split()).translate(_LATEX_ESCAPES)
    text = re.sub(r"(?<![^ (])-(?=\d)", "$-$", text)
    return re.sub(r"(?<=\d\\%)-(?=\d)", "--", text)
