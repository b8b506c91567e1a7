"""Joins the operator console to the coordinator."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import Event
from operator_tui.app import Console
from operator_tui.connection import Launch
from operator_tui.screens.start import StartScreen
from rigs import XgaitError
from sessions import layout
from sessions.logs.run_log import account_logs
from xgait_cli import CRASH_STATUS
from xgait_cli.wiring import open_coordinator

THREAD_SWITCH_S = 0.001
"""Keys and clock probes wait this long for another thread's turn to end, where 5 ms is usual."""
XGAIT_COMMAND = (sys.executable, "-P", "-m", "xgait_cli")
"""With -P, no file in the working folder is imported in place of one of our packages."""


def build_console(beginning: Launch | StartScreen, speed: float = 1.0) -> Console:
    return Console(partial(_open, speed=speed), beginning, XGAIT_COMMAND)


def run_console(
    rig: str | None, plan: Path | None, out: Path | None, sim: bool, second_copy: Path | None
) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise XgaitError("The console needs a terminal. Use 'ssh -t', or run 'xgait collect'.")
    beginning: Launch | StartScreen
    if out and rig and plan:
        beginning = Launch(out, rig, plan, sim, second_copy)
    elif out and (out / layout.SESSION_FILE).exists():
        beginning = Launch(out, rig, plan, sim or None, second_copy)
    else:
        beginning = StartScreen(rig, plan, out, sim, second_copy)
    sys.setswitchinterval(THREAD_SWITCH_S)
    console = build_console(beginning)
    if error := console.run():
        raise error
    if console.return_code:
        coordinator = console.connection and console.connection.coordinator
        logs = coordinator.folder / layout.LOGS_FOLDER if coordinator else account_logs()
        print(
            "The console failed unexpectedly. Run the same command again to resume.\n"
            f"Please report this, with the newest log in {logs}",
            file=sys.stderr,
        )
        sys.exit(CRASH_STATUS)
    if console.connection and (coordinator := console.connection.coordinator):
        state = coordinator.state
        print(f"{state.done} of {state.total} trials are recorded in {coordinator.folder}.")


@contextmanager
def _open(
    launch: Launch, listeners: Sequence[Callable[[Event], None]], speed: float
) -> Iterator[Coordinator]:
    with open_coordinator(
        launch.rig,
        launch.plan,
        launch.out,
        sim=launch.sim,
        speed=speed,
        second_copy=launch.second_copy,
        listeners=listeners,
        live=True,
    ) as coordinator:
        # Otherwise each full garbage collection stalls the screen while it scans scipy and numba.
        gc.freeze()
        try:
            yield coordinator
        finally:
            gc.unfreeze()
