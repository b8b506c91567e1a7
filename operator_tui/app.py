"""The console: which screen is up, and the session's opening and closing."""

import logging
from collections.abc import Sequence
from typing import ClassVar

from textual import events, work
from textual.app import App
from textual.binding import Binding, BindingType
from textual.theme import Theme

from acquire.coordinator.events import Event, Logged
from acquire.coordinator.transitions import BUSY_PHASES
from operator_tui import processing
from operator_tui.connection import Closed, Connection, EventArrived, Launch, Opened, Opener
from operator_tui.screens.collect import CollectScreen
from operator_tui.screens.dialogs import Confirm, keep_mounted
from operator_tui.screens.review import ReviewScreen
from operator_tui.screens.start import StartScreen
from operator_tui.wording import ACCENT, BAD, CAUTION, GOOD
from rigs import XgaitError

WIDE_COLUMNS = 120
TALL_LINES = 36

THEME = Theme(
    name="xgait",
    primary="#1f6feb",
    accent=ACCENT,
    success=GOOD,
    warning=CAUTION,
    error=BAD,
    foreground="#e3e7ee",
    background="#141821",
    surface="#222938",
    panel="#222938",
)

log = logging.getLogger(__name__)


class Console(App[Exception]):
    """The application. Its `run` returns the error that ended the session, if one did.

    :param first: The session to open at once, or the screen that asks for one.
    :param command: How to run `xgait`, for processing.
    """

    TITLE = "xgait"
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True)
    ]

    def __init__(self, opener: Opener, first: Launch | StartScreen, command: Sequence[str]) -> None:
        super().__init__()
        self.connection: Connection | None = None
        self.collect: CollectScreen | None = None
        self._opener = opener
        self._first = first
        self._command = command
        self._is_processing = False
        self._is_quitting = False
        self.register_theme(THEME)
        self.theme = THEME.name
        self.animation_level = "none"

    async def on_mount(self) -> None:
        if isinstance(self._first, Launch):
            await self._open(self._first)
        else:
            await self.push_screen(self._first)

    def on_resize(self, resized: events.Resize) -> None:
        # Textual's own breakpoints would make every new screen style itself twice.
        self.set_class(resized.size.width >= WIDE_COLUMNS, "-wide")
        self.set_class(resized.size.height >= TALL_LINES, "-tall")

    def on_unmount(self) -> None:
        """Close the devices in order, however the screens ended."""
        if self.connection:
            self.connection.close()
            self.connection.wait()

    def _handle_exception(self, error: Exception) -> None:
        """Log a crash in the screens, which Textual would only print, while the log is open."""
        log.error("The console has crashed.", exc_info=error)
        super()._handle_exception(error)

    async def on_start_screen_chosen(self, chosen: StartScreen.Chosen) -> None:
        if not self.connection:
            await self._open(chosen.launch)

    async def _open(self, launch: Launch) -> None:
        self.connection = Connection(self._opener, launch, self.post_message)
        self.collect = CollectScreen(self.connection)
        self.connection.open()
        await self.push_screen(self.collect)

    def on_opened(self, opened: Opened) -> None:
        if self.collect:
            self.collect.attach(opened.coordinator)
            keep_mounted(self, ReviewScreen(opened.coordinator), "review")
            if isinstance(self._first, StartScreen):
                self.collect.action_participant()

    def on_event_arrived(self, arrived: EventArrived) -> None:
        self._show_event(arrived.event)

    async def on_closed(self, closed: Closed) -> None:
        never_opened = self.connection and not self.connection.coordinator
        can_try_again = isinstance(closed.error, XgaitError | OSError) and never_opened
        start = self._first
        if can_try_again and isinstance(start, StartScreen) and not self._is_quitting:
            self.connection = self.collect = None
            while self.screen is not start:
                await self.pop_screen()
            start.refuse(closed.error)
        else:
            self.exit(closed.error)

    async def action_quit(self) -> None:
        state = self.collect.state if self.collect else None
        if isinstance(self.screen, Confirm):
            return
        if state and (state.phase in BUSY_PHASES or (state.hands_free and state.phase == "ready")):
            question = Confirm(
                "Quit in the middle of a trial?",
                "An unfinished take is kept under rejected/, and its trial stays open. "
                "Recording goes on until you answer.",
            )
        elif state and state.phase == "finishing":
            question = Confirm(
                "Quit before the last files are in?",
                "They stay on the camera and the nodes, and are fetched when you resume.",
            )
        elif self._is_processing:
            question = Confirm("Quit while processing?", "Processing stops. No recording is lost.")
        else:
            self._quit_if(confirmed=True)
            return
        self.push_screen(question, self._quit_if)

    def action_review(self) -> None:
        if self.is_screen_installed("review"):
            self.push_screen("review")

    @work(group="process")
    async def action_process(self) -> None:
        if self._is_processing or not (self.connection and self.connection.coordinator):
            return
        folder = self.connection.coordinator.folder
        self._is_processing = True
        self._show_event(Logged("info", f"Processing into {processing.results_folder(folder)}."))
        try:
            self._show_event(await processing.process(self._command, folder))
        except OSError as error:
            self._show_event(Logged("error", f"Processing could not start: {error}"))
        finally:
            self._is_processing = False

    def _quit_if(self, confirmed: bool | None) -> None:
        if confirmed and self.connection and self.collect:
            self._is_quitting = True
            self.collect.closing()
            self.connection.close()
        elif confirmed:
            self.exit()

    def _show_event(self, event: Event) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, CollectScreen | ReviewScreen) and screen.is_mounted:
                screen.show_event(event)
