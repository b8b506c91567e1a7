"""Text that may be longer than the screen."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static


class ScrollingText(VerticalScroll):
    def __init__(self, text: Text | None = None) -> None:
        super().__init__()
        self._text = text or Text()
        self._body = Static(self._text)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, text: Text) -> None:
        if text != self._text:
            self._text = text
            self._body.update(text)
