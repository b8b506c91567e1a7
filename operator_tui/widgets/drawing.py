"""The base of widgets whose content depends on the size that they are given."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

Line = Text | list[Segment]


class Drawing(Widget):
    """A widget on Textual's line API, drawn once for each `redraw` or change of size.

    A `Static` would lay the screen out again at each update, and render again when its border's
    title changes, which together double the time from a key to its answer.
    """

    _strips: list[Strip] | None = None
    _drawn_size = Size()
    _titles: tuple[Text, Text | None] | None = None

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """Return the lines from the top. What does not fit is cut off."""
        raise NotImplementedError

    def redraw(self) -> None:
        self._strips = None
        self.refresh()

    def set_titles(self, title: Text, subtitle: Text | None = None) -> None:
        """Set the border's titles if they have changed, since setting them repaints the widget."""
        if (title, subtitle) != self._titles:
            self._titles = title, subtitle
            self.border_title = title
            self.border_subtitle = subtitle

    def render_line(self, y: int) -> Strip:
        if self._strips is None or self._drawn_size != self.size:
            self._drawn_size = self.size
            self._strips = self._draw_strips(*self._drawn_size)
        return self._strips[y] if y < len(self._strips) else Strip.blank(0)

    def _draw_strips(self, width: int, height: int) -> list[Strip]:
        style = self.rich_style
        lines = self.draw(width, height)[:height] if width and height else []
        strips = [self._strip(line, width).apply_style(style) for line in lines]
        return strips + [Strip.blank(width, style)] * (height - len(strips))

    def _strip(self, line: Line, width: int) -> Strip:
        if isinstance(line, Text):
            text = Text.assemble(line)  # This copy has the line's own style as a span.
            text.truncate(width, overflow="ellipsis")
            line = list(text.render(self.app.console))
        return Strip(line).adjust_cell_length(width)
