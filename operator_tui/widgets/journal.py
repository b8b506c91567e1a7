"""The last verdict, and under it the event log, newest first."""

from collections import deque
from datetime import datetime

from rich.text import Text

from acquire.coordinator.events import Examined, Logged, TakeJudged
from operator_tui import wording
from operator_tui.widgets.drawing import Drawing, Line
from operator_tui.wording import BAD, CAUTION, FAINT, GOOD, plain
from sessions.storage.history import TakeSummary

KEPT_LINES = 500
_MORE = "… d for all"
_LEVELS = {"info": ("", ""), "warning": ("! ", CAUTION), "error": ("✗ ", BAD)}


def outcome(judged: TakeJudged) -> Text:
    """Return a line such as `✓ user1-3-2 passed`, followed by the take's findings."""
    passed = judged.verdict.passed
    sign, word, colour = ("✓", "passed", GOOD) if passed else ("✗", "failed", BAD)
    if judged.outcome == "interrupted":
        word = "was interrupted"
    elif judged.outcome == "practice":
        word += " (practice: not kept)"
    line = plain(f"{sign} {judged.trial.id} {word}", f"bold {colour}")
    if not judged.verdict.findings:
        return line
    findings = wording.findings(judged.verdict.findings, sign_first=passed)
    return Text.assemble(line, (": ", f"bold {colour}"), findings)


def checkup(examined: Examined) -> Text:
    count = len(examined.diagnoses)
    working = len([each for each in examined.diagnoses if each.works])
    sign, colour = ("✓", GOOD) if working == count else ("✗", BAD)
    line = Text(
        f"{sign} Check-up: {working} of {count} devices deliver good data.", f"bold {colour}"
    )
    found = tuple(finding for each in examined.diagnoses for finding in each.findings)
    return Text.assemble(line, " ", wording.findings(found))


class Journal(Drawing):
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

    def show_override(self, take: TakeSummary) -> None:
        """Replace the verdict by the operator's, with the findings that stay on record."""
        overridden = " ".join(each.summary for each in take.verdict.findings if each.fatal)
        self.verdict = plain(f"✓ {take.trial} accepted by you", f"bold {CAUTION}")
        if overridden:
            self.verdict += plain(f", despite: {overridden}", CAUTION)
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        console = self.app.console
        top = [*self.verdict.wrap(console, width)] if self.verdict else []
        most = max(height - 1, 1)
        if len(top) > most:
            top = top[:most]
            top[-1].truncate(width - len(_MORE) - 1)
            top[-1].append(_MORE, FAINT)
        room = height - len(top)
        log: list[Text] = []
        for entry in reversed(self.entries):
            if len(log) >= room:
                break
            if entry is not self._verdict_entry:
                log += [*entry.wrap(console, width)][: room - len(log)]
        return [*top, *log]
