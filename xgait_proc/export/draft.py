"""The hidden folder in which an export is made, so that a half-made one is never published."""

import errno
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rigs import XgaitError
from sessions.layout import LEDGER_FOLDER
from sessions.people.withdrawal import user_named_by
from sessions.storage.atomic import PARTIAL_SUFFIX, make_private_folder
from xgait_proc.derived.folder import locked, save_and_remember
from xgait_proc.derived.ledger import FolderSummary, Ledger, read_summary
from xgait_proc.derived.people import Person
from xgait_proc.derived.registry import remembered

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def draft_of(out: Path) -> Path:
    return out.parent / f".{out.name}{PARTIAL_SUFFIX}"


def is_draft(folder: Path) -> bool:
    """Tell whether a folder is what an interrupted export left."""
    if not (folder.name.startswith(".") and folder.suffix == PARTIAL_SUFFIX and folder.is_dir()):
        return False
    if summary := read_summary(folder):
        return summary.commands == ("export",)
    # Release 0.1.0 kept no ledger. It wrote the trials' files before anything else.
    files = [file for file in folder.rglob("*") if file.is_file()]
    outside_ledger = [file for file in files if file.parent.name != LEDGER_FOLDER]
    return not outside_ledger or any(user_named_by(file) is not None for file in outside_ledger)


@contextmanager
def open_draft(out: Path, people: Iterable[Person]) -> Iterator[Path]:
    """Yield an empty folder beside `out` to work in. However the block ends, it is deleted.

    Only a kill leaves it behind, and then its ledger lets a withdrawal find it.
    """
    draft = draft_of(out)
    if draft.exists() and not is_draft(draft):
        raise XgaitError(f"{draft} is in the way of the export. Move it, or choose another --out.")
    try:
        make_private_folder(draft)
        with locked(draft, wait=False):
            try:
                _empty(draft)
                ledger = Ledger(draft, FolderSummary(commands=("export",), people=tuple(people)))
                save_and_remember(ledger)
                yield draft
            finally:
                _empty(draft)
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        shutil.rmtree(draft, ignore_errors=True)
        raise XgaitError(
            f"There is no room for {out} on its disk ({error.strerror}), so nothing was exported. "
            "Free some space, export fewer trials, or give --out a folder on another disk."
        ) from None


def _empty(draft: Path) -> None:
    """Delete the data in a draft, and then what is remembered of it."""
    for path in draft.iterdir():
        if path.is_dir() and path.name != LEDGER_FOLDER:
            shutil.rmtree(path)
        elif path.is_file():
            path.unlink()
    for entry in remembered():
        if entry.folder.is_relative_to(draft):
            entry.forget()
