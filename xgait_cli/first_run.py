"""Explains and shortens the wait for the compiler in the first runs after installing."""

import logging
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rigs import Rig

COMPILER_LOG = "rigs.compiling"
"""This logs each kernel that is not in the cache. Listening to it needs no import of numba."""
QUIET_S = 1.0
NOTICE_INTERVAL_S = 3.0

_COMPILE_TRACKER = "from xgait_proc.quality.compiled_code import warm_up_tracker; warm_up_tracker()"
_COMPILE_JUDGE = (
    "import pickle, sys; from xgait_proc.quality import warm_up; "
    "rig, free_walks = pickle.load(sys.stdin.buffer); warm_up(rig, free_walks=free_walks)"
)


def _print_to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def compile_notices(say: Callable[[str], None] = _print_to_stderr) -> Iterator[None]:
    """Say every few seconds, while kernels are being compiled, how many are done."""
    due = 0.0
    count = 0

    def on_kernel() -> None:
        nonlocal due, count
        now = time.monotonic()
        if not count:
            due = now + QUIET_S
        elif now >= due:
            due = now + NOTICE_INTERVAL_S
            say(f"Compiling for this computer, which later runs skip: {count} done.")
        count += 1

    with _calling_for_each_kernel(on_kernel):
        yield


@contextmanager
def tracker_compiled_aside(jobs: int | None = None) -> Iterator[None]:
    """If anything needs compiling, have a spare core begin on the tracker, which is needed last.

    This process finds the other's work in the cache, and compiles whatever is not there yet. So
    nothing depends on the other process, which is ended as soon as this one is done.
    """
    from xgait_proc.batch.parallel import usable_cores

    should_start = jobs != 1 and usable_cores() > 1
    with ExitStack() as stack:

        def on_kernel() -> None:
            nonlocal should_start
            if should_start:
                should_start = False
                stack.enter_context(_running(_COMPILE_TRACKER))

        with _calling_for_each_kernel(on_kernel):
            yield


@contextmanager
def judge_warmed_up(
    rig: "Rig", free_walks: bool, on_compiling: Callable[[bool], None]
) -> Iterator[Callable[[], object]]:
    """Load the kernels that a collection needs. Yields a function to call before any verdict.

    A first run compiles only what a take needs while it is recorded. A spare core then compiles
    the judge, and the yielded function waits for that. If the other process fails, this one
    compiles the rest at the first verdict.

    :param on_compiling: is told when the other process begins, and when it has ended.
    """
    from xgait_proc import quality
    from xgait_proc.batch.parallel import usable_cores

    has_compiled = threading.Event()
    with _calling_for_each_kernel(has_compiled.set):
        quality.warm_up_live(rig)
    if not has_compiled.is_set() or usable_cores() < 2:
        quality.warm_up(rig, free_walks=free_walks)
        yield lambda: None
        return

    with _running(_COMPILE_JUDGE) as helper:

        def follow() -> None:
            helper.communicate(pickle.dumps((rig, free_walks)))
            on_compiling(False)

        on_compiling(True)
        follower = threading.Thread(target=follow, name="compiler", daemon=True)
        follower.start()
        try:
            yield follower.join
        finally:
            helper.terminate()
            follower.join()


@contextmanager
def _running(program: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a line of Python in a silent process, which is ended on leaving."""
    command = [sys.executable, "-P", "-c", program]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere) as helper:
        try:
            yield helper
        finally:
            helper.terminate()


class _Callback(logging.Handler):
    def __init__(self, call: Callable[[], None]) -> None:
        super().__init__()
        self._call = call

    def emit(self, record: logging.LogRecord) -> None:
        self._call()


@contextmanager
def _calling_for_each_kernel(call: Callable[[], None]) -> Iterator[None]:
    logger = logging.getLogger(COMPILER_LOG)
    handler = _Callback(call)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
