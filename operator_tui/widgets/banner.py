"""The phase in large letters, with what to do about it."""

import math
from dataclasses import dataclass
from weakref import WeakSet

from rich.text import Text

from acquire.coordinator.events import State
from operator_tui.widgets.drawing import Drawing
from operator_tui.widgets.lettering import lettering
from operator_tui.wording import plain

LARGE_FROM_LINES = 8
MIN_GAP_CELLS = 3

# Each phase's word, and its text and background colours.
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
_WALK_BACK = ("WALK BACK", "#ffffff on #1f6feb")


@dataclass(frozen=True)
class _BannerContent:
    word: str
    style: str
    figure: str = ""
    advice: str = ""


class Banner(Drawing):
    """Shows the phase on the left, and on the right a clock or who walks which path."""

    def __init__(self) -> None:
        super().__init__()
        self._content = _BannerContent(*_LOOKS["preflight"])
        self._mirrors: WeakSet[Banner] = WeakSet()

    @property
    def word(self) -> str:
        return self._content.word

    def mirror(self) -> "Banner":
        """Return a banner that shows the same from now on, for a screen that covers this one."""
        mirror = Banner()
        mirror._content = self._content
        self._mirrors.add(mirror)
        return mirror

    def show(self, state: State, now: float) -> None:
        word, style = _LOOKS[state.phase]
        if state.phase == "ready" and state.walk_back:
            word, style = _WALK_BACK
        content = _BannerContent(word, style, _figure(state, now), _advice(state))
        if content != self._content:
            for banner in [self, *self._mirrors]:
                banner._content = content
                banner.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        content = self._content
        large = height >= LARGE_FROM_LINES
        margin = " " * (3 if large else 1)
        inner_width = width - 2 * len(margin)
        rows = lettering(content.word, large)
        figure = lettering(content.figure, large)
        gap = inner_width - len(rows[0]) - len(figure[0])
        if gap >= MIN_GAP_CELLS:
            rows = [left + " " * gap + right for left, right in zip(rows, figure, strict=True)]
        if large:
            rows = ["", *rows, ""]
        lines = [Text(row) for row in rows]
        lines += plain(content.advice, "bold").wrap(self.app.console, inner_width)
        lines += [Text()] * (height - len(lines))
        padded = (Text.assemble(margin, line, style=content.style) for line in lines)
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
            return f"{message} Walk seen. {ending}" if state.walking else f"{message} {ending}"
        case "failed" if state.blocked:
            return "The take failed, and the rig is not ready yet."
        case "failed" if state.trial:
            keys = f"Space records {state.trial.id}. To keep the take, press a."
            if state.marker is None:
                return keys
            move = "Walk back to" if state.walk_back else "Stand at"
            return f"{move} S ({state.marker[0]:g}, {state.marker[1]:g}). {keys}"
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
