"""Sets up logging for one run of the command."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from sessions.logs.run_log import LINE_FORMAT, PACKAGES, account_log, log_thread_crashes

WARNING_PACKAGES = ("calibration", "xgait_proc")
"""Their warnings are meant for the user. Those of recording reach the user as events."""

log = logging.getLogger(__name__)


@contextmanager
def logged_run(command: str, arguments: Sequence[str], *, debug: bool) -> Iterator[None]:
    """Keep a log of this run. With `debug` it has more detail, and is shown as it is written."""
    terminal = logging.StreamHandler()
    if debug:
        for package in PACKAGES:
            logging.getLogger(package).setLevel(logging.DEBUG)
    if debug and command != "console":  # The console has the terminal to itself.
        terminal.setFormatter(logging.Formatter(LINE_FORMAT))
    else:
        terminal.setLevel(logging.WARNING)
        terminal.addFilter(_is_for_the_user)
    log_thread_crashes()
    with ExitStack() as stack:
        logging.root.addHandler(terminal)
        stack.callback(logging.root.removeHandler, terminal)
        stack.enter_context(account_log(command))
        # The options' values are left out, since they may be about a participant.
        options = [word.partition("=")[0] for word in arguments if word.startswith("--")]
        log.info("Options: %s", " ".join(options) or "none")
        yield


def _is_for_the_user(record: logging.LogRecord) -> bool:
    return record.name.startswith(WARNING_PACKAGES) and not record.exc_info
