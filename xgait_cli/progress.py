"""Progress and tables on the terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

LOG_INTERVAL_S = 10
QUIET_S = 1.5
NOTICE_S = 2.5


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar, or writes occasional lines to a log."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        due = 0.0

        def log(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due or done == total:
                due = time.monotonic() + LOG_INTERVAL_S
                console.out(f"{label}: {done}/{total}")

        yield log
        return
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def progress_if_slow(label: str) -> Iterator[Callable[[int, int], None]]:
    """As `progress_bar`, but silent for work that is over in a moment."""
    due = time.monotonic() + QUIET_S
    bar: Callable[[int, int], None] | None = None
    with ExitStack() as stack:

        def update(done: int, total: int) -> None:
            nonlocal bar
            if not bar and done < total and time.monotonic() >= due:
                bar = stack.enter_context(progress_bar(label))
            if bar:
                bar(done, total)

        yield update


@contextmanager
def notice_if_slow(label: str) -> Iterator[None]:
    """Say now and then that work goes on, where it has no steps to count."""
    finished = threading.Event()
    began = time.monotonic()

    def report() -> None:
        wait_s = NOTICE_S
        while not finished.wait(wait_s):
            print(f"{label}: {time.monotonic() - began:.0f} s so far", file=sys.stderr)
            wait_s = LOG_INTERVAL_S

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextmanager
def steps_then_notice(
    steps: str,
    rest: str,
    counter: Callable[[str], AbstractContextManager[Callable[[int, int], None]]] = progress_if_slow,
) -> Iterator[Callable[[int, int], None]]:
    """Show the progress of some steps, and then that the work which follows them goes on."""
    with ExitStack() as stack:
        count = stack.enter_context(counter(steps))

        def update(done: int, total: int) -> None:
            count(done, total)
            if done == total:
                stack.close()
                stack.enter_context(notice_if_slow(rest))

        yield update


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"  # A name that is cut short may no longer tell two rows apart.
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False).print(table)
