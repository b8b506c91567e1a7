"""The top line: where, in which mode, and how far along."""

from rich.segment import Segment
from rich.text import Text

from acquire.coordinator.events import State
from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import ACCENT, CAUTION, FAINT, GOOD, plain, span


class StatusBar(Sketch):
    title = ""
    simulated = False
    _state = State()

    def show(self, state: State) -> None:
        self._state = state
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        state, modes = self._state, Text()
        for on, word, colour in (
            (self.simulated, "SIMULATED", FAINT),
            (state.practice, "PRACTICE", CAUTION),
            (state.hands_free, "HANDS-FREE", ACCENT),
        ):
            if on:
                modes.append(f" {word} ", f"bold #10141c on {colour}").append(" ")
        count = Text(f" {state.done}/{state.total}" if state.total else "", "bold")
        count.append(f", {state.skipped} skipped" if state.skipped else "", "not bold")
        count.append(f"  {span(state.seconds_left)} left " if state.trial else " ", "not bold")
        title = plain(f" {self.title}", "bold")
        room = width - modes.cell_len - count.cell_len
        title.truncate(max(min(room - 9, width // 2), 1), overflow="ellipsis")
        title.append(" ")
        cells = max(room - title.cell_len, 0)
        filled = cells * state.done // max(state.total, 1)
        bar = Text("━" * filled, GOOD) + Text("─" * (cells - filled), FAINT)
        return [Text.assemble(title, modes, bar, count)]
