"""Finding the derived folders that may hold a participant, also after they have moved."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rigs import XgaitError
from sessions.storage.atomic import PARTIAL_SUFFIX
from xgait_proc.derived.exports import OPTIONS_FILE, export_summary, is_export
from xgait_proc.derived.ledger import MARKER_FILE, FolderSummary, read_summary
from xgait_proc.derived.registry import Remembered, remembered
from xgait_proc.withdrawal.participant import Leaver

SEARCH_DEPTH = 3
"""How far below the study's surroundings a moved folder is looked for."""


@dataclass
class Located:
    """The outcome of a search."""

    folders: list[Path] = field(default_factory=list)
    lost: list[Remembered] = field(default_factory=list)
    """Folders that were not found, and are not known to have been deleted."""
    outdated: list[Remembered] = field(default_factory=list)
    """Entries of folders that were found elsewhere, were deleted, or are to be forgotten."""
    deleted: list[Path] = field(default_factory=list)


def locate(
    leaver: Leaver, sessions: Collection[Path], named: Collection[Path], forget: Collection[Path]
) -> Located:
    """Look where xgait remembers writing, beside the sessions, and around what has moved."""
    found = Located()
    away = []
    for entry in remembered():
        if not leaver.may_be_in(entry.summary):
            continue
        if _id_of(entry.folder) == entry.summary.id:
            found.folders.append(entry.folder)
        elif entry.folder in forget:
            found.outdated.append(entry)
        else:
            away.append(entry)
    for folder in _below({session.parent for session in sessions}, depth=1):
        summary = _summary_of(folder)
        if summary and leaver.keys_in(summary, is_named=False):
            found.folders.append(folder)

    moved_ids = {entry.summary.id for entry in away if not entry.is_deleted}
    if moved_ids:
        roots = {parent for session in sessions for parent in session.parents[:2]}
        roots |= {entry.folder.parent for entry in away}
        found.folders += [f for f in _below(roots, SEARCH_DEPTH) if _id_of(f) in moved_ids]
    for entry in away:
        if entry.is_deleted:
            found.deleted.append(entry.folder)
        elif not any(_has_moved_to(entry, folder) for folder in (*found.folders, *named)):
            found.lost.append(entry)
            continue
        found.outdated.append(entry)
    found.folders = [folder for folder in dict.fromkeys(found.folders) if folder not in forget]
    return found


def drafts_beside(folders: Iterable[Path]) -> list[Path]:
    """List the hidden folders that interrupted exports may have left beside these."""
    parents = {folder.parent for folder in folders}
    return sorted(draft for parent in parents for draft in parent.glob(f".*{PARTIAL_SUFFIX}/"))


def _below(roots: Iterable[Path], depth: int) -> Iterator[Path]:
    """Yield the derived folders and the exports down to a depth, except below a disk's root."""
    for root in sorted(root for root in roots if root != root.parent):
        for level in range(depth + 1):
            for marker in root.glob("*/" * level + MARKER_FILE):
                yield marker.parents[1].resolve()
            for marker in root.glob("*/" * level + OPTIONS_FILE):
                yield marker.parent.resolve()


def _summary_of(folder: Path) -> FolderSummary | None:
    try:
        return export_summary(folder) if is_export(folder) else read_summary(folder)
    except (XgaitError, OSError):
        return None  # if the folder is remembered, it is reported as lost


def _id_of(folder: Path) -> str | None:
    summary = _summary_of(folder)
    return summary.id if summary else None


def _has_moved_to(entry: Remembered, folder: Path) -> bool:
    """Tell whether a folder is the remembered one. A copy is not, if the link can show it."""
    if not entry.link.exists():
        return _id_of(folder) == entry.summary.id
    return entry.is_marked_by(folder / MARKER_FILE) or entry.is_marked_by(folder / OPTIONS_FILE)
