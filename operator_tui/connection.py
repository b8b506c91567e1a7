"""Opens, closes and listens to the coordinator without blocking the screens' thread."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from textual.message import Message

from acquire.coordinator.commands import Command
from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import Compiling, DeviceState, Event, SignalArrived, State
from operator_tui.doppler import DopplerFeed
from sessions.plan import Plan


@dataclass(frozen=True)
class Launch:
    """The session to begin or resume. Fields that are None are read from the session."""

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
class EventArrived(Message):
    event: Event


@dataclass
class Closed(Message):
    error: Exception | None


class Connection:
    """Holds the session open on a thread of its own, and posts what happens as messages."""

    def __init__(self, opener: Opener, launch: Launch, post: Callable[[Message], object]) -> None:
        self.coordinator: Coordinator | None = None
        self.doppler = DopplerFeed(lambda event: post(EventArrived(event)))
        self._opener = opener
        self._launch = launch
        self._post = post
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="session")

    def open(self) -> None:
        self._thread.start()

    def send(self, command: Command) -> None:
        if self.coordinator:
            self.coordinator.send(command)

    def close(self) -> None:
        """Ask the session to close. `Closed` is posted once the devices are closed."""
        self._closing.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        error = None
        try:
            with self._opener(self._launch, [self._listen]) as coordinator:
                self.coordinator = coordinator
                self._post(Opened(coordinator))
                with self.doppler.running(coordinator.rig, coordinator.clock.now):
                    self._closing.wait()
        except Exception as failure:
            error = failure
        self._post(Closed(error))

    def _listen(self, event: Event) -> None:
        if isinstance(event, SignalArrived):
            self.doppler.offer(event)
        elif isinstance(event, Compiling):
            self.doppler.can_track = not event.is_running
        elif not isinstance(event, DeviceState):  # The screens poll the devices' states.
            self._post(EventArrived(event))
        if isinstance(event, State):
            self.doppler.follow(event)
            if event.phase == "closed":
                self._closing.set()
