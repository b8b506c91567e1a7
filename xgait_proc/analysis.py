"""One trial, from its files to tracks: a spectrum for each link, then alignment and tracking."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rigs import Link, XgaitError
from sessions.factors import NO_STANCE
from sessions.formats.truth import Truth, read_truth
from sessions.records import Finding
from sessions.session import Trial
from sessions.stance import trial_stance
from xgait_proc.arguments import as_links, as_point, as_trial
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.features.cycles import CYCLE_FEATURES, cycle_features
from xgait_proc.features.gait import Gait, measure_gait
from xgait_proc.features.ppvp import ppvp
from xgait_proc.features.velocity_profiles import GBVP_FRAMES, bvp, gbvp
from xgait_proc.links import ALL, LinkChoice
from xgait_proc.method import DEFAULT, Method, find_method
from xgait_proc.modalities.raw_signal import RawSignal
from xgait_proc.quality.findings import as_warnings, crashed, spoils_trust
from xgait_proc.quality.motion import CHECKED_KINDS, Motion, check_activity, task_kind
from xgait_proc.quality.walk import ObservedWalk, WalkAssessment, assess_walk
from xgait_proc.trackers import NEEDS_MARKER, Point, make_tracker
from xgait_proc.tracking.outside import score_outside
from xgait_proc.tracking.own_tracker import OwnTracker, TrackingFunction
from xgait_proc.tracking.scoring import Score, score_track
from xgait_proc.tracking.track import Track, Tracker
from xgait_proc.trial_links import MIN_LINKS, TrialLinks, read_recording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_MOTION = "the links show no motion"
NO_RIG = "no rig says where the nodes stood; give one to 'xgait import' with --rig"


class UntrackableError(XgaitError):
    """The trial's spectra may be fine, but they cannot give a track."""


class NoMotionError(UntrackableError):
    """Nothing moves in the trial, so any track would be made of noise."""


@dataclass(frozen=True)
class LinkShifts:
    """The seconds by which the motion moved each link, and the links whose clock it disputes."""

    seconds: dict[str, float]
    disputed: list[str]


class Analysis(TrialLinks):
    """Everything that can be worked out about one trial, each part when it is first asked for.

    :param trial: one of the trials of `open_session`, or the path of one of its files.
    :param method: `default`, `paper` or a `Method`.
    :param links: `all`, a modality such as `wifi`, or names such as `wifi/r1,wifi/r3`. A list of
        these will do too.
    :param find_start: ignore the start marker. A trial whose path the rig lacks has none anyway.
    :param tracker: your own function from spectra and the start, or None, to times and positions.
    :raises XgaitError: if the rig has no such links, or there is no such method.

    Example::

        walk = Analysis(open_session("study")["user1-4-1"], links="wifi")
        print(walk.track().positions[-1], walk.gait().speed)
    """

    def __init__(
        self,
        trial: Trial,
        *,
        method: str | Method = DEFAULT,
        links: LinkChoice = ALL,
        find_start: bool = False,
        tracker: TrackingFunction | None = None,
    ) -> None:
        super().__init__(as_trial(trial), find_method(method), links)
        self._find_start = find_start
        self._own_tracker = tracker
        self._tracks: dict[tuple[tuple[int, ...], Point | None], Track] = {}

    @cached_property
    def spectra(self) -> dict[str, LinkSpectrum]:
        """Each usable link's spectrum by name, all on the trial's timeline."""
        return {s.link.name: s.shifted(self.shifts[s.link.name]) for s in self._clocked_spectra}

    @cached_property
    def signals(self) -> dict[str, RawSignal]:
        """Each readable link's CSI or sound by name, on the same timeline as `spectra`.

        Wi-Fi packets of other senders, and those with stray timestamps, are left out.
        """
        rig = self.trial.rig if self.trial.has_rig else None
        signals = {}
        for link in self._links:
            if file := self.trial.files.get(link.name):
                with suppress(UnusableLinkError, XgaitError, OSError):  # `problems` says why.
                    raw = read_recording(file, link, rig).raw().shifted(*self._clock(link))
                    signals[link.name] = raw.shifted(self.shifts.get(link.name, 0.0))
        return signals

    @cached_property
    def truth(self) -> Truth | None:
        """Where the walker really was, if that is known. No track is ever made from it."""
        return read_truth(self.trial)

    @property
    def shifts(self) -> dict[str, float]:
        """Seconds by which the motion moved each link, beyond what its clock record did."""
        return self._shifts.seconds

    @property
    def disputed_clocks(self) -> dict[str, float]:
        """The shifts of links whose clock record the motion contradicts."""
        return {name: self.shifts[name] for name in self._shifts.disputed}

    @property
    def start_marker(self) -> Point | None:
        """Where the tracker is told that the walk begins, or None if it must find out."""
        path = self.trial.rig.paths.get(self.trial.id.path or 0)
        return path.start(self.trial.id.repetition) if path and not self._find_start else None

    @property
    def end_marker(self) -> Point | None:
        path = self.trial.rig.paths.get(self.trial.id.path or 0)
        return path.end(self.trial.id.repetition) if path else None

    @property
    def trusted(self) -> bool:
        """Whether the trial passes every check. If it does not, `reasons` says why."""
        return not self.reasons

    @property
    def reasons(self) -> list[str]:
        """Each reason not to trust the trial, with its remedy."""
        return [str(finding) for finding in self.findings if spoils_trust(finding)]

    @cached_property
    def findings(self) -> list[Finding]:
        """What the checks found, warnings too. Links that are not used are left to `problems`."""
        found = [
            finding
            for finding in self.recording_findings
            if finding.device not in self.problems or finding.check == "same_signal"
        ]
        if reason := self._why_no_result():
            remedy = "Mend what is wrong with its files or its rig, or record it again."
            found.append(Finding(check="no_track", message=f"It {reason}.", remedy=remedy))
        try:
            found += as_warnings(self.assessment.findings, self.assessment.harmless)
        except Exception as error:
            found.append(crashed("the walk", error))
        return as_warnings(found, self.trial.rig.quality.warn_only)

    @cached_property
    def motion(self) -> Motion:
        """When the usable links show motion, on the trial's timeline."""
        motion = self._clocked_motion
        return motion.shifted(self.shifts) if any(self.shifts.values()) else motion

    @cached_property
    def assessment(self) -> WalkAssessment:
        """What is wrong with what the participant did, and with the track."""
        kind = task_kind(self.trial)
        if kind not in CHECKED_KINDS or not self.usable_links:
            return WalkAssessment()
        if self.trial.id.activity:
            return WalkAssessment(list(check_activity(self.motion, kind)))
        if not self.trial.has_rig:
            return WalkAssessment()
        found = assess_walk(self.observed_walk(), self.trial.rig, self.trial.id)
        # The record's timing shows a short recording more exactly than the walk does.
        known = {(finding.check, finding.device) for finding in self.recording_findings}
        found.findings = [new for new in found.findings if (new.check, new.device) not in known]
        return found

    def observed_walk(self) -> ObservedWalk:
        """Return all that the checks of a walk look at."""
        seen = ObservedWalk(list(self.spectra.values()), self.motion)
        if self._why_untrackable(self.usable_links):
            return seen
        return replace(seen, track=self.track(), gait=self.gait())

    def track(self, links: LinkChoice = ALL, *, pin_end: bool = False) -> Track:
        """Return the walk, in seconds and metres, from some or all of the usable links.

        :param pin_end: end the track on the path's end marker. That is for making labels; it is
            no measure of tracking.
        :raises UntrackableError: if it is an activity, has only one link, or shows no motion.
        :raises XgaitError: if the rig has no such links.
        """
        chosen = self._usable(links)
        if reason := self._why_untrackable(chosen):
            error = NoMotionError if reason == NO_MOTION else UntrackableError
            raise error(f"{self.trial.id} cannot be tracked: {reason}.")
        indices = tuple(self.usable_links.index(link) for link in chosen)
        end = self.end_marker if pin_end else None
        if pin_end and end is None:
            raise XgaitError(f"{self.trial.id} has no end marker to pin its track to.")
        if (indices, end) not in self._tracks:
            self._tracks[indices, end] = self._make_track(indices, end)
        return self._tracks[indices, end]

    def gait(self) -> Gait:
        """Return the walk's speed in m/s, cadence in steps/s and step length in metres."""
        return self._gait

    def ppvp(self, links: LinkChoice = ALL, **grid: Any) -> np.ndarray:
        """Return polar velocity profiles along `track(links)`, as (time, direction, speed).

        :param grid: `directions`, `speeds`, `max_speed` in m/s, and `body_frame`.
        """
        chosen = [link.name for link in self._usable(links)]
        return ppvp([self.spectra[name] for name in chosen], self.track(chosen), **grid)

    def gbvp(self, links: LinkChoice = ALL, *, frames: int | None = GBVP_FRAMES) -> np.ndarray:
        """Return velocities relative to the torso's along `track(links)`, as (frame, 20, 20).

        The axes are forwards and leftwards, from -1.8 to 2 m/s. Each frame sums to 1.

        :param frames: how many the walk is averaged into. None gives one for each track point.
        """
        chosen = [link.name for link in self._usable(links)]
        return gbvp([self.spectra[name] for name in chosen], self.track(chosen), frames=frames)

    def bvp(
        self,
        links: LinkChoice = ALL,
        *,
        position: Sequence[float] | None = None,
        heading_degrees: float | None = None,
    ) -> np.ndarray:
        """Return a gesture's velocities in slices of 100 ms, as (slice, 20, 20) like `gbvp`.

        :param position: (x, y) in metres. Default: the trial's location in its plan or rig.
        :param heading_degrees: anticlockwise from +x. Default: the trial's orientation, or 0.
        :raises XgaitError: if there is no rig, no position or only one usable link.
        """
        trial = self.trial
        if not trial.has_rig:
            raise XgaitError(f"{trial.id} has no BVP: {NO_RIG}.")
        stance = trial_stance(trial) if position is None or heading_degrees is None else NO_STANCE
        position = stance.position if position is None else as_point(position, "position")
        if position is None:
            raise XgaitError(
                f"{trial.id} has no BVP: nothing says where the person stood. Give its location "
                "under the plan's 'factors' or the rig's 'stances', or its activity a 'position'."
            )
        if heading_degrees is None:
            heading_degrees = stance.heading_degrees or 0.0
        spectra = [self.spectra[link.name] for link in self._usable(links)]
        return bvp(spectra, position, heading_degrees)

    def cycle_features(self, links: LinkChoice = ALL) -> dict[str, dict[str, float]]:
        """Return AcousticID's features of each usable link by name, in metres and seconds."""
        values = {
            link.name: cycle_features(self.spectra[link.name]) for link in self._usable(links)
        }
        return {
            name: dict(zip(CYCLE_FEATURES, each.tolist(), strict=True))
            for name, each in values.items()
        }

    def score(
        self, times: Any = None, positions: ArrayLike | None = None, *, links: LinkChoice = ALL
    ) -> Score | None:
        """Return a track's errors in metres, or None if the trial has no ground truth.

        `score()` scores our track, and `score("wifi")` ours from those links.

        :param times: for a track of your own, its seconds on the trial's timeline, or a `Track`.
        :param positions: its (time, xy) in metres.
        """
        if isinstance(times, Track):
            return self.score(times.times, times.positions)
        if positions is not None:
            return score_outside(times, positions, self.truth) if self.truth else None
        chosen = [link.name for link in self._usable(links if times is None else as_links(times))]
        return score_track(self.track(chosen), self.truth) if self.truth else None

    def plot(self) -> "Figure":
        """Draw every link's spectrogram with its ridge, and the track on the floor plan."""
        from xgait_proc.trial_figure import trial_figure  # matplotlib is slow to import

        track = None if self._why_untrackable(self.usable_links) else self.track()
        return trial_figure(self.trial, list(self.spectra.values()), track)

    # `batch.cached_analysis` overrides the next two methods to keep their results on disk.

    def _find_shifts(self) -> LinkShifts:
        return self._aligned_tracker[1]

    def _make_track(self, indices: Sequence[int], end: Point | None) -> Track:
        return self._aligned_tracker[0].track(list(indices), end)

    @cached_property
    def _gait(self) -> Gait:
        return measure_gait(self.track())

    def _why_no_result(self) -> str | None:
        """Say why the trial gives nothing to trust, unless a check of the walk will."""
        if self.trial.id.activity or not self.trial.has_rig:
            has_data = any(state.duration_s for state in self._states.values())
            return None if has_data else "has no recording that can be read"
        reason = self._why_untrackable(self.usable_links)
        return f"cannot be tracked: {reason}" if reason and reason != NO_MOTION else None

    @property
    def _outline(self) -> Sequence[Point] | None:
        return self.trial.rig.room.outline if self.trial.rig.room else None

    def _why_untrackable(self, links: Sequence[Link]) -> str | None:
        if not self.trial.has_rig:
            return NO_RIG
        if self.trial.id.activity:
            return "it is an activity, not a path or a free walk"
        if self.start_marker is None and self.method.tracker == "ridge":
            return NEEDS_MARKER
        if len(links) < MIN_LINKS:
            return f"motion across a floor takes {MIN_LINKS} usable links, and it has {len(links)}"
        return NO_MOTION if self.has_no_motion else None

    @cached_property
    def _aligned_tracker(self) -> tuple[Tracker, LinkShifts]:
        links = self.usable_links
        tracker = make_tracker(self._clocked_spectra, self.start_marker, self.method, self._outline)
        if self._own_tracker:
            tracker = OwnTracker(
                self._own_tracker, self._clocked_spectra, self.start_marker, tracker
            )
        found = tracker.align(np.array([self._timing(link) is not None for link in links]))
        names = np.array([link.name for link in links])
        seconds = dict(zip(names.tolist(), found.shifts.tolist(), strict=True))
        return tracker, LinkShifts(seconds, names[found.disputed].tolist())

    @cached_property
    def _shifts(self) -> LinkShifts:
        if self._why_untrackable(self.usable_links):
            return LinkShifts({link.name: 0.0 for link in self.usable_links}, [])
        return self._find_shifts()
