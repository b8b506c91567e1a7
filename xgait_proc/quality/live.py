"""Signals as they arrive: a waterfall for the eye, and the walk's beginning and end."""

from collections import deque
from dataclasses import replace

import numpy as np

from rigs import Rig
from sessions.live import Signal
from sessions.names import TrialId
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.dsp.presence import STEP_S, is_moving, motion_level, noise_floor
from xgait_proc.links import modality_name
from xgait_proc.method import DEFAULT, SpectrogramParameters
from xgait_proc.modalities.registry import find_modality
from xgait_proc.tracking.default.live import LiveTracker

CONTEXT_S = 1.0
"""Older signal that is analysed along with the new."""
LAG_S = 0.12
"""A frame is final once its window has all but passed."""
BREAK_S = 0.25
"""Signal that does not follow on within this starts afresh."""

MAX_WATCHED_LINKS = 6
BEGIN_S = 0.4
REST_S, EARLY_REST_S = 0.44, 2.0
"""How long the walker must stand: briefly at the end, longer if it is too soon to be there."""
BRISK_SPEED = 1.5
STRAGGLER_S = 1.0

_SPECTROGRAM = SpectrogramParameters(window_s=0.045, hop_s=STEP_S, rate_step=0.12, max_rate=5.0)
_LIVE = replace(
    DEFAULT,
    wifi=replace(DEFAULT.wifi, spectrogram=_SPECTROGRAM),
    acoustic=replace(DEFAULT.acoustic, spectrogram=replace(_SPECTROGRAM, window_s=0.03)),
)
"""The default method with shorter windows, so that frames are final sooner."""


class LiveSpectra:
    """Each link's spectrum, a few frames at a time, by the code that processes its files."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._links = {link.name: link for link in rig.links()}
        self._recent: dict[str, deque[Signal]] = {}
        self._given: dict[str, float] = {}

    def feed(self, device: str, signal: Signal) -> LinkSpectrum | None:
        """Return the frames that this signal completes, if any."""
        if device not in self._links or not len(signal.samples):
            return None
        recent = self._recent.setdefault(device, deque())
        if recent and abs(signal.start - _end(recent[-1])) > BREAK_S:
            recent.clear()
            self._given.pop(device, None)
        while recent and _end(recent[0]) < signal.start - CONTEXT_S:
            recent.popleft()
        recent.append(signal)
        link = self._links[device]
        try:
            spectrum = find_modality(device).live_spectrum(recent, link, self._rig, _LIVE)
        except UnusableLinkError:
            return None
        spectrum = spectrum.shifted(recent[0].start)
        times = spectrum.times
        after = max(self._given.get(device, -np.inf) + STEP_S / 2, times[0] + LAG_S)
        if not (new := (times > after) & (times <= _end(signal) - LAG_S)).any():
            return None
        self._given[device] = times[new][-1]
        return replace(spectrum, times=times[new], power=spectrum.power[new])


def _end(signal: Signal) -> float:
    length = len(signal.samples) / signal.rate if signal.offsets is None else signal.offsets[-1]
    return signal.start + float(length)


class Waterfall:
    """Columns of echo strength against PLCR, from 0 at the noise to 1 at `RANGE_DB` above it."""

    RATES = np.linspace(-4, 4, 41)
    COLUMN_S = 0.1
    RANGE_DB = 40.0

    def __init__(self) -> None:
        self._column: dict[str, float] = {}

    def columns(self, frames: LinkSpectrum) -> np.ndarray:
        """Return the columns that a link's new frames begin, as float32 (column, rate)."""
        columns = []
        decibels = 10 * np.log10(np.maximum(frames.power / noise_floor(frames)[:, None], 1))
        for number, frame in zip(frames.times // self.COLUMN_S, decibels, strict=True):
            if number != self._column.get(frames.link.name):
                self._column[frames.link.name] = number
                columns.append(np.interp(self.RATES, frames.rates, frame, 0, 0))
        shares = np.array(columns, np.float32).reshape(-1, len(self.RATES)) / self.RANGE_DB
        return shares.clip(0, 1)


class WalkWatcher:
    """Follows one take, in seconds since its start cue."""

    def __init__(self, rig: Rig, length: float) -> None:
        self.began: float | None = None
        self.ended: float | None = None
        self._spectra = LiveSpectra(rig)
        self._soonest_s = length / BRISK_SPEED
        self._levels: dict[str, deque[tuple[float, float]]] = {}
        self._modalities = {link.modality for link in rig.links()}
        self._motion_db = rig.quality.motion_db
        self._step = 0
        self._still_at = self._moved_at = 0.0

    def feed(self, device: str, signal: Signal) -> None:
        if self.ended is not None or not self._watches(device):
            return
        if spectrum := self._spectra.feed(device, signal):
            self._levels[device].extend(zip(spectrum.times, motion_level(spectrum), strict=True))
            self._advance()

    def _watches(self, device: str) -> bool:
        """Return whether a device is followed. Each modality's first few to deliver are."""
        modality = modality_name(device)
        alike = sum(name.startswith(f"{modality}/") for name in self._levels)
        if modality in self._modalities and alike * len(self._modalities) < MAX_WATCHED_LINKS:
            self._levels.setdefault(device, deque(maxlen=200))
        return device in self._levels

    def _advance(self) -> None:
        """Go through the steps that most links have reported."""
        heard = [tuple(np.array(levels).T) for levels in self._levels.values() if levels]
        latest = sorted(times[-1] for times, _ in heard)
        horizon = max(latest[(len(latest) - 1) // 2], latest[-1] - STRAGGLER_S)
        steps = np.arange(self._step + 1, int(horizon / STEP_S) + 1)
        if not len(steps):
            return
        self._step = int(steps[-1])
        times = steps * STEP_S
        for time, moving in zip(
            times.tolist(), is_moving(heard, times, above_db=self._motion_db), strict=True
        ):
            if moving:
                self._moved_at = time
            else:
                self._still_at = time
            if self.began is None:
                self.began = self._still_at if time - self._still_at >= BEGIN_S else None
                continue
            arrived = self._moved_at - self.began >= self._soonest_s
            if time - self._moved_at >= (REST_S if arrived else EARLY_REST_S):
                self.ended = self._moved_at
                return


def live_tracker(rig: Rig, start: tuple[float, float] | None) -> LiveTracker:
    """Return a tracker for the frames of `LiveSpectra`, from a marker or from a start it finds."""
    return LiveTracker(start, hop_s=_SPECTROGRAM.hop_s, motion_db=rig.quality.motion_db)


def walk_detector(rig: Rig, trial: TrialId) -> WalkWatcher:
    return WalkWatcher(rig, rig.path(trial.path).length if trial.path else 0)
