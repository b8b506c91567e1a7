"""Fitting one whole trajectory to the links' evidence under a model of walking."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from xgait_proc.dsp.filters import running_mean
from xgait_proc.dsp.presence import walking_weight
from xgait_proc.method import SmootherParameters
from xgait_proc.tracking.default.kalman import Gains, prepare, respond, smooth
from xgait_proc.tracking.default.likelihood import TorsoLikelihood
from xgait_proc.tracking.default.models import (
    STEP_S,
    Readings,
    linearise,
    read_links,
    walking_noise,
)
from xgait_proc.tracking.default.viterbi import search_velocities
from xgait_proc.tracking.track import Track, common_times

FIRST_WIDTH, LAST_WIDTH = 0.6, 0.12
"""How far from its prediction, in m/s, each link is read. The window narrows each round."""
USUAL_SCATTER = 0.9
BODY_SWAY_M = 0.025
"""How far the echo's centre strays from the pelvis, which no number of links removes."""

_STANDING_PRECISION = 400.0
_MARKER_PRECISION = 1e4
_MAX_SHIFT_STEP_S = 0.06
_TRIALS_OF_ERROR = 8
_DOUBT = 0.085
"""The lasting error of a reading, in m/s, at the usual scatter."""
_DOUBT_STEPS = 30


class TrajectoryFit:
    """Starts from the coarse search; each `refine` reads the links again and smooths."""

    def __init__(
        self,
        evidence: TorsoLikelihood,
        start: np.ndarray,
        parameters: SmootherParameters,
        end: Sequence[float] | None = None,
    ) -> None:
        self._evidence, self._start, self._parameters = evidence, start, parameters
        self.times = common_times(evidence.frame_times, STEP_S)
        steps, links = len(self.times), len(evidence.loudness)
        levels = list(zip(evidence.frame_times, evidence.loudness, strict=True))
        self.walking = (
            walking_weight(levels, self.times) if parameters.hold_still else np.ones(steps)
        )
        self.shifts = np.zeros(links)
        velocities = running_mean(
            search_velocities(evidence.maps, self.times, self.walking, start), 2
        )
        positions = start + (np.cumsum(velocities, 0) - velocities) * STEP_S
        self._states = np.hstack([positions, velocities])
        self._rounds = 0
        # After the links come two more measurements: that a standing walker has no velocity.
        self._rows = np.zeros((steps, links + 2, 4))
        self._values, self._precisions = np.zeros((2, steps, links + 2))
        self._rows[:, links:, 2:] = np.eye(2)
        self._precisions[:, links:] = _STANDING_PRECISION * (1 - self.walking[:, None]) ** 2
        if end is not None:
            self._rows[-1, links:], self._values[-1, links:] = np.eye(2, 4), end
            self._precisions[-1, links:] = _MARKER_PRECISION
        self._problem: Gains | None = None

    def _read(self, width: float) -> Readings:
        maps, radius = self._evidence.shifted(self.shifts).maps, self._parameters.body_radius
        return read_links(maps, self.times, self._states, radius=radius, width=width)

    def refine(self, groups: np.ndarray | None = None, leeway_s: float = 0) -> None:
        """One Gauss-Newton round, which can also move groups of links by about `leeway_s`."""
        p, links = self._parameters, slice(len(self.shifts))
        seen = self._read(LAST_WIDTH + (FIRST_WIDTH - LAST_WIDTH) * 0.5**self._rounds)
        linearise(seen, self._states, self._rows, self._values)
        # A link counts as far as it shows a ridge here, now and over the last and next step.
        clarity = np.abs(seen.strength * running_mean(seen.strength, 10), dtype="f4") ** 0.7
        self._precisions[:, links] = p.trust * (clarity if p.weigh_links else 0.2)
        noise = walking_noise(self._states, p.surge, p.swerve, p.drift)
        self._problem = problem = prepare(self._rows, self._precisions, noise, STEP_S)
        self._states, errors = smooth(problem, self._values, *self._start)
        self._rounds += 1
        if groups is not None and groups.any():
            slopes = np.zeros_like(seen.predicted)
            slopes[1:-1] = (seen.predicted[2:] - seen.predicted[:-2]) / (2 * STEP_S)
            self._retime(problem, errors, slopes, groups, leeway_s)

    def _retime(
        self,
        problem: Gains,
        errors: np.ndarray,
        slopes: np.ndarray,
        groups: np.ndarray,
        leeway_s: float,
    ) -> None:
        """Least squares on the innovations, so that a link cannot hide its lag in the track."""
        count = groups.max() + 1
        members = groups == np.arange(count)[:, None, None]
        drifts, innovations = respond(problem, slopes * members)
        traces = innovations.reshape(count, -1)
        weighted = traces * problem.weights.ravel()
        current = np.bincount(groups, self.shifts) / np.bincount(groups)
        normal = weighted @ traces.T + np.eye(count) / leeway_s**2
        change = np.linalg.solve(normal, weighted @ errors.ravel() - current / leeway_s**2)
        change = np.clip(change, -_MAX_SHIFT_STEP_S, _MAX_SHIFT_STEP_S)
        self.shifts = self.shifts + change[groups]
        self._states -= (change @ drifts.reshape(count, -1)).reshape(-1, 4)

    def recentre(self) -> None:
        """Take back the shift that all links share, which the motion cannot tell from none."""
        common = np.median(self.shifts)
        self.shifts, self.times = self.shifts - common, self.times - common

    def scatter(self) -> float:
        """The breadth of all support, in m/s, over the support that lies on the track.

        It is about 0.6 for clean ridges, and over 1 where reflections rival the torso.
        """
        return self._scatter(self._read(LAST_WIDTH))

    def _scatter(self, seen: Readings) -> float:
        pairs = zip(self._evidence.frame_times, self._evidence.breadth, strict=True)
        breadth = sum(np.interp(self.times, times, values) for times, values in pairs)
        return float(self.walking @ breadth / (np.sum(self.walking @ seen.strength) + 1e-6))

    def agreement(self, links: np.ndarray) -> float:
        """How much of the walk the chosen links show a ridge for, where the track expects one."""
        return float(self.walking @ self._read(LAST_WIDTH).strength[:, links].sum(1))

    def track(self) -> Track:
        seen, evidence = self._read(LAST_WIDTH), self._evidence.shifted(self.shifts)
        links = zip(evidence.frame_times, evidence.rhythm, strict=True)
        rhythm = np.sum([np.interp(self.times, t, beat[:, 0], 0, 0) for t, beat in links], axis=0)
        rates = np.where(seen.strength > 0, seen.measured, np.nan)
        positions, velocities = self._states[:, :2], self._states[:, 2:]
        spread = self._uncertainty(self._problem, self._scatter(seen)) if self._problem else None
        return Track(self.times, positions, velocities, rhythm, rates, spread)

    def _uncertainty(self, problem: Gains, scatter: float) -> np.ndarray:
        """The track's response to readings that are wrong for a second or two at a time.

        The smoother's own covariance assumes independent errors, and real ones are not: a
        reflection misleads a link for as long as it lasts, and the more so the more there are.
        """
        steps, links = len(self.times), len(self.shifts)
        doubt = _DOUBT * min(scatter / USUAL_SCATTER, 3) ** 2.2
        doubt *= np.sqrt(max(6 / links, 1))  # few links cannot outvote a wrong one
        errors = np.repeat(_white(steps // _DOUBT_STEPS + 1, links), _DOUBT_STEPS, axis=1)
        drifts = respond(problem, errors[:, :steps] * (doubt * self.walking[:, None]))[0]
        distances = np.sqrt(drifts[..., 0] ** 2 + drifts[..., 1] ** 2)
        return np.hypot(distances.mean(0), BODY_SWAY_M)


@lru_cache(maxsize=64)
def _white(spells: int, links: int) -> np.ndarray:
    """(trial, spell, link): the same random errors for every track."""
    white = np.random.default_rng(0).standard_normal((spells, _TRIALS_OF_ERROR, links))
    return white.swapaxes(0, 1)
