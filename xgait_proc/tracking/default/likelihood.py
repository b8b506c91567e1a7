"""The likelihood of each PLCR being the torso's, for every link and frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from rigs import Link
from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M
from xgait_proc.dsp.filters import quantile, row_sums, running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import SmootherParameters
from xgait_proc.tracking.default.rhythm import step_cues

MAX_TORSO_RATE = 4.4
"""Metres per second of PLCR: 2.2 m/s straight towards both nodes, and more in other directions."""
MIN_MOVING_RATE = 0.3
MAX_MOVING_RATE = 3.0
"""Echoes between these PLCRs mean that somebody is walking, not breathing or swaying."""

# These were tuned together on the witraj and wivelo walks and on simulated rooms.
UNKNOWN_HEIGHT_OFFSET_M = 0.3
"""A node whose height is not given is taken to be this far above or below the echo's source."""
_MIRROR_HALF_WINDOW_S = 0.15
_MIRROR_RATES = (0.55, 1.0)
"""The mirror image is taken off from the first PLCR on, and fully from the second. Below that a
broad ridge overlaps its own image, and taking it off would push the ridge away from zero."""
_TILT_RATE = 0.9
_TILT_MAX_RATE = 2.2
"""A bin at PLCR r weighs (1 + (min(|r|, _TILT_MAX_RATE) / _TILT_RATE) ** 2) ** tilt."""
_NOTCH_GAIN = 0.8
_NOTCH_RATE = 0.2
"""Removing the static channel also weakens the slowest echoes, and this gives some of it back."""
_PEAK_MARGIN = 4.0
"""A frame whose peak is this many times the white noise reaches half the full level."""
_NOISE_BLOCK_S = 0.25
_QUIET_BLOCK_BIAS = 1.6
"""In pure noise, the mean power is this many times that of the block one eighth from quietest."""
_WHITE_QUANTILE = 0.33
_COLOURED_DISCOUNT = 3
"""A bin's quiet level is divided by this, since part of it may be the walker's."""
_BROADBAND_MARGIN = 2
_MIN_EDGE_BINS = 3


class LikelihoodMaps(NamedTuple):
    """All links' likelihoods side by side, as compiled code takes them."""

    values: np.ndarray
    """(link, frame, bin): near 1 on a clear ridge, and 0 where there is no echo."""
    start_s: np.ndarray
    """(link,): the time of frame 0."""
    hop_s: np.ndarray
    frame_counts: np.ndarray
    rate_step: np.ndarray
    """(link,): the PLCR of one bin in m/s. The middle bin is 0."""
    ends: np.ndarray
    """(link, transmitter or receiver, xyz) in metres."""
    slowness: np.ndarray
    """(link,): seconds for an echo to travel a metre."""


@dataclass(frozen=True, eq=False)
class TorsoLikelihood:
    """Everything that the tracker takes from the spectra."""

    maps: LikelihoodMaps
    log_snr: list[np.ndarray]
    """For each link, (frame,): the natural logarithm of its moving echoes' power over its noise."""
    rhythm: list[np.ndarray]
    """For each link, its `step_cues`."""
    bandwidth: list[np.ndarray]
    """For each link, (frame,): the likelihood's integral over PLCR, in m/s."""

    def select(self, links: Sequence[int]) -> "TorsoLikelihood":
        """Return the likelihood of the links with these indices."""
        return TorsoLikelihood(
            maps=LikelihoodMaps(*(part[list(links)] for part in self.maps)),
            log_snr=[self.log_snr[link] for link in links],
            rhythm=[self.rhythm[link] for link in links],
            bandwidth=[self.bandwidth[link] for link in links],
        )

    def shifted(self, shifts: np.ndarray) -> Self:
        """Return the same likelihood with (link,) seconds added to the links' times."""
        return replace(self, maps=self.maps._replace(start_s=self.maps.start_s + shifts))

    @cached_property
    def frame_times(self) -> list[np.ndarray]:
        axes = zip(self.maps.start_s, self.maps.hop_s, self.maps.frame_counts, strict=True)
        return [start + hop * np.arange(count) for start, hop, count in axes]


def torso_likelihood(
    spectra: Sequence[LinkSpectrum], parameters: SmootherParameters
) -> TorsoLikelihood:
    """Pick the torso out from echoes that came by way of a wall.

    Such echoes arrive from all sides, so they spread evenly about zero and hide the torso's
    ridge under a hump. What shows on the opposite side is therefore taken off. Those that remain
    have taken a slanting way and are slower than the direct echo, so faster bins count for more.
    """
    maps = _empty_maps(spectra, parameters.rate_gain)
    if not parameters.use_heights:
        maps.ends[..., 2] = BODY_HEIGHT_M
    result = TorsoLikelihood(maps, log_snr=[], rhythm=[], bandwidth=[])
    for spectrum, padded in zip(spectra, maps.values, strict=True):
        speed = np.abs(spectrum.rates).astype(np.float32)
        floor, white = stationary_noise(spectrum)
        power = _remove_broadband(spectrum.power, speed, white)
        diffuse = running_mean(power, round(_MIRROR_HALF_WINDOW_S / spectrum.hop_s))
        mirror, weights = _bin_weights(len(speed), round(spectrum.rate_step, 6), parameters)
        values = padded[: len(power)]
        _fill_likelihood(power, diffuse, floor, mirror, weights, _PEAK_MARGIN * white, values)

        moving = (speed > MIN_MOVING_RATE) & (speed < MAX_MOVING_RATE)
        snr = power @ (np.where(moving, 1 / floor, 0) / int(np.count_nonzero(moving)))
        result.log_snr.append(np.log(np.maximum(snr, 1)))
        result.bandwidth.append(row_sums(values) * spectrum.rate_step)
        result.rhythm.append(step_cues(spectrum, floor, values))
    return result


def stationary_noise(spectrum: LinkSpectrum) -> tuple[np.ndarray, float]:
    """Return the power that each bin holds when nothing moves, and the white part of it.

    Hum and phase noise lie on both sides of the carrier for the whole recording. A walker on a
    straight path may hold one PLCR as long, but only on one side.
    """
    size = min(round(_NOISE_BLOCK_S / spectrum.hop_s), len(spectrum.power))
    count = len(spectrum.power) // size
    blocks = spectrum.power[: count * size].reshape(count, size, -1).sum(1)
    quiet = np.sort(blocks, axis=0)[count // 8] * np.float32(_QUIET_BLOCK_BIAS / size)
    quiet = np.minimum(quiet, quiet[::-1])
    white = max(quantile(quiet, _WHITE_QUANTILE), float(blocks.max()) * 1e-9, 1e-30)
    return np.maximum(quiet / _COLOURED_DISCOUNT, np.float32(white)), white


@lru_cache(maxsize=64)
def _bin_weights(
    bins: int, rate_step: float, parameters: SmootherParameters
) -> tuple[np.ndarray, np.ndarray]:
    """Return how much of its mirror image each bin loses, and how much the rest then counts."""
    speed = np.abs(np.arange(bins) - bins // 2) * rate_step
    mirror = np.interp(speed, _MIRROR_RATES, (0, parameters.mirror))
    tilt = (1 + (np.minimum(speed, _TILT_MAX_RATE) / _TILT_RATE) ** 2) ** parameters.tilt
    notch = 1 + _NOTCH_GAIN * np.exp(-((speed / _NOTCH_RATE) ** 2))
    return mirror.astype(np.float32), (tilt * notch).astype(np.float32)


def _ends(link: Link) -> np.ndarray:
    nodes = link.transmitter_position, link.receiver_position
    height = BODY_HEIGHT_M - UNKNOWN_HEIGHT_OFFSET_M
    return np.array([node if len(node) == 3 else (*node, height) for node in nodes], float)


def _empty_maps(spectra: Sequence[LinkSpectrum], rate_gain: float) -> LikelihoodMaps:
    rate_steps = np.array([spectrum.rate_step for spectrum in spectra])
    frame_counts = np.array([len(spectrum.times) for spectrum in spectra])
    bins = 2 * int(MAX_TORSO_RATE / rate_steps.min()) + 1
    return LikelihoodMaps(
        values=np.zeros((len(spectra), frame_counts.max(), bins), np.float32),
        start_s=np.array([spectrum.times[0] for spectrum in spectra], float),
        hop_s=np.array([spectrum.hop_s for spectrum in spectra]),
        frame_counts=frame_counts,
        rate_step=rate_steps * rate_gain,
        ends=np.array([_ends(spectrum.link) for spectrum in spectra]),
        slowness=np.array([1 / spectrum.link.wave_speed for spectrum in spectra]),
    )


def _remove_broadband(power: np.ndarray, speed: np.ndarray, white: float) -> np.ndarray:
    """Take off what fills both edges of a frame, as a click or a fade does and no limb can."""
    edge_bins = int(np.count_nonzero(speed > MAX_TORSO_RATE)) // 2
    if edge_bins < _MIN_EDGE_BINS:
        return power
    level = np.minimum(row_sums(power[:, :edge_bins]), row_sums(power[:, -edge_bins:])) / edge_bins
    excess = np.maximum(level - _BROADBAND_MARGIN * white, 0)
    loud = np.flatnonzero(excess)
    if not len(loud):
        return power
    cleaned = power.copy()
    cleaned[loud] = np.maximum(power[loud] - _BROADBAND_MARGIN * excess[loud, None], 0)
    return cleaned


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _fill_likelihood(
    power: np.ndarray,
    diffuse: np.ndarray,
    floor: np.ndarray,
    mirror: np.ndarray,
    weights: np.ndarray,
    margin: float,
    out: np.ndarray,
) -> None:
    """Write each frame's power above its noise and its mirror image, scaled by the frame's peak.

    :param power: (frame, bin), as is `diffuse`, its running mean. `out` may have other bins.
    :param floor: (bin,), as are `mirror` and `weights`.
    """
    frames, bins = power.shape
    half = min(bins // 2 - 1, out.shape[1] // 2)
    first = bins // 2 - half
    width = 2 * half + 1
    floor = floor[first:]
    weights = weights[first:]
    mirror = mirror[first:]
    third = np.float32(1 / 3)
    opposite = np.empty(width, np.float32)
    for t in range(frames):
        row = out[t, out.shape[1] // 2 - half :]
        frame = power[t, first:]
        image = diffuse[t, first - 1 :]
        for b in range(width):
            # An unsigned index spares the test for wrapping, which would stop vectorisation.
            opposite[np.uint64(width - 1 - b)] = (image[b] + image[b + 1] + image[b + 2]) * third
        for b in range(width):
            excess = frame[b] - max(floor[b], mirror[b] * opposite[b])
            row[b] = max(excess, np.float32(0)) * weights[b]
        peak = np.float32(0)
        for b in range(width):
            peak = max(peak, row[b])
        scale = np.float32(1 / (peak + margin))
        for b in range(width):
            row[b] *= scale
