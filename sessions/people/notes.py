"""What the operator tells a session: notes, visits and participants' details."""

from datetime import datetime
from pathlib import Path

from pydantic import Field

from rigs import Format, StrictModel, load_model
from rigs.document import read_json_document
from sessions import layout
from sessions.plan import Day, Labels


class Note(StrictModel):
    """A remark about a take or, with no trial, about the session."""

    format: Format = 1
    when: datetime
    trial: str | None = None
    take: str | None = None
    text: str = Field(min_length=1, max_length=10_000)


class Participant(StrictModel):
    """Optional details. They are kept apart from the records, so no report or export has them."""

    height_m: float | None = Field(default=None, ge=0.3, le=2.8)
    weight_kg: float | None = Field(default=None, ge=2, le=500)
    consent: str | None = Field(default=None, max_length=1000)
    share: bool | None = None
    """Whether they have agreed to being in exports."""


class Participants(StrictModel):
    """`participants.yaml`."""

    format: Format = 1
    users: dict[int, Participant] = {}


class Visit(StrictModel):
    """A participant's day tag and conditions, in place of the plan's."""

    day: Day | None = None
    labels: Labels = {}


class Visits(StrictModel):
    """`visits.yaml`: the operator's choices that outlast a restart."""

    format: Format = 1
    planned: Visit = Visit()
    """The plan's own at the time. If the plan's change, they win again."""
    users: dict[int, Visit] = {}
    retakes: tuple[str, ...] = ()
    """Accepted takes that are queued to be recorded again."""


def notes_by_file(folder: Path) -> dict[Path, Note]:
    files = sorted(folder.glob(f"{layout.NOTES_FOLDER}/[!.]*.json"))
    return {file: read_json_document(file).validate(Note) for file in files}


def read_notes(folder: Path) -> list[Note]:
    return sorted(notes_by_file(folder).values(), key=lambda note: note.when)


def read_participants(folder: Path) -> Participants:
    file = folder / layout.PARTICIPANTS_FILE
    return load_model(file, Participants) if file.exists() else Participants()


def read_visits(folder: Path) -> Visits:
    file = folder / layout.VISITS_FILE
    return load_model(file, Visits) if file.exists() else Visits()
