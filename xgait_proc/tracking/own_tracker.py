"""Running a user's tracking function in place of ours."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rigs import XgaitError, path_gradients
from rigs.geometry.polyline import interpolate
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.outside import checked_track
from xgait_proc.tracking.track import Alignment, Track, Tracker

TrackingFunction = Callable[
    [list[LinkSpectrum], tuple[float, float] | None], tuple[ArrayLike, ArrayLike]
]
"""It takes spectra on one timeline and the start, if that is known, and returns times in seconds
and positions, (time, xy), in metres."""


class OwnTracker:
    """A `Tracker` whose positions come from a user's function.

    :param default: it aligns the links and reads the rhythm of the steps.
    """

    def __init__(
        self,
        function: TrackingFunction,
        spectra: Sequence[LinkSpectrum],
        start: tuple[float, float] | None,
        default: Tracker,
    ) -> None:
        self._function = function
        self._spectra = list(spectra)
        self._start = start
        self._default = default

    def align(self, clocked: np.ndarray) -> Alignment:
        alignment = self._default.align(clocked)
        shifts = zip(self._spectra, alignment.shifts, strict=True)
        self._spectra = [spectrum.shifted(shift) for spectrum, shift in shifts]
        return alignment

    def track(self, links: Sequence[int], end: Sequence[float] | None = None) -> Track:
        if end is not None:
            raise XgaitError("A tracker of your own is never told the end, so it cannot be pinned.")
        spectra = [self._spectra[link] for link in links]
        result = self._function(spectra, self._start)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise XgaitError(f"A tracker must return (times, positions), not {result!r:.60}.")
        own_times, own_positions = checked_track(*result)
        ours = self._default.track(links)
        positions = interpolate(ours.times, own_times, own_positions)
        velocities = np.gradient(positions, ours.times, axis=0)
        gradients = path_gradients(positions, np.array([s.link.ends for s in spectra]))
        return Track(
            times=ours.times,
            positions=positions,
            velocities=velocities,
            rhythm=ours.rhythm,
            link_rates=np.einsum("tlx,tx->tl", gradients, velocities),
            start_found=self._start is None,
        )
