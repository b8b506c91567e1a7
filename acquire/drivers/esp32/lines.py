"""The few fields of a board's lines that recording needs.

The full reader is compiled, and nodes have no compiler. Both go by the same columns.
"""

import re
from dataclasses import dataclass

from sessions.formats.readers.esp32_columns import Columns, columns_for, header_columns
from sessions.formats.readers.esp32_layouts import NUMBER_COUNTS

MARK = b"CSI_DATA,"
MAX_HEADERS = 8

_ADDRESS = re.compile(rb"(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}")
_WHOLE = re.compile(
    rb'CSI_DATA,(?P<before>[^\[]*?)(?P<sender>%s),(?P<after>[^\[]*),"?\[(?P<numbers>[-\d, ]*)\]'
    % _ADDRESS.pattern
)
_COUNTS = frozenset(NUMBER_COUNTS.tolist())
_TOOL_NUMBERS = 128
"""ESP32-CSI-Tool can be built to print only this many, whatever `len` says."""


@dataclass(frozen=True)
class CsiLine:
    """A whole line of CSI."""

    text: bytes
    sender: str
    stamp_us: int
    """The board's own clock, which wraps at 32 bits."""
    counter: int | None
    rssi_dbm: int | None
    channel: int | None


class LineParser:
    """Parses one board's lines in order, since a header changes how the later ones are read."""

    def __init__(self) -> None:
        self._headers: list[Columns] = []

    def parse(self, text: bytes) -> CsiLine | None:
        """Return a line's fields, or None if it is other text or has lost some of its bytes."""
        match = _WHOLE.match(text)
        if not match:
            if columns := header_columns(text.decode(errors="replace").strip()):
                self._headers = [columns, *self._headers][:MAX_HEADERS]
            return None
        after = match["after"].split(b",")
        columns = columns_for(len(after), self._headers, is_usual=False)
        if columns is None:
            return None
        fields = [*match["before"].split(b",")[:-1], match["sender"], *after]
        address_at = len(fields) - len(after) - 1

        def number(name: str) -> int | None:
            if name not in columns:
                return None
            place = address_at + columns[name]
            if place < 0:
                raise ValueError(f"the line has lost its {name}")
            return int(fields[place])

        try:
            stamp_us = number("local_timestamp")
            stated = number("len")
            others = number("counter"), number("rssi"), number("channel")
        except ValueError:
            return None
        count = len(match["numbers"].replace(b",", b" ").split())
        if (
            stamp_us is None
            or count not in _COUNTS
            or count not in (stated or count, _TOOL_NUMBERS)
        ):
            return None
        return CsiLine(text, match["sender"].decode().lower(), stamp_us, *others)
