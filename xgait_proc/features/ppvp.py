"""The polar velocity profile (PPVP): how well each velocity explains every link's spectrum."""

import math
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from rigs import XgaitError, path_gradients
from rigs.compiling import compiled
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.track import Track

# This is the published grid.
SPEEDS = 40
MAX_SPEED = 3.5

_FRACTION_BITS = 24
"""Bins are counted in fixed point, with this many bits after the point."""
_LINKS_PER_PASS = 3
_MIN_READING = 1e-6
_MIN_PRODUCT = 1e-18
"""With `_MIN_READING`, this keeps one pass's product from underflowing single precision."""


def ppvp(
    spectra: Sequence[LinkSpectrum],
    track: Track,
    *,
    directions: int = 360,
    speeds: int = SPEEDS,
    max_speed: float = MAX_SPEED,
    body_frame: bool = False,
) -> np.ndarray:
    """Return one profile for each position of the track.

    For each cell, every link's spectrum is read at the PLCR that the cell's velocity would cause
    there. The readings are multiplied, scaled to a peak of 1 and compressed by ln(1 + x).

    :param spectra: on the track's timeline. A link counts only while it was recording.
    :param directions: evenly spaced, counter-clockwise from +x.
    :param speeds: evenly spaced from 0 up to, but not including, `max_speed` metres per second.
    :param body_frame: count directions from the walker's heading instead of +x.
    :returns: float32 (time, direction, speed), from 0 to ln 2.
    """
    if not (all(isinstance(n, Integral) and n > 0 for n in (directions, speeds)) and max_speed > 0):
        raise XgaitError(
            f"A profile cannot have directions={directions}, speeds={speeds} and "
            f"max_speed={max_speed}. Give two whole numbers and a speed, all above 0."
        )
    gradients = path_gradients(track.positions, np.array([s.link.ends for s in spectra]))
    if body_frame:
        turned = gradients.view(complex)[..., 0] * np.exp(-1j * track.headings())[:, None]
        gradients = np.stack([turned.real, turned.imag], axis=-1)
    angles = np.arange(directions) * 2 * np.pi / directions
    bins_per_speed = max_speed / speeds / np.array([s.rate_step for s in spectra])
    slopes = gradients * bins_per_speed[:, None] @ np.array([np.cos(angles), np.sin(angles)])
    # The slices are wide enough for the fastest cell. Links of ones fill up the last pass.
    half = max(int(np.abs(slopes).max() * speeds) + 1, *(len(s.rates) // 2 for s in spectra))
    links = math.ceil(len(spectra) / _LINKS_PER_PASS) * _LINKS_PER_PASS
    slices = np.ones((len(track.times), links, 2 * half + 1), np.float32)
    steps = np.zeros((len(track.times), links, directions), np.int64)
    steps[:, : len(spectra)] = slopes * (1 << _FRACTION_BITS)
    for index, spectrum in enumerate(spectra):
        slices[:, index] = _time_slices(spectrum, track.times, half)
    profiles = np.empty((len(track.times), directions, speeds), np.float32)
    _multiply(slices, steps.view(np.uint64), profiles)
    return profiles


def _time_slices(spectrum: LinkSpectrum, times: np.ndarray, half: int) -> np.ndarray:
    """Return each step's mean spectrum at a peak of 1, with edge bins repeated out to `half`."""
    reach = max(times[1] - times[0], spectrum.hop_s) / 2 + 1e-6
    first, last = np.searchsorted(spectrum.times, [times - reach, times + reach])
    total = np.zeros((len(times), len(spectrum.rates)), np.float32)
    for offset in range((last - first).max()):
        inside = first + offset < last
        total[inside] += spectrum.power[first[inside] + offset]
    peak = total.max(1, keepdims=True)
    scaled = np.where(peak > 0, np.maximum(total / np.maximum(peak, 1e-37), _MIN_READING), 1)
    extra = half - len(spectrum.rates) // 2
    return np.pad(scaled, ((0, 0), (extra, extra)), "edge")


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _multiply(slices: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    """Multiply the links' readings in every cell, then scale and compress the products.

    :param slices: (time, link, bin).
    :param steps: (time, link, direction), the fixed-point bins from one speed to the next.
    """
    frames, links, bins = slices.shape
    shift = np.uint64(_FRACTION_BITS)
    centre = np.uint64(bins << _FRACTION_BITS - 1)
    for t in range(frames):
        cells = out[t].reshape(-1)
        cells[:] = 1
        for link in range(0, links, _LINKS_PER_PASS):
            first, second, third = slices[t, link], slices[t, link + 1], slices[t, link + 2]
            for d in range(out.shape[1]):
                i = j = k = centre
                di, dj, dk = steps[t, link, d], steps[t, link + 1, d], steps[t, link + 2, d]
                ray = out[t, d]
                for s in range(len(ray)):
                    ray[s] *= first[i >> shift] * second[j >> shift] * third[k >> shift]
                    i, j, k = i + di, j + dj, k + dk
            # Positive floats order as their bits do, and an integer maximum vectorises.
            bits = cells.view(np.int32)
            peak = np.int32(0)
            for n in range(len(bits)):
                peak = max(peak, bits[n])
            scale = np.float32(1) / np.int32(peak).view(np.float32)
            for n in range(len(cells)):
                cells[n] = max(cells[n] * scale, np.float32(_MIN_PRODUCT))
        for n in range(len(cells)):
            # ln(1 + x) = 2 atanh(z); its series is exact in single precision and vectorises.
            z = cells[n] / (np.float32(2) + cells[n])
            series = np.float32(0)
            for term in range(6):
                series = series * z * z + np.float32(2 / (11 - 2 * term))
            cells[n] = z * series
