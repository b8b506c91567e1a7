"""One walk's descriptor: its pace, the torso's motion, and the limbs' speeds through a stride."""

from collections.abc import Sequence

import numpy as np

from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.learning.inputs.gait_cycle import torso, track_free
from xgait_proc.learning.inputs.gait_cycle.link_view import RELATIVE_SPEEDS, LinkView, view_of
from xgait_proc.learning.inputs.gait_cycle.steps import find_steps
from xgait_proc.learning.inputs.shaping import pool_bins
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import EVIDENCE, GAIT_CYCLE, Parts
from xgait_proc.learning.inputs.tracked_walk import STEP_S, TrackedWalk
from xgait_proc.method import Method
from xgait_proc.tracking.track import Track

BANDS = 20
PROFILE_ORDERS = np.array([1, 2, 0.5])
"""Multiples of the step rate. The last tells the left step from the right."""
HARMONIC_PENALTY = 0.01
"""Keeps the fit finite in a walk of hardly a stride."""

BLOCKS = {
    "track-free pace": 1 + len(track_free.QUANTILES),
    "beat": 2 * track_free.CUES,
    "pace": 4,
    "torso": 2 * len(torso.TERMS),
    "limbs": BANDS * (1 + 2 * len(PROFILE_ORDERS)),
}
"""The descriptor's parts in order, and how many values each has."""
TRACK_FREE_BLOCKS = ("track-free pace", "beat")

# A swinging leg sweeps up through the relative speeds, and that times the step in real and in
# simulated walks alike. Phase zero is when the least power is at `_SWING_SPEED`.
_SWING_RANGE = (1.4, 3.1)
_SWING_SPEED = 2.7
_SWING_RADIANS_PER_UNIT = 1.5


def gait_cycle(source: Source) -> Parts:
    analysis = source.analysis
    if not (spectra := source.spectra(source.spec.links)):
        raise source.unusable()
    return describe_walk(
        list(spectra.values()), analysis.track(), analysis.method, windows=source.spec.windows
    )


def describe_walk(
    spectra: Sequence[LinkSpectrum], track: Track, method: Method, *, windows: int = 1
) -> Parts:
    """Return the descriptor and its evidence, each as (window, 1, value).

    The evidence is the seconds of steady walking, summed over links by how well each lies for it.
    """
    walk = TrackedWalk.along(track)
    views = [view_of(each, walk, _window_s(each, method)) for each in spectra]
    weights = np.sum([view.profile_weights for view in views], axis=0)
    total = np.sum([view.profile * view.profile_weights[:, None] for view in views], axis=0)
    profile = total / (weights[:, None] + 1e-9)
    parts = walk.windows(windows)
    return {
        GAIT_CYCLE: np.array([[_describe(part, views, profile, weights)] for part in parts]),
        EVIDENCE: np.array([[[part.steady @ weights * STEP_S]] for part in parts]),
    }


def _window_s(spectrum: LinkSpectrum, method: Method) -> float:
    """Return the window of a link's spectrogram. A modality with no setting has none to undo."""
    parameters = getattr(method, spectrum.link.modality, None)
    return parameters.spectrogram.window_s if parameters else 0.0


def _describe(
    walk: TrackedWalk, views: list[LinkView], profile: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    steps = find_steps(walk, profile, weights)
    mean, limbs = _fold(profile, weights * walk.steady, steps.phase)
    trunk = torso.torso_harmonics(views, walk, steps)

    swinging = (_SWING_RANGE[0] < RELATIVE_SPEEDS) & (_SWING_RANGE[1] > RELATIVE_SPEEDS)
    sweep = np.exp(1j * _SWING_RADIANS_PER_UNIT * (RELATIVE_SPEEDS - _SWING_SPEED))
    origin = np.angle(-limbs[0] @ (sweep * swinging))
    # The body sways towards the foot that it stands on, which tells which step is the left.
    if (trunk[0] * np.exp(-0.5j * origin)).real < 0:
        origin += 2 * np.pi
    trunk = trunk * np.exp(-1j * origin * torso.ORDERS)
    limbs = pool_bins(limbs * np.exp(-1j * origin * PROFILE_ORDERS)[:, None], BANDS).ravel()

    beat = track_free.beat_shape(walk, steps.mean_cadence)
    return np.r_[
        np.log([steps.mean_cadence, *track_free.echo_rates(views, walk)]),
        beat.real,
        beat.imag,
        np.log([walk.cruise, steps.cadence, *walk.ramps_s]),
        trunk.real,
        trunk.imag,
        pool_bins(mean, BANDS),
        limbs.real,
        limbs.imag,
    ]


def _fold(
    values: np.ndarray, weights: np.ndarray, phase: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean, and its complex amplitude at each of the `PROFILE_ORDERS`."""
    angles = np.outer(PROFILE_ORDERS, phase)
    basis = np.vstack([np.ones(len(phase)), np.cos(angles), -np.sin(angles)])
    weighted = basis * weights / (weights.sum() + 1e-12)
    penalty = np.diag([1e-6] + [HARMONIC_PENALTY] * 2 * len(angles))
    solution = np.linalg.solve(weighted @ basis.T + penalty, weighted @ values)
    real, imaginary = np.split(solution[1:], 2)
    return solution[0], real + 1j * imaginary
