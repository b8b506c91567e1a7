"""One trial, from its files to tracks: a spectrum for each link, then alignment and tracking."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rigs import Link, Rig, StrictModel, XgaitError
from sessions.factors import NO_STANCE
from sessions.formats.truth import Truth, read_truth
from sessions.records import Finding
from sessions.session import Trial
from sessions.stance import trial_stance
from xgait_proc.arguments import as_links, as_point, as_spectra, as_trial
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.features.cycles import CYCLE_FEATURES, cycle_features
from xgait_proc.features.gait import Gait, measure_gait
from xgait_proc.features.ppvp import ppvp
from xgait_proc.features.velocity_profiles import GBVP_FRAMES, bvp, gbvp
from xgait_proc.links import ALL, LinkChoice, choose_links
from xgait_proc.method import DEFAULT, Method, find_method
from xgait_proc.modalities.base import Recording
from xgait_proc.modalities.raw_signal import RawSignal
from xgait_proc.modalities.registry import find_modality
from xgait_proc.power_levels import from_levels, to_levels
from xgait_proc.quality.devices import check_signal, damage, link_findings, same_signal
from xgait_proc.quality.findings import as_warnings, crashed, spoils_trust
from xgait_proc.quality.motion import CHECKED_KINDS, Motion, check_activity, task_kind
from xgait_proc.quality.walk import ObservedWalk, WalkAssessment, assess_walk
from xgait_proc.same_signal import find_twins, fingerprint
from xgait_proc.tracking.default.tracker import SmoothingTracker
from xgait_proc.tracking.outside import score_outside
from xgait_proc.tracking.own_tracker import OwnTracker, TrackingFunction
from xgait_proc.tracking.paper_tracker import PaperTracker
from xgait_proc.tracking.scoring import Score, score_track
from xgait_proc.tracking.track import Track, Tracker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIN_LINKS = 2
NO_MOTION = "the links show no motion"
NO_RIG = "no rig says where the nodes stood; give one to 'xgait import' with --rig"
NEEDS_MARKER = "the paper method needs a marker; use the default method"

Point = tuple[float, float]


class UntrackableError(XgaitError):
    """The trial's spectra may be fine, but they cannot give a track."""


class NoMotionError(UntrackableError):
    """Nothing moves in the trial, so any track would be made of noise."""


class LinkState(StrictModel):
    """What reading a link's file found: a problem, or else a fingerprint of its signal."""

    problem: str | None = None
    fingerprint: str | None = None
    findings: tuple[Finding, ...] = ()
    duration_s: float | None = None


@dataclass(frozen=True)
class LinkShifts:
    """The seconds by which the motion moved each link, and the links whose clock it disputes."""

    seconds: dict[str, float]
    disputed: list[str]


def read_recording(file: Path, link: Link, rig: Rig | None) -> Recording:
    """:raises XgaitError: if the file is not a recording at all."""
    return find_modality(link.name).read(file, link, rig)


def read_spectrum(file: Path, link: Link, rig: Rig, method: Method = DEFAULT) -> LinkSpectrum:
    """Return one receiver's spectrum, timed from the beginning of its file.

    :raises UnusableLinkError: if the file holds nothing to track.
    """
    return read_recording(file, link, rig).spectrum(method)


def make_tracker(
    spectra: Sequence[LinkSpectrum],
    start: Sequence[float] | None,
    method: Method = DEFAULT,
    outline: Sequence[Point] | None = None,
) -> Tracker:
    """:raises XgaitError: if the method is `paper` and there is no start."""
    if method.tracker == "ridge":
        if start is None:
            raise XgaitError(f"There is no start, and {NEEDS_MARKER}.")
        return PaperTracker(spectra, start)
    return SmoothingTracker(spectra, start, method.tracker, outline)


def track_spectra(
    spectra: Sequence[LinkSpectrum], start: Sequence[float] | None = None, method: Method = DEFAULT
) -> Track:
    """Track a walker through spectra that are on one timeline.

    :param spectra: two or more links' spectra, as a list or by name.
    :param start: where the walker sets out, as (x, y) in metres. Without it the start is found,
        and `Track.position_fixed` says whether the links could do that.

    Example::

        track = track_spectra(walk.spectra, start=(1.0, 0.5))
    """
    spectra = as_spectra(spectra)
    point = None if start is None else as_point(start)
    return make_tracker(spectra, point, find_method(method)).track(range(len(spectra)))


class Analysis:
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
        self.trial = trial = as_trial(trial)
        self._find_start = find_start
        self._own_tracker = tracker
        self.method = find_method(method)
        self._rig_links = {link.name: link for link in trial.links()}
        self._links = [self._rig_links[name] for name in choose_links(self._rig_links, links)]
        self._file_spectra: dict[str, LinkSpectrum] = {}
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

    @cached_property
    def problems(self) -> dict[str, str]:
        """Why each of the other links is unusable."""
        problems = {name: state.problem for name, state in self._states.items() if state.problem}
        # Nothing shows whose a shared signal is. It is used only if a walk needs it for a track.
        others = len(self._links) - len(problems) - len(self._twins)
        if others >= MIN_LINKS or self.trial.id.activity:
            problems |= {
                name: f"it holds the same signal as {twin}" for name, twin in self._twins.items()
            }
        return problems

    @cached_property
    def usable_links(self) -> list[Link]:
        return [link for link in self._links if link.name not in self.problems]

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

    @property
    def has_no_motion(self) -> bool:
        """Whether the links could have shown motion, and show none."""
        return bool(self.usable_links) and self._clocked_motion.is_still

    @cached_property
    def recording_findings(self) -> list[Finding]:
        """What is wrong with each link's recording, used or not."""
        found = [
            finding
            for name, state in self._states.items()
            for finding in link_findings(self.trial, name, state.findings, state.duration_s)
        ]
        return found + [same_signal(name, twin) for name, twin in self._twins.items()]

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

    # `batch.cached_analysis` overrides the next four methods to keep their results on disk.

    def _read_link(self, link: Link, file: Path) -> LinkState:
        rig = self.trial.rig
        recording = read_recording(file, link, rig if self.trial.has_rig else None)
        findings = check_signal(recording, rig.quality)
        state = LinkState(findings=findings, duration_s=recording.duration_s)
        try:
            spectrum = recording.spectrum(self.method)
        except UnusableLinkError as problem:
            return state.model_copy(update={"problem": f"{file.name}: {problem}"})
        # Rounding as the cache does makes a result the same with and without one.
        rounded = from_levels(*to_levels(spectrum.power))
        self._file_spectra[link.name] = replace(spectrum, power=rounded)
        return state.model_copy(update={"fingerprint": fingerprint(spectrum)})

    def _file_spectrum(self, link: Link) -> LinkSpectrum:
        return self._file_spectra[link.name]

    def _find_shifts(self) -> LinkShifts:
        return self._aligned_tracker[1]

    def _make_track(self, indices: Sequence[int], end: Point | None) -> Track:
        return self._aligned_tracker[0].track(list(indices), end)

    def _usable(self, choice: LinkChoice) -> list[Link]:
        names = choose_links(self._rig_links, choice)
        return [link for link in self.usable_links if link.name in names]

    @cached_property
    def _states(self) -> dict[str, LinkState]:
        return {link.name: self._link_state(link) for link in self._links}

    @cached_property
    def _twins(self) -> dict[str, str]:
        return find_twins({n: s.fingerprint for n, s in self._states.items() if s.fingerprint})

    @cached_property
    def _clocked_motion(self) -> Motion:
        return Motion.of(self._clocked_spectra, self.trial.rig.quality)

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

    def _link_state(self, link: Link) -> LinkState:
        if not (file := self.trial.files.get(link.name)):
            return LinkState(problem=self.trial.why_no_file(link.name))
        try:
            return self._read_link(link, file)
        except (XgaitError, OSError) as problem:
            return LinkState(problem=str(problem), findings=[damage(problem)])

    def _timing(self, link: Link) -> tuple[float, float] | None:
        """Return the start and scale that put a link's file on the trial's timeline."""
        stream = self.trial.record.streams.get(link.name) if self.trial.record else None
        return (stream.timing.start_s, stream.timing.scale) if stream and stream.timing else None

    @cached_property
    def _clocked_spectra(self) -> list[LinkSpectrum]:
        return [self._file_spectrum(link).shifted(*self._clock(link)) for link in self.usable_links]

    def _clock(self, link: Link) -> tuple[float, float]:
        """Return a link's timing. One without a record is taken to start with the others."""
        starts = [timing[0] for timing in map(self._timing, self.usable_links) if timing]
        return self._timing(link) or (float(np.median(starts)) if starts else 0.0, 1.0)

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
