"""Where this account has saved pictures of people's recordings, for a withdrawal to find."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from rigs import Format, StrictModel
from rigs.document import read_json_document
from sessions.storage.account import state_folder
from sessions.storage.atomic import checksum, write_atomically
from xgait_proc.derived.folder import people_behind
from xgait_proc.derived.ledger import FolderSummary, content_digest

log = logging.getLogger(__name__)


class SavedPicture(StrictModel):
    """One picture, as it was when `show` wrote it."""

    format: Format = 1
    quoted_path: str
    """Percent-encoded, since a path need not be valid text."""
    sha256: str
    summary: FolderSummary

    @property
    def file(self) -> Path:
        return Path(os.fsdecode(unquote_to_bytes(self.quoted_path)))

    @property
    def note(self) -> Path:
        """Its entry in the state folder. A later picture of the same name takes it over."""
        return _notes() / f"{content_digest(self.quoted_path.encode())}.json"


def remember_picture(file: Path, recordings: Sequence[Path]) -> None:
    """Note whose recordings a picture shows."""
    people = tuple(people_behind([recording] for recording in recordings))
    picture = SavedPicture(
        quoted_path=quote(os.fsencode(file.resolve())),
        sha256=checksum(file),
        summary=FolderSummary(commands=("show",), people=people),
    )
    try:
        write_atomically(picture.note, picture.model_dump_json(), sync=False)
    except OSError as error:
        log.warning("Cannot note %s for withdrawals (%s).", file, error)


def saved_pictures() -> list[SavedPicture]:
    # Notes are not synced, so a power cut can leave one empty.
    notes = [note for note in sorted(_notes().glob("[!.]*.json")) if note.stat().st_size]
    return [read_json_document(note).validate(SavedPicture) for note in notes]


def _notes() -> Path:
    return state_folder() / "pictures"
