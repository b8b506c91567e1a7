"""Fitting one whole trajectory to the links' likelihoods under a model of walking."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rigs.geometry.polyline import distances_outside
from xgait_proc.dsp.filters import running_mean
from xgait_proc.dsp.presence import walking_weight
from xgait_proc.method import SmootherParameters
from xgait_proc.tracking.default.candidates import distance_costs, relative_ends
from xgait_proc.tracking.default.folds import CLEARANCE_M, fold_offsets
from xgait_proc.tracking.default.kalman import Gains, compute_gains, responses, smooth
from xgait_proc.tracking.default.likelihood import TorsoLikelihood
from xgait_proc.tracking.default.measurement import Readings, linearise, read_links, window_area
from xgait_proc.tracking.default.motion_model import STEP_S, process_noise
from xgait_proc.tracking.default.rhythm import add_cues
from xgait_proc.tracking.default.start_search import WALL_MARGIN_M
from xgait_proc.tracking.default.uncertainty import expected_errors
from xgait_proc.tracking.default.viterbi import OUTLIER_LIKELIHOOD, change_cost
from xgait_proc.tracking.default.viterbi import STEP_S as SEARCH_STEP_S
from xgait_proc.tracking.track import Track, common_times

_END_MARKER_PRECISION = 1e4
"""A pinned track ends within about a centimetre of the marker."""

# These were tuned on the witraj and wivelo walks and on simulated rooms.
_FIRST_WIDTH = 1.0
_LAST_WIDTH = 0.12
"""Links are read this near their predictions, in m/s. Each round halves the gap to the last."""
_AGREEMENT_WIDTH = 0.25
_STEP_HALF_WINDOW = 5
"""Averaging velocity over this many states each way takes out the surge of each step."""
_FREE_START_VARIANCE = 0.3
"""A found start is held to its point of the grid with this variance, in square metres."""
_MIN_HEARD_SHARE = 0.15
"""A link whose ridge has less than this share of the best link's strength holds only noise."""
_OUTSIDE_COST = 3.0
"""The cost of a step of the search for each metre that it lies beyond the walls."""
_FOLD_PRECISION = 30.0
_MAX_FOLD_PUSH_M = 0.5
"""The distance to a fold is linearised, so one round moves a track back by no more than this."""
_STANDING_PRECISION = 400.0
"""A standing walker's velocity is 0 to within 0.05 m/s."""
_RELIABILITY_HALF_WINDOW = 10
"""A ridge's strength is averaged over this many states each way, which is about a step."""
_RELIABILITY_EXPONENT = 0.7
_TYPICAL_RELIABILITY = 0.2
_MAX_SHIFT_CHANGE_S = 0.06
"""One round moves a link by no more than this, within which its PLCR is nearly linear in time."""


@dataclass(frozen=True, eq=False)
class FitProblem:
    """What a trajectory is fitted to, and what is known about it beforehand."""

    likelihood: TorsoLikelihood
    parameters: SmootherParameters
    times: np.ndarray
    walking: np.ndarray
    """(time,), from 0 (standing) to 1."""
    start_variance: float = 0.0
    """How far the first position may move from the first guess, in square metres."""
    end: Sequence[float] | None = None
    """The last position, if the track is to be pinned there."""
    outline: np.ndarray | None = None
    """(corner, xy): the room's walls, if they are known. They only count in `log_likelihood`."""
    pair: tuple[int, int] = (0, 0)
    sides: np.ndarray | None = None
    """(time,): the side of the fold of the links in `pair` that the track must keep to, or 0."""

    @classmethod
    def of(
        cls,
        likelihood: TorsoLikelihood,
        parameters: SmootherParameters,
        outline: np.ndarray | None = None,
        end: Sequence[float] | None = None,
    ) -> Self:
        """Return the problem of following the whole recording from a known start."""
        times = common_times(likelihood.frame_times, STEP_S)
        walking = np.ones(len(times))
        if parameters.hold_still:
            levels = list(zip(likelihood.frame_times, likelihood.log_snr, strict=True))
            walking = walking_weight(levels, times)
        return cls(likelihood, parameters, times, walking, end=end, outline=outline)

    def with_free_start(self) -> Self:
        return replace(self, start_variance=_FREE_START_VARIANCE)

    def section(self, steps: slice) -> Self:
        """Return the same problem over some of its times, with no pinned end."""
        sides = None if self.sides is None else self.sides[steps]
        return replace(
            self, times=self.times[steps], walking=self.walking[steps], end=None, sides=sides
        )


class TrajectoryFit:
    """An iterated Kalman smoother, in which each `refine` is one round.

    :param states: (time, 4), the first guess.
    """

    def __init__(self, problem: FitProblem, states: np.ndarray) -> None:
        self.problem = problem
        self.states = states
        self.times = problem.times
        self.walking = problem.walking
        self._likelihood = problem.likelihood
        self._parameters = problem.parameters
        self._start = states[0, :2].copy()
        self._links = len(problem.likelihood.log_snr)
        self._rounds = 0
        self._gains: Gains | None = None
        self._maps = problem.likelihood.maps
        self.heard_links = np.arange(self._links)
        """The links that show the walker at all. The others add nothing to the geometry."""
        self.shifts = np.zeros(self._links)
        """(link,): the seconds that the fit has added to each link's times."""

        # After the links comes a pseudo-measurement for the fold, if there is one. The last two
        # say that a standing walker's vx and vy are 0, or give x and y at a pinned track's end.
        shape = (len(self.times), self._links + (2 if problem.sides is None else 3))
        self._jacobians = np.zeros((*shape, 4))
        self._values = np.zeros(shape)
        self._precisions = np.zeros(shape)
        self._jacobians[:, -2:, 2:] = np.eye(2)
        self._precisions[:, -2:] = _STANDING_PRECISION * (1 - self.walking[:, None]) ** 2
        if problem.end is not None:
            self._jacobians[-1, -2:] = np.eye(2, 4)
            self._values[-1, -2:] = problem.end
            self._precisions[-1, -2:] = _END_MARKER_PRECISION

    @property
    def positions(self) -> np.ndarray:
        return self.states[:, :2]

    def refine(self, groups: np.ndarray | None = None, shift_sigma_s: float = 0) -> None:
        """Run one Gauss-Newton round: read the links near the track, and smooth.

        :param groups: (link,). If given, the links that share a number also move together in time.
        :param shift_sigma_s: the standard deviation of the prior on those moves.
        """
        parameters = self._parameters
        readings = self._read(_LAST_WIDTH + (_FIRST_WIDTH - _LAST_WIDTH) * 0.5**self._rounds)
        strengths = self.walking @ readings.strength
        self.heard_links = np.flatnonzero(strengths >= _MIN_HEARD_SHARE * strengths.max())
        linearise(readings, self.states, self._jacobians, self._values)
        self._precisions[:, : self._links] = parameters.trust * self._reliability(readings)
        noise = process_noise(self.states, parameters.surge, parameters.swerve, parameters.drift)
        self._hold_to_side()
        start_variance = self.problem.start_variance
        self._gains = compute_gains(
            self._jacobians, self._precisions, noise, STEP_S, start_variance
        )
        self.states, innovations = smooth(self._gains, self._values, *self._start)
        self._rounds += 1
        if groups is not None and groups.max() > 0:
            self._retime(self._gains, innovations, readings, groups, shift_sigma_s)

    def remove_common_shift(self) -> None:
        """Take back the shift that all links share, which the motion cannot tell from none."""
        common = np.median(self.shifts)
        self._set_shifts(self.shifts - common)
        self.times = self.times - common

    def scatter(self) -> float:
        """Return the likelihood's whole bandwidth, in m/s, over its strength on the track.

        It is about 0.6 for clean ridges, and over 1 where reflections rival the torso.
        """
        return self._scatter(self._read(_LAST_WIDTH), self._bandwidths())

    def agreement(self, links: np.ndarray) -> float:
        """Return the strength on the track of the chosen links' ridges, summed over the walk.

        :param links: (link,), a mask.
        """
        return float(self.walking @ self._read(_LAST_WIDTH).strength[:, links].sum(1))

    def log_likelihood(self) -> float:
        """Return the score by which fits of one walk are compared, on the searches' scale."""
        strength = running_mean(self._read(_LAST_WIDTH).strength, 1)
        per_state = np.log(strength + OUTLIER_LIKELIHOOD).sum(1)
        if self.problem.start_variance:
            x, y = np.array(self.positions.T, np.float32, order="C")
            per_state -= distance_costs(relative_ends(self._likelihood.maps.ends), x, y)
        if self.problem.outline is not None:
            beyond = distances_outside(self.positions, self.problem.outline) - WALL_MARGIN_M
            per_state -= _OUTSIDE_COST * np.maximum(beyond, 0)
        velocities = running_mean(self.states[:, 2:].copy(), _STEP_HALF_WINDOW)
        changes = np.hypot(*np.diff(velocities, axis=0).T) * SEARCH_STEP_S / STEP_S
        total = self.walking @ per_state - change_cost(changes).sum()
        return float(total * STEP_S / SEARCH_STEP_S)

    def distance_to(self, other: "TrajectoryFit") -> float:
        """Return the greatest distance in metres between two fits of one walk at equal times."""
        return float(np.hypot(*(self.positions - other.positions).T).max())

    def track(self) -> Track:
        """Return the trajectory as it stands. It has an uncertainty once it has been refined."""
        readings = self._read(_LAST_WIDTH)
        bandwidths = self._bandwidths()
        uncertainty = None
        if self._gains is not None:
            scatter = self._scatter(readings, bandwidths)
            uncertainty = expected_errors(
                self._gains, readings.predicted, self.walking, scatter, len(self.heard_links)
            )
        return Track(
            times=self.times,
            positions=self.states[:, :2],
            velocities=self.states[:, 2:],
            rhythm=self._rhythm(),
            link_rates=np.where(readings.strength > 0, readings.measured, np.nan),
            uncertainty=uncertainty,
            link_agreement=self._link_agreement(bandwidths),
        )

    def _set_shifts(self, shifts: np.ndarray) -> None:
        self.shifts = shifts
        self._maps = self._likelihood.shifted(shifts).maps

    def _read(self, width: float) -> Readings:
        radius = self._parameters.body_radius
        return read_links(self._maps, self.times, self.states, radius=radius, width=width)

    def _hold_to_side(self) -> None:
        """Push the track back wherever it comes too near to the fold, or crosses it."""
        if (sides := self.problem.sides) is None:
            return
        offsets = fold_offsets(self.positions, self._likelihood.maps.ends[list(self.problem.pair)])
        normals = sides[:, None] * offsets[:, 1:]
        shortfall = CLEARANCE_M - sides * offsets[:, 0]
        self._jacobians[:, -3, :2] = normals
        self._values[:, -3] = np.sum(normals * self.positions, 1) + np.minimum(
            shortfall, _MAX_FOLD_PUSH_M
        )
        self._precisions[:, -3] = _FOLD_PRECISION * (shortfall > 0) * np.abs(sides) * self.walking

    def _reliability(self, readings: Readings) -> np.ndarray | float:
        """Weigh each (time, link) by its ridge's strength, then and over the steps around it."""
        if not self._parameters.weigh_links:
            return _TYPICAL_RELIABILITY
        sustained = running_mean(readings.strength, _RELIABILITY_HALF_WINDOW)
        # Rounding can leave a running mean just below 0.
        return np.abs(readings.strength * sustained, dtype=np.float32) ** _RELIABILITY_EXPONENT

    def _retime(
        self,
        problem: Gains,
        innovations: np.ndarray,
        readings: Readings,
        groups: np.ndarray,
        sigma_s: float,
    ) -> None:
        """Shift the groups of links by regularised least squares on the innovations.

        Residuals would not do, since the track absorbs part of a link's lag.
        """
        count = groups.max() + 1
        slopes = np.zeros_like(readings.predicted)
        slopes[1:-1] = (readings.predicted[2:] - readings.predicted[:-2]) / (2 * STEP_S)
        in_group = groups == np.arange(count)[:, None, None]
        state_changes, innovation_changes = responses(problem, np.where(in_group, slopes, 0))
        design = innovation_changes.reshape(count, -1)
        weighted = design * problem.innovation_precisions.ravel()
        current = np.bincount(groups, self.shifts) / np.bincount(groups)
        normal = weighted @ design.T + np.eye(count) / sigma_s**2
        change = np.linalg.solve(normal, weighted @ innovations.ravel() - current / sigma_s**2)
        change = np.clip(change, -_MAX_SHIFT_CHANGE_S, _MAX_SHIFT_CHANGE_S)
        self._set_shifts(self.shifts + change[groups])
        self.states -= (change @ state_changes.reshape(count, -1)).reshape(-1, 4)

    def _scatter(self, readings: Readings, bandwidths: np.ndarray) -> float:
        return float(bandwidths.sum() / (np.sum(self.walking @ readings.strength) + 1e-6))

    def _rhythm(self) -> np.ndarray:
        """Sum the step cues of the links that were recording at each time."""
        total = np.zeros((len(self.times), self._likelihood.rhythm[0].shape[1]))
        for link, cues in enumerate(self._likelihood.rhythm):
            add_cues(cues, (self.times - self._maps.start_s[link]) / self._maps.hop_s[link], total)
        return total

    def _link_agreement(self, bandwidths: np.ndarray) -> np.ndarray:
        """Return the share of each link's likelihood that lies near the track, while it walks."""
        near = self.walking @ self._read(_AGREEMENT_WIDTH).strength * window_area(_AGREEMENT_WIDTH)
        return np.minimum(near / (bandwidths + 1e-6), 1)

    def _bandwidths(self) -> np.ndarray:
        """Return each link's bandwidth, summed over the walk."""
        links = zip(self._likelihood.frame_times, self._likelihood.bandwidth, strict=True)
        return np.array([self.walking @ np.interp(self.times, *link) for link in links])
