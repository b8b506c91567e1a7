"""Proposing a pattern from the names of a folder's recordings.

Names are cut into words, numbers and separators, and lined up in columns. A column that never
changes is fixed text, and each other is named by the word before it, by its values or by its place.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from unicodedata import normalize

from sessions.formats.labels_csv import folded
from sessions.importing.pattern import (
    ANY_FOLDERS,
    ANY_TEXT,
    MAX_PARTS,
    RESERVED,
    NamePattern,
    literal,
)
from sessions.importing.scan import stem_of
from sessions.importing.vocabulary import LABEL_OF_PREFIX, MEDIA, label_of_values

# These limits are chosen.
FITTING_SHARE = 0.6
"""File names are read part by part if this share of them are built alike."""
AGREEING_SHARE = 0.9
"""Two columns hold one label if they agree in this share of the paths."""
MAX_RECEIVERS = 12
MAX_CLASSES = 30
"""A column with more values than this, each in one file only, is a serial number."""
MAX_COUNTER_DIGITS = 5

_DATE = r"(?:20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]?\d[-_.][0-3]?\d[-_.]20\d\d)(?!\d)"
_TIME_OF_DAY = r"[-_T ][0-2]\d[-_.:]?[0-5]\d[-_.:]?[0-5]\d(?:\.\d+)?(?!\d)"
_TOKEN = re.compile(
    rf"(?P<stamp>{_DATE}{_TIME_OF_DAY})|(?P<date>{_DATE})|(?P<number>\d+)|(?P<word>[^\W\d_]+)|.",
    re.DOTALL,
)
_SHORT_DATE = re.compile(r"([12]\d)?(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_WIDAR_LABELS = {
    3: ("user", "path", "repetition"),
    5: ("user", "gesture", "location", "orientation", "repetition"),
}
_SEPARATORS = ("-", "_", " ", ".")


@dataclass(frozen=True)
class Proposal:
    text: str
    guessed: list[str] = field(default_factory=list)
    """The labels that nothing in the names supports but their place."""


@dataclass(eq=False)
class _Column:
    """One part of the paths."""

    kind: str
    """`word`, `number`, `date`, `stamp` (a date with a time), `fixed` or `any`."""
    values: dict[PurePosixPath, str]
    in_folder: bool = False
    label: str | None = None
    is_guess: bool = False
    repeats: "_Column | None" = None

    @property
    def distinct(self) -> set[str]:
        return {folded(value) for value in set(self.values.values())}

    @property
    def varies(self) -> bool:
        return self.kind not in ("fixed", "any") and len(self.distinct) > 1

    @property
    def first(self) -> str:
        return next(iter(self.values.values()))

    def text(self) -> str:
        if label := (self.repeats or self).label:
            return ANY_TEXT if label == ANY_TEXT else f"{{{label}}}"
        return ANY_TEXT if self.kind == "any" or self.varies else literal(self.first)


def propose_pattern(paths: Collection[PurePosixPath], wanted: str | None = None) -> Proposal:
    """Return the pattern that reads the most from these paths.

    :param wanted: a label that the user expects, which takes the place of one that is a guess.
    """
    # Folders of uneven depth are read from the top, and what lies between is passed over.
    depths = Counter(len(path.parts) for path in paths)
    total = len(paths)
    depth = min(d for d, n in depths.items() if n >= min(0.1 * total, max(depths.values())))
    paths = [path for path in paths if len(path.parts) >= depth]
    levels = [
        _folder_columns({path: normalize("NFC", path.parts[level]) for path in paths})
        for level in range(depth - 1)
    ]
    names = {path: normalize("NFC", stem_of(path.name)) for path in paths}
    levels.append(_columns(names, FITTING_SHARE) or _loose_columns(names))
    _name_columns(levels, wanted)
    if _gives_only_repetition(levels[-1]) and len(levels[-1][0].values) < len(paths):
        levels[-1] = [_Column("any", names)]  # no file is left over for the sake of a counter
    texts = [_joined(level) for level in levels]
    if any(len(path.parts) > depth for path in paths):
        texts.insert(-1, ANY_FOLDERS)
    guessed = [c.label for level in levels for c in level if c.is_guess and c.label]
    return Proposal("/".join(texts), guessed)


def _joined(columns: list[_Column]) -> str:
    text = "".join(column.text() for column in columns)
    return re.sub(r"\*([-_. :]*\*)+", ANY_TEXT, text)


def _gives_only_repetition(columns: list[_Column]) -> bool:
    return all(column.label in (None, ANY_TEXT, "repetition") for column in columns)


def _folder_columns(names: dict[PurePosixPath, str]) -> list[_Column]:
    columns = _columns(names, 1.0) or [_Column("word", names)]
    for column in columns:
        column.in_folder = True
    return columns


def _loose_columns(names: dict[PurePosixPath, str]) -> list[_Column]:
    """Read names that have little in common by their first word, if a separator ends it."""
    starts = {path: re.match(r"([^\W\d_]+)([-_ ])", name) for path, name in names.items()}
    words = {path: match[1] for path, match in starts.items() if match}
    separators = {path: match[2] for path, match in starts.items() if match}
    if len(words) < len(names) or len(set(separators.values())) > 1:
        return [_Column("any", names)]
    return [_Column("word", words), _Column("fixed", separators), _Column("any", names)]


def _shape(name: str) -> tuple[str, ...]:
    """Return the kind of each word and number in a name, and the characters between them."""
    return tuple(token.lastgroup or token[0] for token in _TOKEN.finditer(name))


def _columns(names: dict[PurePosixPath, str], least_share: float) -> list[_Column] | None:
    """Line names up by the shape that most of them fit, if enough do."""
    shapes = {name: _shape(name) for name in set(names.values())}
    counts = Counter(shapes[name] for name in names.values())
    best: list[_Column] = []
    for shape in sorted((shape for shape, _ in counts.most_common(6)), key=len):
        if shape and sum(len(kind) > 1 for kind in shape) <= MAX_PARTS:
            columns = _fitted(shape, names, shapes)
            if len(columns[0].values) > (len(best[0].values) if best else 0):
                best = columns
    if not best or len(best[0].values) < least_share * len(names):
        return None
    return _with_phrases(best)


def _fitted(
    shape: tuple[str, ...], names: dict[PurePosixPath, str], shapes: dict[str, tuple[str, ...]]
) -> list[_Column]:
    """Cut the names that have a shape, or have it but for several words in place of one."""
    cut = {n: [t[0] for t in _TOKEN.finditer(n)] for n, own in shapes.items() if own == shape}
    longer = [n for n, own in shapes.items() if own != shape and _outline(own) == _outline(shape)]
    if longer and not {"date", "stamp"} & set(shape):
        text = "".join(f"{{f{i}}}" if len(k) > 1 else literal(k) for i, k in enumerate(shape))
        for name, values in NamePattern(text).read([*cut, *longer]).items():
            found = dict(values)
            cut.setdefault(name, [found.get(f"f{i}", kind) for i, kind in enumerate(shape)])
    fitting = {path: cut[name] for path, name in names.items() if name in cut}
    return [
        _Column(kind if len(kind) > 1 else "fixed", {p: parts[i] for p, parts in fitting.items()})
        for i, kind in enumerate(shape)
    ]


def _outline(shape: tuple[str, ...]) -> str:
    """Return a shape in which each run of words counts as one."""
    return re.sub(r"word(\|[-_ ]\|word)+", "word", "|".join(shape))


def _with_phrases(columns: list[_Column]) -> list[_Column]:
    """Join neighbouring words that only ever occur together, as in `sit_down` and `stand_up`."""
    joined: list[_Column] = []
    for column in columns:
        joined.append(column)
        if len(joined) < 3:
            continue
        left, between, right = joined[-3:]
        if left.kind == right.kind == "word" and between.first in _SEPARATORS and left.varies:
            phrases = {p: text + between.first + right.values[p] for p, text in left.values.items()}
            phrase = _Column("word", phrases)
            if len(phrase.distinct) == len(left.distinct) == len(right.distinct):
                joined[-3:] = [phrase]
    return joined


def _name_columns(levels: list[list[_Column]], wanted: str | None) -> None:
    columns = [column for level in levels for column in level]
    for depth, level in enumerate(levels):
        above = [each for higher in levels[:depth] for each in higher if not each.repeats]
        for column in level:
            column.repeats = next((each for each in above if _agree(each, column)), None)
            if column.repeats:  # in `user1_rm1/user1_rm1`, the second number is the room's
                above.remove(column.repeats)
    _name_widar_columns(levels[-1])
    for level in levels:
        for index, column in enumerate(level):
            if column.kind not in ("fixed", "any"):
                _give(column.repeats or column, _evident_label(column, level[:index]), columns)
    unnamed = [c for c in columns if c.varies and not (c.label or c.repeats)]
    numbers = [column for column in unnamed if column.kind == "number"]
    # The last number counts takes, unless it is a folder that holds more than one take's files.
    if numbers and (not numbers[-1].in_folder or _name_is_receiver(levels[-1])):
        _give(numbers[-1], "repetition", columns)
    _guess_labels([c for c in unnamed if not c.label], columns, wanted)


def _name_is_receiver(name: list[_Column]) -> bool:
    return all(c.label == "receiver" or c.repeats for c in name if c.varies or c.kind == "any")


def _agree(first: _Column, second: _Column) -> bool:
    """Tell whether a file's name repeats what a folder's name has said."""
    if not (first.kind == second.kind and first.varies and second.varies):
        return False
    if first.kind == "number" and second.in_folder:
        return False
    same = sum(folded(first.values.get(p, "")) == folded(v) for p, v in second.values.items())
    return same >= AGREEING_SHARE * len(second.values)


def _give(column: _Column, label: str | None, columns: list[_Column]) -> None:
    """Name a column, unless it has a name or another column has this one."""
    if not column.label and (label == ANY_TEXT or all(c.label != label for c in columns)):
        column.label = label


def _name_widar_columns(name: list[_Column]) -> None:
    """Name the columns of `user1-3-2-r1` and `user1-2-1-1-1-r1`."""
    if not re.fullmatch(r"(user[^\W\d_]+|(user)?\d+)(-\d+)+-r\d+", "".join(c.first for c in name)):
        return
    parts = [c for c in name[:-2] if c.kind != "fixed" and c.first != "user"]
    if len(parts) in _WIDAR_LABELS:
        for column, label in zip(parts, _WIDAR_LABELS[len(parts)], strict=True):
            (column.repeats or column).label = label


def _evident_label(column: _Column, before: list[_Column]) -> str | None:
    """Return the label that a column's values, or the word before it, give away."""
    values = column.distinct
    if column.kind == "stamp":
        return ANY_TEXT if column.varies else None
    if column.kind == "date":
        return "day"
    if label := _prefixed_label(column, before):
        return label
    if not column.varies:
        return None
    if column.kind == "number":
        is_day = column.in_folder or all(len(value) == 6 for value in values)
        if is_day and all(_SHORT_DATE.fullmatch(value) for value in values):
            return "day"
        is_clock = len(values) > MAX_CLASSES and min(map(int, values)) > len(column.values)
        return ANY_TEXT if is_clock or max(map(len, values)) > MAX_COUNTER_DIGITS else None
    if values <= MEDIA or MAX_CLASSES < len(values) == len(column.values):
        return ANY_TEXT
    return label_of_values(values)


def _prefixed_label(column: _Column, before: list[_Column]) -> str | None:
    is_apart = bool(before) and before[-1].kind == "fixed" and before[-1].first in _SEPARATORS
    words = before[:-1] if is_apart else before
    if not words or words[-1].kind != "word" or words[-1].varies:
        return None
    prefix = folded(words[-1].first)
    if is_apart and len(prefix) == 1:
        return None
    label = LABEL_OF_PREFIX.get(prefix)
    if label == "receiver" and len(column.distinct) > MAX_RECEIVERS:
        return "repetition"
    if column.kind == "word" and not column.varies:
        return None
    return label


def _guess_labels(unnamed: list[_Column], columns: list[_Column], wanted: str | None) -> None:
    """Name what is left: first what the user asked about, then the usual labels."""
    # Numbers such as the 5-20 of `5-20-ann1` are less likely to be a class than words are.
    unnamed = sorted(unnamed, key=lambda column: (column.kind != "word", not column.in_folder))
    taken = {column.label for column in columns}
    usual = ["user"] if taken & {"gesture", "path"} else ["user", "activity"]
    if wanted and wanted not in (*taken, *RESERVED) and re.fullmatch(r"[a-z]\w{0,39}", wanted):
        evident = [column for column in columns if column.varies and column.label == "activity"]
        if evident and (wanted == "gesture" or (not unnamed and wanted != "user")):
            evident[0].label = wanted
            evident[0].is_guess = True
        elif wanted not in usual[: len(unnamed)]:
            usual = [wanted, *(label for label in usual if label != wanted)]
    free = [label for label in usual if label not in taken]
    has_words = any(column.kind == "word" and column.varies for column in columns)
    others = 0
    for column in unnamed:
        could_be_class = column.kind == "word" or column.in_folder or not has_words
        if free and (could_be_class or free[0] in ("user", wanted)):
            column.label = free.pop(0)
        else:
            others += 1
            column.label = f"label{others}"
        column.is_guess = True
