"""A plan's factors: conditions that are crossed with each other and with every path or activity."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, TypeAdapter, ValidationError

from rigs import StrictModel
from rigs.complaints import as_written
from rigs.sections.nodes import Name, Point

LOCATION = "location"
ORIENTATION = "orientation"
ACTIVITY_FACTORS = ("gesture", "activity")
"""Such a factor's levels are the plan's activities."""
MAX_LEVEL_CHARACTERS = 40

Levels = dict[str, Any]
"""A factor's levels by name, each with its point or its degrees, or None if it has neither."""
Combination = tuple[tuple[str, str], ...]
"""One level of each factor, as pairs of factor and level."""

_POINT = TypeAdapter(Point)
_DEGREES = TypeAdapter(Annotated[float, Field(ge=-360, le=360)])


class Stance(StrictModel):
    """Where the participant stands for an activity, and which way they face."""

    position: Point | None = None
    heading_degrees: float | None = None
    """Anticlockwise from the x axis."""


NO_STANCE = Stance.model_construct()


def _read_factors(factors: Any) -> Any:
    if not isinstance(factors, dict):
        raise ValueError(
            "write each factor on a line with its levels, as in 'orientation: [0, 90]', "
            f"not {as_written(factors)}"
        )
    return {name: _read_levels(str(name).lower(), levels) for name, levels in factors.items()}


def _read_levels(factor: str, given: Any) -> Levels:
    if isinstance(given, dict):
        pairs = list(given.items())
    elif not isinstance(given, list | tuple):
        raise ValueError(f"list the levels of '{factor}' in brackets, not as {as_written(given)}")
    elif factor == LOCATION and any(isinstance(level, list | tuple) for level in given):
        pairs = list(enumerate(given, 1))
    elif factor == ORIENTATION and _are_angles(given):
        pairs = [(level, level) for level in given]
    else:
        pairs = [(level, None) for level in given]
    if not pairs:
        raise ValueError(f"'{factor}' has no levels; list some, or remove it")

    levels: Levels = {}
    for level, value in pairs:
        name = _level_name(factor, level)
        if name.casefold() in map(str.casefold, levels):
            raise ValueError(f"'{factor}' lists {name} twice; list it once")
        levels[name] = None if value is None else _level_value(factor, name, value)
    return levels


def _are_angles(levels: list | tuple) -> bool:
    """Tell degrees from numbering: [1, 2, 3, 4, 5] names five directions, as Widar3 does."""
    try:
        numbers = [float(level) for level in levels]
    except (TypeError, ValueError):
        return False
    is_numbering = all(number.is_integer() and 0 <= number < 10 for number in numbers)
    return not is_numbering or numbers == [0]


def _level_name(factor: str, level: Any) -> str:
    name = str(level).strip()
    is_text = isinstance(level, str | int | float) and name.isprintable()
    if not is_text or not 0 < len(name) <= MAX_LEVEL_CHARACTERS:
        raise ValueError(
            f"a level of '{factor}' is a word or number of up to {MAX_LEVEL_CHARACTERS} "
            f"characters, not {as_written(level)}"
        )
    return name


def _level_value(factor: str, name: str, value: Any) -> Any:
    if factor not in (LOCATION, ORIENTATION):
        raise ValueError(
            f"only the levels of '{LOCATION}' and '{ORIENTATION}' have values; list those of "
            f"'{factor}' in brackets"
        )
    try:
        return (_POINT if factor == LOCATION else _DEGREES).validate_python(value)
    except ValidationError:
        form = "[x, y] in metres" if factor == LOCATION else "degrees from -360 to 360"
        raise ValueError(f"give {factor} {name} as {form}, not {as_written(value)}") from None


def _write_factors(factors: Mapping[str, Levels]) -> dict[str, Any]:
    return {
        name: list(levels) if set(levels.values()) == {None} else levels
        for name, levels in factors.items()
    }


Factors = Annotated[
    dict[Name, Levels], BeforeValidator(_read_factors), PlainSerializer(_write_factors)
]


def crossed(factors: Mapping[str, Levels]) -> dict[str, Levels]:
    """Return the factors besides the one that lists the activities."""
    return {name: levels for name, levels in factors.items() if name not in ACTIVITY_FACTORS}


def count_combinations(factors: Mapping[str, Levels]) -> int:
    return math.prod(map(len, crossed(factors).values()))


def combinations(factors: Mapping[str, Levels]) -> list[Combination]:
    """List every combination of levels. The first factor changes most slowly."""
    columns = ([(name, level) for level in levels] for name, levels in crossed(factors).items())
    return list(product(*columns))


def stance_of(factors: Mapping[str, Levels], labels: Mapping[str, str]) -> Stance:
    """Return the place and heading that a trial's labels stand for, as far as the plan says."""
    return Stance(
        position=factors.get(LOCATION, {}).get(labels.get(LOCATION, "")),
        heading_degrees=factors.get(ORIENTATION, {}).get(labels.get(ORIENTATION, "")),
    )
