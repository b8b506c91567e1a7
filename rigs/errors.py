"""The one error type that reaches users as a plain message."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class XgaitError(Exception):
    """A problem the user can fix. The message names the thing, the bad value and the way out."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Name the choice nearest to a mistyped word, then all of them."""
    names = list(choices)
    spelt = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(word.lower(), spelt, n=1, cutoff=0.5)
    guess = f"Did you mean '{spelt[nearest[0]]}'? " if nearest else ""
    return f"{guess}Valid: {', '.join(names)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which line installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        raise XgaitError(
            f"This needs '{missing.name}', which is not installed. "
            f'In your xgait checkout, run: pip install ".[{extra}]"'
        ) from missing
