"""The one error type that reaches users as a plain message."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

LIKENESS = 0.75
"""One wrong letter in four still counts as a slip. "locations" and "duration" score 0.59."""
MAX_COMPARED = 200


class XgaitError(Exception):
    """A problem the user can fix. The message names the thing, the bad value and the way out."""


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a word is a slip of the fingers or an abbreviation for, if any."""
    word = word.lower()[:MAX_COMPARED]
    by_spelling = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word, by_spelling, n=1, cutoff=LIKENESS):
        return by_spelling[close[0]]
    for spelling, choice in by_spelling.items():
        shorter, longer = sorted((word, spelling), key=len)
        is_shortened = len(shorter) >= 4 and longer.startswith(shorter)
        is_one_letter_off = len(word) == len(spelling) == 3 and _differences(word, spelling) == 1
        if is_shortened or is_one_letter_off or sorted(word) == sorted(spelling):
            return choice
    return None


def _differences(first: str, second: str) -> int:
    return sum(1 for a, b in zip(first, second, strict=True) if a != b)


def suggest(word: str, choices: Iterable[str]) -> str:
    """Name the choice that a mistyped word was meant to be, if any, and then all of them."""
    names = list(choices)
    meant = nearest(word, names)
    guess = f"Did you mean '{meant}'? " if meant else ""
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
