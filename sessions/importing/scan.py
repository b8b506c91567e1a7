"""Listing the recordings below a folder, whatever they are called."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rigs import XgaitError
from sessions.formats.recordings import modality_of, recording_parts
from sessions.listing import visible_entries

MAX_FILES = 1_000_000
NOT_A_RECORDING = "it is no recording that xgait reads"
ENDINGS_SHOWN = 4

_ENDING = re.compile(r"\.[^\W\d_][\w-]{0,10}$")


@dataclass
class Scan:
    """What a folder holds. Paths are relative to it."""

    folder: Path
    recordings: dict[PurePosixPath, str] = field(default_factory=dict)
    """Each one's modality. A recording of several files is listed by the first."""
    others: dict[PurePosixPath, str] = field(default_factory=dict)
    """Why each other file is none."""
    is_whole: bool = True
    """False if the search ran out of time."""

    def why_empty(self) -> str:
        """Say what the folder holds in place of recordings."""
        if not self.others:
            return f"{self.folder} holds no files."
        endings = Counter(file.suffix.lower() or "with no ending" for file in self.others)
        held = ", ".join(f"{n} {ending}" for ending, n in endings.most_common(ENDINGS_SHOWN))
        return (
            f"{self.folder} holds no CSI log, WAV or FR3 capture, only other files ({held}). "
            "Unpack archives first, and import raw audio with --rate and --channels."
        )


def stem_of(name: str) -> str:
    """Return a name without its ending. The `.5` of `walk_1.5` is none."""
    return _ENDING.sub("", name)


def natural_order(text: object) -> list[str]:
    """Return a key that sorts `walk2` before `walk10`."""
    return [
        part.rjust(20, "0") if part.isdecimal() else part for part in re.split(r"(\d+)", str(text))
    ]


def scan_folder(
    folder: Path,
    *,
    limit_s: float = math.inf,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Scan:
    """Sort every visible file below a folder into recordings and others."""
    scan = Scan(folder)
    deadline = time.monotonic() + limit_s
    files = []
    for file in _files_below(scan, PurePosixPath(), {folder.resolve()}):
        files.append(file)
        if len(files) > MAX_FILES:
            raise XgaitError(f"{folder} holds over {MAX_FILES:,} files. Take a part at a time.")
        if time.monotonic() > deadline:
            break
    for done, file in enumerate(files, 1):
        if time.monotonic() > deadline:
            scan.is_whole = False
            break
        path = folder / file
        if not path.is_file():
            scan.others[file] = "it is a link to nothing, or not a plain file"
        elif not (modality := modality_of(path)):
            scan.others[file] = NOT_A_RECORDING
        elif (first := recording_parts(path)[0]) == path:
            scan.recordings[file] = modality
        elif not first.exists():
            scan.others[file] = f"its {first.suffix} file is missing"
        progress(done, len(files))
    return scan


def _files_below(scan: Scan, inner: PurePosixPath, visited: set[Path]) -> Iterator[PurePosixPath]:
    """Yield files in natural order. Links to folders are followed, but to each folder once."""
    try:
        entries = visible_entries(scan.folder / inner)
    except PermissionError:
        scan.others[inner] = "this account may not read it"
        return
    for entry in sorted(entries, key=lambda entry: natural_order(entry.name)):
        if not entry.is_dir():
            yield inner / entry.name
        elif (real := Path(entry).resolve()) not in visited:
            visited.add(real)
            yield from _files_below(scan, inner / entry.name, visited)
