"""What a session knows about its participants: their details, and the conditions of each visit."""

from pathlib import Path

from pydantic import Field

from rigs import Format, StrictModel, load_model
from sessions import layout
from sessions.plan import Day, Labels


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
    """`visits.yaml`: the operator's choices that are kept across a restart."""

    format: Format = 1
    planned: Visit = Visit()
    """The plan's day and labels when this was saved. If the plan's change, `users` is dropped."""
    users: dict[int, Visit] = {}
    retakes: tuple[str, ...] = ()
    """Accepted takes that are queued to be recorded again."""


def read_participants(folder: Path) -> Participants:
    file = folder / layout.PARTICIPANTS_FILE
    return load_model(file, Participants) if file.exists() else Participants()


def read_visits(folder: Path) -> Visits:
    file = folder / layout.VISITS_FILE
    return load_model(file, Visits) if file.exists() else Visits()
