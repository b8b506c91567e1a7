"""Past takes, accepted or not, with their tracks and reasons."""

from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static

from acquire.coordinator.commands import Retake
from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import Event, Logged, TakeJudged
from operator_tui import wording
from operator_tui.screens.dialogs import ask_for_note, ask_why_bad
from operator_tui.widgets.floor_plan import DrawnWalk, FloorPlan
from operator_tui.widgets.key_bar import KeyBar
from operator_tui.widgets.picker import Picker
from operator_tui.widgets.reader import Reader
from operator_tui.wording import BAD, CAUTION, FAINT, GOOD, plain
from rigs import XgaitError
from sessions.names import TrialId
from sessions.people.notes import Note, read_notes
from sessions.storage.history import TakeSummary


class ReviewScreen(Screen[None]):
    BLANK = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "filter", "Failed only", id="filter"),
        Binding("r", "retake", "Queue retake", id="queue"),
        Binding("b", "mark_bad", "Bad", id="review_bad"),
        Binding("n", "note", "Note", id="review_note"),
        Binding("p", "app.process", "Process", id="process"),
        Binding("escape,v,q", "leave", "Back", key_display="esc", id="back"),
    ]

    class Gathered(Message):
        pass

    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self.takes = Picker(self._row, "No takes to show.")
        self._coordinator, self._plan = coordinator, FloorPlan(id="track")
        self._about, self._news = Reader(self._describe), Static(id="news")
        self._failed_only = False
        self._queued: set[TrialId] = set()
        self._notes: list[Note] = []

    def compose(self) -> ComposeResult:
        with Horizontal(id="review"):
            yield self.takes
            with Vertical():
                yield self._plan
                yield self._about
        yield self._news
        yield KeyBar(self.BINDINGS)

    def on_mount(self) -> None:
        self._gather()

    def on_screen_resume(self) -> None:
        self._list()
        self._gather()

    def hear(self, event: Event) -> None:
        if isinstance(event, Logged):
            self._news.update(plain(event.text, "" if event.level == "info" else CAUTION))
            self._gather()
        if isinstance(event, Logged | TakeJudged):
            self._list()

    def on_review_screen_gathered(self) -> None:
        self.takes.redraw()
        self._about.redraw()

    def on_picker_moved(self) -> None:
        take = self.takes.current
        walk = (
            DrawnWalk(take.trial, take.labels.get("layout"), take.verdict.track) if take else None
        )
        self._plan.show(self._coordinator.rig, walk)
        if self._plan.border_title != (title := str(take.trial if take else "")):
            self._plan.border_title = plain(title)
        self._about.redraw()

    def action_leave(self) -> None:
        """The next visit begins at the newest take."""
        self.takes.entries = ()
        self.app.pop_screen()

    def action_filter(self) -> None:
        self._failed_only = not self._failed_only
        self._list()

    def action_retake(self) -> None:
        if take := self.takes.current:
            self._coordinator.send(Retake(take.trial, queue=True))

    def action_mark_bad(self) -> None:
        if (take := self.takes.current) and take.outcome == "accepted":
            ask_why_bad(self.app, self._coordinator.send, take.trial)
        elif take:
            self._news.update(plain("That take is already under rejected/.", CAUTION))

    def action_note(self) -> None:
        if take := self.takes.current:
            ask_for_note(self.app, self._coordinator.send, take.trial)

    def _list(self) -> None:
        history, current = self._coordinator.history(), self.takes.current
        takes = history[::-1]
        if self._failed_only:
            takes = [take for take in takes if not take.counts and take.outcome != "replaced"]
        same = (k for k, take in enumerate(takes) if current and take.take == current.take)
        self.takes.show(takes, next(same, 0))
        self.on_picker_moved()  # now, so that the screen is painted once
        shown = f"{len(takes)} failed" if self._failed_only else f"{len(history)} takes"
        self.takes.border_title = f"Review: {shown}, newest first"

    def _row(self, take: TakeSummary) -> Text:
        if take.counts and take.trial in self._queued:
            word, colour = "↻ queued", CAUTION
        elif take.counts:
            word, colour = ("! passed", CAUTION) if take.verdict.findings else ("✓ passed", GOOD)
        elif take.outcome == "replaced":
            word, colour = "· replaced", FAINT
        else:
            word, colour = f"✗ {take.outcome}".replace("accepted", "failed").replace("_", " "), BAD
        when = f"{take.started.astimezone():%H:%M} "
        return Text.assemble((when, FAINT), (f"{word:14}", colour), plain(take.trial))

    def _describe(self) -> Text:
        if not (take := self.takes.current):
            return Text()
        labels = "".join(f", {key}={value}" for key, value in take.labels.items())
        when = f"{take.started.astimezone():%Y-%m-%d %H:%M:%S}"
        lines = [plain(f"{when}, {take.duration_s:.1f} s{labels}", FAINT)]
        if take.reason and take.reason != take.verdict.reason:
            lines.append(plain(take.reason, BAD))
        lines.append(wording.findings(take.verdict) or Text("✓ Every check passed.", GOOD))
        if take.pending:
            lines.append(plain(f"Still to come: {', '.join(sorted(take.pending))}."))
        lines += [plain(f"Note: {n.text}") for n in self._notes if n.trial == str(take.trial)]
        return Text("\n").join(lines)

    @work(thread=True, exclusive=True)
    def _gather(self) -> None:
        """The notes and the queue, which the screen does not wait for."""
        try:
            self._notes = read_notes(self._coordinator.folder)
        except (XgaitError, OSError) as refusal:
            self.app.notify(str(refusal), severity="warning", markup=False)
        entries = self._coordinator.entries()
        self._queued = {trial.id for trial, standing in entries if standing == "queued"}
        self.takes.post_message(self.Gathered())
