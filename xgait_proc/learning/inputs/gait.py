"""The `gait` input, which models of release 0.1.0 read. `gait_cycle` describes a walk more finely.

A link sees a forward speed scaled by its geometry. Dividing that out along the track, and then the
torso's own speed, leaves how fast the limbs move relative to the body. Folding that over the steps
gives one average step.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from rigs import in_space, path_gradients
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.features.cadence import usual_cadence
from xgait_proc.learning.inputs.shaping import pool_bins
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import PROFILE, Parts
from xgait_proc.learning.inputs.tracked_walk import STEP_S, TrackedWalk, smooth, step_part

RELATIVE_SPEEDS = np.arange(0.125, 3.7, 0.05)
"""Of a body part against the torso: a planted foot has 0, and a swinging one over 3."""
BANDS = 12
CADENCE_RATIOS = np.arange(0.9, 1.2, 0.002)
"""The cadence at cruising speed is looked for among these multiples of the whole walk's."""
LEAST_GRADIENT = 0.5
"""A link whose path changes less than this for each metre walked resolves no limbs."""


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
    walk = TrackedWalk.along(analysis.track())
    bodies = [
        _in_body_frame([spectra.get(link) for link in links], walk)
        for links in spec.by_modality().values()
    ]
    rows = [_describe(window, bodies) for window in walk.windows(spec.windows)]
    manner, size = (np.array(part)[:, None] for part in zip(*rows, strict=True))
    # An echo's strength follows the body's size, but also the gains and the room.
    return {"gait": manner, PROFILE: size}


def _in_body_frame(spectra: list[LinkSpectrum | None], walk: TrackedWalk) -> _Body:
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
        level = smooth(power.mean(1), 0.3) + 1e-30
        weight = np.maximum(np.abs(along) - LEAST_GRADIENT, 0) ** 2 * level / (level + 5 * floor)
        total += weight[:, None] * (
            (power / level[:, None]) ** 0.33 - (floor / level[:, None]) ** 0.33
        )
        weights += weight
        distances = np.linalg.norm(in_space(walk.positions)[:, None] - ends, axis=2)
        heard = np.interp(walk.times, spectrum.times, spectrum.power.sum(1)) + 1e-30
        echo[:] = np.log(smooth(heard, 0.1) * distances.prod(1) ** 2)
    return _Body(total / (weights[:, None] + 1e-9), weights, echoes)


def _steps(walk: TrackedWalk, bodies: list[_Body], cruise: float) -> tuple[float, np.ndarray]:
    """The cadence at cruising speed, and the phase of the step at each time.

    People step faster with the square root of their speed, so bends are not taken for a slow gait.
    """
    clock = np.cumsum(np.sqrt(np.maximum(walk.speeds / cruise, 0.6))) * STEP_S
    series = [walk.rhythm[:, :1], walk.surge[:, None]]
    series += [
        step_part(pool_bins(body.power, 6)) * np.sqrt(body.weights)[:, None] for body in bodies
    ]
    beats = np.hstack(series) * walk.steady[:, None]
    beats /= np.linalg.norm(beats, axis=0) + 1e-9
    cadences = (walk.cadence or usual_cadence(cruise)) * CADENCE_RATIOS
    waves = np.exp(-2j * np.pi * np.outer(cadences, clock))
    strength = np.abs(waves @ beats) ** 2
    best = np.sum(strength**2, axis=1).argmax()
    # Steps drift against any fixed beat, and the limbs' own rhythm follows them.
    drift = smooth(waves[best] * (beats @ (waves[best] @ beats).conj()), 1.0)
    start = np.angle(np.sum(waves[best] * np.exp(-1j * np.angle(drift)) * beats[:, 0]))
    return cadences[best], 2 * np.pi * cadences[best] * clock + np.unwrap(np.angle(drift)) + start


def _harmonics(values: np.ndarray, weights: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """(5, column): the mean, then the cosine and sine parts of the step's first two harmonics."""
    waves = [wave(order * phase) for order in (1, 2) for wave in (np.cos, np.sin)]
    basis = np.array([np.ones(len(phase)), *waves])
    weighted = basis * weights / weights.sum()
    return np.linalg.solve(weighted @ basis.T + 0.01 * np.eye(5), weighted @ values)


def _describe(walk: TrackedWalk, bodies: list[_Body]) -> tuple[np.ndarray, np.ndarray]:
    steady = walk.steady
    cruise = walk.cruise
    cadence, phase = _steps(walk, bodies, cruise)
    if walk.cadence is None:
        cadence = np.nan
    paces = np.log([cruise, walk.speeds.max(), cadence, cruise / cadence, cadence**2 / cruise])
    ramps = np.log(walk.ramps_s)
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
