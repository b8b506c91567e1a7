"""Past takes, accepted or not, with their tracks and reasons."""

from datetime import datetime
from functools import cache
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static

from acquire.coordinator.commands import Retake
from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import Event, Logged, TakeJudged
from operator_tui import wording
from operator_tui.screens.dialogs import ask_for_note, ask_why_bad, ask_why_good
from operator_tui.widgets.floor_plan import DrawnWalk, FloorPlan
from operator_tui.widgets.key_bar import KeyBar
from operator_tui.widgets.picker import Picker
from operator_tui.widgets.scrolling_text import ScrollingText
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
        Binding("a", "accept", "Accept", id="review_accept"),
        Binding("b", "mark_bad", "Bad", id="review_bad"),
        Binding("n", "note", "Note", id="review_note"),
        Binding("p", "app.process", "Process", id="process"),
        Binding("escape,v,q", "leave", "Back", key_display="esc", id="back"),
    ]

    class NotesLoaded(Message):
        """The notes or the queued retakes have changed."""

    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self.takes = Picker(_row)
        self._coordinator = coordinator
        self._floor_plan = FloorPlan(id="track")
        self._details = ScrollingText()
        self._message = Static(id="message")
        self._failed_only = False
        self._starts_at_newest = True
        self._queued: set[TrialId] = set()
        self._notes: list[Note] = []

    @property
    def _current(self) -> TakeSummary | None:
        entry = self.takes.current
        return entry[0] if entry else None

    def compose(self) -> ComposeResult:
        with Horizontal(id="review"):
            yield self.takes
            with Vertical():
                yield self._floor_plan
                yield self._details
        yield self._message
        yield KeyBar(self.BINDINGS)

    def on_mount(self) -> None:
        self._show_takes()  # The rows are made now, so that the screen opens at once.
        self._load_notes()

    def on_screen_resume(self) -> None:
        self._show_takes()
        self._starts_at_newest = False
        self._load_notes()

    def show_event(self, event: Event) -> None:
        if isinstance(event, Logged):
            self._message.update(plain(event.text, "" if event.level == "info" else CAUTION))
            self._load_notes()
        if isinstance(event, Logged | TakeJudged):
            self._show_takes()

    def on_review_screen_notes_loaded(self) -> None:
        self._show_takes()

    def on_option_list_option_highlighted(self) -> None:
        self._show_current()

    def action_leave(self) -> None:
        self.app.pop_screen()
        self._starts_at_newest = True

    def action_filter(self) -> None:
        self._failed_only = not self._failed_only
        self._show_takes()

    def action_retake(self) -> None:
        if take := self._current:
            self._coordinator.send(Retake(take.trial, queue=True))

    def action_accept(self) -> None:
        if (take := self._current) and not take.counts:
            ask_why_good(self.app, self._coordinator.send, take)
        elif take:
            self._message.update(plain("That take is accepted already.", CAUTION))

    def action_mark_bad(self) -> None:
        if (take := self._current) and take.outcome == "accepted":
            ask_why_bad(self.app, self._coordinator.send, take.trial)
        elif take:
            self._message.update(plain("That take is already under rejected/.", CAUTION))

    def action_note(self) -> None:
        if take := self._current:
            ask_for_note(self.app, self._coordinator.send, take.trial)

    def _show_takes(self) -> None:
        takes = self._coordinator.history()[::-1]
        if self._failed_only:
            takes = [take for take in takes if not take.counts and take.outcome != "replaced"]
        names = [take.take for take in takes]
        current = None if self._starts_at_newest else self._current
        index = names.index(current.take) if current and current.take in names else 0
        self.takes.show([(take, take.trial in self._queued) for take in takes], index)
        self._show_current()  # Waiting for the list's message would paint the screen twice.
        kind = "failed" if self._failed_only else "takes"
        self.takes.border_title = f"Review: {len(takes)} {kind}, newest first"

    def _show_current(self) -> None:
        take = self._current
        walk = None
        if take:
            walk = DrawnWalk.of(self._coordinator.plan, take.trial, take.labels, take.verdict.track)
        self._floor_plan.set_titles(plain(take.trial if take else ""))
        self._floor_plan.show(self._coordinator.rig, walk)
        self._details.show(self._describe(take) if take else Text("No takes to show.", FAINT))

    def _describe(self, take: TakeSummary) -> Text:
        facts = [f"{take.started.astimezone():%Y-%m-%d %H:%M:%S}", f"{take.duration_s:.1f} s"]
        if take.labels:
            facts.append(wording.conditions(take.labels))
        lines = [plain(", ".join(facts), FAINT)]
        if take.reason and take.reason != take.verdict.reason:
            lines.append(plain(take.reason, BAD))
        if take.override and take.outcome == "accepted":
            lines.append(plain(f"Accepted by the operator: {take.override.reason}", CAUTION))
        lines.append(wording.findings(take.verdict.findings) or Text("✓ Every check passed.", GOOD))
        if take.pending:
            lines.append(plain(f"Still to come: {', '.join(sorted(take.pending))}."))
        notes = [note for note in self._notes if note.trial == str(take.trial)]
        lines += [plain(f"Note: {note.text}") for note in notes]
        return Text("\n").join(lines)

    @work(thread=True, exclusive=True)
    def _load_notes(self) -> None:
        """Read the notes and the queued retakes, without making the screen wait."""
        notes = self._notes
        try:
            notes = read_notes(self._coordinator.folder)
        except (XgaitError, OSError) as refusal:
            self.app.notify(str(refusal), severity="warning", markup=False)
        queued = {trial.id for trial, status in self._coordinator.entries() if status == "queued"}
        if notes != self._notes or queued != self._queued:
            self._notes = notes
            self._queued = queued
            self.post_message(self.NotesLoaded())


def _row(entry: tuple[TakeSummary, bool]) -> Content:
    take, is_queued = entry
    return _cached_row(take.started, take.trial, *_status(take, is_queued))


def _status(take: TakeSummary, is_queued: bool) -> tuple[str, str]:
    """Return a take's status in words, and its colour."""
    if take.counts and is_queued:
        return "↻ queued", CAUTION
    if take.counts and take.override:
        return "! accepted", CAUTION
    if take.counts:
        return ("! passed", CAUTION) if take.verdict.findings else ("✓ passed", GOOD)
    if take.outcome == "replaced":
        return "· replaced", FAINT
    if take.outcome == "accepted":  # Its late files failed it.
        return "✗ failed", BAD
    return f"✗ {take.outcome.replace('_', ' ')}", BAD


@cache
def _cached_row(started: datetime, trial: TrialId, status: str, colour: str) -> Content:
    return Content.assemble(
        (f"{started.astimezone():%H:%M} ", FAINT), (f"{status:14}", colour), str(trial)
    )
