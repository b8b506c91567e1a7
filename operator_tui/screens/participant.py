"""Who is recorded next, on which day and in which conditions."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Button, Input, Static

from acquire.coordinator.commands import ChangeParticipant, DescribeParticipant
from acquire.coordinator.coordinator import Coordinator
from operator_tui.forms import build_model, parse_labels
from operator_tui.screens.dialogs import Dialog
from operator_tui.widgets.field import text_field
from operator_tui.wording import BAD, conditions, plain
from rigs import XgaitError, suggest
from sessions.people.participants import Participant, Visit

USUAL_LABELS = {"clothing": "coat", "shoes": "trainers", "phone": "in_hand"}


class ParticipantForm(Dialog[int]):
    """Opens filled in with a proposal, so that the space bar alone accepts it."""

    AUTO_FOCUS = "Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "accept", show=False),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def __init__(self, coordinator: Coordinator, user: int) -> None:
        super().__init__()
        self._coordinator = coordinator
        self._user = user
        self._users = {str(user): user for user in coordinator.plan.users}

    def compose(self) -> ComposeResult:
        yield from self.banner()
        with self.box("Participant", "↑↓ move · enter accept · esc cancel"):
            yield text_field("User", "user", value=str(self._user))
            yield text_field("Day tag", "day", "none, or such as d1")
            for name, example in USUAL_LABELS.items():
                yield text_field(name.title(), name, f"such as {example}")
            yield text_field("Other labels", "labels", "such as bag=none, hat=wool")
            yield Static("Optional, and kept out of reports and exports:", classes="hint")
            yield text_field("Height (m)", "height_m")
            yield text_field("Weight (kg)", "weight_kg")
            yield text_field("Consent", "consent", "such as form 12, signed")
            yield text_field("May be shared", "share", "yes or no; exports need a yes")
            yield Static(id="problem")
            yield Button("Go on", compact=True)

    @on(Input.Changed, "#user")
    def _propose(self, changed: Input.Changed) -> None:
        if (user := self._users.get(changed.value.strip())) is None:
            return
        visit = self._coordinator.proposed_visit(user)
        others = {key: value for key, value in visit.labels.items() if key not in USUAL_LABELS}
        values = {
            "day": visit.day,
            **{name: visit.labels.get(name) for name in USUAL_LABELS},
            "labels": conditions(others),
            **self._coordinator.participants.get(user, Participant()).model_dump(),
        }
        for name, value in values.items():
            self.query_one(f"#{name}", Input).value = _as_typed(value)

    @on(Input.Submitted)
    @on(Button.Pressed)
    def action_accept(self) -> None:
        values = {entry.id or "": entry.value.strip() for entry in self.query(Input)}
        try:
            if (user := self._users.get(values["user"])) is None:
                known = suggest(values["user"], self._users)
                raise XgaitError(f"User '{values['user']}' is not in the plan. {known}")
            labels = {name: values[name] for name in USUAL_LABELS if values[name]}
            labels |= parse_labels(values["labels"])
            visit = build_model(Visit, {"day": values["day"], "labels": labels})
            details = build_model(
                Participant, {name: values[name] for name in Participant.model_fields}
            )
        except XgaitError as refusal:
            self.query_one("#problem", Static).update(plain(f"✗ {refusal}", BAD))
            return
        if details != self._coordinator.participants.get(user, Participant()):
            self._coordinator.send(DescribeParticipant(user, details))
        self._coordinator.send(ChangeParticipant(user, visit))
        self.dismiss(user)


def _as_typed(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
