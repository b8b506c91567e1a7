"""The last verdict, and under it the event log, newest first."""

from collections import deque
from datetime import datetime

from rich.segment import Segment
from rich.text import Text

from acquire.coordinator.events import Examined, Logged, TakeJudged
from operator_tui import wording
from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import BAD, CAUTION, FAINT, GOOD, plain
from sessions.records import Verdict

KEPT_LINES = 500
_LEVELS = {"info": ("", ""), "warning": ("! ", CAUTION), "error": ("✗ ", BAD)}


def outcome(judged: TakeJudged) -> Text:
    """`✓ user1-3-2 passed`, and its findings."""
    passed = judged.verdict.passed
    word = (
        "was interrupted" if judged.outcome == "interrupted" else "passed" if passed else "failed"
    )
    tail = " (practice: not kept)" * (judged.outcome == "practice")
    style = f"bold {GOOD if passed else BAD}"
    line = plain(f"{'✓' if passed else '✗'} {judged.trial.id} {word}{tail}", style)
    if not (findings := wording.findings(judged.verdict)):
        return line
    return Text.assemble(line, (": ", style), findings if passed else findings[2:])


def checkup(examined: Examined) -> Text:
    count, working = len(examined.diagnoses), sum(each.works for each in examined.diagnoses)
    sign, colour = ("✓", GOOD) if working == count else ("✗", BAD)
    line = Text(
        f"{sign} Check-up: {working} of {count} devices deliver good data.", f"bold {colour}"
    )
    found = tuple(finding for each in examined.diagnoses for finding in each.findings)
    return Text.assemble(line, " ", wording.findings(Verdict(findings=found)))


class Journal(Sketch):
    """The verdict stays until the next one, however much is logged meanwhile."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.entries: deque[Text] = deque(maxlen=KEPT_LINES)
        self.verdict = Text()
        self._verdict_entry: Text | None = None

    def add(self, event: Logged | TakeJudged | Examined) -> None:
        if isinstance(event, TakeJudged):
            text = self.verdict = outcome(event)
        elif isinstance(event, Examined):
            text = self.verdict = checkup(event)
        else:
            sign, style = _LEVELS[event.level]
            text = plain(sign + event.text, style)
        self.entries.append(Text.assemble((f"{datetime.now():%H:%M:%S} ", FAINT), text))
        if not isinstance(event, Logged):
            self._verdict_entry = self.entries[-1]
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        console = self.app.console
        top = [*self.verdict.wrap(console, width)] if self.verdict else []
        if len(top) > (most := max(height - 1, 1)):
            top = top[:most]
            top[-1].truncate(width - 12)
            top[-1].append("… d for all", FAINT)
        room, log = height - len(top), list[Text]()
        for entry in reversed(self.entries):
            if len(log) >= room:
                break
            if entry is not self._verdict_entry:
                log += [*entry.wrap(console, width)][: room - len(log)]
        return [*top, *log]
