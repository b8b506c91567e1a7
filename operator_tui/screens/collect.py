"""The screen that a collection day is spent on. It sends commands and shows events."""

from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen

from acquire.coordinator import commands
from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import DeviceState, Event, Examined, Logged, State, TakeJudged
from acquire.coordinator.transitions import BUSY_PHASES
from acquire.coordinator.trial_queue import TrialStatus
from operator_tui import wording
from operator_tui.connection import Connection
from operator_tui.doppler import WalkerSeen
from operator_tui.screens.dialogs import (
    Choose,
    ask_for_note,
    ask_why_bad,
    ask_why_good,
    keep_mounted,
)
from operator_tui.screens.pages import Page, details_text, help_text
from operator_tui.screens.participant import ParticipantForm
from operator_tui.widgets.banner import Banner
from operator_tui.widgets.devices import DeviceList, device_row
from operator_tui.widgets.floor_plan import DrawnWalk, FloorPlan
from operator_tui.widgets.journal import Journal
from operator_tui.widgets.key_bar import KeyBar
from operator_tui.widgets.status_bar import StatusBar
from operator_tui.widgets.waterfalls import Waterfalls
from operator_tui.wording import BAD, CAUTION, FAINT, GOOD, plain, printable
from sessions.names import TrialId
from sessions.plan import PlannedTrial
from sessions.storage.history import TakeSummary

FRAME_PERIOD_S = 0.2
DEVICES_PERIOD_S = 0.5
LOADING = "Loading the signal checks. They are compiled once, on the first run after installing."
NARROW_COLUMNS = 100
NARROW_TITLE_CELLS = 16
"""In a narrow window, a longer title leaves out the word "user"."""
MAIN_KEYS = ("advance", "retake", "skip", "note", "hands_free", "app.review", "help", "app.quit")

_STATUS_SIGNS = {
    "pending": ("·", FAINT),
    "done": ("✓", GOOD),
    "failed": ("✗", BAD),
    "skipped": ("»", CAUTION),
    "queued": ("↻", CAUTION),
}


def _key(key: str, action: str, label: str, tooltip: str, shown_as: str | None = None) -> Binding:
    return Binding(key, action, label, action in MAIN_KEYS, shown_as, tooltip=tooltip, id=action)


class CollectScreen(Screen[None]):
    BLANK = True  # It shows nothing of its own, so Textual need not draw its lines.
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("space", "advance", "Go/stop", "Start or stop a take; go on after a pause or a break"),
        _key("x", "abort", "", "Abandon the running take; it is kept under rejected/"),
        _key("r", "retake", "Retake", "Record the last trial again; the old take stays till then"),
        _key("s", "skip", "Skip", "Pass over the next trial"),
        _key("a", "accept", "Accept", "Keep the last take although it failed, with a reason"),
        _key("b", "mark_bad", "Bad", "Mark the last take bad, with a reason"),
        _key("n", "note", "Note", "Add a note to the running or last take"),
        _key("j", "jump", "Jump", "Jump to another trial of the plan"),
        _key("u", "participant", "User", "Change participant, day tag or condition labels"),
        _key("p", "pause", "Pause", "Pause after this take, or go on"),
        _key("h", "hands_free", "Hands-free", "Hands-free on or off: takes start and stop alone"),
        _key("t", "practice", "Practice", "Practice on or off: cues and verdicts, nothing kept"),
        _key("c", "checkup", "", "Check every device from two seconds of its data"),
        _key("i", "reinitialise", "Re-init", "Re-initialise one device"),
        _key("d", "details", "Details", "Every device's readings and remedies, and the event log"),
        _key("w", "waterfalls", "", "Show the next links' waterfalls"),
        _key("v", "app.review", "Review", "Review takes, queue retakes, start processing"),
        _key("question_mark,f1", "help", "Help", "This help", "?"),
        _key("q", "app.quit", "Quit", "Quit; the same command resumes the session"),
    ]

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.state = State(message="Opening the session.")
        self.banner = Banner()
        self.journal = Journal(id="journal")
        self.next_plan = FloorPlan(id="next")
        self.last_plan = FloorPlan(id="last")
        self._connection = connection
        self._status = StatusBar()
        self._devices = DeviceList(id="devices")
        self._preflight_list = DeviceList(wrap=True, id="checks")
        self._waterfalls = Waterfalls(connection.doppler, id="waterfalls")
        self._jump_dialog = Choose("Jump to", _plan_row)
        self._coordinator: Coordinator | None = None
        self._last_take: str | None = None
        """The take whose verdict is shown, which `a` and `b` refer to."""
        self._shows_override = False
        self._confirmed_user: int | None = None

    def compose(self) -> ComposeResult:
        yield self._status
        yield self.banner
        with Horizontal(id="middle"):
            yield self.next_plan
            yield self.last_plan
            yield self._devices
        yield self._preflight_list
        yield self._waterfalls
        yield self.journal
        yield KeyBar(self.BINDINGS)

    def on_mount(self) -> None:
        self.last_plan.border_title = "Last take"
        self._devices.border_title = "Devices"
        self._preflight_list.border_title = "Preflight"
        self._preflight_list.note = Text(LOADING, FAINT)
        self._show(self.state)
        self.set_interval(FRAME_PERIOD_S, self._show_frame)
        self.set_interval(DEVICES_PERIOD_S, self._show_devices)

    def attach(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._status.title = f"{coordinator.rig.name} → {coordinator.folder.name}"
        self._status.simulated = coordinator.device_set.simulator is not None
        self._waterfalls.links = [link.name for link in coordinator.rig.links()]
        self.last_plan.show(coordinator.rig, self.last_plan.walk)
        self._show(coordinator.state)
        self._jump_dialog.offer(coordinator.entries(), 0)
        keep_mounted(self.app, self._jump_dialog, "jump")
        keep_mounted(self.app, self._help_page(), "help")
        self._show_devices()

    def show_event(self, event: Event) -> None:
        if isinstance(event, State):
            self._show(event)
        elif isinstance(event, WalkerSeen):
            self._show_walker(event)
        elif isinstance(event, Logged | TakeJudged | Examined):
            self.journal.add(event)
        if isinstance(event, TakeJudged) and self._coordinator:
            trial = event.trial
            labels = trial.record.labels if trial.record else {}
            walk = DrawnWalk.of(self._coordinator.plan, trial.id, labels, event.verdict.track)
            self.last_plan.show(self._coordinator.rig, walk)
            sign, colour = ("✓", GOOD) if event.verdict.passed else ("✗", BAD)
            self.last_plan.border_title = plain(self._title(sign, trial.id), colour)
            self._last_take = event.take
            self._shows_override = False
        if isinstance(event, Logged) and not self._shows_override:
            self._show_override()

    def _show_walker(self, seen: WalkerSeen) -> None:
        walk = self.next_plan.walk
        is_current = self.state.phase == "recording" and seen.cue == self.state.cue
        if self._coordinator and walk and is_current:
            self.next_plan.show(self._coordinator.rig, replace(walk, track=seen.track))

    def _show_override(self) -> None:
        """Take the failure off the screen once the operator has accepted the last take."""
        take = self._last_stored_take()
        if take and take.override and take.counts:
            self._shows_override = True
            self.journal.show_override(take)
            self.last_plan.border_title = plain(self._title("✓", take.trial), CAUTION)

    def _last_stored_take(self) -> TakeSummary | None:
        takes = self._coordinator.history() if self._coordinator else []
        return next((take for take in reversed(takes) if take.take == self._last_take), None)

    def closing(self) -> None:
        self._show(replace(self.state, phase="closed", message="Closing the devices."))

    def _show(self, state: State) -> None:
        if self.state.phase == "closed":
            return
        if state.phase == "failed" and self.state.phase != "failed":
            self.app.bell()
        self.state = state
        self._status.show(state)
        self._show_frame()
        if not (coordinator := self._coordinator):
            self._show_preflight(True)
            return
        self._show_preflight(
            state.phase == "preflight" or (state.phase == "failed" and state.blocked is not None)
        )
        trial = state.trial
        walk = DrawnWalk.of(coordinator.plan, trial.id, trial.labels) if trial else None
        drawn = self.next_plan.walk
        is_under_way = state.phase in ("recording", "checking")
        if is_under_way and walk and drawn and drawn.trial == walk.trial:
            walk = drawn  # It holds the live track.
        self.next_plan.show(coordinator.rig, walk)
        word = "Now" if state.phase in BUSY_PHASES else "Next"
        if trial:
            conditions = wording.planned_conditions(trial)
            self.next_plan.set_titles(plain(self._title(word, trial.id)), plain(conditions))
        else:
            self.next_plan.set_titles(plain(word))
        if trial and self._confirmed_user is None:
            self._confirmed_user = trial.id.user
            day = coordinator.proposed_visit(trial.id.user).day
            day_tag = f"day {day}" if day else "no day tag"
            text = f"User {trial.id.user}, {day_tag}."
            self.journal.add(Logged("info", f"{text} u sets day and conditions, c checks devices."))

    def _title(self, word: str, trial: TrialId) -> str:
        title = f"{word} {trial}"
        if self.app.size.width < NARROW_COLUMNS and len(title) > NARROW_TITLE_CELLS:
            return f"{word} {str(trial).removeprefix('user')}"
        return title

    def _show_preflight(self, shown: bool) -> None:
        # A CSS class on the screen would be simpler, but would restyle everything in it.
        if self._preflight_list.display != shown or self._waterfalls.display == shown:
            self._preflight_list.display = shown
            self.query_one("#middle").display = self._waterfalls.display = not shown
            self._show_devices()

    def _show_frame(self) -> None:
        self.banner.show(self.state, self._coordinator.clock.now() if self._coordinator else 0)
        if self.is_active:
            self._waterfalls.follow()

    def _show_devices(self) -> None:
        if self._coordinator and self.is_active:
            devices = self._coordinator.devices.values()
            all_well = all(device.health == "ready" or not device.required for device in devices)
            other_problem = self.state.blocked if all_well else None
            self._preflight_list.note = plain(other_problem or "", BAD)
            visible = self._preflight_list if self._preflight_list.display else self._devices
            visible.show(devices)

    def action_advance(self) -> None:
        trial = self.state.trial
        is_changeover = self.state.phase in ("changeover", "awaiting_clip")
        if is_changeover and trial and trial.id.user != self._confirmed_user:
            self.action_participant()
        else:
            self._connection.send(commands.Advance())

    def action_abort(self) -> None:
        self._connection.send(commands.Abort())

    def action_checkup(self) -> None:
        self._connection.send(commands.Checkup())

    def action_retake(self) -> None:
        self._connection.send(commands.Retake())

    def action_skip(self) -> None:
        self._connection.send(commands.Skip())

    def action_pause(self) -> None:
        if self.state.phase in BUSY_PHASES:
            self.journal.add(Logged("info", "Pausing after this take."))
        self._connection.send(
            commands.Resume() if self.state.phase == "paused" else commands.Pause()
        )

    def action_hands_free(self) -> None:
        self._connection.send(commands.HandsFree(not self.state.hands_free))

    def action_practice(self) -> None:
        self._connection.send(commands.Practice(not self.state.practice))

    def action_waterfalls(self) -> None:
        self._waterfalls.turn_page()

    def action_accept(self) -> None:
        take = self._last_stored_take()
        if take and not take.counts:
            ask_why_good(self.app, self._connection.send, take)
        else:
            text = "No failed take is shown. Press v to accept an earlier one."
            self.journal.add(Logged("warning", text))

    def action_mark_bad(self) -> None:
        take = self._last_stored_take()
        if take and take.outcome == "accepted":
            ask_why_bad(self.app, self._connection.send, take.trial)
        else:
            text = "The last take was not accepted in this run. Press v to mark an earlier one."
            self.journal.add(Logged("warning", text))

    def action_note(self) -> None:
        trial = (
            self.state.trial.id if self.state.trial and self.state.phase in BUSY_PHASES else None
        )
        last = self.last_plan.walk.trial if self.last_plan.walk else None
        ask_for_note(self.app, self._connection.send, trial or last)

    def action_participant(self) -> None:
        if coordinator := self._coordinator:
            user = self.state.trial.id.user if self.state.trial else coordinator.plan.users[0]
            self.app.push_screen(ParticipantForm(coordinator, user), self._participant_chosen)

    def _participant_chosen(self, user: int | None) -> None:
        if user is not None:
            self._confirmed_user = user

    def action_jump(self) -> None:
        def jump(entry: tuple[PlannedTrial, TrialStatus] | None) -> None:
            if entry:
                self._connection.send(commands.Jump(entry[0].id))

        if self._coordinator:
            entries = self._coordinator.entries()
            now = self.state.trial.id if self.state.trial else None
            index = next((k for k, (trial, _) in enumerate(entries) if trial.id == now), 0)
            self._jump_dialog.offer(entries, index)
            self.app.push_screen(self._jump_dialog, jump)

    def action_reinitialise(self) -> None:
        def reinitialise(device: DeviceState | None) -> None:
            if device:
                self.journal.add(Logged("info", f"Re-initialising {device.name}."))
                self._connection.send(commands.Reinitialise(device.name))

        if self._coordinator:
            devices = list(self._coordinator.devices.values())
            index = next((k for k, device in enumerate(devices) if device.health != "ready"), 0)
            dialog = Choose("Re-initialise", device_row)
            dialog.offer(devices, index)
            self.app.push_screen(dialog, reinitialise)

    def action_details(self) -> None:
        def text() -> Text:
            devices = self._coordinator.devices.values() if self._coordinator else ()
            return details_text(devices, self.journal.entries)

        self.app.push_screen(Page("Devices and events", text))

    def action_help(self) -> None:
        self.app.push_screen("help" if self._coordinator else self._help_page())

    def _help_page(self) -> Page:
        text = help_text(self.BINDINGS)
        return Page("Help", lambda: text)


def _plan_row(entry: tuple[PlannedTrial, TrialStatus]) -> Content:
    trial, status = entry
    sign, colour = _STATUS_SIGNS[status]
    conditions = printable(wording.planned_conditions(trial))
    return Content.assemble(
        (f"{sign} {status:8}", colour), f" {trial.id!s:24} ", (conditions, FAINT)
    )
