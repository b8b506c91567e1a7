"""Every device's live figures, and during preflight its problem and remedy."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.text import Text

from acquire.coordinator.events import DeviceState
from operator_tui import wording
from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import FAINT, plain

NAME_CELLS = 11


def device_row(device: DeviceState, name_cells: int = NAME_CELLS) -> Text:
    name = plain(device.name, "" if device.required else "italic")
    name.truncate(name_cells, overflow="ellipsis", pad=True)
    figures = (
        f"{wording.headline(device):>8}{wording.clock_error(device):>6}"
        f"{wording.size(device.status.free_bytes):>5}"
    )
    return Text.assemble(wording.health(device), " ", name, figures)


def _dullness(device: DeviceState) -> tuple[bool, ...]:
    """A working transmitter says least: its receivers' figures speak for it."""
    return not device.status.problem, not device.status.warning, device.name.endswith("/tx")


class DeviceList(Sketch):
    """Where they do not all fit, those in trouble come first.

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

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        longest = max((len(device.name) for device in self._devices), default=0)
        cells = max(min(longest, width - 21), NAME_CELLS)
        lines = [*self.note.wrap(self.app.console, width)] if self.note else []
        entries = [(device, self._entry(device, cells, width)) for device in self._devices]
        spare = height - len(lines) - sum(len(entry) for _, entry in entries)
        if spare > 0 and entries:
            lines.append(Text(f"{'':{cells + 2}}{'signal':>8}{'clock':>6}{'disk':>5}", FAINT))
        if spare < 0:
            entries.sort(key=lambda entry: _dullness(entry[0]))
        shown = 0
        for _, entry in entries:
            shown += len(lines) < height
            lines += entry
        more = f"+{len(entries) - shown} more · " * (shown < len(entries))
        keys = "i re-initialise · d details" if self._wrap else "d details" * bool(more)
        if (self.border_subtitle or "") != more + keys:
            self.border_subtitle = more + keys
        return [*lines]

    def _entry(self, device: DeviceState, cells: int, width: int) -> list[Text]:
        row, trouble = device_row(device, cells), wording.trouble(device)
        if trouble and self._wrap:
            return [
                row,
                *(Text("    ") + line for line in trouble.wrap(self.app.console, width - 4)),
            ]
        more = trouble or plain(wording.readings(device), FAINT)
        more.plain = more.plain.replace("\n", " ")
        return [Text.assemble(row, "  ", more) if width > row.cell_len + 12 else row]
