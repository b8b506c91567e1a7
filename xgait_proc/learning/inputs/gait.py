"""Descriptors of a walk in the walker's own frame, which an unseen path leaves unchanged.

A link sees a forward speed scaled by its geometry. Dividing that out along the track, and then the
torso's own speed, leaves how fast the limbs move relative to the body. Folding that over the steps
gives one average step.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from rigs import XgaitError, in_space, path_gradients
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.features.cadence import usual_cadence
from xgait_proc.features.gait import measure_gait
from xgait_proc.learning.inputs.shaping import pool_bins, window_slices
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import PROFILE, Parts
from xgait_proc.tracking.track import WALKING_SPEED, Track

STEP_S = 0.025
RELATIVE_SPEEDS = np.arange(0.125, 3.7, 0.05)
"""Of a body part against the torso: a planted foot has 0, and a swinging one over 3."""
BANDS = 12
CADENCE_RATIOS = np.arange(0.9, 1.2, 0.002)
"""The cadence at cruising speed is looked for among these multiples of the whole walk's."""
LEAST_GRADIENT = 0.5
"""A link whose path changes less than this for each metre walked resolves no limbs."""


@dataclass(frozen=True, eq=False)
class _Walk:
    """From just before the first movement to just after the last, every `STEP_S`."""

    times: np.ndarray
    positions: np.ndarray
    forwards: np.ndarray
    """(time, xy): the unit vector of the heading."""
    speeds: np.ndarray
    """Averaged over a step."""
    surge: np.ndarray
    sway: np.ndarray
    """What each step adds to the velocity, forwards and sideways."""
    rhythm: np.ndarray
    steady: np.ndarray
    """1 at full pace, falling to 0 in starts, stops and sharp bends."""
    cadence: float | None
    """Steps per second over the whole walk, as `measure_gait` gives it."""

    @classmethod
    def along(cls, track: Track) -> Self:
        if len(moving := track.times[track.speeds > WALKING_SPEED]) < 2:
            raise XgaitError("nobody walks in it")
        cadence = measure_gait(track).cadence
        times = np.arange(moving[0] - 0.5, moving[-1] + 0.5, STEP_S)
        series = *track.positions.T, *track.velocities.T, track.headings(), track.rhythm[:, 0]
        x, y, east, north, headings, rhythm = (np.interp(times, track.times, s) for s in series)
        own = (east + 1j * north) * np.exp(-1j * headings)
        speeds = np.maximum(_smooth(own.real, 0.22), 0.01)
        steady = np.clip((speeds / np.percentile(speeds, 85) - 0.7) / 0.25, 0, 1)
        forwards = np.column_stack([np.cos(headings), np.sin(headings)])
        positions, surge = np.column_stack([x, y]), own.real - speeds
        return cls(
            times, positions, forwards, speeds, surge, own.imag, _beat(rhythm), steady, cadence
        )


@dataclass(frozen=True, eq=False)
class _Body:
    """What one modality's links see of it."""

    power: np.ndarray
    """(time, relative speed), compressed so that the limbs count beside the torso."""
    weights: np.ndarray
    """(time,): how well the links lie for it."""
    echoes: np.ndarray
    """(link, time): the log of the torso's echo, with the loss over distance undone."""


def gait(source: Source) -> Parts:
    analysis, spec = source.analysis, source.spec
    if not (spectra := source.spectra(spec.links)):
        raise source.unusable()
    walk = _Walk.along(analysis.track())
    bodies = [
        _in_body_frame([spectra.get(link) for link in links], walk)
        for links in spec.by_modality().values()
    ]
    rows = []
    for span in window_slices(len(walk.times), spec.windows):
        inside = np.zeros(len(walk.times))
        inside[span] = 1
        rows.append(_describe(replace(walk, steady=walk.steady * inside + 1e-6), bodies))
    manner, size = (np.array(part)[:, None] for part in zip(*rows, strict=True))
    # An echo's strength follows the body's size, but also the gains and the room.
    return {"gait": manner, PROFILE: size}


def _smooth(values: np.ndarray, seconds: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(values, seconds / STEP_S, axis=0, mode="nearest")


def _beat(values: np.ndarray) -> np.ndarray:
    return values - _smooth(values, 0.22)


def _in_body_frame(spectra: list[LinkSpectrum | None], walk: _Walk) -> _Body:
    total = np.zeros((len(walk.times), len(RELATIVE_SPEEDS)))
    weights, echoes = np.zeros(len(walk.times)), np.full((len(spectra), len(walk.times)), np.nan)
    for echo, spectrum in zip(echoes, spectra, strict=True):
        if spectrum is None:
            continue
        ends = spectrum.link.ends
        along = np.sum(path_gradients(walk.positions, ends[None])[:, 0] * walk.forwards, axis=1)
        rates = np.outer(along * walk.speeds, RELATIVE_SPEEDS)
        frames = (walk.times - spectrum.times[0]) / spectrum.hop_s
        places = np.broadcast_arrays(
            frames[:, None], (rates - spectrum.rates[0]) / spectrum.rate_step
        )
        floor = float(np.median(spectrum.power)) + 1e-30
        power = ndimage.map_coordinates(spectrum.power, places, order=1, cval=floor)
        level = _smooth(power.mean(1), 0.3) + 1e-30
        weight = np.maximum(np.abs(along) - LEAST_GRADIENT, 0) ** 2 * level / (level + 5 * floor)
        total += weight[:, None] * (
            (power / level[:, None]) ** 0.33 - (floor / level[:, None]) ** 0.33
        )
        weights += weight
        distances = np.linalg.norm(in_space(walk.positions)[:, None] - ends, axis=2)
        heard = np.interp(walk.times, spectrum.times, spectrum.power.sum(1)) + 1e-30
        echo[:] = np.log(_smooth(heard, 0.1) * distances.prod(1) ** 2)
    return _Body(total / (weights[:, None] + 1e-9), weights, echoes)


def _steps(walk: _Walk, bodies: list[_Body], cruise: float) -> tuple[float, np.ndarray]:
    """The cadence at cruising speed, and the phase of the step at each time.

    People step faster with the square root of their speed, so bends are not taken for a slow gait.
    """
    clock = np.cumsum(np.sqrt(np.maximum(walk.speeds / cruise, 0.6))) * STEP_S
    series = [walk.rhythm[:, None], walk.surge[:, None]]
    series += [_beat(pool_bins(body.power, 6)) * np.sqrt(body.weights)[:, None] for body in bodies]
    beats = np.hstack(series) * walk.steady[:, None]
    beats /= np.linalg.norm(beats, axis=0) + 1e-9
    cadences = (walk.cadence or usual_cadence(cruise)) * CADENCE_RATIOS
    waves = np.exp(-2j * np.pi * np.outer(cadences, clock))
    strength = np.abs(waves @ beats) ** 2
    best = np.sum(strength**2, axis=1).argmax()
    # Steps drift against any fixed beat, and the limbs' own rhythm follows them.
    drift = _smooth(waves[best] * (beats @ (waves[best] @ beats).conj()), 1.0)
    start = np.angle(np.sum(waves[best] * np.exp(-1j * np.angle(drift)) * beats[:, 0]))
    return cadences[best], 2 * np.pi * cadences[best] * clock + np.unwrap(np.angle(drift)) + start


def _harmonics(values: np.ndarray, weights: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """(5, column): the mean, then the cosine and sine parts of the step's first two harmonics."""
    waves = [wave(order * phase) for order in (1, 2) for wave in (np.cos, np.sin)]
    basis = np.array([np.ones(len(phase)), *waves])
    weighted = basis * weights / weights.sum()
    return np.linalg.solve(weighted @ basis.T + 0.01 * np.eye(5), weighted @ values)


def _ramp(speeds: np.ndarray, cruise: float) -> float:
    """The log of the seconds from 30% to 80% of the cruising speed."""
    rising = np.maximum.accumulate(speeds) + 1e-9 * np.arange(len(speeds))
    slow, fast = np.interp([0.3 * cruise, 0.8 * cruise], rising, np.arange(len(speeds)))
    return float(np.log((fast - slow + 1) * STEP_S))


def _describe(walk: _Walk, bodies: list[_Body]) -> tuple[np.ndarray, np.ndarray]:
    steady = walk.steady
    cruise = float(np.average(walk.speeds, weights=steady**8))
    cadence, phase = _steps(walk, bodies, cruise)
    if walk.cadence is None:
        cadence = np.nan
    paces = np.log([cruise, walk.speeds.max(), cadence, cruise / cadence, cadence**2 / cruise])
    ramps = [_ramp(walk.speeds, cruise), _ramp(walk.speeds[::-1], cruise)]
    surge = _harmonics(walk.surge, steady, phase)[1:]
    strides = [
        np.average(s * np.exp(-0.5j * phase), weights=steady) for s in (walk.sway, walk.surge)
    ]
    columns: list[ArrayLike] = [paces, ramps, surge, [np.hypot(*surge[:2])], np.abs(strides)]
    for body in bodies:
        step = _harmonics(pool_bins(body.power, BANDS), steady * body.weights + 1e-12, phase)
        columns.append(step.ravel() if body.weights.any() else np.full(step.size, np.nan))
    sizes = [body.echoes @ steady / steady.sum() for body in bodies]
    return np.concatenate(columns), np.concatenate(sizes)
