"""The state, large, with what to do about it."""

import math

from rich.segment import Segment
from rich.text import Text

from acquire.coordinator.events import State
from operator_tui.widgets.lettering import lettering
from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import plain

# The word, and the colours of ink and ground.
_LOOKS = {
    "preflight": ("PREFLIGHT", "#ffffff on #3b4a63"),
    "ready": ("READY", "#04210f on #3fd07a"),
    "arming": ("ARMING", "#241a00 on #ffc53d"),
    "recording": ("RECORDING", "#ffffff on #d1242f"),
    "checking": ("CHECKING", "#241a00 on #ffc53d"),
    "failed": ("FAILED", "#ffe94d on #6b1fa8"),
    "paused": ("PAUSED", "#ffffff on #1f6feb"),
    "waiting": ("WAIT", "#ffffff on #1f6feb"),
    "awaiting_clip": ("CLIP CHECK", "#241a00 on #ffc53d"),
    "changeover": ("CHANGE OVER", "#ffffff on #1f6feb"),
    "finishing": ("FINISHING", "#241a00 on #ffc53d"),
    "done": ("DONE", "#04210f on #3fd07a"),
    "closed": ("CLOSING", "#ffffff on #3b4a63"),
}


class Banner(Sketch):
    """The word on the left; on the right a clock, or who walks which path."""

    word = "PREFLIGHT"
    _shown = ("", "", _LOOKS["preflight"][1])
    _twin: "Banner | None" = None

    def twin(self) -> "Banner":
        """Another that shows the same from now on, for a screen that covers this one."""
        self._twin = twin = Banner()
        twin.word, twin._shown = self.word, self._shown
        return twin

    def show(self, state: State, now: float) -> None:
        if self._twin:
            self._twin.show(state, now)
        word, style = _LOOKS[state.phase]
        if state.phase == "ready" and state.walk_back:
            word, style = "WALK BACK", _LOOKS["waiting"][1]
        shown = _figure(state, now), _advice(state), style
        if (word, shown) != (self.word, self._shown):
            self.word, self._shown = word, shown
            self.redraw()

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        figure, advice, style = self._shown
        large = height >= 8
        margin = " " * (3 if large else 1)
        left, right = lettering(self.word, large), lettering(figure, large)
        if (gap := width - len(left[0]) - len(right[0]) - 2 * len(margin)) < 3:
            right = [""] * len(left)
        blank = [""] * large
        rows = [*blank, *(a + " " * gap + b for a, b in zip(left, right, strict=True)), *blank]
        lines = [Text(row) for row in rows]
        lines += plain(advice, "bold").wrap(self.app.console, width - 2 * len(margin))
        lines += [Text()] * (height - len(lines))
        padded = (Text.assemble(margin, line, style=style) for line in lines)
        return [line + Text(" " * (width - line.cell_len)) for line in padded]


def _figure(state: State, now: float) -> str:
    if state.phase in ("recording", "waiting") and state.until is not None:
        return _clock(math.ceil(state.until - now))
    if state.phase == "recording" and state.cue is not None:
        return _clock(math.floor(now - state.cue))
    if state.trial and state.phase not in ("preflight", "checking", "failed", "closed"):
        name = state.trial.id
        return f"U{name.user}" + (f" P{name.path}" if name.path else "")
    return ""


def _clock(seconds: int) -> str:
    return "{}:{:02}".format(*divmod(max(seconds, 0), 60))


def _advice(state: State) -> str:
    message = state.message.partition("\n")[0]
    match state.phase:
        case "recording":
            stops = state.hands_free or state.until is not None
            ending = "It stops by itself." if stops else "Space stops."
            return f"{message} {'Walk seen. ' * state.walking}{ending}"
        case "failed" if state.blocked:
            return "The take failed, and the rig is not ready yet."
        case "failed" if state.trial:
            back = " Walk back to S first." * state.walk_back
            return f"The reason is below.{back} Space records {state.trial.id}."
        case "finishing":
            return f"{message} {state.blocked or ''}".replace("\n", " ")
        case "ready" if not state.hands_free:
            return f"{message} Space starts."
        case "paused" | "changeover":
            return f"{message} Space goes on."
        case "awaiting_clip":
            return f"{message} Space goes on without it."
        case "done":
            return f"{message} Press v to review and process it, or q to quit."
    return message
