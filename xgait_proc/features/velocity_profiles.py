"""Profiles of the body's velocities in its own frame: Widar3's BVP, and GBVP for walking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rigs import XgaitError, path_gradients
from rigs.geometry.polyline import interpolate
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.features.velocity_fit import VelocityFit
from xgait_proc.tracking.track import Track

# These are the published grid and sizes.
VELOCITIES = np.arange(-9, 11) / 5
"""Metres per second along each axis of a profile, from -1.8 to 2."""
BVP_SLICE_S = 0.1
GBVP_FRAMES = 30
GBVP_REACH = 1.0
"""GBVP's cells lie within this many metres per second of the torso's velocity, on each axis."""

MIN_LINKS = 2

_CELLS = (VELOCITIES[:, None] + 1j * VELOCITIES).ravel()
"""Each cell's velocity, as forwards + i leftwards."""
_MIN_RECORDED_SHARE = 0.5
"""A link counts in a slice if it was recording for this much of it."""


@dataclass(frozen=True, eq=False)
class SliceProblem:
    """What is fitted in one time slice."""

    index: int
    cells: np.ndarray
    """The cells that may hold mass, by their places in a flattened profile."""
    bins: np.ndarray
    """(link, cell): where each of those falls in each spectrum."""
    spectra: np.ndarray
    """(link, bin), each summing to 1."""
    ceiling: float


def bvp(
    spectra: Sequence[LinkSpectrum], position: Sequence[float], heading_degrees: float = 0.0
) -> np.ndarray:
    """Return the body-coordinate velocity profile of someone who stays in one place.

    :param spectra: two or more links on one timeline.
    :param position: where the person is, as (x, y) in metres.
    :param heading_degrees: which way they face, anticlockwise from +x.
    :returns: float32 (slice, forwards, leftwards), in slices of 100 ms and over `VELOCITIES`.
        Each slice sums to 1, or to 0 if fewer than two links were recording.
    """
    count = len(_bvp_edges(spectra)) - 1
    return _profiles(bvp_problems(spectra, position, heading_degrees), count)


def gbvp(
    spectra: Sequence[LinkSpectrum], track: Track, *, frames: int | None = GBVP_FRAMES
) -> np.ndarray:
    """Return the gait's velocity profile: how the body's parts move relative to the torso.

    :param spectra: two or more links on the track's timeline.
    :param frames: average the walk into this many frames. None gives one for each track point.
    :returns: float32 (frame, forwards, leftwards), as `bvp` does. The torso's velocity is at 0.
    """
    if frames is not None and frames < 1:
        raise XgaitError(f"A profile cannot have frames={frames}; give 1 or more, or None.")
    profiles = _profiles(gbvp_problems(spectra, track), len(track.times))
    if frames is None:
        return profiles
    edges = np.linspace(0, len(profiles), frames + 1) - 0.5
    flat = _rebinned(profiles.reshape(len(profiles), -1), np.arange(len(profiles)), edges)
    return _shares(flat).astype(np.float32).reshape(frames, *profiles.shape[1:])


def mean_velocities(profiles: np.ndarray) -> np.ndarray:
    """Return each slice's mean velocity in m/s, as (slice, forwards or leftwards)."""
    return np.column_stack([profiles.sum(2) @ VELOCITIES, profiles.sum(1) @ VELOCITIES])


def bvp_problems(
    spectra: Sequence[LinkSpectrum], position: Sequence[float], heading_degrees: float
) -> Iterator[SliceProblem]:
    edges = _bvp_edges(spectra)
    count = len(edges) - 1
    return _problems(
        spectra,
        edges,
        positions=np.tile(np.asarray(position, float), (count, 1)),
        headings=np.full(count, np.radians(heading_degrees)),
        torso=np.zeros((count, 2)),
        cells=np.arange(len(_CELLS)),
    )


def gbvp_problems(spectra: Sequence[LinkSpectrum], track: Track) -> Iterator[SliceProblem]:
    reach = np.maximum(np.abs(_CELLS.real), np.abs(_CELLS.imag))
    return _problems(
        spectra,
        _edges(track.times),
        positions=track.positions,
        headings=track.headings(),
        torso=track.velocities,
        cells=np.flatnonzero(reach <= GBVP_REACH),
    )


def _bvp_edges(spectra: Sequence[LinkSpectrum]) -> np.ndarray:
    _check_links(spectra)
    first = min(spectrum.times[0] for spectrum in spectra)
    last = max(spectrum.times[-1] + spectrum.hop_s for spectrum in spectra)
    return first + BVP_SLICE_S * np.arange(int((last - first) / BVP_SLICE_S + 1e-6) + 1)


def _check_links(spectra: Sequence[LinkSpectrum]) -> None:
    if len(spectra) < MIN_LINKS:
        raise XgaitError(
            f"A velocity profile takes {MIN_LINKS} usable links, and there are {len(spectra)}."
        )


def _problems(
    spectra: Sequence[LinkSpectrum],
    edges: np.ndarray,
    *,
    positions: np.ndarray,
    headings: np.ndarray,
    torso: np.ndarray,
    cells: np.ndarray,
) -> Iterator[SliceProblem]:
    """Yield each slice that has enough links, with the grid laid out in the body's frame.

    Turning and shifting the grid before the fit spares the profile any interpolation after it.
    """
    _check_links(spectra)
    step = min(spectrum.rate_step for spectrum in spectra)
    half = round(min(spectrum.rates[-1] for spectrum in spectra) / step)
    rates = step * np.arange(-half, half + 1)
    frames = [_shares(spectrum.power) for spectrum in spectra]
    slices = []
    recorded = []
    for spectrum, shares in zip(spectra, frames, strict=True):
        over_time = _rebinned(shares, spectrum.times, edges)
        recorded.append(over_time.sum(1) * spectrum.hop_s >= _MIN_RECORDED_SHARE * np.diff(edges))
        slices.append(_shares(_rebinned(over_time.T, spectrum.rates, _edges(rates)).T))
    measured = np.stack(slices, axis=1)
    ceiling = float(max(shares.max() for shares in frames))

    gradients = path_gradients(positions, np.array([spectrum.link.ends for spectrum in spectra]))
    for index, links in enumerate(np.transpose(recorded)):
        turned = _CELLS[cells] * np.exp(1j * headings[index])
        velocities = np.array([turned.real, turned.imag]) + torso[index, :, None]
        bins = np.rint(gradients[index, links] @ velocities / step).astype(int) + half
        # A velocity that some link could not show would be free to fit the others.
        seen = ((bins >= 0) & (bins < len(rates))).all(0)
        if len(bins) >= MIN_LINKS and seen.any():
            yield SliceProblem(index, cells[seen], bins[:, seen], measured[index, links], ceiling)


def solve_slices(problems: Iterator[SliceProblem]) -> Iterator[tuple[SliceProblem, np.ndarray]]:
    """Yield each problem with its cells' masses. Slices of one geometry share their fit."""
    fit = None
    for problem in problems:
        if fit is None or not np.array_equal(fit.bins, problem.bins):
            fit = VelocityFit(problem.bins, problem.spectra.shape[1])
        yield problem, fit.solve(problem.spectra, problem.ceiling)


def _profiles(problems: Iterator[SliceProblem], count: int) -> np.ndarray:
    profiles = np.zeros((count, len(_CELLS)), np.float32)
    for problem, masses in solve_slices(problems):
        profiles[problem.index, problem.cells] = masses
    return _shares(profiles).reshape(count, len(VELOCITIES), len(VELOCITIES))


def _shares(rows: np.ndarray) -> np.ndarray:
    totals = rows.sum(1, keepdims=True)
    return np.divide(rows, totals, out=np.zeros_like(rows), where=totals > 0)


def _edges(centres: np.ndarray) -> np.ndarray:
    half = (centres[1] - centres[0]) / 2
    return np.append(centres - half, centres[-1] + half)


def _rebinned(rows: np.ndarray, centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Share out evenly spaced rows among the cells between other edges, keeping their sum."""
    totals = np.concatenate([np.zeros((1, rows.shape[1])), rows.cumsum(0, dtype=float)])
    return np.maximum(np.diff(interpolate(edges, _edges(centres), totals), axis=0), 0)
