"""An exported data set's checksums, in the form that `sha256sum --check` reads."""

import re
from collections.abc import Mapping
from pathlib import Path

from rigs import XgaitError
from sessions import layout
from sessions.session import Session, open_session
from sessions.storage.atomic import write_atomically

MANIFEST_FILE = "SHA256SUMS"

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


def exported_rooms(folder: Path) -> list[Session]:
    """Open an export's rooms. It is one room, or has a folder for each."""
    rigs = [*folder.glob(layout.RIG_FILE), *sorted(folder.glob(f"*/{layout.RIG_FILE}"))]
    return [open_session(rig.parent) for rig in rigs]


def published_files(folder: Path) -> list[str]:
    """List what the manifest must cover: all but itself and the hidden files of file managers."""
    paths = (file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    return sorted(
        path
        for path in paths
        if path != MANIFEST_FILE and not re.search(r"(^|/)(\.|__MACOSX)", path)
    )


def write_manifest(folder: Path, digests: Mapping[str, str]) -> None:
    lines = (f"{digests[path]}  {path}\n" for path in sorted(digests))
    write_atomically(folder / MANIFEST_FILE, "".join(lines))


def read_manifest(folder: Path) -> dict[str, str]:
    """Return each file's SHA-256 by its path."""
    file = folder / MANIFEST_FILE
    digests = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not (match := _LINE.fullmatch(line)):
            raise XgaitError(f"{file}:{number}: not a SHA-256 and a path. Restore it from a copy.")
        digests[match[2]] = match[1]
    return digests
