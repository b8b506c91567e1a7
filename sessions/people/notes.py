"""The operator's notes about a session and its takes."""

from datetime import datetime
from pathlib import Path

from pydantic import Field

from rigs import Format, StrictModel
from rigs.document import read_json_document
from sessions import layout


class Note(StrictModel):
    """A remark about a take or, with no trial, about the session."""

    format: Format = 1
    when: datetime
    trial: str | None = None
    take: str | None = None
    text: str = Field(min_length=1, max_length=10_000)


def notes_by_file(folder: Path) -> dict[Path, Note]:
    files = sorted(folder.glob(f"{layout.NOTES_FOLDER}/[!.]*.json"))
    return {file: read_json_document(file).validate(Note) for file in files}


def read_notes(folder: Path) -> list[Note]:
    """Return a session's notes, oldest first."""
    return sorted(notes_by_file(folder).values(), key=lambda note: note.when)
