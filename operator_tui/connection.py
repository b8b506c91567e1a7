"""The coordinator as the screens see it: opened, closed and listened to off their thread."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from textual.message import Message

from acquire.coordinator.commands import Command
from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import DeviceState, Event, Logged, SignalArrived, State
from operator_tui.doppler import DopplerFeed
from sessions.plan import Plan


@dataclass(frozen=True)
class Launch:
    """The session to begin or resume. What is None is as the session stored it."""

    out: Path
    rig: str | None = None
    plan: Path | Plan | None = None
    sim: bool | None = None
    second_copy: Path | None = None


class Opener(Protocol):
    def __call__(
        self, launch: Launch, listeners: Sequence[Callable[[Event], None]]
    ) -> AbstractContextManager[Coordinator]: ...


@dataclass
class Opened(Message):
    coordinator: Coordinator


@dataclass
class Heard(Message):
    event: Event


@dataclass
class Closed(Message):
    error: Exception | None


class Connection:
    """Holds the session open on a thread of its own, and posts what happens as messages."""

    def __init__(self, opener: Opener, launch: Launch, post: Callable[[Message], object]) -> None:
        self.coordinator: Coordinator | None = None
        self.doppler = DopplerFeed(lambda text: post(Heard(Logged("warning", text))))
        self._opener, self._launch, self._post = opener, launch, post
        self._leave = threading.Event()
        self._thread = threading.Thread(target=self._hold, name="session")

    def open(self) -> None:
        self._thread.start()

    def send(self, command: Command) -> None:
        if self.coordinator:
            self.coordinator.send(command)

    def close(self) -> None:
        """Returns at once. `Closed` follows when the devices have let go."""
        self._leave.set()

    def wait(self) -> None:
        self._thread.join()

    def _hold(self) -> None:
        error = None
        try:
            with self._opener(self._launch, [self._listen]) as coordinator:
                self.coordinator = coordinator
                self._post(Opened(coordinator))
                with self.doppler.running(coordinator.rig):
                    self._leave.wait()
        except Exception as failure:
            error = failure
        self._post(Closed(error))

    def _listen(self, event: Event) -> None:
        if isinstance(event, SignalArrived):
            self.doppler.offer(event)
        elif not isinstance(event, DeviceState):  # these are read as often as they are drawn
            self._post(Heard(event))
        if isinstance(event, State):
            self.doppler.held = event.phase == "checking"
            if event.phase == "closed":
                self._leave.set()
