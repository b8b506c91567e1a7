"""A run's rows, and the analyses made from them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import numpy as np

from xgait_proc.batch.diagnosis import Diagnosis
from xgait_proc.batch.rivals import RivalScores
from xgait_proc.batch.trial import Errors, Settings, Summary, TrialJob
from xgait_proc.modalities.registry import MODALITIES

Row = tuple[TrialJob, Summary]

FUSED = "fused"
LINK_SETS = (*MODALITIES, FUSED)
"""The sets of links whose tracks are scored: each modality's, and all of them together."""
LABELS = {name: modality.title for name, modality in MODALITIES.items()} | {
    FUSED: "Fused",
    "oracle": "Oracle",
    "pinned": "End pinned",
    "trusted": "Trusted tracks only",
    "route": "Planned route, no radio",
}
NEAR_TIE_M = 0.05


@dataclass(frozen=True)
class Accuracy:
    """Statistics of many tracks' errors, in metres."""

    trials: int
    path_median: float
    path_p90: float
    end_median: float
    end_p90: float
    timed_median: float | None
    length_ratio: float
    within_1m: float

    @classmethod
    def of(cls, errors: Sequence[Errors]) -> "Accuracy":
        path, end = np.array([(e.path, e.end) for e in errors]).T
        timed = [e.timed for e in errors if e.timed is not None]
        return cls(
            trials=len(errors),
            path_median=float(np.median(path)),
            path_p90=float(np.percentile(path, 90, method="nearest")),
            end_median=float(np.median(end)),
            end_p90=float(np.percentile(end, 90, method="nearest")),
            timed_median=float(np.median(timed)) if timed else None,
            length_ratio=float(np.median([e.length_ratio for e in errors])),
            within_1m=float(np.mean([e.within_1m for e in errors])),
        )


@dataclass(frozen=True)
class Results:
    """Everything that one run of `process` found."""

    settings: Settings
    rows: list[Row]
    ignored: dict[Path, str]
    tracks: dict[str, np.ndarray] = field(default_factory=dict)
    """Rows of t, x and y, by `TrialJob.name`."""
    diagnoses: list[Diagnosis] = field(default_factory=list)
    rivals: RivalScores | None = None

    @property
    def simulated(self) -> int:
        return sum(1 for _, summary in self.rows if summary.simulated)

    @property
    def tracked(self) -> int:
        return sum(1 for _, summary in self.rows if not summary.untracked)

    @property
    def trusted(self) -> int:
        return sum(1 for _, summary in self.rows if summary.trusted)

    @property
    def walks(self) -> int:
        """The number of trials that are meant to have a track, which takes a path and a rig."""
        return sum(1 for job, _ in self.rows if job.trial.has_rig and not job.trial.id.activity)

    @property
    def truth_counts(self) -> Counter[str]:
        return Counter(summary.truth for _, summary in self.rows if not summary.untracked)

    @property
    def written(self) -> list[Errors]:
        """The errors of the tracks in `tracks/`."""
        return [summary.errors[summary.main] for _, summary in self.rows if summary.main]

    @property
    def references(self) -> dict[str, list[Errors]]:
        """The errors of the trusted tracks if not all are, and of the routes drawn as planned."""
        scored = [summary for _, summary in self.rows if summary.main]
        trusted = [s.main_errors for s in scored if s.trusted and s.main_errors]
        found = {
            "trusted": trusted if len(trusted) < len(scored) else [],
            "route": [summary.route_errors for summary in scored if summary.route_errors],
        }
        return {name: errors for name, errors in found.items() if errors}

    @cached_property
    def errors(self) -> dict[str, list[Errors]]:
        """The errors of each set of links, of the oracle, and of the pinned tracks.

        The oracle takes each trial's best track.
        """
        found = {
            name: [summary.errors[name] for _, summary in self.rows if name in summary.errors]
            for name in (*LINK_SETS, "oracle", "pinned")
        }
        found["oracle"] = [min(each.values(), key=attrgetter("path")) for each in self._compared]
        return {name: errors for name, errors in found.items() if errors}

    @cached_property
    def _compared(self) -> list[dict[str, Errors]]:
        """The errors of the trials that have every track, if several modalities have their own."""
        scored = {name for _, summary in self.rows for name in summary.errors}
        names = [name for name in LINK_SETS if name in scored]
        if FUSED not in names or len(names) < 3:
            return []
        return [
            {name: summary.errors[name] for name in names}
            for _, summary in self.rows
            if all(name in summary.errors for name in names)
        ]

    def accuracy(self) -> dict[str, Accuracy]:
        return {name: Accuracy.of(errors) for name, errors in self.errors.items()}

    def win_ratios(self) -> dict[str, float]:
        """Return how often each track has the least path error. Fusion loses a tie."""
        if not self._compared:
            return {}
        modalities = [name for name in self._compared[0] if name != FUSED]
        fused = np.array([trial[FUSED].path for trial in self._compared])
        single = np.array([[trial[name].path for trial in self._compared] for name in modalities])
        least = single.min(axis=0)
        shares = {"Fusion is best": fused < least}
        for index, name in enumerate(modalities):
            shares[f"{LABELS[name]} is best"] = (single.argmin(axis=0) == index) & (least <= fused)
        for name, errors in zip(modalities, single, strict=True):
            shares[f"Fusion beats {LABELS[name]}"] = fused < errors
        shares["Fusion is within 5 cm of the better one"] = fused <= least + NEAR_TIE_M
        return {name: float(wins.mean()) for name, wins in shares.items()}

    def grouped(self, key: Callable[[TrialJob], Hashable]) -> dict[Hashable, "Results"]:
        """Split the scored rows into groups, in order of first appearance."""
        groups = defaultdict(list)
        for job, summary in self.rows:
            if summary.main:
                groups[key(job)].append((job, summary))
        return {name: Results(self.settings, rows, {}) for name, rows in groups.items()}

    def by_link_count(self) -> dict[int, Accuracy]:
        """Group the sweep's tracks, or else every unpinned track, by their number of links."""
        groups = defaultdict(list)
        for _, summary in self.rows:
            for name, errors in summary.errors.items():
                is_swept = name.endswith(" links")
                if name != "pinned" and is_swept == self.settings.link_sweep:
                    groups[errors.links].append(errors)
        return {count: Accuracy.of(groups[count]) for count in sorted(groups)}

    def uncertainty_pairs(self) -> np.ndarray:
        """Return (trial, 2): the stated uncertainty of each track's end, and its end error."""
        pairs = [
            (summary.end_uncertainty, summary.main_errors.end)
            for _, summary in self.rows
            if summary.main_errors and summary.end_uncertainty is not None
        ]
        return np.reshape(pairs, (-1, 2))

    def worst_first(self) -> list[Row]:
        """Sort untrusted trials first, then by path error, or by uncertainty without truth."""

        def severity(row: Row) -> tuple[bool, float]:
            _, summary = row
            has_failed = not summary.trusted
            if summary.main_errors:
                return has_failed, summary.main_errors.path
            return has_failed, summary.uncertainty or (np.inf if has_failed else 0.0)

        return sorted(self.rows, key=severity, reverse=True)


def pooled_point_errors(errors: Iterable[Errors]) -> np.ndarray:
    return np.concatenate([e.quantiles for e in errors])
