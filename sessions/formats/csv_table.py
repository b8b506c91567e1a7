"""A table as people save it: with any usual separator, a title line, blank rows or comments."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

from rigs import XgaitError

MAX_TABLE_BYTES = 64 << 20

_DELIMITERS = ",;\t"

Rows = list[tuple[int, list[str]]]
"""Each row's line number and cells."""


def read_table(file: Path, key_columns: Collection[str], example: str) -> Rows:
    """Return the rows that are neither blank nor comments, starting at the header.

    :param key_columns: the header is the first row that has one of these, in any letter case.
    :param example: a good header, for the message if there is none.
    """
    if (size := file.stat().st_size) > MAX_TABLE_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the limit of 64 MiB. Split it.")
    try:
        text = file.read_text("utf-8-sig")
        for delimiter in _DELIMITERS:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
            rows = [row for row in rows if any(row[1])]
            for index, (line, cells) in enumerate(rows):
                # NumPy's savetxt writes its header as a comment.
                names = [cells[0].removeprefix("# "), *cells[1:]]
                is_comment = names != cells and len(cells) != len(rows[-1][1])
                if not is_comment and any(name.lower() in key_columns for name in names):
                    body = [row for row in rows[index + 1 :] if not row[1][0].startswith("# ")]
                    return [(line, names), *body]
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
