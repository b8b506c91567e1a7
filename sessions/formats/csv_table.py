"""A table as people save it: with any usual separator, a title line, blank rows or comments."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from rigs import XgaitError

MAX_TABLE_BYTES = 64 << 20

_DELIMITERS = ",;\t"
_NUMBER = re.compile(r"[-+]?(nan|[\d.,]+(e[-+]?\d+)?)", re.IGNORECASE)

Rows = list[tuple[int, list[str]]]
"""Each row's line number and cells."""


def read_table(
    file: Path, key_columns: Collection[str], example: str, *, unnamed: Sequence[str] = ()
) -> Rows:
    """Return the rows that are neither blank nor comments, starting at the header.

    :param key_columns: the header is the first row that has one of these, in any letter case.
    :param example: a good header, for the message if there is none.
    :param unnamed: the header to assume for a table of bare numbers with this many columns.
    """
    if (size := file.stat().st_size) > MAX_TABLE_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the limit of 64 MiB. Split it.")
    try:
        text = file.read_text("utf-8-sig")
        # Spaces may part numbers, as NumPy and MATLAB save them, but never text.
        for delimiter in _DELIMITERS + (" " if unnamed else ""):
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
            if table := _from_header([row for row in rows if any(row[1])], key_columns, unnamed):
                return table
    except UnicodeDecodeError:
        raise XgaitError(f"{file}: not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise XgaitError(f"{file}: not valid CSV ({error}). Look for an unclosed quote.") from None
    raise XgaitError(
        f"{file}: no column is called '{next(iter(key_columns))}'. Begin with a header such as "
        f"{example} and save it as 'CSV UTF-8'."
    )


def read_number(cell: str, where: str) -> float:
    """Return a cell's number, which may have a decimal comma.

    :param where: the file and line, for the message.
    """
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise XgaitError(f"{where}: '{cell:.40}' is not a number. Correct it.") from None


def _from_header(rows: Rows, key_columns: Collection[str], unnamed: Sequence[str]) -> Rows:
    """Return the header and the rows after it, or nothing if there is no header."""
    mark = "#" if unnamed else "# "  # In a table of text, `#` may be a column's name.
    plain = [row for row in rows if not row[1][0].startswith(mark)]
    for line, cells in plain:
        if any(cell.lower() in key_columns for cell in cells):
            return [row for row in plain if row[0] >= line]
    if not plain:
        return []
    line, first = plain[0]
    if len(first) != len(unnamed) or not all(map(_NUMBER.fullmatch, first)):
        return []
    # NumPy's savetxt writes its header as a comment, which may give another order.
    for _, cells in (row for row in rows if row[0] < line):
        names = " ".join(cells).lstrip("#").lower().split()
        if sorted(names) == sorted(unnamed):
            return [(line, names), *plain]
    return [(line, list(unnamed)), *plain]
