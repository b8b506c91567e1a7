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

from operator_tui.choices import Resumable, StartChoices, find_choices, new_folder
from operator_tui.connection import Launch
from operator_tui.forms import filled, listed
from operator_tui.screens.dialogs import Ask
from operator_tui.widgets.field import field, text_field
from operator_tui.widgets.key_bar import KeyBar
from operator_tui.widgets.picker import Picker
from operator_tui.wording import BAD, FAINT, plain
from rigs import XgaitError, bundled_rigs, load_rig
from sessions import layout
from sessions.plan import Plan

ANOTHER, MAKE = "\0another", "\0make"
DEVICES = (("Simulated: no hardware needed", True), ("Real: the hosts that the rig names", False))


class StartScreen(Screen[None]):
    """What the command line gave is filled in already."""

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
        self._given_rig, self._given_plan, self._given_out, self._sim = rig, plan, out, sim
        self._given_copy = str(second_copy or "")
        self._choices = StartChoices()
        self._proposed_folder = ""
        self._sessions: Picker[Resumable | None] = Picker(_session_row, "Looking…")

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
        self._look(self._given_rig)

    @property
    def _simulated(self) -> bool:
        return self.query_one("#sim", Select).value is True

    def refuse(self, problem: object) -> None:
        self.query_one("#problem", Static).update(plain(f"✗ {problem}", BAD))

    @work(thread=True, exclusive=True)
    def _look(self, rig: str | None) -> None:
        choices, self._given_rig = find_choices(Path()), rig
        try:
            choices.rigs = ({rig: load_rig(rig)} if rig else {}) | choices.rigs
        except (XgaitError, OSError) as refusal:
            self.app.call_from_thread(self.refuse, refusal)
        self.post_message(self.Found(choices))

    def _look_again(self, rig: str | None) -> None:
        self._look(rig and str(Path(rig).expanduser()))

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
            ("rig", [*rigs, (Text("Another file…"), ANOTHER)], first),
            ("plan", [(Text("Make one here"), MAKE), *plans], str(given[0]) if given else MAKE),
        ):
            select = self.query_one(f"#{id}", Select)
            select.set_options(options)
            select.prompt, select.value = f"Choose a {id}", value
        self._sessions.show([*choices.sessions, None])

    @on(Select.Changed, "#rig")
    def _rig_changed(self, changed: Select.Changed) -> None:
        if changed.value == ANOTHER:
            self.app.push_screen(Ask("Rig file", "such as rigs/office.yaml"), self._look_again)
        elif rig := self._choices.rigs.get(str(changed.value)):
            # Bundled rigs name no hosts, so they can only be simulated.
            self.query_one("#sim", Select).value = self._sim or changed.value in bundled_rigs()
            self.query_one("#paths", Input).value = ", ".join(map(str, rig.paths))
            self.query_one("#activities", Input).value = (
                "" if rig.paths else ", ".join(rig.activities)
            )
            self._propose_folder()

    @on(Select.Changed, "#plan")
    def _plan_changed(self, changed: Select.Changed) -> None:
        self.query_one("#making").display = changed.value == MAKE

    @on(Select.Changed, "#sim")
    def _propose_folder(self) -> None:
        folder, rig = self.query_one("#out", Input), str(self.query_one("#rig", Select).value)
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
                    _made_plan(values) if plan == MAKE else Path(plan),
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

    def on_picker_chosen(self) -> None:
        def resume(folder: str | Path | None) -> None:
            if folder:
                self.post_message(self.Chosen(Launch(Path(folder).expanduser())))

        if session := self._sessions.current:
            resume(session.folder)
        else:
            self.app.push_screen(Ask("Session folder", "such as /data/gait/lab"), resume)


def _made_plan(values: dict[str, str]) -> Plan:
    lists = {name: listed(values[name]) for name in ("users", "paths", "activities")}
    counts = {name: values[name] for name in ("repetitions", "rounds")}
    breaks = values["every"] and {"every": values["every"], "duration": 120}
    return filled(Plan, {**lists, **counts, "breaks": breaks})


def _session_row(session: Resumable | None) -> Text:
    if session is None:
        return Text("Another folder…", FAINT)
    about = (
        f"{session.recorded}/{session.planned}, {session.rig}{', simulated' * session.simulated}"
    )
    return Text.assemble(plain(session.folder), "  ", plain(about, FAINT))
