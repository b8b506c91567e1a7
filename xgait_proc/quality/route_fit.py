"""Which of a rig's routes a walk followed.

Each route is fitted to the spectra directly: the walker may go along it at any pace, and the
fit is how much echo lies where each link should then see it. Unlike a track, this does not drift.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from rigs import path_lengths
from rigs.compiling import compiled
from rigs.geometry.polyline import distances_along, interpolate
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import Span, noise_floor

STEP_S = 0.15
CELL_M = 0.03
MAX_SPEED = 2.4
MAX_WALK_S = 60.0
"""Time grows with a walk's duration times its length, so a longer one is not fitted."""
MAX_LINKS = 8
NEARLY_ALL = 0.9
"""The last steps are too slow to show, so a fit that gets this far has arrived."""

_RATE_STEP, _MAX_RATE = 0.1, 5.0
_BLUR_RATE = 0.2
_DEPTH = 0.03
"""Echo weaker than this share of a frame's strongest counts as none."""


@dataclass(frozen=True)
class RouteFit:
    """Misfits run from 0, where the strongest echo is always as foretold, to 1."""

    whole: float
    """The misfit of walking all of the route."""
    best: float
    """The misfit of walking whichever first part of it fits best."""
    reached: float
    """That part, as a share of the route."""


class RouteFitter:
    """Fits any number of routes to one walk."""

    def __init__(self, spectra: Sequence[LinkSpectrum], walk: Span) -> None:
        """:param spectra: the most useful first, since only `MAX_LINKS` are used."""
        spectra = spectra[:MAX_LINKS]
        self._scores = _echo_scores(spectra, walk)
        self._ends = np.array([spectrum.link.ends for spectrum in spectra])

    def fit(self, route: np.ndarray) -> RouteFit:
        """:param route: (point, xy) in walking order."""
        along = distances_along(route)
        cells = np.arange(0, along[-1] + CELL_M / 2, CELL_M)
        steps, links, _ = self._scores.shape
        stride = round(MAX_SPEED * STEP_S / CELL_M)
        reachable = interpolate(cells[: steps * stride + 1], along, route)
        lengths = path_lengths(reachable, self._ends) / (STEP_S * _RATE_STEP)
        totals = np.full(len(lengths), -np.inf)
        totals[0] = 0
        _advance(totals, self._scores, lengths, stride)
        misfits = -totals / (steps * links)
        whole = misfits[int(NEARLY_ALL * len(cells)) :].min(initial=1.0)
        return RouteFit(float(whole), float(misfits.min()), float(misfits.argmin() / len(cells)))


def _echo_scores(spectra: Sequence[LinkSpectrum], walk: Span) -> np.ndarray:
    """(step, link, rate): 0 at each frame's strongest echo, down to -1 where there is none."""
    times = np.arange(walk.start, walk.end, STEP_S)
    rates = np.arange(-_MAX_RATE, _MAX_RATE + _RATE_STEP / 2, _RATE_STEP)
    scores = np.zeros((len(times), len(spectra), len(rates)), np.float32)
    for link, spectrum in enumerate(spectra):
        blur = (STEP_S / 2 / spectrum.hop_s, _BLUR_RATE / spectrum.rate_step)
        power = ndimage.gaussian_filter(spectrum.power / noise_floor(spectrum)[:, None], blur)
        frames = np.searchsorted(spectrum.times, times).clip(0, len(power) - 1)
        bins = np.rint((rates - spectrum.rates[0]) / spectrum.rate_step).astype(int)
        power = power[frames][:, bins.clip(0, power.shape[1] - 1)]
        # The added noise flattens frames in which a link hears nothing, so that they do not vote.
        power += _DEPTH * power.max(1, keepdims=True) + 3
        scores[:, link] = np.log(power / power.max(1, keepdims=True)) / -np.log(_DEPTH)
    return scores


@compiled(nogil=True)
def _advance(
    totals: np.ndarray, scores: np.ndarray, lengths: np.ndarray, longest_stride: int
) -> None:
    """Turn each cell's score before the walk into the best with which it can be reached.

    This is dynamic programming over progress. A difference of `lengths` is a rate in bins.
    """
    steps, links, bins = scores.shape
    for step in range(steps):
        for cell in range(min(len(totals) - 1, (step + 1) * longest_stride), -1, -1):
            best = -np.inf
            for before in range(max(cell - longest_stride, 0), cell + 1):
                total = totals[before]
                for link in range(links):
                    rate = lengths[cell, link] - lengths[before, link]
                    total += scores[step, link, int(bins // 2 + rate + 0.5)]
                best = max(best, total)
            totals[cell] = best
