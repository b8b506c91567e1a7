"""Fitting each explanation of a walk that the geometry allows, and choosing among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from xgait_proc.tracking.default.first_guess import first_guess, opening
from xgait_proc.tracking.default.folds import fold_offsets, folding_pair
from xgait_proc.tracking.default.start_search import search_starts
from xgait_proc.tracking.default.trajectory_fit import FitProblem, TrajectoryFit
from xgait_proc.tracking.track import RIVAL_M, Track

MIN_LINKS_FOR_POSITION = 3
MAX_FIXED_UNCERTAINTY_M = 0.5
"""A track with no marker whose mean uncertainty is above this does not count as placed."""

# Costs and margins are in the units of `TrajectoryFit.log_likelihood`. They were tuned on the
# witraj walks and on simulated rooms, with all links and with every pair.
_STARTS = 3
_START_MARGIN = 12.0
"""A further start is fitted only if the grid search puts it within this of the best."""
_RIVAL_MARGIN = 3.0
_CROSSING_COST = 8.0
"""People seldom cross a fold, since it runs between the nodes or behind them."""
_SURE_STAYING_LEAD = 7.0
_SURE_CROSSING_LEAD = 40.0
"""A sharp turn at a fold fits worse than going straight on, so a crossing is seldom sure."""
_NEAR_FOLD_M = 1.0
"""A track that stays farther than this from the fold cannot have crossed it."""
_ON_FOLD_M = 0.5
_CROSSING_S = 0.6
"""A crossing is looked for within this long of the nearest approach."""

Refine = Callable[[TrajectoryFit], None]


@dataclass(frozen=True, eq=False)
class Choice:
    """The best fit, and the others that came close."""

    fit: TrajectoryFit
    rivals: list[TrajectoryFit]

    def track(self) -> Track:
        track = self.fit.track()
        distances = [self.fit.distance_to(rival) for rival in self.rivals]
        rival_distance = max((d for d in distances if d > RIVAL_M), default=0.0)
        track = replace(track, rival_distance=rival_distance)
        if not self.fit.problem.start_variance:
            return track
        fixed = (
            _folding_pair(self.fit) is None
            and len(self.fit.heard_links) >= MIN_LINKS_FOR_POSITION
            and not rival_distance
            and (track.mean_uncertainty or 0) < MAX_FIXED_UNCERTAINTY_M
        )
        return replace(track, start_found=True, position_fixed=fixed)


def choose_fit(problem: FitProblem, start: np.ndarray | None, refine: Refine) -> Choice:
    """Fit a walk from its marker, or from wherever it began if `start` is None.

    :param refine: runs all the rounds of smoothing on a new fit.
    """
    if start is None:
        return _from_found_start(problem, refine)
    fit = _fit(problem, start, refine)
    pair = _folding_pair(fit)
    if pair is None or problem.end is not None:
        return Choice(fit, [])
    return _on_either_side(fit, pair, start, refine)


def _fit(problem: FitProblem, start: np.ndarray, refine: Refine) -> TrajectoryFit:
    fit = TrajectoryFit(problem, first_guess(problem, start))
    refine(fit)
    return fit


def _folding_pair(fit: TrajectoryFit) -> tuple[int, int] | None:
    heard = fit.heard_links
    pair = folding_pair(fit.problem.likelihood.maps.ends[heard])
    return (int(heard[pair[0]]), int(heard[pair[1]])) if pair else None


def _from_found_start(problem: FitProblem, refine: Refine) -> Choice:
    problem = problem.with_free_start()
    first = opening(problem)
    starts, costs = search_starts(
        first.likelihood.maps, first.times, first.walking, _STARTS, first.outline
    )
    fits = [_fit(problem, start, refine) for start in starts[costs < costs[0] + _START_MARGIN]]
    if len(fits) == 1:
        return Choice(fits[0], [])
    scores = np.array([fit.log_likelihood() for fit in fits])
    rivals = [fits[i] for i in np.flatnonzero(scores > scores.max() - _RIVAL_MARGIN)]
    return Choice(fits[scores.argmax()], rivals)


def _on_either_side(
    fit: TrajectoryFit, pair: tuple[int, int], start: np.ndarray, refine: Refine
) -> Choice:
    """Weigh a walk that stays on its side of a fold against one that crosses it."""
    problem = fit.problem
    offsets = fold_offsets(fit.positions, problem.likelihood.maps.ends[list(pair)])[:, 0]
    side = np.sign(offsets[0])
    clearances = side * offsets
    if clearances.min() > _NEAR_FOLD_M:
        return Choice(fit, [])
    sides = np.full(len(offsets), side)
    if clearances.min() < 0:
        crossing = fit
        staying = _fit(replace(problem, pair=pair, sides=sides), start, refine)
    else:
        nearest = clearances.argmin()
        sides[nearest:] = -side
        sides[np.abs(problem.times - problem.times[nearest]) < _CROSSING_S] = 0
        staying = fit
        crossing = _fit(replace(problem, pair=pair, sides=sides), start, refine)
    lead = staying.log_likelihood() - crossing.log_likelihood()
    # From a marker on the fold, a walker is as likely to set off to one side as to the other.
    cost = _CROSSING_COST if clearances[0] > _ON_FOLD_M else 0
    best, other = (staying, crossing) if lead > -cost else (crossing, staying)
    is_close = -_SURE_CROSSING_LEAD < lead < _SURE_STAYING_LEAD
    return Choice(best, [other] if is_close else [])
