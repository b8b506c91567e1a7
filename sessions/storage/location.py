"""Tells a session that was copied from one that was moved, renamed or restored.

A copy has the same files as its original, so each session notes the folder that it is recorded in.
A session found elsewhere is a copy for as long as the original exists too.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from rigs import Format, StrictModel, XgaitError, load_model
from rigs.document import read_json_document
from sessions import layout
from sessions.records import SessionInfo


class Location(StrictModel):
    """`location.json`. Sessions of release 0.1.0 get it when they are next resumed."""

    format: Format = 1
    folder: str
    """Where the session was last recorded. It is percent-encoded, as a name need not be UTF-8."""
    inode: int
    """That folder's inode number, which a rename keeps and a copy does not."""
    earlier_second_copies: tuple[str, ...] = ()
    """Folders that are no longer kept up to date, and may still hold participants' data."""

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(unquote_to_bytes(self.folder)))


def location_of(folder: Path, earlier_second_copies: tuple[str, ...]) -> Location:
    """Describe where a folder is now."""
    return Location(
        folder=quote(os.fsencode(folder.resolve())),
        inode=folder.stat().st_ino,
        earlier_second_copies=earlier_second_copies,
    )


def read_location(folder: Path) -> Location | None:
    file = folder / layout.LOCATION_FILE
    return read_json_document(file).validate(Location) if file.exists() else None


def is_same_folder(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return one.resolve() == other.resolve()


def holds_session(folder: Path, session_id: str) -> bool:
    """Tell whether a folder is this session, or a copy of it."""
    info = _info_in(folder)
    return info is not None and info.id == session_id


def recorded_in(folder: Path, session_id: str) -> Path | None:
    """Return the place that a folder's `location.json` names, if the session is still there."""
    try:
        location = read_location(folder)
    except (XgaitError, OSError):
        return None
    if location and holds_session(location.path, session_id):
        return location.path
    return None


def find_original(folder: Path, info: SessionInfo) -> Path | None:
    """Return the session that this folder is a copy of, or None if it is the session itself."""
    if home := recorded_in(folder, info.id):
        return None if is_same_folder(home, folder) else home
    location = read_location(folder)
    if location and location.inode == folder.stat().st_ino:
        return None
    for twin in _twins(folder, info, location):
        home = recorded_in(twin, info.id)
        if home and is_same_folder(home, twin):
            return twin
        if location:
            is_original = location.inode == twin.stat().st_ino
        else:
            is_original = _arrival_ns(twin) < _arrival_ns(folder)
        if is_original:
            return twin
    return None


def _twins(folder: Path, info: SessionInfo, location: Location | None) -> Iterator[Path]:
    """Yield the other folders with this `session.yaml` that can be found without a search."""
    parents = {folder.resolve().parent}
    if location:
        parents.add(location.path.parent)
    candidates = sorted(child for parent in parents for child in parent.glob("*/"))
    excluded = [folder]
    if info.second_copy:
        excluded.append(Path(info.second_copy))
        if owner := recorded_in(Path(info.second_copy), info.id):
            candidates.insert(0, owner)
    for candidate in candidates:
        is_twin = _info_in(candidate) == info
        if is_twin and not any(is_same_folder(candidate, other) for other in excluded):
            yield candidate


def _info_in(folder: Path) -> SessionInfo | None:
    file = folder / layout.SESSION_FILE
    try:
        return load_model(file, SessionInfo) if file.is_file() else None
    except (XgaitError, OSError):
        return None


def _arrival_ns(folder: Path) -> float:
    """Return when a session's first rig came to this folder. No copying tool preserves that."""
    file = folder / layout.RIG_FILE
    return file.stat().st_ctime_ns if file.exists() else float("inf")
