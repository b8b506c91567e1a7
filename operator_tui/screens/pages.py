"""Pages to read: the help, and everything that the main screen has to cut short."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from acquire.coordinator.events import DeviceState
from operator_tui import wording
from operator_tui.screens.dialogs import Dialog
from operator_tui.widgets.devices import device_row
from operator_tui.widgets.scrolling_text import ScrollingText
from operator_tui.wording import ACCENT, FAINT, plain

DETAIL_LINES = 60
UPDATE_PERIOD_S = 1.0

LEGEND = """
Floor plan  S start, E end. Dotted: intended. Solid, ending in ●: measured.
            For an activity, stand at S and face the arrow. ○ other spots.
            w Wi-Fi, a acoustic, r radio (capitals transmit), C camera.
Devices     ✓ working, ! warning, ✗ failing, … starting. Italics: optional.
            Packet rate, tone, SNR or battery; clock error; free disk.
Doppler     Each link's last 8 s. Newest is right, approaching is up.
Direction   Odd repetitions go forwards, even ones backwards. After a
            failed walk the way back is next, or WALK BACK is shown."""


class Page(Dialog[None]):
    """Text that scrolls, and is read from its source again every second."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,d,question_mark", "dismiss", show=False)]

    def __init__(self, title: str, source: Callable[[], Text]) -> None:
        super().__init__()
        self._title = title
        self._source = source
        self._text = ScrollingText(source())

    def compose(self) -> ComposeResult:
        with self.box(self._title, "↑↓ scroll · esc close", "page"):
            yield self._text

    def on_mount(self) -> None:
        self.set_interval(UPDATE_PERIOD_S, lambda: self._text.show(self._source()))


def help_text(bindings: Iterable[BindingType]) -> Text:
    lines = [
        Text.assemble((f"{key.key_display or key.key:>6}  ", f"bold {ACCENT}"), key.tooltip)
        for key in bindings
        if isinstance(key, Binding) and key.tooltip
    ]
    return Text("\n").join([*lines, Text(LEGEND)])


def details_text(devices: Iterable[DeviceState], log: Iterable[Text]) -> Text:
    lines = []
    for device in sorted(devices, key=lambda device: not device.status.problem):
        readings = plain(wording.readings(device), FAINT)
        lines.append(Text.assemble(device_row(device, 14), "  ", readings))
        if problem := wording.problem(device):
            lines.append(Text("    ") + problem)
    newest_first = reversed(list(log)[-DETAIL_LINES:])
    return Text("\n").join([*lines, Text("\nEvents, newest first", "bold"), *newest_first])
