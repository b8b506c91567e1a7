"""Series that rise and fall once with each step. They time the links and give the cadence."""

from functools import lru_cache

import numpy as np

from rigs.compiling import compiled
from xgait_proc.dsp.filters import row_sums, running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum

_TREND_HALF_WINDOW_S = 0.5
"""Taking off a running mean of twice this keeps half the amplitude at 0.6 steps a second."""

# These were tuned on the lags between links in witraj and in simulated rooms.
_BAND_EDGES = (0.15, 0.7, 1.4, 2.0, 2.5, 3.0, 3.6, 4.4)
"""Absolute PLCR in m/s."""
_MAX_LIMB_RATE = 5.1
_NOISE_MARGIN = 2
"""Power counts from this multiple of the noise floor."""
_MIN_LIKELIHOOD_SUM = 0.05
"""This draws the torso's mean PLCR to 0 in frames with no echo."""
_MIN_ENERGY_SHARE = 0.3
"""This share of a cue's mean energy limits its gain, so that quiet stretches stay small."""


def step_cues(spectrum: LinkSpectrum, floor: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return (frame, cue) at unit scale: the torso's speed, the limbs' spread, then seven bands.

    Every echo of the walker, direct or not, quickens and spreads once a step. Echoes by way of
    walls fill the same bands of speed at the same moments on every link, so the bands time the
    links best in just those rooms where the torso's ridge is poor.

    :param floor: (bin,), the spectrum's noise power.
    :param likelihood: (frame, bin), the torso's, whose middle bin is a PLCR of 0.
    """
    compressed = np.empty(spectrum.power.shape, np.float32)
    _compress(spectrum.power, 1 / floor, compressed)
    moments = compressed @ _moment_weights(len(spectrum.rates), round(spectrum.rate_step, 6))
    cues = np.log(moments + 1, dtype=float)
    # The spread is the second moment over the mean, whose column the torso's speed then takes.
    cues[:, 1] -= cues[:, 0]
    bins = likelihood.shape[1]
    speeds = np.abs(np.arange(bins, dtype=np.float32) - bins // 2)
    cues[:, 0] = likelihood @ speeds / (row_sums(likelihood) + _MIN_LIKELIHOOD_SUM)
    return _normalised_band_pass(cues, round(_TREND_HALF_WINDOW_S / spectrum.hop_s))


@compiled(fastmath=True, nogil=True, error_model="numpy")
def add_cues(cues: np.ndarray, frames: np.ndarray, total: np.ndarray) -> None:
    """Add a link's cues, interpolated at each of `frames` that it recorded, to rows of `total`."""
    for t in range(len(frames)):
        frame = frames[t]
        if 0 <= frame < len(cues) - 1:
            before = int(frame)
            late = frame - before
            for cue in range(cues.shape[1]):
                total[t, cue] += (1 - late) * cues[before, cue] + late * cues[before + 1, cue]


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _compress(power: np.ndarray, inverse_floor: np.ndarray, out: np.ndarray) -> None:
    """Write the fourth root of the power above the noise, which lets the faint limbs count."""
    for t in range(len(power)):
        for b in range(power.shape[1]):
            excess = power[t, b] * inverse_floor[b] - np.float32(_NOISE_MARGIN)
            out[t, b] = np.sqrt(np.sqrt(max(excess, np.float32(0))))


@lru_cache(maxsize=64)
def _moment_weights(bins: int, rate_step: float) -> np.ndarray:
    """Return (bin, moment) weights for a frame's mean, second moment and mean in each band."""
    speeds = np.abs(np.arange(bins) - bins // 2) * rate_step
    in_range = speeds < _MAX_LIMB_RATE
    in_band = np.digitize(speeds, _BAND_EDGES)[:, None] == np.arange(1, len(_BAND_EDGES))
    members = np.column_stack([in_range, in_range, in_band]).astype(float)
    weights = members / np.maximum(members.sum(0), 1)
    weights[:, 1] *= speeds**2
    return weights.astype(np.float32)


def _normalised_band_pass(series: np.ndarray, half_window: int) -> np.ndarray:
    """Band-pass each column at the step rate, and divide it by its local amplitude."""
    passed = running_mean(series, 1)
    passed -= running_mean(series, half_window)
    energy = passed * passed
    min_energy = np.full(len(energy), _MIN_ENERGY_SHARE / len(energy)) @ energy + 1e-12
    return passed / np.sqrt(np.abs(running_mean(energy, half_window)) + min_energy)
