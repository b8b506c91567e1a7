"""The published tracker: one ridge per link, aligned, then weighted least squares."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from rigs import path_gradients
from rigs.compiling import compiled
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.track import MAX_LAG_S, Alignment, Track, common_times

# These follow the published method.
STEP_S = 0.06
MOTION_SHARE = 0.15
"""The walk lasts while the links' PLCR is above this share of its peak."""
MOTION_MARGIN_STEPS = 5
MAX_SPEED = 3.0
TRUSTED_LINKS = 4
_WEIGHT_DECAY = 20
"""A further link's weight falls by a factor of e for each 1/20 (m/s)^2 of extra misfit."""
_MAX_MISFIT_OVER_MEAN = 1.2

# These are ours, and were set on the witraj walks and on simulated rooms.
_DAMPING = 0.01
"""This keeps the solution finite where the links cannot resolve both components of velocity."""
_RIDGE_BINS = 7
"""Reassignment gathers noise into spikes too, so a ridge's power is read over several bins."""
_RIDGE_WINDOW_S = 0.3
_RIDGE_OVER_NOISE = 4
_WALKING_BAND = 0.7
"""A share of the spectrum's highest PLCR."""
_NOISE_PERCENTILE = 10
_SLOW_WALK_RATE = 0.3
_MIN_CORRELATION = 0.5
"""A link that matches the envelope no better than this, at any lag, is not moved."""
_ENVELOPE_STEPS = 5


def ridge_rates(spectrum: LinkSpectrum) -> np.ndarray:
    """Return the signed PLCR along the strongest path through a spectrum, for each frame.

    Scaling every frame to the same sum would turn the noise of a standing walker into a
    ridge, so frames with no more power than noise read as zero.
    """
    total = spectrum.power.sum(1)
    bins = strongest_path(spectrum.power / np.maximum(total, 1e-30)[:, None])
    on_ridge = ndimage.uniform_filter1d(spectrum.power, _RIDGE_BINS)[np.arange(len(bins)), bins]
    walking_band = spectrum.power[:, np.abs(spectrum.rates) < _WALKING_BAND * spectrum.rates[-1]]
    noise = np.percentile(walking_band.mean(1), _NOISE_PERCENTILE)
    window = round(_RIDGE_WINDOW_S / spectrum.hop_s)
    heard = ndimage.uniform_filter1d(on_ridge, window) > _RIDGE_OVER_NOISE * noise
    return ndimage.gaussian_filter1d(spectrum.rates[bins] * heard, 1)


@compiled(nogil=True)
def strongest_path(score: np.ndarray) -> np.ndarray:
    """Return the bins, one step apart at most, with the greatest sum of (frame, bin) scores."""
    frames, bins = score.shape
    total = score.astype(np.float64)
    for t in range(1, frames):
        for b in range(bins):
            below = total[t - 1, max(b - 1, 0)]
            above = total[t - 1, min(b + 1, bins - 1)]
            total[t, b] += max(below, total[t - 1, b], above)
    path = np.empty(frames, np.int64)
    low, high = 0, bins
    for t in range(frames - 1, -1, -1):
        path[t] = low + total[t, low:high].argmax()
        low, high = max(path[t] - 1, 0), path[t] + 2
    return path


class PaperTracker:
    """A `Tracker` that follows one ridge in each spectrum."""

    def __init__(self, spectra: Sequence[LinkSpectrum], start: Sequence[float]) -> None:
        self._spectra = spectra
        self._start = start
        self._ridges = [ridge_rates(spectrum) for spectrum in spectra]
        self._shifts = np.zeros(len(spectra))

    def align(self, clocked: np.ndarray) -> Alignment:
        """Match each link with the Wi-Fi links' envelope by normalised cross-correlation.

        Links see one walk from different sides, so magnitudes are capped at a slow walk's first:
        what they share is when the walker moves, not how fast.
        """
        hop = self._spectra[0].hop_s
        times, rates = self._on_timeline(range(len(self._spectra)), hop)
        moving = np.minimum(np.abs(np.nan_to_num(rates)), _SLOW_WALK_RATE)
        leading = clocked
        if not clocked.any():
            # The fastest waves arrive with no delay, so their links give the timeline.
            wave_speeds = np.array([spectrum.link.wave_speed for spectrum in self._spectra])
            leading = wave_speeds == wave_speeds.max()
        envelope = np.sqrt(np.square(moving[:, leading]).mean(1))
        reach = min(round(MAX_LAG_S / hop), len(times) // 4)
        lags = np.array([_best_lag(envelope, link, reach) for link in moving.T]) * hop
        lags -= np.median(lags[leading])
        self._shifts = np.where(clocked, 0, lags)
        return Alignment(self._shifts, np.zeros_like(clocked))

    def track(self, links: Sequence[int], end: Sequence[float] | None = None) -> Track:
        """Integrate least-squares velocities from the start.

        With more than four links a second pass trusts the four that fitted best and discounts
        the rest; it is kept if it fits no worse.
        """
        times, measured = self._on_timeline(links, STEP_S)
        rates = np.zeros_like(measured)
        window = motion_window(measured)
        rates[window] = measured[window]
        ends = np.array([self._spectra[index].link.ends for index in links])
        positions, velocities, misfit = _integrate(rates, ends, self._start, np.ones(len(ends)))
        if len(ends) > TRUSTED_LINKS:
            weights = np.exp(-_WEIGHT_DECAY * (misfit - misfit.min()))
            weights[misfit > _MAX_MISFIT_OVER_MEAN * misfit.mean()] = 0
            weights[np.argsort(misfit)[:TRUSTED_LINKS]] = 1
            weights *= len(weights) / weights.sum()
            *second, second_misfit = _integrate(rates, ends, self._start, weights)
            if weights @ second_misfit <= misfit.sum():
                positions, velocities = second
        if end is not None:
            walked = np.cumsum(np.hypot(*velocities.T)) + 1e-9
            positions = positions + np.outer(walked / walked[-1], end - positions[-1])
        return Track(
            times, positions, velocities, np.nansum(np.abs(rates), 1, keepdims=True), rates
        )

    def _on_timeline(self, links: Sequence[int], step: float) -> tuple[np.ndarray, np.ndarray]:
        """Return times and each step's mean ridge, (step, link), or NaN outside a recording."""
        frames = [self._spectra[index].times + self._shifts[index] for index in links]
        times = common_times(frames, step)
        columns = []
        for index, frame_times in zip(links, frames, strict=True):
            width = round(step / self._spectra[index].hop_s) | 1
            averaged = ndimage.uniform_filter1d(self._ridges[index], width)
            columns.append(np.interp(times, frame_times, averaged, np.nan, np.nan))
        return times, np.column_stack(columns)


def _best_lag(reference: np.ndarray, signal: np.ndarray, reach: int) -> int:
    """Return the delay of `signal` with the greatest Pearson correlation over the overlap."""
    best = _MIN_CORRELATION
    best_lag = 0
    for lag in range(-reach, reach + 1):
        a = reference[max(lag, 0) : len(signal) + min(lag, 0)]
        b = signal[max(-lag, 0) : len(signal) - max(lag, 0)]
        a = a - a.mean()
        b = b - b.mean()
        if (correlation := a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-12)) > best:
            best = correlation
            best_lag = lag
    return best_lag


def motion_window(rates: np.ndarray) -> slice:
    """Return the steps of (step, link) PLCRs in which the walker moves, with a margin."""
    level = np.sqrt(np.square(np.nan_to_num(rates)).mean(1))
    envelope = ndimage.uniform_filter1d(level, _ENVELOPE_STEPS)
    moving = np.flatnonzero(envelope > MOTION_SHARE * envelope.max())
    if not len(moving):
        return slice(None)
    return slice(max(moving[0] - MOTION_MARGIN_STEPS, 0), moving[-1] + MOTION_MARGIN_STEPS)


def _integrate(
    rates: np.ndarray, ends: np.ndarray, start: Sequence[float], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions, the velocities and each link's mean squared residual."""
    positions, velocities = np.empty((2, len(rates), 2))
    position = np.array(start, float)
    misfit = np.zeros(len(ends))
    for step, (observed, known) in enumerate(
        zip(np.nan_to_num(rates), ~np.isnan(rates), strict=True)
    ):
        geometry = path_gradients(position, ends) * known[:, None]
        weighted = geometry.T * weights
        velocity = np.linalg.solve(weighted @ geometry + _DAMPING * np.eye(2), weighted @ observed)
        misfit += (geometry @ velocity - observed) ** 2
        velocity *= MAX_SPEED / max(np.hypot(*velocity), MAX_SPEED)
        positions[step] = position
        velocities[step] = velocity
        position = position + velocity * STEP_S
    return positions, velocities, misfit / len(rates)
