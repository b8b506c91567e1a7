"""The record that a derived folder keeps of itself, in its hidden folder `.xgait`."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pydantic import Field

from rigs import Format, StrictModel
from rigs.document import read_json_document
from sessions.layout import LEDGER_FOLDER
from sessions.storage.atomic import PARTIAL_SUFFIX, write_atomically
from xgait_proc.derived.people import Person

SUMMARY_FILE = f"{LEDGER_FOLDER}/folder.json"
JOURNAL_FILE = f"{LEDGER_FOLDER}/files.jsonl"
MARKER_FILE = f"{LEDGER_FOLDER}/id"
"""It is never rewritten, so a hard link to it shows whether the folder still exists."""
LOCK_FILE = f"{LEDGER_FOLDER}/lock"

DIGEST_CACHES = ("features", "fits")
"""Workers name the files in these folders by a digest, which shows that they are xgait's."""
_DIGEST_NAME = re.compile(r"\.?[0-9a-f]{24,32}\.(safetensors|npz|model|checkpoint)(\..+)?")
_HALF_WRITTEN = re.compile(rf"\.(.+)\.(?:[0-9]+|[0-9a-f]+{re.escape(PARTIAL_SUFFIX)})")


class FolderSummary(StrictModel):
    """What a derived folder is, and whose data it holds."""

    format: Format = 1
    id: str = Field(default_factory=lambda: uuid.uuid4().hex, pattern=r"^[0-9a-f]{32}$")
    commands: tuple[str, ...] = ()
    """The command that writes it. Release 0.1.0 let several share one folder."""
    people: tuple[Person, ...] = ()
    """Everyone of whom any file may hold something, caches included."""
    pooled: frozenset[str] = frozenset()
    """The keys of the people behind the files that belong to no one person, such as a model."""
    rooms: dict[str, tuple[str, ...]] = {}
    """For an export: the keys of the people in each room, by the room's relative path."""


@dataclass
class Entry:
    """One file that xgait wrote."""

    digests: list[str] = field(default_factory=list)
    """Of its content, or of the old and the new after a kill. Empty for a cache file."""
    person: str | None = None
    """The key of the one person whose data it holds. None if it pools several."""
    version: str | None = None
    """Identifies what it was made from, so that a later run can tell whether it is stale."""


def content_digest(content: bytes | memoryview) -> str:
    return hashlib.blake2b(content, digest_size=12).hexdigest()


@dataclass
class Ledger:
    """A derived folder's summary, and an entry for each file by its relative path."""

    folder: Path
    summary: FolderSummary = field(default_factory=FolderSummary)
    entries: dict[str, Entry] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Ledger | None":
        summary = read_summary(folder)
        if summary is None:
            return None
        ledger = cls(folder, summary)
        with suppress(FileNotFoundError), (folder / JOURNAL_FILE).open("rb") as journal:
            for line in journal:
                with suppress(ValueError, TypeError):  # a kill may have cut the last line short
                    name, *fields = json.loads(line)
                    if _stays_inside(name):
                        ledger.entries[name] = Entry(*fields)
        return ledger

    def save(self) -> None:
        """Write the whole ledger. The summary goes last, since it makes the rest count."""
        if not (self.folder / MARKER_FILE).exists():
            write_atomically(self.folder / MARKER_FILE, self.summary.id, sync=False)
        journal = "".join(map(self.journal_line, self.entries))
        write_atomically(self.folder / JOURNAL_FILE, journal)
        write_atomically(self.folder / SUMMARY_FILE, self.summary.model_dump_json())

    def journal_line(self, name: str) -> str:
        entry = self.entries[name]
        return json.dumps([name, entry.digests, entry.person, entry.version]) + "\n"

    def is_ours(self, name: str) -> bool:
        """Tell whether a file exists, and is as xgait wrote it."""
        entry = self.entries.get(name)
        file = self.folder / name
        if entry is None or not file.is_file():
            return False
        if not entry.digests:
            return True
        content = file.read_bytes()
        # Results are not synced, so a power cut can leave one empty.
        return not content or content_digest(content) in entry.digests

    def digest_caches(self) -> list[Path]:
        files = (file for name in DIGEST_CACHES for file in (self.folder / name).rglob("*"))
        return [file for file in files if _DIGEST_NAME.fullmatch(file.name)]

    def half_written(self) -> Iterator[Path]:
        """Yield the temporary files that a killed run left beside the files it was writing."""
        for parent in {name.rpartition("/")[0] for name in self.entries}:
            for file in (self.folder / parent).glob(".*"):
                match = _HALF_WRITTEN.fullmatch(file.name)
                if match and str(PurePosixPath(parent, match[1])) in self.entries:
                    yield file


def read_summary(folder: Path) -> FolderSummary | None:
    file = folder / SUMMARY_FILE
    return read_json_document(file).validate(FolderSummary) if file.is_file() else None


def _stays_inside(name: str) -> bool:
    """Tell whether a path is below its folder. A ledger may come with someone else's model."""
    return not re.search(r"^/|^\w:|(^|[/\\])\.\.($|[/\\])", name)
