"""A log as entries, each a line with its traceback, so that a participant's can be taken out."""

import re
from collections.abc import Callable
from pathlib import Path

from sessions.logs.run_log import log_files
from sessions.storage.atomic import write_atomically
from sessions.storage.privacy import close_to_others

_ENTRY_START = re.compile(r"^(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} )", re.MULTILINE)

EntryTest = Callable[[str], bool]


def read_entries(file: Path) -> list[str]:
    return [entry for entry in _ENTRY_START.split(file.read_text("utf-8", "replace")) if entry]


def logs_with(folder: Path, is_theirs: EntryTest) -> list[Path]:
    """List the logs in a folder that have an entry of this kind."""
    return [file for file in log_files(folder) if any(map(is_theirs, read_entries(file)))]


def remove_entries(folder: Path, is_theirs: EntryTest) -> None:
    """Rewrite a folder's logs without the entries of this kind."""
    for file in logs_with(folder, is_theirs):
        others = (entry for entry in read_entries(file) if not is_theirs(entry))
        write_atomically(file, "".join(others))
        close_to_others(file)
