"""Link spectra of a walker made of points, twenty times faster than the simulator gives them.

This model shares nothing with the simulator's physics. Its strengths, noise, echoes from walls and
clock errors are drawn anew for each walk, so that what is learnt from it does not depend on them.
"""

from collections.abc import Callable

import numpy as np

from rigs import Link
from sim.walker.body import SEGMENTS
from xgait_proc.dsp.filters import remove_static
from xgait_proc.dsp.link_spectrum import Baseband, LinkSpectrum, link_spectrum
from xgait_proc.method import Method

KNOT_RATE = 200
SAMPLE_RATES = {"wifi": 400, "acoustic": 1200}
CHANNELS = {"wifi": 2, "acoustic": 1}
STATIC_HZ = {"wifi": 2.0, "acoustic": 4.0}

AMPLITUDES = {"trunk": 1.0, "head": 0.35, "shoulders": 0.25, "hips": 0.4, "upper_arm": 0.2}
AMPLITUDES |= {"forearm": 0.15, "thigh": 0.33, "shank": 0.22, "foot": 0.12}
AMPLITUDE_SPREAD = 0.2
"""The standard deviation, between links and walks, of the logarithm of a part's amplitude."""
TORSO_OVER_NOISE_DB = (23, 45)
"""The range of the trunk's echo over the noise in 10 Hz, at 2 m from both of a link's ends."""
WALL_AMPLITUDE = (0.0, 0.35)
WALL_DISTANCE_M = (3.0, 6.0)
BEAM_POWERS = {"wifi": (0, 0), "acoustic": (0, 3)}
MAX_LATENESS_S = {"wifi": 0.05, "acoustic": 0.4}

_STARTS, _ENDS = np.array([(part.start, part.end) for part in SEGMENTS]).T
_AMPLITUDES = np.array(
    [AMPLITUDES[part.name.removeprefix("left_").removeprefix("right_")] for part in SEGMENTS]
)


def point_spectra(
    joints: Callable[[np.ndarray], np.ndarray],
    duration_s: float,
    links: list[Link],
    method: Method,
    rng: np.random.Generator,
) -> list[LinkSpectrum]:
    """Return each link's spectrum of a moving body, timed from its own late start."""
    times = np.arange(-0.5, duration_s + 0.3, 1 / KNOT_RATE)
    body = joints(times).astype(np.float32)
    points = (body[:, _STARTS] + body[:, _ENDS]) / 2
    lateness = {name: rng.uniform(0, most) for name, most in MAX_LATENESS_S.items()}
    spectra = []
    for link in links:
        first = round((lateness[link.modality] + rng.uniform(0, 0.05)) * KNOT_RATE)
        rate = SAMPLE_RATES[link.modality]
        samples = remove_static(_echoes(points[first:], link, rng), rate, STATIC_HZ[link.modality])
        parameters = getattr(method, link.modality).spectrogram
        spectra.append(link_spectrum(Baseband(samples.T, rate), link, parameters))
    return spectra


def _echoes(points: np.ndarray, link: Link, rng: np.random.Generator) -> np.ndarray:
    """Return the sum of the points' echoes and noise, as (sample, channel)."""
    transmitter, receiver = link.ends.astype(np.float32)
    rate = SAMPLE_RATES[link.modality]
    outward = points - transmitter
    first_leg = _lengths(outward)
    aim = outward[:, 0].mean(0) + rng.normal(0, 1, 3) * (1, 1, 0)
    cosines = outward @ np.float32(aim / np.linalg.norm(aim)) / first_leg
    beam = (0.55 + 0.45 * cosines) ** np.float32(rng.uniform(*BEAM_POWERS[link.modality]))
    angle = rng.uniform(0, 2 * np.pi)
    image = receiver + rng.uniform(*WALL_DISTANCE_M) * np.array([np.cos(angle), np.sin(angle), 0])

    shape = (len(SEGMENTS), CHANNELS[link.modality])
    strengths = _AMPLITUDES[:, None] * np.exp(rng.normal(0, AMPLITUDE_SPREAD, shape))
    total = 0
    for end, gain in ((receiver, 1), (np.float32(image), rng.uniform(*WALL_AMPLITUDE))):
        second_leg = _lengths(points - end)
        phases = _upsampled((first_leg + second_leg) * (-2 * np.pi / link.wavelength), rate)
        sizes = _upsampled(4 * beam / ((first_leg + 0.2) * (second_leg + 0.2)), rate)
        weights = np.complex64(gain * strengths * np.exp(2j * np.pi * rng.random(shape)))
        total = (
            total + (sizes * np.cos(phases)) @ weights + (sizes * np.sin(phases)) @ (1j * weights)
        )
    noise = 10 ** (-rng.uniform(*TORSO_OVER_NOISE_DB) / 20) * np.sqrt(rate / 20)
    return np.complex64(total + noise * rng.standard_normal((*total.shape, 2)) @ (1, 1j))


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _upsampled(knots: np.ndarray, rate: int) -> np.ndarray:
    """Interpolate (knot, point) linearly to a rate that is a multiple of `KNOT_RATE`."""
    shares = np.arange(0, 1, KNOT_RATE / rate, dtype=np.float32)[:, None]
    return (knots[:-1, None] + shares * np.diff(knots, axis=0)[:, None]).reshape(-1, knots.shape[1])
