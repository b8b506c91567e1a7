"""The base of widgets that lay out their own cells."""

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget


class Sketch(Widget):
    """Drawn once for each change of content or size, and never causes a new layout."""

    _drawn: tuple[Size, list[Strip]] | None = None

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        """The lines, from the top."""
        raise NotImplementedError

    def redraw(self) -> None:
        self._drawn = None
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.gutter.totals != (0, 0) or self.app.no_color:
            return super().render_lines(crop)
        # With no border to add and no colours to filter, Textual's pass would only double the cost.
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        width, height = size = self.size
        if self._drawn is None or self._drawn[0] != size:
            lines = self.draw(width, height) if width and height else []
            style = self.rich_style
            strips = [self._strip(line, width).apply_style(style) for line in lines[:height]]
            self._drawn = size, [*strips, Strip.blank(width, style)]
        strips = self._drawn[1]
        return strips[min(y, len(strips) - 1)]

    def _strip(self, line: Text | list[Segment], width: int) -> Strip:
        if isinstance(line, Text):
            line = Text.assemble(line)  # a copy, whose own style has become a span
            line.truncate(width, overflow="ellipsis")
            line = list(line.render(self.app.console))
        return Strip(line).adjust_cell_length(width)
