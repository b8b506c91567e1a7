"""The default tracker: align the links, search all velocities, then smooth the whole walk."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import SmootherParameters
from xgait_proc.tracking.default.hypotheses import Choice, choose_fit
from xgait_proc.tracking.default.likelihood import torso_likelihood
from xgait_proc.tracking.default.link_alignment import motion_shifts, packet_shifts
from xgait_proc.tracking.default.trajectory_fit import FitProblem, TrajectoryFit
from xgait_proc.tracking.default.uncertainty import USUAL_SCATTER
from xgait_proc.tracking.track import Alignment, Track

DISPUTE_S = 0.1
"""Motion must put a link this far from its clock record to contradict it."""

# These were tuned on the lags between links in six-links and in simulated rooms.
_SHIFT_SIGMA_S = 0.015
"""The prior on how far the fit moves a link: the error of the rhythm, or a device's latency."""
_SHIFT_SIGMA_EXPONENT = 7
_CLARITY_RANGE = (0.9, 1.5)
"""Without clocks the prior is scaled by the clarity to that exponent, so by 0.5 to 17."""
_ROUNDS_BEFORE_RETIMING = 2
_OVERRULING_AGREEMENT = 1.04
"""Motion overrules a clock record only if the link then agrees this much better with the track."""


class SmoothingTracker:
    """A `Tracker` that fits one trajectory to all links' whole spectra.

    :param start: the walker's first position, (x, y) in metres, or None to find it.
    :param outline: the corners of the room, if they are known, to rule out mirror images.
    """

    def __init__(
        self,
        spectra: Sequence[LinkSpectrum],
        start: Sequence[float] | None,
        parameters: SmootherParameters,
        outline: Sequence[Sequence[float]] | None = None,
    ) -> None:
        self._spectra = spectra
        self._start = None if start is None else np.array(start, float)
        self._parameters = parameters
        self._outline = None if outline is None else np.array(outline, float)
        self._likelihood = torso_likelihood(spectra, parameters)
        self._aligned: Choice | None = None

    def align(self, clocked: np.ndarray) -> Alignment:
        """Trust packets first, then clocks, then motion, but let clear motion overrule a clock.

        Without clocks the timeline is the first link's own.
        """
        if not self._parameters.align:
            return Alignment(np.zeros(len(clocked)), np.zeros_like(clocked))
        within_groups, groups = packet_shifts(self._spectra)
        by_packets = _anchor_to_clocks(within_groups, groups, clocked)
        by_motion = by_packets + motion_shifts(self._likelihood.shifted(by_packets), groups)
        by_motion -= _reference_shift(by_motion, clocked)
        timed = np.isin(groups, groups[clocked])
        shifts = np.where(timed, by_packets, by_motion)
        choice = self._fit_and_retime(shifts, groups, all_timed=bool(timed.all()))

        suspect = timed & (np.abs(by_motion - shifts) > DISPUTE_S)
        if suspect.any():
            other_shifts = np.where(suspect, by_motion, shifts)
            other = self._fit_and_retime(other_shifts, groups, all_timed=False)
            if other.fit.agreement(suspect) > _OVERRULING_AGREEMENT * choice.fit.agreement(suspect):
                choice = other
                shifts = other_shifts

        shifts = shifts + choice.fit.shifts
        self._likelihood = self._likelihood.shifted(shifts)
        self._aligned = choice
        return Alignment(shifts, disputed=clocked & (np.abs(shifts) > DISPUTE_S))

    def track(self, links: Sequence[int], end: Sequence[float] | None = None) -> Track:
        if self._aligned is not None and end is None and len(links) == len(self._spectra):
            return self._aligned.track()
        problem = FitProblem.of(
            self._likelihood.select(links), self._parameters, self._outline, end
        )
        return choose_fit(problem, self._start, self._refine).track()

    def _fit_and_retime(self, shifts: np.ndarray, groups: np.ndarray, *, all_timed: bool) -> Choice:
        problem = FitProblem.of(self._likelihood.shifted(shifts), self._parameters, self._outline)
        refine = partial(self._refine_and_retime, groups=groups, all_timed=all_timed)
        return choose_fit(problem, self._start, refine)

    def _refine(self, fit: TrajectoryFit) -> None:
        for _ in range(self._parameters.iterations):
            fit.refine()

    def _refine_and_retime(
        self, fit: TrajectoryFit, *, groups: np.ndarray, all_timed: bool
    ) -> None:
        rounds = self._parameters.iterations
        for _ in range(min(rounds, _ROUNDS_BEFORE_RETIMING)):
            fit.refine()
        sigma_s = _SHIFT_SIGMA_S
        if not all_timed:
            # Clean ridges time a link better than its rhythm does, and scattered ones worse.
            clarity = np.clip(USUAL_SCATTER / (fit.scatter() + 1e-6), *_CLARITY_RANGE)
            sigma_s *= clarity**_SHIFT_SIGMA_EXPONENT
        for _ in range(_ROUNDS_BEFORE_RETIMING, rounds):
            fit.refine(groups, sigma_s)
        fit.remove_common_shift()


def _reference_shift(shifts: np.ndarray, clocked: np.ndarray) -> float:
    """Return the shift of the clocks that most agree with each other, or else the first link's."""
    if not clocked.any():
        return float(shifts[0])
    known = shifts[clocked]
    agreeing = np.abs(known - known[:, None]) < DISPUTE_S / 2
    largest_cluster = agreeing[agreeing.sum(1).argmax()]
    return float(np.median(known[largest_cluster]))


def _anchor_to_clocks(shifts: np.ndarray, groups: np.ndarray, clocked: np.ndarray) -> np.ndarray:
    """Offset each group's shifts so that most of its clock records stand as they are."""
    anchored = shifts.copy()
    for group in np.unique(groups[clocked]):
        known = np.sort(shifts[(groups == group) & clocked])
        anchored[groups == group] -= known[len(known) // 2]
    # A clock record is finer than the packet period that the match was made in.
    return np.where(clocked & (np.abs(anchored) < _SHIFT_SIGMA_S), 0, anchored)
