"""Which captures are one take, whatever they are called. A split never cuts a take."""

import itertools
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from xgait_proc.dsp.fingerprint import Fingerprint
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.content_matching import sharing_events, sharing_records
from xgait_proc.learning.data.feature_files import StoredFeatures, read_fingerprint

MAX_CUT_INTERVALS = 2.5
"""A log that starts within this many packet intervals of another's end continues it."""

_RECEIVER = re.compile(r"(?<![a-z])(?:r|rx|recv|receiver|mic|nic)[-_ ]?\d+(?![\da-z])", re.I)
_EARLIEST_DATE_S = 1e8
"""A smaller `time` is a position in an order and not a moment."""


@dataclass(frozen=True)
class Match:
    """Two captures that are one take."""

    one: int
    other: int
    evidence: str
    """A clause that names them and says how it is known."""
    identical: bool = False
    """Whether they hold the very same file."""


@dataclass(frozen=True, eq=False)
class Takes:
    captures: int
    matches: Sequence[Match] = ()

    @cached_property
    def numbers(self) -> np.ndarray:
        """The take of each capture."""
        graph = sparse.dok_matrix((self.captures, self.captures), dtype=bool)
        for match in self.matches:
            graph[match.one, match.other] = True
        return sparse.csgraph.connected_components(graph, directed=False)[1]

    def __len__(self) -> int:
        return len(np.unique(self.numbers))

    def representatives(self, among: np.ndarray) -> np.ndarray:
        """Return one capture of each take among these, in ascending order."""
        _, first = np.unique(self.numbers[among], return_index=True)
        return np.sort(among[first])

    def whole(self, chosen: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return those of `among` that are of the same take as a chosen capture."""
        return np.sort(among[np.isin(self.numbers[among], self.numbers[chosen])])


def find_takes(captures: Sequence[CaptureEntry], stored: Sequence[StoredFeatures]) -> Takes:
    """Recognise takes by their content, start time and names, in time linear in the study."""
    pairs: dict[tuple[int, int], Match] = {}
    for match in itertools.chain(
        _identical_files(captures, stored),
        _same_start(captures),
        _shared_content(captures, stored),
        _receivers_by_name(captures),
    ):
        if match.one != match.other:
            pairs.setdefault((match.one, match.other), match)
    return Takes(len(captures), list(pairs.values()))


def _match(captures: Sequence[CaptureEntry], one: int, other: int, how: str) -> Match:
    return Match(one, other, f"{captures[one].name} and {captures[other].name} {how}")


def _with_equal_keys(keys: Iterable[Hashable | None]) -> Iterator[tuple[int, int]]:
    """Pair each position with the first one that has its key. None equals nothing."""
    first: dict[Hashable, int] = {}
    for position, key in enumerate(keys):
        if key is not None and first.setdefault(key, position) != position:
            yield first[key], position


def _shared_labels(capture: CaptureEntry) -> frozenset[tuple[str, str]]:
    """Return the labels that all parts of a take have, which leaves out any receiver's name."""
    return frozenset(item for item in capture.labels.items() if not _RECEIVER.fullmatch(item[1]))


def _identical_files(
    captures: Sequence[CaptureEntry], stored: Sequence[StoredFeatures]
) -> Iterator[Match]:
    files = [(number, link) for number, each in enumerate(stored) for link in each.digests]
    for first, second in _with_equal_keys(stored[number].digests[link] for number, link in files):
        one, link = files[first]
        other, other_link = files[second]
        names = f"{captures[one].files[link]} and {captures[other].files[other_link]}"
        yield Match(one, other, f"{names} are identical", identical=True)


def _same_start(captures: Sequence[CaptureEntry]) -> Iterator[Match]:
    # A column that gives days or minutes cannot tell one take from the next.
    has_seconds = any(c.time % 60 for c in captures if c.time and not c.trial)

    def start(capture: CaptureEntry) -> Hashable | None:
        if capture.time is None or capture.time < _EARLIEST_DATE_S:
            return None
        if capture.trial:
            return capture.time, capture.trial.id.task, capture.trial.id.repetition
        return (capture.time, _shared_labels(capture)) if has_seconds else None

    for one, other in _with_equal_keys(map(start, captures)):
        yield _match(captures, one, other, "start at the same moment")


def _receivers_by_name(captures: Sequence[CaptureEntry]) -> Iterator[Match]:
    """Match names that differ only in a receiver, since not every card's timing shows it."""

    def name_without_receiver(capture: CaptureEntry) -> Hashable | None:
        if capture.trial:
            return None
        return _RECEIVER.sub("*", capture.name), _shared_labels(capture)

    for one, other in _with_equal_keys(map(name_without_receiver, captures)):
        yield _match(captures, one, other, "are named as receivers of one take")


def _shared_content(
    captures: Sequence[CaptureEntry], stored: Sequence[StoredFeatures]
) -> Iterator[Match]:
    recordings = [(number, link) for number, each in enumerate(stored) for link in each.digests]
    if not recordings:
        return
    owners = [number for number, _ in recordings]

    def read(recording: int) -> Fingerprint:
        number, link = recordings[recording]
        return read_fingerprint(stored[number].file, link)

    def may_match(first: int, second: int) -> bool:
        # Trials with records were told apart by their start times.
        pair = captures[owners[first]], captures[owners[second]]
        recorded = all(capture.trial and capture.time is not None for capture in pair)
        return owners[first] != owners[second] and not recorded

    records = []
    runs = []
    spans: dict[Hashable, list[tuple[list[float], int]]] = {}
    for recording, owner in enumerate(owners):
        fingerprint = read(recording)
        records.append(fingerprint.record_hashes)
        runs.append(fingerprint.event_hashes())
        if len(fingerprint.clock_span) and not captures[owner].trial:
            span = fingerprint.clock_span.tolist()
            spans.setdefault(_shared_labels(captures[owner]), []).append((span, owner))

    for first, second in sharing_records(records):
        yield _match(captures, owners[first], owners[second], "hold the same records")
    for first, second in sharing_events(runs, read, may_match):
        yield _match(captures, owners[first], owners[second], "have the same timing")
    for alike in spans.values():
        for (earlier, one), (later, other) in itertools.pairwise(sorted(alike)):
            _, end, interval = earlier
            if 0 < later[0] - end <= MAX_CUT_INTERVALS * interval:
                yield _match(captures, one, other, "are consecutive cuts of one log")
