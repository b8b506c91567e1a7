"""Sends what the standard `logging` module is given to one private, bounded file for each run.

Log what happens and to which device or trial. Never log what people typed, such as notes, reasons,
labels and a participant's details: logs go into bug reports.
"""

import logging
import os
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from sessions.storage.account import state_folder
from sessions.storage.atomic import make_private_folder, write_atomically
from sessions.storage.privacy import close_to_others

PACKAGES = (
    *("acquire", "calibration", "operator_tui", "rigs"),
    *("sessions", "sim", "xgait_cli", "xgait_proc"),
)
LINE_FORMAT = "%(asctime)s %(levelname)-7s %(name)s: %(message)s"
LOG_FILES = "[0-9]*-[0-9]*-[0-9]*-*.log*"
"""A run's file is `<date>-<time>-<process>-<command>.log`, and its older part ends in `.1`."""

SESSION_PART_BYTES = 10_000_000
ACCOUNT_PART_BYTES = 1_000_000
"""A run keeps its newest two parts of this size."""
KEPT_RUNS = 10
"""How many runs of each command the account's folder keeps."""
REPEAT_AFTER_S = 60.0
"""A traceback that recurs, as it does while a broken device is retried, is logged this seldom."""

_LAST_SESSION_FILE = "last-session"

log = logging.getLogger(__name__)
_handlers: list["_LogFile"] = []
"""The logs that are open. Only the last is written to."""


def account_logs() -> Path:
    """Return the folder with the logs of agents and of commands that record no session."""
    return state_folder() / "logs"


def last_session_logs() -> Path | None:
    """Return the log folder of the session that this account last recorded, if it is there."""
    with suppress(OSError):
        folder = Path(os.fsdecode((account_logs() / _LAST_SESSION_FILE).read_bytes()))
        return folder if folder.is_dir() else None
    return None


def log_files(folder: Path) -> list[Path]:
    """List a folder's logs by the time at which their runs began."""
    return sorted(folder.glob(LOG_FILES), key=lambda file: (_run_of(file), file.suffix == ".log"))


def command_of(file: Path) -> str:
    return _run_of(file).split("-", 3)[-1]


def current_log() -> str | None:
    """Return the path of the file that is being written."""
    return _handlers[-1].baseFilename if _handlers else None


def describe_crash(error: BaseException) -> str:
    """Name an unexpected error in a few words, such as `KeyError: 'x'`."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text:.200}" if text else type(error).__name__


def where_to_look() -> str:
    """Return a sentence that names the log, for the end of a message about an unexpected error."""
    file = current_log()
    return f"The details are in the log {file}" if file else "No log is being kept."


@contextmanager
def account_log(command: str) -> Iterator[None]:
    """Log a run to the account's folder, from which this command's oldest logs are deleted."""
    with suppress(OSError):
        files = [file for file in log_files(account_logs()) if command_of(file) == command]
        kept = list(dict.fromkeys(map(_run_of, files)))[-(KEPT_RUNS - 1) :]
        for file in files:
            if _run_of(file) not in kept:
                file.unlink()
    with _logging_to(account_logs(), command, ACCOUNT_PART_BYTES):
        yield


@contextmanager
def session_log(folder: Path, command: str) -> Iterator[None]:
    """Log to a session's log folder instead, with the traceback of any error that ends the run."""
    log.info("The log goes on in %s", folder)
    if _handlers:
        with suppress(OSError):
            write_atomically(
                account_logs() / _LAST_SESSION_FILE, os.fsencode(folder.resolve()), sync=False
            )
    with _logging_to(folder, command, SESSION_PART_BYTES):
        try:
            yield
        except BaseException as error:
            log.error("The run ends with %s.", type(error).__name__, exc_info=error)
            raise
        log.info("The run ends.")


def log_thread_crashes() -> None:
    """Have the traceback of any thread that dies logged, as well as printed."""
    usual_hook = threading.excepthook

    def hook(crash: threading.ExceptHookArgs) -> None:
        log.error("A thread has died.", exc_info=crash.exc_value)
        usual_hook(crash)

    threading.excepthook = hook


@contextmanager
def _logging_to(folder: Path, command: str, part_bytes: int) -> Iterator[None]:
    with ExitStack() as stack:
        # A disk that is full or read-only must not keep anyone from working.
        with suppress(OSError):
            make_private_folder(folder)
            name = f"{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}-{command}.log"
            handler = _LogFile(folder / name, part_bytes)
            stack.callback(handler.close)
            _handlers.append(handler)
            stack.callback(_handlers.remove, handler)
            logging.root.addHandler(handler)
            stack.callback(logging.root.removeHandler, handler)
        for package in PACKAGES:
            logger = logging.getLogger(package)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        python = platform.python_version()
        log.info("xgait %s %s, Python %s, %s", version("xgait"), command, python, sys.platform)
        yield


def _run_of(file: Path) -> str:
    return file.name.partition(".")[0]


class _LogFile(RotatingFileHandler):
    def __init__(self, file: Path, part_bytes: int) -> None:
        super().__init__(
            file, maxBytes=part_bytes, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
        self.setFormatter(logging.Formatter(LINE_FORMAT))
        self._logged_at: dict[tuple[str, str], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not _handlers or _handlers[-1] is not self:
            return False
        if record.levelno < logging.ERROR and not record.exc_info:
            return True
        key = (record.getMessage(), repr(record.exc_info and record.exc_info[1]))
        recent = record.created - REPEAT_AFTER_S
        self._logged_at = {each: at for each, at in list(self._logged_at.items()) if at > recent}
        if key in self._logged_at:
            return False
        self._logged_at[key] = record.created
        return True

    def _open(self) -> TextIOWrapper:
        stream = super()._open()
        close_to_others(Path(self.baseFilename))
        return stream

    def handleError(self, record: logging.LogRecord) -> None:
        """Drop a line that a full disk refuses. The usual complaint would garble the console."""
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)

    def close(self) -> None:
        with suppress(OSError):
            super().close()
