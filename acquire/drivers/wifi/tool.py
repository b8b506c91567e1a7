"""What differs between the programs that drive a mini-PC's card."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import JsonValue

from acquire.device import DeviceError
from acquire.drivers.wifi.commands import Run, Step, run_steps
from acquire.drivers.wifi.options import WifiOptions


class CardTool(ABC):
    """One mini-PC's commands and records."""

    record_format: ClassVar[str]
    """The node script's name for its records."""
    suffix: ClassVar[str]
    max_records: ClassVar[int | None] = None
    """After this many records, its logger is started anew before the next take."""

    def __init__(self, options: WifiOptions) -> None:
        self.options = options

    @property
    @abstractmethod
    def program(self) -> list[str]:
        """The logger or the injector, ready for sudo."""

    @property
    @abstractmethod
    def record_bytes(self) -> int: ...

    @property
    def warning(self) -> str | None:
        """What is unwise about the rig's settings for this card."""
        return None

    @abstractmethod
    def split_records(self, records: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Return the records of the commonest size as uint8 (record, byte), and their times.

        Times are seconds before the last record of all.
        """

    @abstractmethod
    def _set_up(self, run: Run, connection: str) -> dict[str, JsonValue]:
        """Take the built-in steps that prepare the card."""

    def _set_up_steps(self) -> list[Step]:
        return []

    def _teardown_steps(self) -> list[Step]:
        return []

    def _read_back(self, run: Run) -> dict[str, JsonValue]:
        return {}

    def prepare(self, run: Run, connection: str) -> dict[str, JsonValue]:
        """Set the card up from scratch, and return the settings that it reads back.

        :param connection: The mini-PC's SSH_CONNECTION.
        """
        if self.options.tools.setup is None:
            return self._set_up(run, connection)
        run_steps(self._own_steps(self.options.tools.setup), self.options, run)
        return self._read_back(run)

    def teardown_steps(self) -> list[Step]:
        if self.options.tools.teardown is None:
            return self._teardown_steps()
        return self._own_steps(self.options.tools.teardown, may_fail=True)

    def root_commands(self) -> list[Sequence[str]]:
        """Return every command that the node runs as root."""
        own = self.options.tools.setup
        steps = self._set_up_steps() if own is None else self._own_steps(own)
        return [*(step.command for step in steps + self.teardown_steps()), self.program]

    def _own_steps(self, commands: Sequence[Sequence[str]], may_fail: bool = False) -> list[Step]:
        return [Step(self.options.fill(command), may_fail=may_fail) for command in commands]


def refuse_ssh_over(interface: str, run: Run, connection: str) -> None:
    """Refuse to go on if SSH comes in through an interface that is about to go down."""
    addresses = run(["ip", "-o", "addr", "show", "dev", interface], "")[1]
    if any(f" {address}/" in addresses for address in connection.split()[2:3]):
        raise DeviceError(
            f"SSH reaches this machine through {interface}, which setting up the card takes down.",
            "Connect the machine by Ethernet.",
        )
