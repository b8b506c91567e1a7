"""Putting links on one timeline without geometry: by their packets, or by the walk's rhythm."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from xgait_proc.dsp.filters import quantile, rows_at, running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.default.likelihood import TorsoLikelihood
from xgait_proc.tracking.track import MAX_LAG_S, common_times

_HOP_S = 0.025
_CERTAIN_SIGMAS = 10
_CUE_WEIGHTS = np.array([1, 1.1, 0.9, 0.3, 0.4, 0.5, 0.6, 0.7, 0.7, 0.6])
"""Starts and stops, then each column of `Evidence.rhythm`."""


def packet_shifts(spectra: Sequence[LinkSpectrum]) -> tuple[np.ndarray, np.ndarray]:
    """Seconds to add to each link, and a number shared by the links that this puts in step.

    The receivers of one transmitter hear the same packets early or late, and that pattern
    matches at exactly one lag. Links with no such match keep a number to themselves.
    """
    shifts, groups = np.zeros(len(spectra)), np.arange(len(spectra))
    leaders: dict[int, np.ndarray] = {}
    size = 2 * max((len(s.jitter.offsets) for s in spectra if s.jitter), default=0)
    for index, spectrum in enumerate(spectra):
        if not spectrum.jitter:
            continue
        transform = fft.rfft(spectrum.jitter.offsets.astype(np.float32), size)
        # Whitened, since the injector's timer makes most of the pattern repeat.
        transform /= np.abs(transform) + 1e-6
        for leader, theirs in leaders.items():
            match = fft.irfft(theirs * transform.conj(), size)
            lag = int(match.argmax())
            rivals = np.roll(match, -lag)[4:-3]
            if match[lag] > max(_CERTAIN_SIGMAS * rivals.std(), 1.5 * rivals.max(), 0):
                seconds = (lag - size * (lag > size // 2)) * spectrum.jitter.period
                shifts[index] = spectra[leader].times[0] + seconds - spectrum.times[0]
                groups[index] = leader
                break
        else:
            leaders[index] = transform
    return shifts, np.unique(groups, return_inverse=True)[1]


def motion_shifts(evidence: TorsoLikelihood, groups: np.ndarray) -> np.ndarray:
    """Seconds to add to each link so that all see the same steps at the same time.

    The start and the stop say which step is which, and the rhythm of the steps gives the
    precision. Every pair of links is cross-correlated, and the shifts suit all pairs best.

    :param groups: (link,): links with one number are in step already, and move as one.
    """
    frames = evidence.frame_times
    span, reach = common_times(frames, _HOP_S), round(MAX_LAG_S / _HOP_S)
    times = span[0] + _HOP_S * np.arange(-10, len(span) + 10)
    cues = np.zeros((groups.max() + 1, len(_CUE_WEIGHTS), len(times)), np.float32)
    for group, *link in zip(groups, frames, evidence.loudness, evidence.rhythm, strict=True):
        cues[group] += _cues(times, *link)
    size = fft.next_fast_len(len(times) + 2 * reach, real=True)
    transforms = fft.rfft(cues, size)
    lags = np.arange(-2 * reach, 2 * reach + 1)
    # [a, b, lag]: how well group a, delayed by the lag, matches group b.
    by_bin = np.ascontiguousarray(transforms.transpose(2, 0, 1))
    match = fft.irfft((by_bin.conj() @ by_bin.swapaxes(1, 2)).transpose(1, 2, 0), size)[..., lags]
    match[np.diag_indices(len(cues))] = 0
    match *= np.maximum(1 - 0.15 * (lags / reach) ** 2, 0)
    own = np.arange(-reach, reach + 1)
    anchor = match.max(2).sum(1).argmax()
    shifts = own[match[:, anchor, reach:-reach].argmax(1)] * (match[:, anchor].max(1) > 0)
    exact, everyone = np.zeros(len(cues)), np.arange(len(cues))[:, None]
    for group in 2 * list(range(len(cues))):
        total = match[group, everyone, own - shifts[:, None] + 2 * reach].sum(0)
        peak = int(total[1:-1].argmax()) + 1
        if total[peak] > 0:
            before, top, after = total[peak - 1 : peak + 2]
            shifts[group] = own[peak]
            exact[group] = own[peak] + np.clip(
                (after - before) / (4 * top - 2 * before - 2 * after + 1e-9), -0.5, 0.5
            )
    # Sound takes a while to cross the room, so a link that is in step hears each step late.
    ends = evidence.maps.ends
    across = np.linalg.norm(ends[:, 1, None] - ends.reshape(-1, 3), axis=-1).mean(1)
    return exact[groups] * _HOP_S + evidence.maps.slowness * across


def _cues(
    times: np.ndarray, frames: np.ndarray, loudness: np.ndarray, rhythm: np.ndarray
) -> np.ndarray:
    """(cue, time), each at its weight."""
    whole = slice(3, -3) if len(frames) > 8 else slice(None)  # the window is cut at the ends
    level = running_mean(np.interp(times, frames[whole], loudness[whole])[:, None], 2)
    quiet, loud = quantile(level[:, 0], 0.08), quantile(level[:, 0], 0.83)
    # Capped, so that passing close to a node does not look like a start.
    active = np.clip((level - quiet) / max(0.2 * (loud - quiet), 0.3) - 0.3, 0, 1)
    blurred = running_mean(running_mean(active, 7), 7)[:, 0]
    edges = np.convolve(blurred, [1, 0, -1], "same")
    edges[0] = edges[-1] = 0
    heard = (times >= frames[0]) & (times <= frames[-1])
    beats = rows_at(rhythm, (times - frames[0]) / (frames[1] - frames[0]))
    cues = np.vstack([edges, beats.T * (heard * np.square(blurred * blurred))])
    return cues * (_CUE_WEIGHTS / (np.sqrt(np.einsum("ij,ij->i", cues, cues)) + 0.01))[:, None]
