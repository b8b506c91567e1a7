"""Every device's live figures, and during preflight its problem and remedy."""

from collections.abc import Iterable

from rich.text import Text

from acquire.coordinator.events import DeviceState
from operator_tui import wording
from operator_tui.widgets.drawing import Drawing
from operator_tui.wording import FAINT, plain

NAME_CELLS = 11
OTHER_CELLS = 21
"""The cells that a row needs for its sign and its three figures."""
MIN_DETAIL_CELLS = 12


def device_row(device: DeviceState, name_cells: int = NAME_CELLS) -> Text:
    name = plain(device.name, "" if device.required else "italic")
    name.truncate(name_cells, overflow="ellipsis", pad=True)
    figures = (
        f"{wording.headline(device):>8}{wording.clock_error(device):>6}"
        f"{wording.byte_count(device.status.free_bytes):>5}"
    )
    return Text.assemble(wording.health(device), " ", name, figures)


def _display_order(device: DeviceState) -> tuple[bool, ...]:
    """Put problems first, and working transmitters last, since their receivers show more."""
    return not device.status.problem, not device.status.warning, device.name.endswith("/tx")


class DeviceList(Drawing):
    """Lists the devices. If they do not all fit, those with a problem come first.

    :param wrap: Give problems and remedies as many lines as they need.
    """

    def __init__(self, *, wrap: bool = False, id: str) -> None:
        super().__init__(id=id)
        self.note = Text()
        """What blocks recording, if it is not a device."""
        self._wrap = wrap
        self._devices: list[DeviceState] = []

    def show(self, devices: Iterable[DeviceState]) -> None:
        self._devices = list(devices)
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        longest = max((len(device.name) for device in self._devices), default=0)
        cells = max(min(longest, width - OTHER_CELLS), NAME_CELLS)
        lines = [*self.note.wrap(self.app.console, width)] if self.note else []
        entries = [(device, self._entry(device, cells, width)) for device in self._devices]
        spare = height - len(lines) - sum(len(entry) for _, entry in entries)
        if spare > 0 and entries:
            lines.append(Text(f"{'':{cells + 2}}{'signal':>8}{'clock':>6}{'disk':>5}", FAINT))
        if spare < 0:
            entries.sort(key=lambda entry: _display_order(entry[0]))
        hidden = 0
        for _, entry in entries:
            if len(lines) >= height:
                hidden += 1
            lines += entry
        self._show_hints(hidden)
        return lines

    def _show_hints(self, hidden: int) -> None:
        hints = [f"+{hidden} more"] if hidden else []
        if self._wrap:
            hints.append("i re-initialise")
        if hints:
            hints.append("d details")
        subtitle = " · ".join(hints)
        if subtitle != (self.border_subtitle or ""):  # Setting it asks for another drawing.
            self.border_subtitle = subtitle

    def _entry(self, device: DeviceState, cells: int, width: int) -> list[Text]:
        row = device_row(device, cells)
        problem = wording.problem(device)
        if problem and self._wrap:
            return [
                row,
                *(Text("    ") + line for line in problem.wrap(self.app.console, width - 4)),
            ]
        more = problem or plain(wording.readings(device), FAINT)
        more.plain = more.plain.replace("\n", " ")
        return [Text.assemble(row, "  ", more) if width > row.cell_len + MIN_DETAIL_CELLS else row]
