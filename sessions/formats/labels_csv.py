"""`labels.csv`: what lets any folder of recordings be used for learning.

It has a `file` column and any further columns, all read as text. Rows that share a `capture`, or
whose names differ only in a Widar-style receiver, are one take seen by several receivers.
"""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from rigs import XgaitError
from rigs.modalities import PROFILES
from sessions.formats.csv_table import read_table
from sessions.storage.atomic import write_atomically

LABELS_FILE = "labels.csv"

_RECEIVER = re.compile(r"(.+)[-_](r\d+)", re.IGNORECASE)
_FORMULA = re.compile(r"^(?:[=@]|[-+](?![0-9.]*$))")
"""A spreadsheet runs a cell that begins so, unless an apostrophe comes first."""
_NO_VALUE = re.compile(r"NaN|[Nn]/[Aa]|#N/A|#[A-Z/0]+[!?]")
"""What tools and spreadsheets write for a missing value. As a label it would be a class."""


@dataclass(frozen=True)
class LabelledCapture:
    name: str
    files: dict[str, Path]
    """By link name such as `wifi/r1`, or `fr3`."""
    labels: dict[str, str]
    """Empty cells are left out."""


def labels_file(folder: Path) -> Path | None:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((entry for entry in entries if entry.name.lower() == LABELS_FILE), None)


def read_labels(file: Path, *, may_be_empty: bool = False) -> list[LabelledCapture]:
    """Return the captures in the order of the file. Whether their files exist is not checked."""
    if not (rows := _rows(file)) and not may_be_empty:
        raise XgaitError(f"{file}: there are no rows below the header. Add one for each file.")
    return _grouped([(f"{file}:{line}", row) for line, row in rows], file.parent)


def table_text(rows: list[dict[str, str]]) -> str:
    """Return rows as the text of a `labels.csv`, with cells that a spreadsheet will not run."""
    columns = list(dict.fromkeys(["file", *(name for row in rows for name in row)]))
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({name: _FORMULA.sub(r"'\g<0>", cell) for name, cell in row.items()})
    return text.getvalue()


def remove_rows(file: Path, recordings: Collection[Path]) -> None:
    """Delete the rows of some recordings, and leave every other line as it is."""
    from sessions.formats.recordings import recording_parts

    going = {
        line
        for line, row in _rows(file)
        if recording_parts(file.parent / row["file"].replace("\\", "/"))[0] in recordings
    }
    lines = file.read_bytes().splitlines(keepends=True)
    kept = (text for number, text in enumerate(lines, 1) if number not in going)
    write_atomically(file, b"".join(kept))


def unlabelled(files: Iterable[Path]) -> list[LabelledCapture]:
    """Return loose recordings as captures, with the receivers of one take together."""
    return _grouped([(str(file), {"file": str(file)}) for file in dict.fromkeys(files)], Path())


def _grouped(rows: list[tuple[str, dict[str, str]]], folder: Path) -> list[LabelledCapture]:
    # Every session looks for this file, and the readers are slow to import.
    from sessions.formats.recordings import SUFFIXES, modality_of, recording_parts

    captures: dict[str, LabelledCapture] = {}
    listed: dict[Path, str] = {}
    for where, labels in rows:
        if not (written := labels.pop("file", None)):
            raise XgaitError(f"{where}: the 'file' cell is empty. Fill it in or delete the row.")
        relative = Path(written.replace("\\", "/"))
        if not (modality := modality_of(folder / relative)):
            if relative.is_absolute() and not os.path.lexists(relative):
                raise XgaitError(
                    f"{where}: {written} is not there. Mount its disk or, if the recordings have "
                    "moved, import them again."
                )
            raise XgaitError(
                f"{where}: '{written:.80}' is not a recording. Name a file that ends in "
                f"{', '.join(SUFFIXES)}, or an existing CSI log of a known card."
            )
        path = recording_parts(folder / relative)[0]
        if listed.setdefault(folder / relative, where) != where:
            first = listed[folder / relative]
            raise XgaitError(f"{where}: '{written}' is already listed at {first}. Delete one row.")
        named = _RECEIVER.fullmatch(relative.stem)
        receiver = (labels.pop("receiver", None) or (named[2] if named else "")).lower()
        name = _capture_name(relative, named[1] if named else relative.stem, labels)
        capture = captures.setdefault(name, LabelledCapture(name, {}, labels))
        if differing := sorted(labels.items() ^ capture.labels.items()):
            raise XgaitError(
                f"{where}: '{written}' has another '{differing[0][0]}' than the other files of "
                f"capture '{name}'. Correct it, or tell the takes apart in a 'capture' column."
            )
        earlier_links = [link for link in capture.files if link.startswith(modality)]
        receiver = receiver or f"r{len(earlier_links) + 1}"
        link = modality if modality == "fr3" else f"{modality}/{receiver}"
        if capture.files.setdefault(link, path) != path:
            raise XgaitError(
                f"{where}: capture '{name}' already has {capture.files[link]} as {link}. "
                "Give each take a value of its own in a 'capture' column."
            )
    return list(captures.values())


def _capture_name(relative: Path, stem: str, labels: dict[str, str]) -> str:
    if given := labels.pop("capture", None):
        return given
    # The published layout files one take's receivers under both wifi/ and acoustic/.
    folders = [part for part in relative.parent.parts if part.lower() not in PROFILES]
    return Path(*folders, stem).as_posix()


def _rows(file: Path) -> list[tuple[int, dict[str, str]]]:
    """Return each row's line and cells. A value is spelt as it first appears in its column."""
    (header_line, header), *body = read_table(file, ["file"], "file,user,activity,session")
    columns = [cell.lower().replace(" ", "_") for cell in header]
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise XgaitError(
            f"{file}:{header_line}: two columns are called '{repeated[0]}'. Rename one."
        )
    spellings: dict[tuple[str, str], str] = {}
    rows = []
    for line, cells in body:
        if [cell.lower() for cell in cells] == [cell.lower() for cell in header]:
            continue  # Two files were joined end to end.
        if any(re.search(r"[\n\0]", cell) for cell in cells):
            raise XgaitError(f"{file}:{line}: a cell spans lines. Look for an unclosed quote.")
        if any(cells[len(columns) :]):
            raise XgaitError(
                f"{file}:{line}: {len(cells)} cells under {len(columns)} column names. "
                "Put double quotes around a value that holds a separator."
            )
        cells = [
            cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell for cell in cells
        ]
        row = {}
        for name, cell in zip(columns, cells, strict=False):
            if name == "file" and cell:
                row[name] = cell
            elif name and cell and not _NO_VALUE.fullmatch(cell):
                key = folded(cell) if name == "capture" else value_key(cell)
                row[name] = spellings.setdefault((name, key), cell)
        rows.append((line, row))
    return rows


def folded(text: str) -> str:
    """Return a label's value without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def value_key(text: str) -> str:
    """Return what all spellings of a value have in common. Tools may write 3 as `03` or `3.0`."""
    return re.sub(r"^0*([0-9]+)(\.0+)?$", r"\1", folded(text))


def person_key(text: str) -> str:
    """Return what all spellings of a person have in common: `user03` is also `3`."""
    return value_key(re.sub(r"^user[-_ ]?(?=[0-9]+$)", "", folded(text)))
