"""Choose a rig and make a plan, or resume a session."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Button, Input, Select, Static

from operator_tui.choices import (
    StartChoices,
    StoredSession,
    find_choices,
    names_real_devices,
    new_folder,
)
from operator_tui.connection import Launch
from operator_tui.forms import build_model, parse_list
from operator_tui.screens.dialogs import Ask
from operator_tui.widgets.field import field, text_field
from operator_tui.widgets.key_bar import KeyBar
from operator_tui.widgets.picker import Picker
from operator_tui.wording import BAD, FAINT, plain
from rigs import XgaitError, bundled_rigs, load_rig
from sessions import layout
from sessions.plan import Plan

# These menu values cannot be mistaken for a path, which never holds a null character.
ANOTHER_RIG = "\0another"
MAKE_PLAN = "\0make"
BREAK_S = 120
DEVICES = (("Simulated: no hardware needed", True), ("Real: the hosts that the rig names", False))
ONLY_SIMULATED = (("Simulated: this rig does not name its hosts", True),)


class StartScreen(Screen[None]):
    """The form for a new session, filled in with what the command line gave."""

    AUTO_FOCUS = "#start"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,down", "app.focus_next", "Next field", key_display="tab", id="next"),
        Binding("up", "app.focus_previous", show=False),
        Binding("ctrl+s", "start", "Start", key_display="^s", id="start"),
        Binding("ctrl+r", "resume", "Resume a session", key_display="^r", id="resume"),
        Binding("escape", "app.quit", "Quit", key_display="esc", id="leave"),
    ]

    @dataclass
    class Chosen(Message):
        launch: Launch

    @dataclass
    class Found(Message):
        choices: StartChoices

    def __init__(
        self,
        rig: str | None = None,
        plan: Path | None = None,
        out: Path | None = None,
        sim: bool = False,
        second_copy: Path | None = None,
    ) -> None:
        super().__init__()
        self._given_rig = rig
        self._given_plan = plan
        self._given_out = out
        self._sim = sim
        self._given_copy = str(second_copy or "")
        self._choices = StartChoices()
        self._proposed_folder = ""
        self._sessions: Picker[StoredSession | None] = Picker(_session_row)

    def compose(self) -> ComposeResult:
        with Vertical(id="new") as box:
            box.border_title = "xgait: a new session"
            yield field("Rig", Select[str]([], id="rig", prompt="Looking…", compact=True))
            yield field(
                "Devices",
                Select(DEVICES, value=self._sim, id="sim", allow_blank=False, compact=True),
            )
            yield field("Plan", Select[str]([], id="plan", prompt="Looking…", compact=True))
            with Vertical(id="making"):
                yield text_field("  Users", "users", "such as 1-20", "1")
                yield text_field("  Paths", "paths", "such as 1, 3, 5-9")
                yield text_field("  Free walk", "free_walk", "or seconds with no path, such as 20")
                yield text_field("  Activities", "activities", "or such as sit, walk_left, empty")
                yield text_field("  Repetitions", "repetitions", value="2")
                yield text_field("  Rounds", "rounds", "1; several are shuffled")
                yield text_field("  Break every", "every", "so many trials, for 2 minutes")
            yield text_field("Folder", "out", value=str(self._given_out or ""))
            yield text_field(
                "Second copy", "copy", "optional: a folder on another disk", self._given_copy
            )
            yield field("", Button("Start", id="start", compact=True))
        yield Static(id="problem")
        self._sessions.border_title = "Or resume one"
        yield self._sessions
        yield KeyBar(self.BINDINGS)

    def on_mount(self) -> None:
        self._find_choices(self._given_rig)

    @property
    def _simulated(self) -> bool:
        return self.query_one("#sim", Select).value is True

    def refuse(self, problem: object) -> None:
        self.query_one("#problem", Static).update(plain(f"✗ {problem}", BAD))

    @work(thread=True, exclusive=True)
    def _find_choices(self, rig: str | None) -> None:
        self._given_rig = rig
        choices = find_choices(Path())
        try:
            choices.rigs = ({rig: load_rig(rig)} if rig else {}) | choices.rigs
        except (XgaitError, OSError) as refusal:
            self.app.call_from_thread(self.refuse, refusal)
        self.post_message(self.Found(choices))

    def _use_rig_file(self, rig: str | None) -> None:
        self._find_choices(str(Path(rig).expanduser()) if rig else None)

    @on(Found)
    def _offer(self, found: Found) -> None:
        self._choices = choices = found.choices
        rigs = [
            (plain(f"{name} (bundled)" if name in bundled_rigs() else name), name)
            for name in choices.rigs
        ]
        own = [
            name for name in choices.rigs if name not in bundled_rigs() or name == self._given_rig
        ]
        first = next(name for name in [*own, "laboratory", *choices.rigs] if name in choices.rigs)
        given = [self._given_plan] if self._given_plan else []
        plans = [(plain(file), str(file)) for file in dict.fromkeys([*given, *choices.plans])]
        for id, options, value in (
            ("rig", [*rigs, (Text("Another file…"), ANOTHER_RIG)], first),
            (
                "plan",
                [(Text("Make one here"), MAKE_PLAN), *plans],
                str(given[0]) if given else MAKE_PLAN,
            ),
        ):
            select = self.query_one(f"#{id}", Select)
            select.set_options(options)
            select.prompt = f"Choose a {id}"
            select.value = value
        self._sessions.show([*choices.sessions, None])

    @on(Select.Changed, "#rig")
    def _rig_changed(self, changed: Select.Changed) -> None:
        if changed.value == ANOTHER_RIG:
            self.app.push_screen(Ask("Rig file", "such as rigs/office.yaml"), self._use_rig_file)
        elif rig := self._choices.rigs.get(str(changed.value)):
            devices = self.query_one("#sim", Select)
            can_be_real = changed.value not in bundled_rigs() and names_real_devices(rig)
            devices.set_options(DEVICES if can_be_real else ONLY_SIMULATED)
            devices.value = self._sim or not can_be_real
            self.query_one("#paths", Input).value = ", ".join(map(str, rig.paths))
            self.query_one("#activities", Input).value = (
                "" if rig.paths else ", ".join(rig.activities)
            )
            self._propose_folder()

    @on(Select.Changed, "#plan")
    def _plan_changed(self, changed: Select.Changed) -> None:
        self.query_one("#making").display = changed.value == MAKE_PLAN

    @on(Select.Changed, "#sim")
    def _propose_folder(self) -> None:
        folder = self.query_one("#out", Input)
        rig = str(self.query_one("#rig", Select).value)
        if folder.value == self._proposed_folder and rig in self._choices.rigs:
            taken = {session.folder for session in self._choices.sessions}
            name = new_folder(rig, self._simulated, taken)
            folder.value = self._proposed_folder = str(name)

    @on(Button.Pressed)
    @on(Input.Submitted)
    def action_start(self) -> None:
        values = {entry.id or "": entry.value.strip() for entry in self.query(Input)}
        rig, plan = (self.query_one(id, Select).selection for id in ("#rig", "#plan"))
        try:
            if rig not in self._choices.rigs or not plan or not values["out"]:
                raise XgaitError("Choose a rig, a plan and a folder.")
            self._begin(
                Launch(
                    Path(values["out"]).expanduser(),
                    rig,
                    _plan_from_fields(values) if plan == MAKE_PLAN else Path(plan),
                    self._simulated,
                    Path(values["copy"]).expanduser() if values["copy"] else None,
                )
            )
        except XgaitError as refusal:
            self.refuse(refusal)

    @work(thread=True, exclusive=True, group="begin")
    def _begin(self, launch: Launch) -> None:
        if (launch.out / layout.SESSION_FILE).exists():
            problem = f"{launch.out} holds a session already. Resume it, or name another folder."
            self.app.call_from_thread(self.refuse, problem)
        else:
            self.post_message(self.Chosen(launch))

    def action_resume(self) -> None:
        self._sessions.focus()

    @on(Picker.OptionSelected, "Picker")
    def _resume_chosen(self) -> None:
        def resume(folder: str | Path | None) -> None:
            if folder:
                self.post_message(self.Chosen(Launch(Path(folder).expanduser())))

        if session := self._sessions.current:
            resume(session.folder)
        else:
            self.app.push_screen(Ask("Session folder", "such as /data/gait/lab"), resume)


def _plan_from_fields(values: dict[str, str]) -> Plan:
    lists = {name: parse_list(values[name]) for name in ("users", "paths", "activities")}
    counts = {name: values[name] for name in ("free_walk", "repetitions", "rounds")}
    breaks = {"every": values["every"], "duration": BREAK_S} if values["every"] else None
    return build_model(Plan, {**lists, **counts, "breaks": breaks})


def _session_row(session: StoredSession | None) -> Text:
    if session is None:
        return Text("Another folder…", FAINT)
    about = f"{session.recorded}/{session.planned}, {session.rig}"
    if session.simulated:
        about += ", simulated"
    return Text.assemble(plain(session.folder), "  ", plain(about, FAINT))
