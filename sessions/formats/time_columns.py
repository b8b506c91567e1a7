"""A table's column of times, as people type them and spreadsheets save them again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from rigs import XgaitError

_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y")
_CLOCKS = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
_WAY_OUT = "Write every time as a number, or as in 2025-03-31 14:05:00."


def read_times(texts: Sequence[str], file: Path) -> dict[str, float]:
    """Return each text in seconds. The whole column decides if the day or month comes first."""
    readers: list[Callable[[str], float]] = [_number, _iso, *(partial(_dated, d) for d in _DATES)]
    readings = []
    furthest = 0
    for read in readers:
        seconds: list[float] = []
        with suppress(ValueError, OverflowError):
            for text in texts:
                seconds.append(read(text))
            readings.append(seconds)
        furthest = max(furthest, len(seconds))
    if not readings:
        raise XgaitError(f"{file}: cannot read the time '{texts[furthest]}'. {_WAY_OUT}")
    for text, first, last in zip(texts, readings[0], readings[-1], strict=True):
        if first != last:
            raise XgaitError(f"{file}: '{text}' may give the day or the month first. {_WAY_OUT}")
    return dict(zip(texts, readings[0], strict=True))


def _number(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise ValueError(text)
    return float(text)


def _iso(text: str) -> float:
    if text.isdecimal():  # Eight digits would pass for a date.
        raise ValueError(text)
    return datetime.fromisoformat(text).timestamp()


def _dated(date: str, text: str) -> float:
    for clock in _CLOCKS:
        with suppress(ValueError):
            return datetime.strptime(text, date + clock).timestamp()
    raise ValueError(text)
