"""The top line: where, in which mode, and how far along."""

from rich.text import Text

from acquire.coordinator.events import State
from operator_tui.widgets.drawing import Drawing, Line
from operator_tui.wording import ACCENT, CAUTION, FAINT, GOOD, duration, plain

MIN_BAR_CELLS = 8


class StatusBar(Drawing):
    title = ""
    simulated = False
    _state = State()

    def show(self, state: State) -> None:
        self._state = state
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        state = self._state
        modes = Text()
        for on, word, colour in (
            (self.simulated, "SIMULATED", FAINT),
            (state.practice, "PRACTICE", CAUTION),
            (state.hands_free, "HANDS-FREE", ACCENT),
        ):
            if on:
                modes.append(f" {word} ", f"bold #10141c on {colour}").append(" ")
        count = Text(f" {state.done}/{state.total}" if state.total else "", "bold")
        count.append(f", {state.skipped} skipped" if state.skipped else "", "not bold")
        count.append(f"  {duration(state.seconds_left)} left " if state.trial else " ", "not bold")
        title = plain(f" {self.title}", "bold")
        room = width - modes.cell_len - count.cell_len
        title.truncate(max(min(room - MIN_BAR_CELLS - 1, width // 2), 1), overflow="ellipsis")
        title.append(" ")
        cells = max(room - title.cell_len, 0)
        filled = cells * state.done // max(state.total, 1)
        bar = Text("━" * filled, GOOD) + Text("─" * (cells - filled), FAINT)
        return [Text.assemble(title, modes, bar, count)]
