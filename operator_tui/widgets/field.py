"""One line of a form."""

from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Label


def field(label: str, control: Widget) -> Horizontal:
    return Horizontal(Label(label), control, classes="field")


def text_field(label: str, id: str, example: str = "", value: str = "") -> Horizontal:
    return field(label, Input(value, example, id=id, compact=True, max_length=1000))
