"""The base of widgets that lay out their own cells."""

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget


class Sketch(Widget):
    """Drawn once for each change of content or size, and never causes a new layout."""

    _strips: list[Strip] | None = None
    _drawn_at = Size()

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        """The lines, from the top."""
        raise NotImplementedError

    def redraw(self) -> None:
        self._strips = None
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.gutter.totals != (0, 0) or self.app.no_color:
            self._prepare()
            return super().render_lines(crop)
        # With no border to add and no colours to filter, Textual's pass would only double the cost.
        return [strip.crop(crop.x, crop.right) for strip in self._prepare()[crop.y : crop.bottom]]

    def render_line(self, y: int) -> Strip:
        strips = self._strips or self._prepare()
        return strips[y] if y < len(strips) else Strip.blank(0)

    def _prepare(self) -> list[Strip]:
        width, height = size = self.size
        if not self._strips or self._drawn_at != size:
            lines, style = self.draw(width, height) if width and height else [], self.rich_style
            strips = [self._strip(line, width).apply_style(style) for line in lines[:height]]
            strips += [Strip.blank(width, style)] * (height - len(strips))
            self._strips, self._drawn_at = strips, size
        return self._strips

    def _strip(self, line: Text | list[Segment], width: int) -> Strip:
        if isinstance(line, Text):
            line = Text.assemble(line)  # a copy, whose own style has become a span
            line.truncate(width, overflow="ellipsis")
            line = list(line.render(self.app.console))
        return Strip(line).adjust_cell_length(width)
