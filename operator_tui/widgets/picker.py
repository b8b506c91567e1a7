"""A list of objects to choose from."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

Entry = TypeVar("Entry")


class Picker(OptionList, Generic[Entry]):
    """An `OptionList` that keeps the object behind each row.

    :param describe: Gives an entry's row. It is not asked again while the entry stays equal.
    """

    def __init__(self, describe: Callable[[Entry], Content | Text]) -> None:
        super().__init__()
        self._describe = describe
        self._entries: Sequence[Entry] = ()

    @property
    def current(self) -> Entry | None:
        return None if self.highlighted is None else self._entries[self.highlighted]

    def show(self, entries: Sequence[Entry], index: int = 0) -> None:
        """Replace the entries, and highlight one of them."""
        if entries != self._entries:
            # Reusing a row's option also spares Textual measuring its text again.
            options = [
                option if entry == before else Option(self._describe(entry))
                for entry, before, option in zip(entries, self._entries, self.options, strict=False)
            ]
            options += [Option(self._describe(entry)) for entry in entries[len(options) :]]
            self._entries = entries
            self.set_options(options)
        self.highlighted = index
