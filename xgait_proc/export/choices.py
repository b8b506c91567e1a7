"""What an export is asked to hold. It is stored with the export, as `dataset.json`."""

from collections.abc import Iterable
from datetime import date

from pydantic import Field

from rigs import Format, StrictModel, XgaitError, suggest

ARRAYS_FOLDER = "arrays"

FORMATS = ("dataset", "mat", "npz", "figures")
SENSITIVE = {
    "video": "Video and the camera's calibration",
    "speech": "The audible band of the microphones and of clips",
    "hosts": "Host names, addresses and the names of devices",
    "attributes": "Participants' heights and weights",
    "reasons": "The operator's reasons for accepting takes that had failed",
    "devices": "Files of devices whose drivers come from other packages",
}
"""What is left out unless it is asked for."""


class ExportOptions(StrictModel):
    format: Format = 1
    id: str | None = None
    """A random name, by which the account that made the export recognises it after a move."""
    name: str = Field(min_length=1)
    made: date
    software: str
    formats: tuple[str, ...] = ("dataset",)
    included: tuple[str, ...] = ()
    """Keys of `SENSITIVE`."""
    links: str = "all"
    method: str = "default"
    directions: int = 360
    """Of each PPVP."""
    licence: str | None = None
    creators: tuple[str, ...] = ()
    url: str | None = None
    withheld: tuple[str, ...] = ()
    """The keys of the rig whose text export could not tell to be public."""


def chosen_words(given: Iterable[str], valid: Iterable[str], option: str) -> tuple[str, ...]:
    """Return the values of an option that is repeated or holds a list, in the order of `valid`."""
    words = {word.strip().lower() for text in given for word in text.split(",")}
    if unknown := sorted(words.difference(valid)):
        raise XgaitError(f"{option} has no '{unknown[0]}'. {suggest(unknown[0], valid)}")
    return tuple(word for word in valid if word in words)
