"""Recognising an export. It is published, so its people are noted in the state folder alone."""

from pathlib import Path

from rigs import XgaitError
from rigs.document import read_json_document
from sessions.storage.manifest import MANIFEST_FILE
from xgait_proc.derived.ledger import FolderSummary
from xgait_proc.derived.people import Person
from xgait_proc.derived.registry import remembered

OPTIONS_FILE = "dataset.json"


def is_export(folder: Path) -> bool:
    return (folder / OPTIONS_FILE).is_file() and (folder / MANIFEST_FILE).is_file()


def export_around(session: Path) -> Path | None:
    """Return the export that a folder is, or that it is one room of."""
    return next(filter(is_export, (session, session.parent)), None)


def with_origins(person: Person, session: Path) -> Person:
    """Add who a person was in the study that their session was exported from, if it was."""
    session = session.resolve()
    export = export_around(session)
    summary = export_summary(export) if export else None
    if not (export and summary):
        return person
    keys = summary.rooms.get(session.relative_to(export).as_posix(), ())
    sources = [each for each in summary.people if each.key in keys and each.user == person.user]
    origins = tuple(origin for source in sources for origin in (source, *source.origins))
    return person.model_copy(update={"origins": origins})


def export_summary(export: Path) -> FolderSummary | None:
    """Return whose data an export holds, if this account made it."""
    try:
        folder_id = read_json_document(export / OPTIONS_FILE).data["id"]
        entries = remembered(FolderSummary(id=folder_id).id)
    except (XgaitError, KeyError, TypeError, ValueError):
        return None
    return entries[0].summary if entries else None
