"""Small questions. Escape always leaves things as they were."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from acquire.coordinator.commands import AddNote, Command, MarkBad
from operator_tui.widgets.banner import Banner
from operator_tui.widgets.picker import Picker
from operator_tui.wording import plain
from sessions.names import TrialId

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer]):
    """A titled box, with a line that names its keys."""

    BLANK = True
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", show=False)]

    def banner(self) -> list[Banner]:
        """The state stays in sight, since recording goes on behind a dialog."""
        below = (screen.query(Banner) for screen in self.app.screen_stack)
        return next(([found.first().twin()] for found in below if found), [])

    def box(self, title: str, keys: str, classes: str = "") -> Vertical:
        box = Vertical(classes=f"dialog {classes}")
        box.border_title, box.border_subtitle = plain(title), keys
        return box


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", show=False),
        Binding("n", "dismiss(False)", show=False),
    ]

    def __init__(self, question: str, consequence: str) -> None:
        super().__init__()
        self._question, self._consequence = question, consequence

    def compose(self) -> ComposeResult:
        yield from self.banner()
        with self.box(self._question, "y yes · n no"):
            yield Static(plain(self._consequence))


class Ask(Dialog[str]):
    """One line of text, which may not be empty."""

    def __init__(self, question: str, example: str) -> None:
        super().__init__()
        self._question, self._example = question, example

    def compose(self) -> ComposeResult:
        yield from self.banner()
        with self.box(self._question, "enter done · esc cancel"):
            yield Input(placeholder=self._example, max_length=1000, compact=True)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        if text := submitted.value.strip():
            self.dismiss(text)


class Choose(Dialog[Answer], Generic[Answer]):
    """One entry of a list."""

    def __init__(
        self, title: str, entries: Sequence[Answer], describe: Callable[[Answer], Text], index: int
    ) -> None:
        super().__init__()
        self._title, self._picker = title, Picker(describe)
        self._picker.entries, self._picker.index = entries, index
        self._picker.styles.height = min(len(entries), 15)

    def compose(self) -> ComposeResult:
        yield from self.banner()
        with self.box(self._title, "↑↓ PgUp PgDn move · enter choose · esc cancel"):
            yield self._picker

    def on_picker_chosen(self) -> None:
        self.dismiss(self._picker.current)


def ask_why_bad(app: App, send: Callable[[Command], None], trial: TrialId) -> None:
    """The trial is named now, because hands-free recording may move on during the typing."""
    question = Ask(f"Why is {trial} bad?", "such as: someone crossed the room")
    app.push_screen(question, lambda reason: send(MarkBad(reason, trial)) if reason else None)


def ask_for_note(app: App, send: Callable[[Command], None], trial: TrialId | None) -> None:
    question = Ask(f"Note on {trial}" if trial else "Note", "such as: limping slightly")
    app.push_screen(question, lambda text: send(AddNote(text, trial)) if text else None)
