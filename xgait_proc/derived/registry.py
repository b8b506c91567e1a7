"""Where this account has written derived folders, so that a withdrawal can find them."""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from rigs import StrictModel, XgaitError
from rigs.document import read_json_document
from sessions.storage.account import state_folder
from sessions.storage.atomic import write_atomically
from xgait_proc.derived.ledger import FolderSummary, content_digest

log = logging.getLogger(__name__)


class _Stored(StrictModel):
    quoted_path: str
    """Percent-encoded, since a path need not be valid text."""
    summary: FolderSummary


@dataclass(frozen=True)
class Remembered:
    """One derived folder, as it was when xgait last wrote it."""

    folder: Path
    summary: FolderSummary
    file: Path
    """The entry in the state folder."""

    @property
    def link(self) -> Path:
        """A hard link to one small file of the folder, if both are on one disk."""
        return self.file.with_suffix(".link")

    @property
    def is_deleted(self) -> bool:
        """Whether the folder is known to be gone from its disk, and not just to have moved."""
        return self.link.exists() and self.link.stat().st_nlink == 1

    def is_marked_by(self, marker: Path) -> bool:
        """Tell whether a file is the very one that was linked, wherever it lies now."""
        return self.link.exists() and marker.exists() and self.link.samefile(marker)

    def forget(self) -> None:
        self.file.unlink(missing_ok=True)
        self.link.unlink(missing_ok=True)


def remember(folder: Path, summary: FolderSummary, marker: Path) -> None:
    """Note a folder's place and people. Each has its own entry, so runs need no common lock.

    :param marker: a small file in the folder that holds nothing personal.
    """
    folder = folder.resolve()
    path = os.fsencode(folder)
    entry = Remembered(folder, summary, _registry() / f"{summary.id}-{content_digest(path)}.json")
    stored = _Stored(quoted_path=quote(path), summary=summary)
    try:
        write_atomically(entry.file, stored.model_dump_json())
        for earlier in remembered(summary.id):
            if earlier.file != entry.file and earlier.is_marked_by(marker):
                earlier.forget()  # the folder has moved here
        entry.link.unlink(missing_ok=True)
    except OSError as error:
        log.warning("Cannot note %s for withdrawals (%s). Name it with --results.", folder, error)
        return
    with suppress(OSError):  # a hard link cannot cross disks
        entry.link.hardlink_to(marker)


def remembered(folder_id: str = "*") -> list[Remembered]:
    """List the entries of all folders, or those of one folder and its copies."""
    found = []
    for file in sorted(_registry().glob(f"{folder_id}-*.json")):
        try:
            stored = read_json_document(file).validate(_Stored)
        except (XgaitError, OSError):
            if file.exists():
                raise
            continue  # another run has just forgotten it
        folder = Path(os.fsdecode(unquote_to_bytes(stored.quoted_path)))
        found.append(Remembered(folder, stored.summary, file))
    return found


def _registry() -> Path:
    return state_folder() / "derived"
