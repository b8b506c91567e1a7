"""The `xgait import` line that a command prints when it cannot open a folder."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from rigs import XgaitError

LOOK_S = 2.0
"""A refusal searches a folder for no longer than this."""


def command_line(*words: str | Path) -> str:
    """Return an xgait command, quoted for this system's shell."""
    texts = [
        f".{os.sep}{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word)
        for word in words
    ]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["xgait", *texts])


def import_line(source: Path, out: Path, patterns: list[str], *others: str | Path) -> str:
    """Return the import command that uses these patterns."""
    words: list[str | Path] = []
    for pattern in patterns:
        words += [f"--pattern={pattern}"] if pattern.startswith("-") else ["--pattern", pattern]
    return command_line("import", source, "--out", out, *words, *others)


class UnknownLayoutError(XgaitError):
    """A folder cannot be opened as it is. The message ends with the line that imports it."""

    def __init__(self, folder: Path, reason: str) -> None:
        from sessions.importing.scan import scan_folder  # the readers are slow to import

        super().__init__(folder, reason)
        self.folder = folder
        self.reason = reason
        self.wanted_label: str | None = None
        self._scan = scan_folder(folder, limit_s=LOOK_S)
        self._out = free_place(folder)

    @property
    def has_recordings(self) -> bool:
        return bool(self._scan.recordings)

    @property
    def import_line(self) -> str:
        from sessions.importing.proposal import propose_pattern

        patterns = []
        if self._scan.is_whole and self._scan.recordings:
            patterns.append(propose_pattern(self._scan.recordings, self.wanted_label).text)
        return import_line(self.folder, self._out, patterns)

    def __str__(self) -> str:
        if self._scan.is_whole and not self._scan.recordings:
            return f"{self.reason}\n{self._scan.why_empty()}"
        return (
            f"{self.reason}\nImport it, which leaves it unchanged, and then use the new folder:\n"
            f"  {self.import_line}"
        )


@contextmanager
def wanting_label(label: str | None) -> Iterator[None]:
    """Have the proposed pattern of a refusal give the label that the user asked about."""
    try:
        yield
    except UnknownLayoutError as error:
        error.wanted_label = label
        raise


def free_place(source: Path) -> Path:
    """Return an unused name outside a folder, in the working folder if that will do."""
    source = source.resolve()
    homes = (Path(), source.parent)
    usable = (h for h in homes if os.access(h, os.W_OK) and not h.resolve().is_relative_to(source))
    home = next(usable, Path.home())
    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    places = (home / f"{source.name}-imported{ending}" for ending in endings)
    return next(place for place in places if not os.path.lexists(place))
