"""What the tracker takes from a spectrum: support for each torso PLCR, loudness and rhythm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from rigs.compiling import compiled
from rigs.geometry.links import BODY_HEIGHT_M, SPEED_OF_SOUND
from xgait_proc.dsp.filters import quantile, running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import SmootherParameters

MAX_TORSO_RATE = 4.4
MOVING_RATES = (0.3, 3.0)
"""Echoes in this range of PLCR mean that somebody is walking, not breathing or swaying."""

_NOISE_BLOCK_S = 0.25
_MIRROR_S = 0.15
_HALF_STRIDE_S = 0.5
_BAND_EDGES = (0.15, 0.7, 1.4, 2.0, 2.5, 3.0, 3.6, 4.4)
_FASTEST_LIMB = 5.1
_CLEAR_OF_NOISE = 4.0
_SECONDS_PER_METRE = {"acoustic": 1 / SPEED_OF_SOUND}


class Maps(NamedTuple):
    """All links' support side by side, as compiled code takes it."""

    support: np.ndarray
    """(link, frame, bin): near 1 on a clear ridge, 0 where there is no echo."""
    first: np.ndarray
    """(link,): the time of frame 0."""
    hop: np.ndarray
    frames: np.ndarray
    step: np.ndarray
    """(link,): PLCR per bin. The middle bin is 0."""
    ends: np.ndarray
    slowness: np.ndarray
    """(link,): seconds for an echo to travel a metre."""


@dataclass(frozen=True, eq=False)
class TorsoLikelihood:
    maps: Maps
    loudness: list[np.ndarray]
    """For each link, (frame,): the log of its moving echoes' power over its noise."""
    rhythm: list[np.ndarray]
    """For each link, (frame, cue): how the torso, the limbs and bands of speed swing each step."""
    breadth: list[np.ndarray]
    """For each link, (frame,): all its support, as the width in m/s of one clear ridge."""

    def of(self, links: Sequence[int]) -> "TorsoLikelihood":
        maps = Maps(*(part[list(links)] for part in self.maps))
        series = self.loudness, self.rhythm, self.breadth
        return TorsoLikelihood(maps, *([each[i] for i in links] for each in series))

    def shifted(self, shifts: np.ndarray) -> "TorsoLikelihood":
        maps = self.maps._replace(first=self.maps.first + shifts)
        return TorsoLikelihood(maps, self.loudness, self.rhythm, self.breadth)

    @cached_property
    def frame_times(self) -> list[np.ndarray]:
        axes = zip(self.maps.first, self.maps.hop, self.maps.frames, strict=True)
        return [first + hop * np.arange(frames) for first, hop, frames in axes]


def weigh_spectra(
    spectra: Sequence[LinkSpectrum], parameters: SmootherParameters
) -> TorsoLikelihood:
    """Pick the torso out from echoes that came by way of a wall.

    Such echoes arrive from all sides, so they spread evenly about zero and hide the torso's
    ridge under a hump: what shows on the opposite side is taken off. Those that remain have
    taken a slanting way and are slower than the direct echo, so faster bins count for more.
    """
    steps = np.array([spectrum.rate_step for spectrum in spectra])
    frames = np.array([len(spectrum.times) for spectrum in spectra])
    bins = 2 * int(MAX_TORSO_RATE / steps.min()) + 1
    support = np.zeros((len(spectra), frames.max(), bins), np.float32)
    loudness, rhythm, breadth = [], [], []
    for spectrum, target in zip(spectra, support, strict=True):
        power, speed = spectrum.power, np.abs(spectrum.rates).astype(np.float32)
        floor, white = noise_floor(spectrum)
        power = _less_broadband(power, speed, white)
        moving = (speed > MOVING_RATES[0]) & (speed < MOVING_RATES[1])
        loudness.append(np.log(np.maximum(power @ (moving / floor / int(moving.sum())), 1)))
        diffuse = running_mean(power, round(_MIRROR_S / spectrum.hop_s))
        mirror = np.minimum(speed / MOVING_RATES[0], 1) * np.float32(parameters.mirror / 3)
        tilt = (1 + 2 * np.minimum(speed, 2.5)) ** np.float32(parameters.tilt)
        _support(power, diffuse, floor, mirror, tilt, _CLEAR_OF_NOISE * white, target)
        filled = target[: len(power)]
        breadth.append(_total(filled) * spectrum.rate_step)
        rhythm.append(_rhythm(spectrum, floor, filled))
    first, hop = np.array([(s.times[0], s.hop_s) for s in spectra]).T.copy()
    ends = np.array([spectrum.link.ends for spectrum in spectra])
    if not parameters.use_heights:
        ends[..., 2] = BODY_HEIGHT_M
    slowness = np.array([_SECONDS_PER_METRE.get(s.link.modality, 0.0) for s in spectra])
    maps = Maps(support, first, hop, frames, steps, ends, slowness)
    return TorsoLikelihood(maps, loudness, rhythm, breadth)


def noise_floor(spectrum: LinkSpectrum) -> tuple[np.ndarray, float]:
    """What each bin holds when nothing moves, and the white part of it.

    Hum and phase noise lie on both sides of the carrier for the whole recording. A walker on a
    straight path may hold one PLCR as long, but only on one side.
    """
    size = min(round(_NOISE_BLOCK_S / spectrum.hop_s), len(spectrum.power))
    count = len(spectrum.power) // size
    blocks = spectrum.power[: count * size].reshape(count, size, -1).sum(1)
    # The quietest eighth of the blocks lies this far below the mean of pure noise.
    quiet = np.sort(blocks, axis=0)[count // 8] * np.float32(1.6 / size)
    quiet = np.minimum(quiet, quiet[::-1])
    white = max(quantile(quiet, 0.33), float(blocks.max()) * 1e-9, 1e-30)
    return np.maximum(quiet / 3, np.float32(white)), white


def _less_broadband(power: np.ndarray, speed: np.ndarray, white: float) -> np.ndarray:
    """Take off what fills a whole frame, such as a click or a fade's noise. No limb does."""
    edge = int((speed > MAX_TORSO_RATE).sum()) // 2
    if edge < 3:
        return power
    level = np.minimum(_total(power[:, :edge]), _total(power[:, -edge:])) / edge
    return np.maximum(power - np.maximum(2 * (level - 2 * white), 0)[:, None], 0)


def _rhythm(spectrum: LinkSpectrum, floor: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Every echo of the walker, direct or not, quickens and spreads once a step.

    Echoes by way of walls fill the same bands of speed at the same moments on every link, so the
    bands time the links best in just those rooms where the torso's ridge is poor.
    """
    # A fourth root lets the faint limbs count beside the torso.
    faint = np.sqrt(np.sqrt(np.maximum(spectrum.power / floor - 2, 0)))
    moments = faint @ _moments(len(spectrum.rates), round(spectrum.rate_step, 6))
    speeds = np.abs(np.arange(support.shape[1], dtype=np.float32) - support.shape[1] // 2)
    series = np.log(moments + 1, dtype=float)
    series[:, 1] -= series[:, 0]
    series[:, 0] = support @ speeds / (_total(support) + 0.05)
    return _swings(series, round(_HALF_STRIDE_S / spectrum.hop_s))


@lru_cache(maxsize=64)
def _moments(bins: int, step: float) -> np.ndarray:
    """(bin, moment): weights for a frame's mean, its spread, and its mean in each band."""
    speeds = np.abs(np.arange(bins) - bins // 2) * step
    bands = np.digitize(speeds, _BAND_EDGES)[:, None] == np.arange(1, len(_BAND_EDGES))
    members = np.column_stack([speeds < _FASTEST_LIMB] * 2 + [bands])
    weights = members / np.maximum(members.sum(0), 1)
    weights[:, 1] *= speeds**2
    return weights.astype(np.float32)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _swings(series: np.ndarray, half: int) -> np.ndarray:
    """What each column does within a stride, at unit scale."""
    swing = running_mean(series, 1) - running_mean(series, half)
    energy = swing * swing
    usual = 0.3 * energy.sum(0) / len(energy)
    return swing / np.sqrt(np.abs(running_mean(energy, half)) + usual + 1e-12)


def _total(rows: np.ndarray) -> np.ndarray:
    return rows @ np.ones(rows.shape[1], np.float32)  # several times faster than sum(1)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _support(
    power: np.ndarray,
    diffuse: np.ndarray,
    floor: np.ndarray,
    mirror: np.ndarray,
    tilt: np.ndarray,
    margin: float,
    out: np.ndarray,
) -> None:
    """Each frame's power above its noise and its mirror image, scaled by the frame's peak."""
    frames, bins = power.shape
    half = min(bins // 2 - 1, out.shape[1] // 2)
    low, width = bins // 2 - half, 2 * half + 1
    floor, mirror, tilt = floor[low:], mirror[low:], tilt[low:]
    opposite = np.empty(width, np.float32)
    for t in range(frames):
        row, heard = out[t, out.shape[1] // 2 - half :], power[t, low:]
        image = diffuse[t, low - 1 :]
        for b in range(width):
            opposite[np.uint64(width - 1 - b)] = image[b] + image[b + 1] + image[b + 2]
        for b in range(width):
            row[b] = max(heard[b] - max(floor[b], mirror[b] * opposite[b]), np.float32(0)) * tilt[b]
        peak = np.float32(0)
        for b in range(width):
            peak = max(peak, row[b])
        scale = np.float32(1 / (peak + margin))
        for b in range(width):
            level = row[b] * scale
            row[b] = level * (level + np.float32(1)) * np.float32(0.5)
