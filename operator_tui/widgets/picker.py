"""A list to choose from, which costs the same for ten entries as for ten thousand."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import FAINT

Entry = TypeVar("Entry")
FAR = 10**9


class Picker(Sketch, Generic[Entry], can_focus=True):
    """Only the entries in view are ever described."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", f"move(-{FAR})", show=False),
        Binding("end", f"move({FAR})", show=False),
        Binding("enter", "choose", show=False),
    ]

    class Moved(Message):
        pass

    class Chosen(Message):
        pass

    def __init__(self, describe: Callable[[Entry], Text], empty: str = "") -> None:
        super().__init__()
        self.entries: Sequence[Entry] = ()
        self.index = self._top = 0
        self._describe, self._empty = describe, empty

    @property
    def current(self) -> Entry | None:
        return self.entries[self.index] if self.entries else None

    def show(self, entries: Sequence[Entry], index: int | None = None) -> None:
        self.entries = entries
        self.action_move(0 if index is None else index - self.index)

    def action_move(self, by: int) -> None:
        self.index = max(min(self.index + by, len(self.entries) - 1), 0)
        self.post_message(self.Moved())
        self.redraw()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.size.height)

    def action_choose(self) -> None:
        if self.entries:
            self.post_message(self.Chosen())

    def on_click(self, click: events.Click) -> None:
        if offset := click.get_content_offset(self):
            self.action_move(self._top + offset.y - self.index)
            if click.chain > 1:
                self.action_choose()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        if not self.entries:
            return [Text(f" {self._empty}", FAINT)]
        lowest = max(len(self.entries) - height, 0)
        self._top = min(max(self._top, self.index - height + 1), self.index, lowest)
        lines: list[Text | list[Segment]] = []
        for index, entry in enumerate(self.entries[self._top : self._top + height], self._top):
            line = Text.assemble("▶ " if index == self.index else "  ", self._describe(entry))
            if index == self.index:
                line.truncate(width, overflow="ellipsis", pad=True)
                line.stylize("bold on #2b3650")
            lines.append(line)
        return lines
