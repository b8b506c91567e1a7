"""The default tracker: align the links, search all velocities, then smooth the whole walk."""

from collections.abc import Sequence

import numpy as np

from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import SmootherParameters
from xgait_proc.tracking.default.likelihood import weigh_spectra
from xgait_proc.tracking.default.link_alignment import motion_shifts, packet_shifts
from xgait_proc.tracking.default.trajectory_fit import USUAL_SCATTER, TrajectoryFit
from xgait_proc.tracking.track import Alignment, Track

DISPUTE_S = 0.1
"""Motion must put a link this far from its clock record to contradict it."""
LEEWAY_S = 0.015
"""About how far the fit may move a link: the error of the rhythm, or a device's latency."""

_CONVINCING = 1.04


class SmoothingTracker:
    """Sees spectra, the node positions in them and a start point; never a route."""

    def __init__(
        self,
        spectra: Sequence[LinkSpectrum],
        start: Sequence[float],
        parameters: SmootherParameters,
    ) -> None:
        self._spectra, self._start, self._parameters = spectra, np.array(start, float), parameters
        self._evidence = weigh_spectra(spectra, parameters)
        self._whole: TrajectoryFit | None = None

    def align(self, clocked: np.ndarray) -> Alignment:
        """Trust packets first, then clocks, then motion; but let clear motion overrule a clock.

        Without clocks the timeline is the first link's own.
        """
        if not self._parameters.align:
            return Alignment(np.zeros(len(clocked)), np.zeros_like(clocked))
        shifts, groups = packet_shifts(self._spectra)
        by_packets = _centred(shifts, groups, clocked)
        by_motion = by_packets + motion_shifts(self._evidence.shifted(by_packets), groups)
        by_motion -= _origin(by_motion, clocked)
        timed = np.isin(groups, groups[clocked])
        shifts = np.where(timed, by_packets, by_motion)
        suspect = timed & (np.abs(by_motion - shifts) > DISPUTE_S)
        fit = self._fit(shifts, groups, timed=bool(timed.all()))
        if suspect.any():
            trial = np.where(suspect, by_motion, shifts)
            rival = self._fit(trial, groups, timed=False)
            if rival.agreement(suspect) > _CONVINCING * fit.agreement(suspect):
                fit, shifts = rival, trial
        shifts = shifts + fit.shifts
        self._evidence, self._whole = self._evidence.shifted(shifts), fit
        return Alignment(shifts, clocked & (np.abs(shifts) > DISPUTE_S))

    def track(self, links: Sequence[int], end: Sequence[float] | None = None) -> Track:
        if self._whole and end is None and len(links) == len(self._spectra):
            return self._whole.track()
        fit = TrajectoryFit(self._evidence.of(links), self._start, self._parameters, end)
        for _ in range(self._parameters.iterations):
            fit.refine()
        return fit.track()

    def _fit(self, shifts: np.ndarray, groups: np.ndarray, *, timed: bool) -> TrajectoryFit:
        fit = TrajectoryFit(self._evidence.shifted(shifts), self._start, self._parameters)
        leeway = LEEWAY_S
        for done in range(self._parameters.iterations):
            if done == 2 and not timed:
                # Clean ridges time a link better than its rhythm does; scattered ones, worse.
                leeway *= np.clip(USUAL_SCATTER / (fit.scatter() + 1e-6), 0.9, 1.5) ** 7
            fit.refine(groups if done >= 2 else None, leeway)
        fit.recentre()
        return fit


def _origin(shifts: np.ndarray, clocked: np.ndarray) -> float:
    """The shift of the clocks that most agree with each other, or of the first link."""
    if not clocked.any():
        return float(shifts[0])
    known = shifts[clocked]
    agreeing = np.abs(known - known[:, None]) < DISPUTE_S / 2
    return float(np.median(known[agreeing[agreeing.sum(1).argmax()]]))


def _centred(shifts: np.ndarray, groups: np.ndarray, clocked: np.ndarray) -> np.ndarray:
    """Shifts within each group, such that most of its clock records stand as they are."""
    centred = shifts.copy()
    for group in np.unique(groups[clocked]):
        known = np.sort(shifts[(groups == group) & clocked])
        centred[groups == group] -= known[len(known) // 2]
    # A clock record is finer than the packet period that the match was made in.
    return np.where(clocked & (np.abs(centred) < LEEWAY_S), 0, centred)
