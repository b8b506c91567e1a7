"""Patterns such as `{user}/{activity}_{repetition}_rx{receiver}`, which read labels from paths."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import PurePosixPath
from unicodedata import normalize

from rigs import XgaitError
from sessions.formats.labels_csv import folded
from sessions.importing.scan import stem_of

ANY_TEXT = "*"
ANY_FOLDERS = "**"
MAX_PARTS = 16
"""The most fields and stars in one name."""
MAX_STARS = 3
"""The most stars in one name, since each multiplies the time that a misfit takes."""
RESERVED = ("file", "capture")
"""These columns of `labels.csv` are not labels."""

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|\*+|.", re.DOTALL)
_FIELD_NAME = re.compile(r"[^\W\d_]\w{0,39}")
_HAS_ENDING = re.compile(r"\.([^\W\d_][\w-]{0,10}|\*)$")
_WORD = r"[^-_. ]+?"
_LETTERS_MEET_DIGITS = r"(?:(?<=\d)(?=\D)|(?<=\D)(?=\d))"
_EXAMPLE = "as in '{user}/{activity}_{repetition}_rx{receiver}'"

Values = list[tuple[str, str]]
"""Each field or star of a pattern, with the text that it stands for in one path."""


@dataclass
class Reading:
    """What a pattern makes of some paths."""

    values: dict[PurePosixPath, Values] = field(default_factory=dict)
    misfits: dict[PurePosixPath, str] = field(default_factory=dict)


class NamePattern:
    """The pattern of one folder's or file's name."""

    def __init__(self, text: str) -> None:
        self.fields: list[str] = []
        self._pieces: list[str | int] = []
        """Regular expressions for fixed text, and indices into `fields`."""
        for piece in _PIECE.finditer(text):
            if piece[0] in ("{", "}"):
                raise XgaitError(f"a brace has no partner. Put a name in braces, {_EXAMPLE}")
            if piece[1] is None and not piece[0].startswith(ANY_TEXT):
                self._pieces.append(re.escape(piece[0][0]))
                continue
            name = ANY_TEXT if piece[1] is None else _checked_name(piece[1])
            follows_field = self._pieces and isinstance(self._pieces[-1], int)
            if follows_field and ANY_TEXT not in (name, self.fields[-1]):
                self._pieces.append(_LETTERS_MEET_DIGITS)
            self._pieces.append(len(self.fields))
            self.fields.append(name)
        if len(self.fields) > MAX_PARTS or self.fields.count(ANY_TEXT) > MAX_STARS:
            raise XgaitError(
                f"one name may have {MAX_PARTS} fields and {MAX_STARS} stars. Use fewer"
            )

    def read(self, names: Collection[str]) -> dict[str, Values]:
        """Return the values in each name that fits.

        A field is one word if that fits. Otherwise one or two fields take several words: those
        which leave the fewest distinct values, so that `sit_down_ann` splits as `walk_ann` does.
        """
        best = self._matches(names, ())
        labels = [index for index, name in enumerate(self.fields) if name != ANY_TEXT]
        # Of fields that do equally well, an activity is the likeliest to have several words.
        labels.sort(key=lambda index: self.fields[index] not in ("activity", "gesture"))
        for count in (1, 2):
            rest = [name for name in names if name not in best]
            choices = [self._matches(rest, long) | best for long in combinations(labels, count)]
            best = min(choices, key=_cost, default=best)
        return best

    def _matches(self, names: Iterable[str], long: Collection[int]) -> dict[str, Values]:
        parts = [
            piece if isinstance(piece, str) else f"({self._expression(piece, piece in long)})"
            for piece in self._pieces
        ]
        expression = re.compile("".join(parts), re.IGNORECASE | re.DOTALL)
        return {
            name: list(zip(self.fields, match.groups(), strict=True))
            for name in names
            if (match := expression.fullmatch(name))
        }

    def _expression(self, index: int, is_long: bool) -> str:
        if self.fields[index] == ANY_TEXT:
            return ".*?"
        if self.fields[index] == "repetition":
            return _WORD if is_long else r"\d+"
        return ".+?" if is_long else _WORD


class Pattern:
    """A path below the source, in which `{name}` stands for a label.

    `*` is any text and `**` any folders. Case is ignored, and the file's ending may be left out.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        parts = [
            part for part in re.split(r"[/\\]", normalize("NFC", text)) if part not in ("", ".")
        ]
        if parts[-1:] == [ANY_FOLDERS]:
            parts.append(ANY_TEXT)
        if not parts or parts.count(ANY_FOLDERS) > 1:
            raise XgaitError(
                f"The pattern '{text}' must be a path below SOURCE with one '**' at most, "
                f"{_EXAMPLE}."
            )
        self._gap = parts.index(ANY_FOLDERS) if ANY_FOLDERS in parts else None
        self._has_ending = bool(_HAS_ENDING.search(parts[-1]))
        try:
            self._names = [NamePattern(part) for part in parts]
        except XgaitError as error:
            raise XgaitError(f"In the pattern '{text}', {error}.") from None

    def read(self, paths: Iterable[PurePosixPath]) -> Reading:
        """Return the values in each path that fits, and why each other path does not."""
        reading = Reading()
        split = {path: self._split(path) for path in paths}
        aligned = [parts for parts in split.values() if len(parts) == len(self._names)]
        by_level = [
            pattern.read({parts[level] for parts in aligned})
            for level, pattern in enumerate(self._names)
        ]
        for path, parts in split.items():
            found = [level.get(part) for level, part in zip(by_level, parts, strict=False)]
            values = [value for each in found for value in each or ()]
            if len(parts) != len(self._names) or None in found:
                reading.misfits[path] = "it does not fit the pattern"
            elif name := _contradicted(values):
                reading.misfits[path] = f"its path gives two different values for {name}"
            else:
                reading.values[path] = values
        return reading

    def _split(self, path: PurePosixPath) -> list[str]:
        """Return a path's names, with all those that `**` stands for as one."""
        parts = [normalize("NFC", part) for part in path.parts]
        if not self._has_ending:
            parts[-1] = stem_of(parts[-1])
        extra = len(parts) - len(self._names) + 1
        if self._gap is not None and extra >= 0:
            gap = slice(self._gap, self._gap + extra)
            parts[gap] = ["/".join(parts[gap])]
        return parts


def literal(text: str) -> str:
    """Return the pattern for some fixed text."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", text).replace("\\", ANY_TEXT)


def _checked_name(text: str) -> str:
    name = text.strip().lower()
    if not _FIELD_NAME.fullmatch(name) or name in RESERVED:
        raise XgaitError(f"'{{{text}}}' cannot be a label. Use a word, {_EXAMPLE}")
    return name


def _cost(matches: dict[str, Values]) -> tuple[int, int]:
    distinct = {pair for values in matches.values() for pair in values if pair[0] != ANY_TEXT}
    return -len(matches), len(distinct)


def _contradicted(values: Values) -> str | None:
    """Return a field that appears twice with different values."""
    first: dict[str, str] = {}
    for name, value in values:
        spelling = folded(value).lstrip("0")
        if name != ANY_TEXT and first.setdefault(name, spelling) != spelling:
            return name
    return None
