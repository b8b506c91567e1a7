"""The tracker that a method asks for, and tracking spectra that belong to no trial."""

from collections.abc import Sequence

from rigs import XgaitError
from xgait_proc.arguments import as_point, as_spectra
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import DEFAULT, Method, find_method
from xgait_proc.tracking.default.tracker import SmoothingTracker
from xgait_proc.tracking.paper_tracker import PaperTracker
from xgait_proc.tracking.track import Track, Tracker

NEEDS_MARKER = "the paper method needs a marker; use the default method"

Point = tuple[float, float]


def make_tracker(
    spectra: Sequence[LinkSpectrum],
    start: Sequence[float] | None,
    method: Method = DEFAULT,
    outline: Sequence[Point] | None = None,
) -> Tracker:
    """:raises XgaitError: if the method is `paper` and there is no start."""
    if method.tracker == "ridge":
        if start is None:
            raise XgaitError(f"There is no start, and {NEEDS_MARKER}.")
        return PaperTracker(spectra, start)
    return SmoothingTracker(spectra, start, method.tracker, outline)


def track_spectra(
    spectra: Sequence[LinkSpectrum], start: Sequence[float] | None = None, method: Method = DEFAULT
) -> Track:
    """Track a walker through spectra that are on one timeline.

    :param spectra: two or more links' spectra, as a list or by name.
    :param start: where the walker sets out, as (x, y) in metres. Without it the start is found,
        and `Track.position_fixed` says whether the links could do that.

    Example::

        track = track_spectra(walk.spectra, start=(1.0, 0.5))
    """
    spectra = as_spectra(spectra)
    point = None if start is None else as_point(start)
    return make_tracker(spectra, point, find_method(method)).track(range(len(spectra)))
