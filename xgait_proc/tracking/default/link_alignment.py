"""Putting links on one timeline without geometry: by their packets, or by the walk's rhythm."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from xgait_proc.dsp.filters import interpolate_rows, quantile, running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.default.likelihood import TorsoLikelihood
from xgait_proc.tracking.track import MAX_LAG_S, common_times

# A match of packet jitter must stand this far above the correlation at all other lags.
_MATCH_SIGMAS = 10
_MATCH_OVER_SIDELOBES = 1.5
_MAIN_LOBE_LAGS = 3

_HOP_S = 0.025
_MAX_LAG = round(MAX_LAG_S / _HOP_S)
_PADDING_HOPS = 10
_CUT_FRAMES = 3
"""The spectrogram's window overhangs the recording in this many frames at each end."""
_SWEEPS = 2

# These were tuned on the lags between links in witraj and in simulated rooms.
_CUE_WEIGHTS = np.array([1, 1.1, 0.9, 0.3, 0.4, 0.5, 0.6, 0.7, 0.7, 0.6])
"""The weight of starts and stops, then of each of the `step_cues`."""
_LAG_PENALTY = 0.15
"""A correlation at `MAX_LAG_S` is discounted by this share, so that the nearer step wins a tie."""
_QUIET_QUANTILE = 0.08
_LOUD_QUANTILE = 0.83
_ENVELOPE_RISE_SHARE = 0.2
_MIN_ENVELOPE_RISE = 0.3
"""The envelope rises over a share of the range from quiet to loud, or this much log SNR if more."""
_ENVELOPE_DEAD_ZONE = 0.3
_ENVELOPE_BLUR_HOPS = 7
_RHYTHM_GATE_EXPONENT = 4
"""The rhythm is multiplied by the envelope to this power, so that it counts only in mid-walk."""


def packet_shifts(spectra: Sequence[LinkSpectrum]) -> tuple[np.ndarray, np.ndarray]:
    """Match links by the jitter of their packets, with the phase transform (GCC-PHAT).

    The receivers of one transmitter hear the same packets early or late, and that pattern
    matches at exactly one lag.

    :returns: (link,) seconds to add to each link, and (link,) group numbers from 0. Links that
        these shifts put in step share a number, and a link with no match has its own.
    """
    shifts = np.zeros(len(spectra))
    groups = np.arange(len(spectra))
    references: dict[int, np.ndarray] = {}
    size = 2 * max((len(s.jitter.offsets) for s in spectra if s.jitter), default=0)
    for index, spectrum in enumerate(spectra):
        if not spectrum.jitter:
            continue
        transform = fft.rfft(spectrum.jitter.offsets.astype(np.float32), size)
        # The injector's timer makes most of the pattern repeat, so it is whitened.
        transform /= np.abs(transform) + 1e-6
        for reference, reference_transform in references.items():
            lag = _unambiguous_lag(fft.irfft(reference_transform * transform.conj(), size))
            if lag is not None:
                first_frame_s = spectra[reference].times[0] + lag * spectrum.jitter.period
                shifts[index] = first_frame_s - spectrum.times[0]
                groups[index] = reference
                break
        else:
            references[index] = transform
    return shifts, np.unique(groups, return_inverse=True)[1]


def motion_shifts(likelihood: TorsoLikelihood, groups: np.ndarray) -> np.ndarray:
    """Return the seconds to add to each link so that all see the same steps at the same time.

    The start and the stop say which step is which, and the rhythm of the steps gives the
    precision. Every pair of groups is cross-correlated, and the shifts suit all pairs best.

    :param groups: (link,). Links with one number are in step already, and move together.
    """
    span = common_times(likelihood.frame_times, _HOP_S)
    times = span[0] + _HOP_S * np.arange(-_PADDING_HOPS, len(span) + _PADDING_HOPS)
    cues = np.zeros((groups.max() + 1, len(_CUE_WEIGHTS), len(times)), np.float32)
    for link, group in enumerate(groups):
        cues[group] += _timing_cues(likelihood, link, times)
    lags = _consensus_lags(_cross_correlations(cues))
    # Sound takes a while to cross the room, so a link that is in step hears each step late. The
    # walker's distance from its receiver is taken to be that of the average node.
    ends = likelihood.maps.ends
    distances = np.linalg.norm(ends[:, 1, None] - ends.reshape(-1, 3), axis=-1).mean(1)
    return lags[groups] * _HOP_S + likelihood.maps.slowness * distances


def _unambiguous_lag(correlation: np.ndarray) -> int | None:
    """Return the signed lag of a circular correlation's peak, unless chance could explain it."""
    peak = int(correlation.argmax())
    sidelobes = np.roll(correlation, -peak)[_MAIN_LOBE_LAGS + 1 : -_MAIN_LOBE_LAGS]
    threshold = max(_MATCH_SIGMAS * sidelobes.std(), _MATCH_OVER_SIDELOBES * sidelobes.max(), 0)
    if correlation[peak] <= threshold:
        return None
    return peak - len(correlation) if peak > len(correlation) // 2 else peak


def _timing_cues(likelihood: TorsoLikelihood, link: int, times: np.ndarray) -> np.ndarray:
    """Return one link's (cue, time) series, each scaled to its weight."""
    frames = likelihood.frame_times[link]
    envelope = _motion_envelope(frames, likelihood.log_snr[link], times)
    edges = np.convolve(envelope, [1, 0, -1], "same")
    edges[0] = edges[-1] = 0
    recorded = (times >= frames[0]) & (times <= frames[-1])
    gate = np.where(recorded, envelope**_RHYTHM_GATE_EXPONENT, 0)
    places = (times - frames[0]) / likelihood.maps.hop_s[link]
    cues = np.vstack([edges, interpolate_rows(likelihood.rhythm[link], places).T * gate])
    norms = np.sqrt(np.einsum("ij,ij->i", cues, cues)) + 0.01
    return cues * (_CUE_WEIGHTS / norms)[:, None]


def _motion_envelope(frames: np.ndarray, log_snr: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return one link's level from 0 to 1, capped so that passing a node is not like a start."""
    if len(frames) > 2 * _CUT_FRAMES + 2:
        frames = frames[_CUT_FRAMES:-_CUT_FRAMES]
        log_snr = log_snr[_CUT_FRAMES:-_CUT_FRAMES]
    level = running_mean(np.interp(times, frames, log_snr)[:, None], 2)
    quiet = quantile(level[:, 0], _QUIET_QUANTILE)
    loud = quantile(level[:, 0], _LOUD_QUANTILE)
    rise = max(_ENVELOPE_RISE_SHARE * (loud - quiet), _MIN_ENVELOPE_RISE)
    capped = np.clip((level - quiet) / rise - _ENVELOPE_DEAD_ZONE, 0, 1)
    return running_mean(running_mean(capped, _ENVELOPE_BLUR_HOPS), _ENVELOPE_BLUR_HOPS)[:, 0]


def _cross_correlations(cues: np.ndarray) -> np.ndarray:
    """Return (a, b, lag): how well group a, delayed by the lag, matches group b.

    Lags run from -2 to 2 times `_MAX_LAG`, since both groups of a pair may move.

    :param cues: (group, cue, time).
    """
    size = fft.next_fast_len(cues.shape[2] + 2 * _MAX_LAG, real=True)
    by_frequency = np.ascontiguousarray(fft.rfft(cues, size).transpose(2, 0, 1))
    cross_spectra = (by_frequency.conj() @ by_frequency.swapaxes(1, 2)).transpose(1, 2, 0)
    lags = np.arange(-2 * _MAX_LAG, 2 * _MAX_LAG + 1)
    correlations = fft.irfft(cross_spectra, size)[..., lags]
    correlations[np.diag_indices(len(cues))] = 0
    correlations *= np.maximum(1 - _LAG_PENALTY * (lags / _MAX_LAG) ** 2, 0)
    return correlations


def _consensus_lags(correlations: np.ndarray) -> np.ndarray:
    """Return each group's lag in hops, by coordinate ascent on the sum over all pairs."""
    count = len(correlations)
    candidates = np.arange(-_MAX_LAG, _MAX_LAG + 1)
    anchor = correlations.max(2).sum(1).argmax()
    with_anchor = correlations[:, anchor]
    best = candidates[with_anchor[:, _MAX_LAG:-_MAX_LAG].argmax(1)]
    lags = np.where(with_anchor.max(1) > 0, best, 0)
    fractional = np.zeros(count)
    others = np.arange(count)[:, None]
    for _ in range(_SWEEPS):
        for group in range(count):
            total = correlations[group, others, candidates - lags[:, None] + 2 * _MAX_LAG].sum(0)
            peak = int(total[1:-1].argmax()) + 1
            if total[peak] > 0:
                lags[group] = candidates[peak]
                fractional[group] = candidates[peak] + _vertex(*total[peak - 1 : peak + 2])
    return fractional


def _vertex(before: float, peak: float, after: float) -> float:
    """Return how far from the middle sample a parabola through three samples peaks."""
    offset = (after - before) / (4 * peak - 2 * before - 2 * after + 1e-9)
    return min(max(offset, -0.5), 0.5)
