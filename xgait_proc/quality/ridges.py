"""How often the links clearly show a motion that a track does not have.

A wall's echo smears a spectrum and makes any track fit it poorly, so poor fit proves little. One
clear ridge is the direct echo of a torso, though, and the right track must predict it.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rigs import path_gradients
from rigs.compiling import compiled
from xgait_proc.dsp.filters import running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.track import Track

HALF_WINDOW_S = 0.22
"""Spectra and predictions are averaged over about one step, in which the torso's surge cancels."""
STEP_S = 0.15
MIN_SPEED = 0.35
STATIC_RATE = 0.2
"""Echoes slower than this, in m/s of PLCR, are left out."""
RIDGE_HALF_WIDTH = 0.25
CLEAR_SHARE = 0.55
"""A ridge is clear when it holds this share of the moving echoes' power, so none can rival it."""
MISS_RATE = 0.4
"""A prediction that is further than this from a ridge, in m/s, lies outside it."""


def contradicted_shares(spectra: Sequence[LinkSpectrum], track: Track) -> np.ndarray:
    """Return for each link the share of the walk in which a clear ridge contradicts the track."""
    step = float(track.times[1] - track.times[0])
    ends = np.array([spectrum.link.ends for spectrum in spectra])
    rates = np.einsum("tlx,tx->tl", path_gradients(track.positions, ends), track.velocities)
    chosen = np.flatnonzero(track.speeds > MIN_SPEED)[:: max(round(STEP_S / step), 1)]
    predicted = running_mean(rates, round(HALF_WINDOW_S / step))[chosen]
    misses = np.zeros(len(spectra))
    for link, spectrum in enumerate(spectra):
        frames = np.rint((track.times[chosen] - spectrum.times[0]) / spectrum.hop_s).astype(int)
        moving = (np.abs(spectrum.rates) > STATIC_RATE).astype(np.float32)
        reach = round(HALF_WINDOW_S / spectrum.hop_s)
        half_width = round(RIDGE_HALF_WIDTH / spectrum.rate_step)
        bins, shares = _strongest_ridges(spectrum.power, moving, frames, reach, half_width)
        is_missed = np.abs(spectrum.rates[bins] - predicted[:, link]) > MISS_RATE
        misses[link] = np.count_nonzero(is_missed & (shares > CLEAR_SHARE))
    # The added second keeps one odd moment from condemning a very short walk.
    return misses / (len(chosen) + 1 / STEP_S)


def _strongest_ridges(
    power: np.ndarray, moving: np.ndarray, frames: np.ndarray, reach: int, half_width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the middle bin of the strongest band around each frame, and its share of the power.

    Every frame within `reach` counts alike, however loud it is.
    """
    scales = 1 / ((power @ moving + np.float32(1e-30)) * (2 * reach + 1))
    means = np.zeros((len(frames), len(moving)), np.float32)
    _add_neighbours(power, scales, frames, reach, means)
    shares = means @ (moving[:, None] * _bands(len(moving), half_width))
    return shares.argmax(1), shares.max(1)


@lru_cache(maxsize=16)
def _bands(bins: int, half_width: int) -> np.ndarray:
    """Return (bin, middle): 1 where the band round a middle bin is whole and holds the bin."""
    middles = np.arange(bins)
    is_whole = (middles >= half_width) & (middles < bins - half_width)
    return (is_whole & (np.abs(middles[:, None] - middles) <= half_width)).astype(np.float32)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _add_neighbours(
    power: np.ndarray, scales: np.ndarray, frames: np.ndarray, reach: int, out: np.ndarray
) -> None:
    for n in range(len(frames)):
        for frame in range(max(frames[n] - reach, 0), min(frames[n] + reach + 1, len(power))):
            for b in range(power.shape[1]):
                out[n, b] += power[frame, b] * scales[frame]
