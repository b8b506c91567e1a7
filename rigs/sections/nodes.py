"""Value types that every part of a rig shares."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from rigs.complaints import as_written
from rigs.document import StrictModel

MAX_RECEIVERS = 256

NAME_PATTERN = r"[^\W\d_]\w{0,39}"
"""Names become parts of file names, which hyphens separate."""


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(
            f"'{name}' cannot go into a file name; start with a letter, then use up to 39 "
            "letters, digits or underscores"
        )
    return name.lower()


def _numbers(form: str, *counts: int) -> BeforeValidator:
    """Return a validator for a list with one of these lengths, which `form` describes."""

    def check(value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value) not in counts:
            raise ValueError(
                f"write {form} in metres, with square brackets, commas and decimal points, "
                f"not {as_written(value)}"
            )
        return value

    return BeforeValidator(check)


Name = Annotated[str, AfterValidator(_check_name)]
Metres = Annotated[float, Field(ge=-10_000, le=10_000)]
Point = Annotated[tuple[Metres, Metres], _numbers("[x, y]", 2)]
Position = Annotated[tuple[Metres, ...], _numbers("[x, y] or [x, y, z]", 2, 3)]


class RigNode(StrictModel):
    """One transmitter or receiver."""

    position: Position
    """Metres: [x, y] or [x, y, z]."""
    host: str | None = None
    """The machine that the device is attached to. Only recording needs it."""
    required: bool = True
    """Whether a trial fails without this device."""
