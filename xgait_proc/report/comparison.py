"""Trackers side by side, on the trials that each pair has in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rigs import XgaitError
from xgait_proc.intervals import mean_margin
from xgait_proc.report.page import Table
from xgait_proc.tracking.scoring import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("path", "end", "timed")
COMPARISON_NOTE = (
    "Errors are in metres, on the trials that both tracked. The excess is the mean of\n"
    "a tracker's error less ours, so a better tracker has a negative one."
)


@dataclass(frozen=True)
class Difference:
    """One measure of a rival against the first tracker, in metres, on the trials that both have."""

    rival: str
    measure: str
    trials: int
    first_median: float
    rival_median: float
    mean: float
    """The mean of the rival's error less the first's. It is negative if the rival is better."""
    interval: tuple[float, float] | None
    """The paired 95% interval of that mean, which needs two trials."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare_scores` returns. The other trackers are set against the first."""

    errors: dict[str, np.ndarray]
    """By tracker, (trial, measure) in metres, with NaN where it has no such error."""

    @property
    def differences(self) -> list[Difference]:
        (_, first), *rivals = self.errors.items()
        found = []
        for name, errors in rivals:
            for measure, ours, theirs in zip(MEASURES, first.T, errors.T, strict=True):
                both = np.isfinite(ours) & np.isfinite(theirs)
                if both.any():
                    found.append(_difference(name, measure, ours[both], theirs[both]))
        return found

    @property
    def table(self) -> Table:
        """A row for each rival and measure."""
        rows = [
            [
                each.rival,
                each.measure,
                each.trials,
                f"{each.rival_median:.3f}",
                f"{each.first_median:.3f}",
                f"{each.mean:+.3f}",
                "({:+.3f}, {:+.3f})".format(*each.interval) if each.interval else "",
            ]
            for each in self.differences
        ]
        first = next(iter(self.errors))
        return Table(
            ["tracker", "error", "trials", "median", first, "excess", "95% interval"], rows
        )

    @property
    def common_path_errors(self) -> dict[str, np.ndarray]:
        """Each tracker's path errors on the trials that all of them have."""
        scored = {n: errors[:, 0] for n, errors in self.errors.items() if np.isfinite(errors).any()}
        common = np.isfinite(list(scored.values())).all(0)
        return {name: errors[common] for name, errors in scored.items()} if common.any() else {}

    def plot(self) -> "Figure":
        """Draw the distributions of `common_path_errors`, as wide as a column of a paper."""
        from xgait_proc.report.distributions import tracker_cdfs  # matplotlib is slow to import

        if not self.common_path_errors:
            raise XgaitError(
                "No trial has a score from every tracker, so there is nothing to draw."
            )
        return tracker_cdfs(self.common_path_errors).figure


def compare_scores(scores: Mapping[str, Sequence[Score | None]]) -> Comparison:
    """Set trackers against the first one, trial by trial.

    :param scores: by tracker, its score on each trial in one order, or None where it has none.

    Example::

        walks = [Analysis(trial) for trial in open_session("study")]
        found = compare_scores({
            "xgait": [walk.score() for walk in walks],
            "mine": [walk.score(*my_tracker(walk)) for walk in walks],
        })
        print(found.table.latex_text())
    """
    if not isinstance(scores, Mapping) or len(scores) < 2:
        raise XgaitError(
            "Give two or more trackers by name, as in {'xgait': [...], 'mine': [...]}."
        )
    errors = {}
    for name, own in scores.items():
        own = [own] if isinstance(own, Score) else list(own)
        if not all(each is None or isinstance(each, Score) for each in own):
            raise XgaitError(f"'{name}' must have a list of what Analysis.score returns.")
        errors[str(name)] = np.array([measures_of(each) for each in own]).reshape(-1, len(MEASURES))
    if len(counts := {len(each) for each in errors.values()}) > 1:
        raise XgaitError(
            f"The trackers have {' and '.join(map(str, sorted(counts)))} scores. Give each one for "
            "every trial, in the same order, with None where it has no track."
        )
    return Comparison(errors)


def measures_of(score: Score | None) -> np.ndarray:
    if score is None:
        return np.full(len(MEASURES), np.nan)
    return np.array([score.path_error, score.end_error, score.timed_error], float)


def _difference(rival: str, measure: str, first: np.ndarray, errors: np.ndarray) -> Difference:
    excess = errors - first
    mean = float(excess.mean())
    margin = mean_margin(excess, np.arange(len(excess)))
    interval = None if margin is None else (mean - margin, mean + margin)
    medians = float(np.median(first)), float(np.median(errors))
    return Difference(rival, measure, len(excess), *medians, mean, interval)
