"""Following a walker while the take runs, by fitting the default tracker to what has arrived."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rigs.geometry.polyline import interpolate
from xgait_proc.dsp.filters import interpolate_rows
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import MOVING_DB, is_moving, motion_level
from xgait_proc.method import SmootherParameters
from xgait_proc.tracking.default.tracker import SmoothingTracker
from xgait_proc.tracking.track import Track

WINDOW_S = 16.0
KEPT_S = 8.0
"""Once `WINDOW_S` of frames have gathered, all but the last `KEPT_S` are settled and dropped. A
long walk therefore costs no more each second than a short one."""
MIN_LINKS = 2
MIN_FRAMES = 6
BEGIN_S = 0.25
"""The links must show motion for this long before the walker leaves the marker."""
MAX_SILENCE_S = 1.0
"""A link that is further behind the others than this is left out."""
VELOCITY_S = 0.25
MAX_PREDICTION_S = 0.5
"""The walker is carried on at the mean velocity of the last `VELOCITY_S`, for at most this long."""


@dataclass(frozen=True, eq=False)
class LiveTrack:
    """The walk so far."""

    times: np.ndarray
    positions: np.ndarray
    """(time, xy) in metres."""

    def position_at(self, time: float) -> np.ndarray:
        """Predict the position at a moment after the last signal, which is always a little old."""
        last = self.times[-1]
        earlier = interpolate(np.array([last - VELOCITY_S]), self.times, self.positions)[0]
        velocity = (self.positions[-1] - earlier) / VELOCITY_S
        return self.positions[-1] + velocity * np.clip(time - last, 0, MAX_PREDICTION_S)


class _LinkHistory:
    """One link's latest frames, kept on an even grid although they arrive in uneven pieces."""

    def __init__(self, first: LinkSpectrum, hop_s: float) -> None:
        self.spectrum = replace(first, times=first.times[:1], power=first.power[:1], jitter=None)
        self.levels = motion_level(self.spectrum)
        self._hop_s = hop_s

    def extend(self, frames: LinkSpectrum) -> None:
        old = self.spectrum
        count = round((frames.times[-1] - old.times[-1]) / self._hop_s)
        if count < 1:
            return
        times = old.times[-1] + self._hop_s * np.arange(1, count + 1)
        nearest = np.abs(frames.times - times[:, None]).argmin(1)
        power = frames.power[nearest]
        if not np.array_equal(frames.rates, old.rates):
            places = (old.rates - frames.rates[0]) / frames.rate_step
            power = np.ascontiguousarray(interpolate_rows(power.T.copy(), places).T)
        self.levels = np.append(self.levels, motion_level(replace(old, power=power)))
        self.spectrum = replace(
            old, times=np.append(old.times, times), power=np.vstack([old.power, power])
        )

    def drop_before(self, time: float) -> None:
        old = self.spectrum
        first = min(int(old.times.searchsorted(time)), len(old.times) - 1)
        self.levels = self.levels[first:]
        self.spectrum = replace(old, times=old.times[first:], power=old.power[first:])


class LiveTracker:
    """Takes each link's frames as they become final, and never looks ahead.

    :param start: the walker's first position, (x, y) in metres, or None to find it.
    :param hop_s: the time between frames.
    :param motion_db: the level above which the links show motion.
    """

    def __init__(
        self,
        start: Sequence[float] | None,
        *,
        hop_s: float,
        motion_db: float = MOVING_DB,
        parameters: SmootherParameters | None = None,
    ) -> None:
        self._start = start
        self._hop_s = hop_s
        self._motion_db = motion_db
        self._parameters = parameters or SmootherParameters()
        self._histories: dict[str, _LinkHistory] = {}
        self._track: LiveTrack | None = None

    def feed(self, frames: LinkSpectrum) -> None:
        """Add one link's newest frames. All links' times must be on one clock."""
        name = frames.link.name
        history = self._histories.get(name)
        if history is None or frames.times[0] > history.spectrum.times[-1] + MAX_SILENCE_S:
            history = self._histories[name] = _LinkHistory(frames, self._hop_s)
        history.extend(frames)
        if np.ptp(history.spectrum.times) > WINDOW_S:
            for each in self._histories.values():
                each.drop_before(frames.times[-1] - KEPT_S)

    def update(self) -> LiveTrack | None:
        """Fit the latest frames, and return the walk so far, or None if the walker has no place."""
        histories = self._current_histories()
        if len(histories) < MIN_LINKS:
            return self._track
        spectra = [history.spectrum for history in histories]
        first = min(spectrum.times[0] for spectrum in spectra)
        # The walk is known only as far as most links have got.
        last = float(np.median([spectrum.times[-1] for spectrum in spectra]))
        levels = [(history.spectrum.times, history.levels) for history in histories]
        moving = is_moving(levels, np.arange(first, last, self._hop_s), above_db=self._motion_db)
        if np.count_nonzero(moving) * self._hop_s < BEGIN_S:
            self._stand_until(last)
        elif track := self._fit(spectra, first):
            known = track.times <= last
            self._join(track.times[known], track.positions[known])
        return self._track

    def _current_histories(self) -> list[_LinkHistory]:
        ready = [each for each in self._histories.values() if len(each.levels) >= MIN_FRAMES]
        newest = max((each.spectrum.times[-1] for each in ready), default=0)
        return [each for each in ready if each.spectrum.times[-1] > newest - MAX_SILENCE_S]

    def _fit(self, spectra: list[LinkSpectrum], first: float) -> Track | None:
        def track_from(start: Sequence[float] | None) -> Track:
            return SmoothingTracker(spectra, start, self._parameters).track(range(len(spectra)))

        if self._start is None and (found := track_from(None)).position_fixed:
            return found
        if self._track is None:
            return None if self._start is None else track_from(self._start)
        return track_from(
            interpolate(np.array([first]), self._track.times, self._track.positions)[0]
        )

    def _stand_until(self, time: float) -> None:
        place = self._start if self._track is None else self._track.positions[-1]
        if place is not None:
            self._join(np.array([time - VELOCITY_S, time]), np.array([place, place], float))

    def _join(self, times: np.ndarray, positions: np.ndarray) -> None:
        """Replace the end of the walk so far by a newer estimate."""
        if self._track is not None:
            settled = self._track.times < times[0]
            times = np.append(self._track.times[settled], times)
            positions = np.vstack([self._track.positions[settled], positions])
        self._track = LiveTrack(times, positions)
