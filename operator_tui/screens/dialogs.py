"""Small questions. Escape always leaves things as they were."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Input, Static

from acquire.coordinator.commands import Accept, AddNote, Command, MarkBad
from operator_tui.widgets.banner import Banner
from operator_tui.widgets.picker import Picker
from operator_tui.wording import plain
from sessions.names import TrialId
from sessions.storage.history import TakeSummary

MAX_LIST_LINES = 15

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer]):
    """A titled box, with a line that names its keys."""

    BLANK = True
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", show=False)]

    def banner(self) -> list[Banner]:
        """Return a copy of the banner below, if any, since recording goes on behind a dialog."""
        below = (screen.query(Banner) for screen in self.app.screen_stack)
        return next(([found.first().mirror()] for found in below if found), [])

    def box(self, title: str, keys: str, classes: str = "") -> Vertical:
        box = Vertical(classes=f"dialog {classes}")
        box.border_title = plain(title)
        box.border_subtitle = keys
        return box


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", show=False),
        Binding("n", "dismiss(False)", show=False),
    ]

    def __init__(self, question: str, consequence: str) -> None:
        super().__init__()
        self._question = question
        self._consequence = consequence

    def compose(self) -> ComposeResult:
        yield from self.banner()
        with self.box(self._question, "y yes · n no"):
            yield Static(plain(self._consequence))


class Ask(Dialog[str]):
    """Asks for one line of text, which may not be empty."""

    def __init__(self, question: str, example: str) -> None:
        super().__init__()
        self._question = question
        self._example = example

    def compose(self) -> ComposeResult:
        yield from self.banner()
        with self.box(self._question, "enter done · esc cancel"):
            yield Input(placeholder=self._example, max_length=1000, compact=True)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        if text := submitted.value.strip():
            self.dismiss(text)


class Choose(Dialog[Answer], Generic[Answer]):
    """Asks for one of the entries that `offer` was last given."""

    def __init__(self, title: str, describe: Callable[[Answer], Content | Text]) -> None:
        super().__init__()
        self._title = title
        self._picker = Picker(describe)

    def offer(self, entries: Sequence[Answer], index: int) -> None:
        self._picker.styles.height = min(len(entries), MAX_LIST_LINES)
        self._picker.show(entries, index)

    def compose(self) -> ComposeResult:
        yield from self.banner()
        with self.box(self._title, "↑↓ PgUp PgDn move · enter choose · esc cancel"):
            yield self._picker

    def on_option_list_option_selected(self) -> None:
        self.dismiss(self._picker.current)


def keep_mounted(app: App, screen: Screen, name: str) -> None:
    """Mount a screen now and keep it when it is closed, so that it opens at once."""
    app.install_screen(screen, name)
    app.get_screen(name)


def ask_why_bad(app: App, send: Callable[[Command], None], trial: TrialId) -> None:
    """Ask for a reason. The trial is named now, since hands-free recording may move on."""
    question = Ask(f"Why is {trial} bad?", "such as: someone crossed the room")
    app.push_screen(question, lambda reason: send(MarkBad(reason, trial)) if reason else None)


def ask_why_good(app: App, send: Callable[[Command], None], take: TakeSummary) -> None:
    question = Ask(f"Why keep this take of {take.trial}?", "such as: I saw the right path walked")
    app.push_screen(question, lambda reason: send(Accept(reason, take.take)) if reason else None)


def ask_for_note(app: App, send: Callable[[Command], None], trial: TrialId | None) -> None:
    question = Ask(f"Note on {trial}" if trial else "Note", "such as: limping slightly")
    app.push_screen(question, lambda text: send(AddNote(text, trial)) if text else None)
