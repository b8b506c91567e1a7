"""Text that may be longer than the screen."""

from collections.abc import Callable
from typing import ClassVar

from rich.segment import Segment
from rich.text import Text
from textual.binding import Binding, BindingType

from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import FAINT

FOLLOW_S = 1.0
PAGE = 15


class Reader(Sketch, can_focus=True):
    """Asks its source for the text again every second."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", f"move(-{PAGE})", show=False),
        Binding("pagedown", f"move({PAGE})", show=False),
    ]

    def __init__(self, source: Callable[[], Text]) -> None:
        super().__init__()
        self._source, self._top = source, 0

    def on_mount(self) -> None:
        self.set_interval(FOLLOW_S, self.redraw)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def action_move(self, by: int) -> None:
        self._top = max(self._top + by, 0)
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        lines: list[Text | list[Segment]] = []
        for line in self._source().split():
            lines += line.wrap(self.app.console, width) if line.cell_len > width else [line]
        self._top = min(self._top, max(len(lines) - height, 0))
        if (below := len(lines) - self._top - height) > 0:
            return [*lines[self._top :][: height - 1], Text(f"↓ {below + 1} more lines", FAINT)]
        return lines[self._top :]
