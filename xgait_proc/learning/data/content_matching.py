"""Finding recordings with shared content, through an index of hashes and not pair by pair."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from xgait_proc.dsp.fingerprint import Fingerprint

NEIGHBOURS = 8
"""Each hash is paired with at most this many equal ones, which keeps the work linear."""
MIN_SHARED_RECORDS = 2
"""One record, such as an empty one, may be in unrelated logs."""
MIN_SHARED_RUNS = 2
OFFSET_CELL_S = 0.05
CANDIDATES_PER_RECORDING = 12


def sharing_records(hashes: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    """Return the pairs of recordings that hold the same records, given each one's hashes."""
    owners = _owners(hashes)
    first, second = _equal_pairs(np.concatenate(hashes))
    counts = Counter(zip(owners[first].tolist(), owners[second].tolist(), strict=True))
    return [pair for pair, count in counts.items() if count >= MIN_SHARED_RECORDS]


def sharing_events(
    runs: Sequence[tuple[np.ndarray, np.ndarray]],
    read: Callable[[int], Fingerprint],
    may_match: Callable[[int, int], bool],
) -> Iterator[tuple[int, int]]:
    """Yield the pairs of recordings that have the same events.

    :param runs: each recording's `event_hashes`.
    :param read: gives a recording's whole fingerprint, to confirm a pair that the hashes suggest.
    """
    hashes = [run_hashes for run_hashes, _ in runs]
    owners = _owners(hashes)
    times = np.concatenate([run_times for _, run_times in runs])
    first, second = _equal_pairs(np.concatenate(hashes))
    # The runs that two versions of a take share all lie at one offset.
    offsets = np.rint((times[second] - times[first]) / OFFSET_CELL_S).astype(int)
    keys = np.column_stack([owners[first], owners[second], offsets])
    _, examples, votes = np.unique(keys, axis=0, return_index=True, return_counts=True)
    by_votes = np.argsort(-votes, kind="stable")
    tried: Counter[int] = Counter()
    for example in examples[by_votes[votes[by_votes] >= MIN_SHARED_RUNS]]:
        one, other, _ = keys[example].tolist()
        if tried[other] >= CANDIDATES_PER_RECORDING or not may_match(one, other):
            continue
        tried[other] += 1
        if read(one).has_timing_of(times[first[example]], read(other), times[second[example]]):
            yield one, other


def _owners(hashes: Sequence[np.ndarray]) -> np.ndarray:
    return np.repeat(np.arange(len(hashes)), [len(each) for each in hashes])


def _equal_pairs(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the earlier and the later index of pairs of equal hashes."""
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    earlier = []
    later = []
    for lag in range(1, NEIGHBOURS + 1):
        equal = np.flatnonzero(ordered[lag:] == ordered[:-lag])
        earlier.append(order[equal])
        later.append(order[equal + lag])
    return np.concatenate(earlier), np.concatenate(later)
