"""The bottom line: a screen's keys.

Textual's `Footer` is not used, because it mounts a widget for each key at every change of screen.
"""

from collections.abc import Iterable

from rich.text import Text
from textual.binding import Binding, BindingType

from operator_tui.widgets.drawing import Drawing, Line
from operator_tui.wording import ACCENT


class KeyBar(Drawing):
    """Keys with `show` are always there, and other described ones where there is room for all."""

    def __init__(self, bindings: Iterable[BindingType]) -> None:
        super().__init__()
        self._keys = [key for key in bindings if isinstance(key, Binding) and key.description]

    def draw(self, width: int, height: int) -> list[Line]:
        main = [key for key in self._keys if key.show]
        for line in (_line(self._keys, gap=2), _line(main, gap=2)):
            if line.cell_len <= width:
                return [line]
        return [_line(main, gap=1)]


def _line(keys: list[Binding], gap: int) -> Text:
    entries = (
        Text.assemble((key.key_display or key.key, f"bold {ACCENT}"), " ", key.description)
        for key in keys
    )
    return Text(" ") + Text(" " * gap).join(entries)
