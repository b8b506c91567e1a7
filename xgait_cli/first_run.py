"""Explains and shortens the wait for the compiler in the first runs after installing."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

COMPILER_LOG = "rigs.compiling"
"""This logs each kernel that is not in the cache. Listening to it needs no import of numba."""
QUIET_S = 1.0
NOTICE_INTERVAL_S = 3.0

_COMPILE_TRACKER = "from xgait_proc.quality.compiled_code import warm_up_tracker; warm_up_tracker()"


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
def tracker_compiled_aside(jobs: int | None = None) -> Iterator[Callable[[], None]]:
    """If anything needs compiling, have a spare core begin on the tracker, which is needed last.

    This process finds the other's work in the cache, and compiles whatever is not there yet. So
    nothing depends on the other process, which is ended as soon as this one is done.
    Yields a function that waits for it, so that the two do not compile the same kernels.
    """
    from xgait_proc.batch.parallel import usable_cores

    should_start = jobs != 1 and usable_cores() > 1
    helper: subprocess.Popen[bytes] | None = None

    def wait() -> None:
        if helper:
            helper.wait()

    with ExitStack() as stack:

        def on_kernel() -> None:
            nonlocal should_start, helper
            if should_start:
                should_start = False
                command = [sys.executable, "-P", "-c", _COMPILE_TRACKER]
                nowhere = subprocess.DEVNULL
                helper = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
                stack.enter_context(helper)
                stack.callback(helper.terminate)

        with _calling_for_each_kernel(on_kernel):
            yield wait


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
