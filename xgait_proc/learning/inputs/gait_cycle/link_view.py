"""What one link sees of a walker: the torso's ridge, and the limbs' speeds against the torso's."""

from dataclasses import dataclass

import numpy as np

from rigs import in_space
from xgait_proc.dsp.filters import interpolate_rows
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import noise_floor
from xgait_proc.learning.inputs.tracked_walk import TrackedWalk, smooth

RELATIVE_SPEEDS = np.arange(-0.175, 3.8, 0.05)
"""Of a body part against the torso: a planted foot has 0, and a swinging one over 3."""
COMPRESSION = 0.2
"""Power is raised to this, so that the faint limbs count beside the torso."""
MEAN_OVER_MEDIAN_NOISE = 1.3
NOISE_SHARE = 0.9
"""The mean of compressed noise, against the compressed mean of the noise."""
LEAST_GRADIENT = 0.3
"""A link whose path changes less than this for each metre walked resolves no limbs."""
HALF_WEIGHT_SNR = 5
LEVEL_S = 0.3
"""Echo levels are smoothed over this time, which is about a step."""

RIDGE_OFFSETS = np.linspace(-0.6, 0.6, 21)
RIDGE_SEARCH_SD = 0.25
RIDGE_WIDTH_SD = 0.12
"""These three are PLCRs in m/s, counted from where the track puts the torso."""
RIDGE_NOISE = 3.0
"""A ridge with as much power as the noise in this many m/s of PLCR has half its weight."""
STATIC_RATE = 0.3
"""Below this PLCR, the filter that removes the standing channel distorts the ridge."""
DRIFT_S = 0.4
MAX_RESCALING = 0.2
"""A link's own ridge corrects the track's speed by at most this share."""


@dataclass(frozen=True, eq=False)
class LinkView:
    """Arrays have the walk's times as its first axis."""

    snr: np.ndarray
    """The spectrum over its noise."""
    rates: np.ndarray
    """(bin,): its PLCRs in m/s."""
    gradients: np.ndarray
    """Metres of path gained for each metre that the torso moves forwards, left and up."""
    ridge: np.ndarray
    """The torso's PLCR in m/s, less what steady progress along the track accounts for."""
    ridge_weights: np.ndarray
    profile: np.ndarray
    """Compressed power at each of `RELATIVE_SPEEDS`. The link's gain and range cancel in it."""
    profile_weights: np.ndarray
    window_s: float
    """The standard deviation of the spectrogram's window."""


def view_of(spectrum: LinkSpectrum, walk: TrackedWalk, window_s: float) -> LinkView:
    rays = in_space(walk.positions)[:, None] - spectrum.link.ends
    distances = np.linalg.norm(rays, axis=2) + 1e-9
    east, north, up = (rays / distances[..., None]).sum(1).T
    cosine, sine = walk.forwards.T
    forwards = east * cosine + north * sine
    left = north * cosine - east * sine

    heard_at = walk.times + distances[:, 1] / spectrum.link.wave_speed
    frames = (heard_at - spectrum.times[0]) / spectrum.hop_s
    recorded = (frames >= 0) & (frames <= len(spectrum.times) - 1)
    noise = MEAN_OVER_MEDIAN_NOISE * noise_floor(spectrum)[:, None]
    snr = interpolate_rows((spectrum.power / noise).astype(np.float32), frames)

    progress = forwards * walk.speeds
    ridge, clarity = _ridge(snr, spectrum, progress + forwards * walk.surge + left * walk.sway)
    ridge_weights = clarity * recorded
    # Speeds are taken against this link's own ridge, so an error in the track does not blur them.
    drift = weighted_smooth(ridge - progress, ridge_weights * walk.steady, DRIFT_S)
    limit = MAX_RESCALING * np.abs(progress)
    power = _read(snr, spectrum, np.outer(progress + drift.clip(-limit, limit), RELATIVE_SPEEDS))
    level = smooth(power.mean(1), LEVEL_S) + 1e-9
    audible = np.maximum(level - 1, 0) / (level - 1 + HALF_WEIGHT_SNR)
    return LinkView(
        snr=snr,
        rates=spectrum.rates,
        gradients=np.column_stack([forwards, left, up]),
        ridge=ridge - progress,
        ridge_weights=ridge_weights,
        profile=(power**COMPRESSION - NOISE_SHARE) / level[:, None] ** COMPRESSION,
        profile_weights=recorded * audible * np.maximum(np.abs(forwards) - LEAST_GRADIENT, 0) ** 2,
        window_s=window_s,
    )


def weighted_smooth(values: np.ndarray, weights: np.ndarray, seconds: float) -> np.ndarray:
    """Return a running weighted mean along time. Weights broadcast against the values."""
    return smooth(values * weights, seconds) / (smooth(weights, seconds) + 1e-9)


def _ridge(
    snr: np.ndarray, spectrum: LinkSpectrum, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the PLCR of the strong echo near the expected one, and its clarity from 0 to 1."""
    near = _read(snr, spectrum, expected[:, None] + RIDGE_OFFSETS)
    pull = np.maximum(near - 1, 0) ** 2 * _bell(RIDGE_OFFSETS, RIDGE_SEARCH_SD) + 1e-9
    offset = pull @ RIDGE_OFFSETS / pull.sum(1)
    on_ridge = near * _bell(RIDGE_OFFSETS - offset[:, None], RIDGE_WIDTH_SD)
    power = on_ridge.sum(1) * (RIDGE_OFFSETS[1] - RIDGE_OFFSETS[0])
    usual = smooth(power, LEVEL_S)
    everything = smooth(np.maximum((snr - 1).sum(1), 0) * spectrum.rate_step, LEVEL_S)
    # The ridge wanders in a fade, and where other echoes are as strong as the torso's.
    unfaded = (power / (power + usual / 2 + RIDGE_NOISE)) ** 2
    share = np.minimum(usual / (everything + RIDGE_NOISE), 1)
    return expected + offset, unfaded * share * np.clip(np.abs(expected) / STATIC_RATE, 0.1, 1)


def _bell(values: np.ndarray, spread: float) -> np.ndarray:
    return np.exp(-0.5 * (values / spread) ** 2)


def _read(power: np.ndarray, spectrum: LinkSpectrum, rates: np.ndarray) -> np.ndarray:
    """Interpolate each frame of (time, bin) at its own row of PLCRs."""
    places = np.clip((rates - spectrum.rates[0]) / spectrum.rate_step, 0, power.shape[1] - 1.001)
    below = places.astype(int)
    lower = np.take_along_axis(power, below, 1)
    return lower + np.float32(places - below) * (np.take_along_axis(power, below + 1, 1) - lower)
