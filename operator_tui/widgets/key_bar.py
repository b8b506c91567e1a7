"""The bottom line: a screen's keys. Textual's own footer is rebuilt on each change of screen."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.text import Text
from textual.binding import Binding, BindingType

from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import ACCENT


class KeyBar(Sketch):
    """Keys with `show` are always there, and other described ones where there is room for all."""

    def __init__(self, bindings: Iterable[BindingType]) -> None:
        super().__init__()
        self._keys = [key for key in bindings if isinstance(key, Binding) and key.description]

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        main = [key for key in self._keys if key.show]
        lines = (_line(keys, gap) for keys, gap in ((self._keys, 2), (main, 2)))
        return [next((line for line in lines if line.cell_len <= width), _line(main, 1))]


def _line(keys: list[Binding], gap: int) -> Text:
    entries = (
        Text.assemble((key.key_display or key.key, f"bold {ACCENT}"), " ", key.description)
        for key in keys
    )
    return Text(" ") + Text(" " * gap).join(entries)
