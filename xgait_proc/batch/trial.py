"""The function that a batch maps over trials, and the small row that it returns for each."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from rigs import XgaitError
from rigs.geometry.polyline import at_shares
from sessions.formats.truth import MisnumberedTruthError, Truth, read_truth
from sessions.records import Finding
from sessions.session import Trial
from xgait_proc.analysis import Analysis, UntrackableError
from xgait_proc.batch.cache import TrialCache, file_state, make_key
from xgait_proc.batch.cached_analysis import CachedAnalysis
from xgait_proc.links import by_modality, in_turn
from xgait_proc.method import DEFAULT, Method
from xgait_proc.quality.findings import CRASHED, spoils_trust
from xgait_proc.tracking.scoring import score_track
from xgait_proc.tracking.track import Track
from xgait_proc.trial_links import MIN_LINKS

CDF_POINTS = 25
TRACKS_FOLDER = "tracks"
PINNED_FOLDER = "pinned"


@dataclass(frozen=True)
class Settings:
    """What is the same for every trial of a run."""

    out: Path
    method: Method = DEFAULT
    links: str = "all"
    pin_end: bool = False
    """Also write tracks pinned to the end marker, to `pinned/`, and score them apart."""
    link_sweep: bool = False
    """Also score every number of links, from two up."""
    arrays: tuple[str, ...] = ()
    """Also write each trial's arrays to `arrays/`, in these formats."""
    find_start: bool = False
    """Ignore the start markers."""


@dataclass(frozen=True)
class TrialJob:
    """One trial of a run."""

    trial: Trial
    session: str
    subfolder: str
    """The session's name when a run has several, otherwise empty."""
    settings: Settings

    @property
    def name(self) -> str:
        """The trial's name, which is unique within the run."""
        return f"{self.subfolder}/{self.trial.id}" if self.subfolder else str(self.trial.id)

    @property
    def store_name(self) -> str:
        return f"store/{self.name}.npz"

    def track_name(self, folder: str) -> str:
        return f"{folder}/{self.name}.csv"

    def arrays_name(self, kind: str) -> str:
        return f"arrays/{self.name}.{kind}"

    def open(self) -> tuple[CachedAnalysis, TrialCache]:
        settings = self.settings
        store = TrialCache(settings.out / self.store_name)
        return CachedAnalysis(
            self.trial,
            store,
            method=settings.method,
            links=settings.links,
            find_start=settings.find_start,
        ), store


class Errors(BaseModel):
    """One track against the truth, in metres."""

    links: int
    path: float
    end: float
    timed: float | None
    length_ratio: float
    within_1m: float
    quantiles: list[float]
    """Of the point errors, evenly spaced, so that trials pool into one distribution."""


class Summary(BaseModel):
    """One trial's row in the table and the report."""

    links: list[str] = []
    problems: list[str] = []
    """Why links or the truth were left out."""
    findings: list[Finding] = []
    """What the checks found, warnings too."""
    misfit: float = 0.0
    """`WalkAssessment.misfit`, by which a diagnosis chooses its walks."""
    suspect_links: list[str] = []
    """The links, those that agree least with the track first."""
    simulated: bool = False
    override: str | None = None
    """Why the operator accepted the take, and which failures that overrode."""
    untracked: str | None = None
    """Why there is no track."""
    start: str | None = None
    """`marker`, `found`, or `unknown` where the links cannot fix the position."""
    length: float | None = None
    uncertainty: float | None = None
    end_uncertainty: float | None = None
    speed: float | None = None
    cadence: float | None = None
    step_length: float | None = None
    disputed_clocks: dict[str, float] = {}
    truth: str = "none"
    """`scored`, `none`, `misnumbered` or `unreadable`."""
    main: str | None = None
    """Which of `errors` belongs to the track that was written."""
    errors: dict[str, Errors] = {}
    """By `wifi`, `acoustic`, `fused`, `pinned` or, in a sweep, `3 links`."""
    route_errors: Errors | None = None
    """Of the planned route, drawn at an even pace through the recording with no sensing at all."""

    @property
    def trusted(self) -> bool:
        return not any(map(spoils_trust, self.findings))

    @property
    def main_errors(self) -> Errors | None:
        """The errors of the track that was written, if it was scored."""
        return self.errors[self.main] if self.main else None


@dataclass(frozen=True)
class TrialOutcome:
    """What a worker returns. The main process alone writes the tracks."""

    summary: Summary
    tracks: dict[str, np.ndarray] = field(default_factory=dict)
    """Rows of t, x and y, by the folder that they belong in."""


def failure(reason: str) -> TrialOutcome:
    """Return the outcome of a trial that could not be processed."""
    finding = Finding(check="no_track", message=reason)
    return TrialOutcome(Summary(untracked=reason, findings=[finding]))


def process_trial(job: TrialJob) -> TrialOutcome:
    """Track and score a trial, reusing whatever is still valid in its store."""
    settings = job.settings
    try:
        analysis, store = job.open()
        truth_state = file_state(job.trial.truth_file), file_state(job.trial.truth_times_file)
        # The checks read the routes, the room and the limits, which no track depends on.
        checked = job.trial.rig.model_dump_json(), file_state(job.trial.record_file)
        key = make_key(analysis.key, truth_state, checked, settings.pin_end, settings.link_sweep)
        if facts := store.get("outcome", key):
            tracks = {folder: np.array(rows) for folder, rows in facts["tracks"].items()}
            return TrialOutcome(Summary.model_validate(facts["summary"]), tracks)
        outcome = _analyse(analysis, settings)
    except XgaitError as error:
        return failure(str(error))
    except OSError:
        raise  # OUT is full or gone, which no later trial would survive
    except Exception as error:
        return failure(f"xgait failed on it with {error!r}; please report this")
    rows = {folder: track.tolist() for folder, track in outcome.tracks.items()}
    store.put("outcome", key, {"summary": outcome.summary.model_dump(), "tracks": rows})
    store.save()
    return outcome


def _analyse(analysis: Analysis, settings: Settings) -> TrialOutcome:
    summary = _describe_links(analysis)
    try:
        track = analysis.track()
    except UntrackableError as error:
        summary.untracked = str(error)
        return TrialOutcome(summary)
    tracks = {TRACKS_FOLDER: track}
    if settings.pin_end and analysis.end_marker:
        tracks[PINNED_FOLDER] = analysis.track(pin_end=True)
    gait = analysis.gait()
    summary.start = "marker"
    if track.start_found:
        summary.start = "found" if track.position_fixed else "unknown"
    summary.length = track.length
    summary.uncertainty = track.mean_uncertainty
    summary.end_uncertainty = track.end_uncertainty
    summary.suspect_links = summary.links
    if track.link_agreement is not None:
        summary.suspect_links = [summary.links[i] for i in np.argsort(track.link_agreement)]
    if not any(finding.check == CRASHED for finding in summary.findings):
        summary.misfit = analysis.assessment.misfit
    summary.speed = gait.speed
    summary.cadence = gait.cadence
    summary.step_length = gait.step_length
    _add_scores(summary, analysis, settings)
    return TrialOutcome(summary, {folder: _points(track) for folder, track in tracks.items()})


def _describe_links(analysis: Analysis) -> Summary:
    trial = analysis.trial
    known = {link.name for link in trial.links()}
    twins = {finding.device for finding in analysis.findings if finding.check == "same_signal"}
    unusable = [f"{name}: {why}" for name, why in analysis.problems.items() if name not in twins]
    unknown = [
        f"{file.name} is not used: the rig has no {name}"
        for name, file in trial.files.items()
        if "/" in name and name not in known
    ]
    return Summary(
        links=[link.name for link in analysis.usable_links],
        problems=unusable + unknown,
        findings=analysis.findings,
        simulated=bool(trial.record and trial.record.simulated),
        override=str(trial.record.override) if trial.record and trial.record.override else None,
        disputed_clocks=analysis.disputed_clocks,
    )


def _add_scores(summary: Summary, analysis: Analysis, settings: Settings) -> None:
    try:
        truth = read_truth(analysis.trial)
    except (XgaitError, OSError) as error:
        summary.truth = "misnumbered" if isinstance(error, MisnumberedTruthError) else "unreadable"
        summary.problems.append(str(error))
        return
    if truth is None:
        return
    summary.truth = "scored"
    choices = _comparisons(summary.links, settings.link_sweep)
    summary.main = next(iter(choices))
    for name, links in choices.items():
        summary.errors[name] = _errors(analysis.track(links), truth)
    if settings.pin_end and analysis.end_marker:
        summary.errors["pinned"] = _errors(analysis.track(pin_end=True), truth)
    trial = analysis.trial
    if path := trial.rig.paths.get(trial.id.path or 0):
        track = analysis.track()
        drawn = at_shares(path.route(trial.id.repetition), np.linspace(0, 1, len(track.times)))
        summary.route_errors = _errors(replace(track, positions=drawn), truth)


def _comparisons(links: list[str], sweep: bool) -> dict[str, list[str]]:
    """Return the sets of links to score, the whole set first."""
    groups = by_modality(links)
    choices = {"fused": links} if len(groups) > 1 else {}
    choices |= {name: group for name, group in groups.items() if len(group) >= MIN_LINKS}
    if sweep:
        by_turns = in_turn(links)
        choices |= {f"{n} links": by_turns[:n] for n in range(MIN_LINKS, len(links) + 1)}
    return choices


def _errors(track: Track, truth: Truth) -> Errors:
    score = score_track(track, truth)
    spacing = len(score.point_errors) // CDF_POINTS
    return Errors(
        links=track.link_rates.shape[1],
        path=score.path_error,
        end=score.end_error,
        timed=score.timed_error,
        length_ratio=score.length_ratio,
        within_1m=float((score.point_errors <= 1).mean()),
        quantiles=np.sort(score.point_errors)[spacing // 2 :: spacing].round(4).tolist(),
    )


def _points(track: Track) -> np.ndarray:
    """Return rows of t, x and y, to the millisecond and the tenth of a millimetre."""
    return np.column_stack([track.times.round(3), track.positions.round(4)])
