"""The function that a batch maps over trials, and the small row that it returns for each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from rigs import XgaitError
from sessions.formats.truth import MisnumberedTruthError, Truth, read_truth
from sessions.session import Trial
from sessions.storage.atomic import write_atomically
from xgait_proc.analysis import MIN_LINKS, Analysis, UntrackableError
from xgait_proc.batch.cache import TrialCache, file_state, make_key
from xgait_proc.method import DEFAULT, Method
from xgait_proc.tracking.scoring import score_track
from xgait_proc.tracking.track import Track

CDF_POINTS = 25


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


@dataclass(frozen=True)
class TrialJob:
    trial: Trial
    session: str
    subfolder: str
    """The session's name when a run has several, otherwise empty."""
    settings: Settings

    def file(self, folder: str, suffix: str) -> Path:
        return self.settings.out / folder / self.subfolder / f"{self.trial.id}{suffix}"

    def open(self) -> tuple[Analysis, TrialCache]:
        store, settings = TrialCache(self.file("store", ".npz")), self.settings
        return Analysis(
            self.trial, method=settings.method, links=settings.links, store=store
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
    simulated: bool = False
    untracked: str | None = None
    """Why there is no track."""
    length: float | None = None
    uncertainty: float | None = None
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


def failure(job: TrialJob, reason: str) -> Summary:
    """The row of a trial that could not be processed. No earlier track may pass for its own."""
    for folder in ("tracks", "pinned"):
        job.file(folder, ".csv").unlink(missing_ok=True)
    return Summary(untracked=reason, problems=[reason])


def process_trial(job: TrialJob) -> Summary:
    """Write a trial's track and stored results, reusing whatever is still valid."""
    try:
        analysis, store = job.open()
        settings, trial = job.settings, job.trial
        truth_state = file_state(trial.truth_file), file_state(trial.truth_times_file)
        inputs = analysis.key, truth_state, settings.pin_end, settings.link_sweep
        outputs = [job.file("tracks", ".csv"), job.file("pinned", ".csv")]
        if facts := store.get("summary", make_key(inputs, list(map(file_state, outputs)))):
            return Summary.model_validate(facts)
        summary = _summarise(analysis, job)
    except XgaitError as error:
        return failure(job, str(error))
    except OSError:
        raise  # OUT is full or gone, which no later trial would survive
    except Exception as error:
        return failure(job, f"xgait failed on it with {error!r}; please report this")
    store.put("summary", make_key(inputs, list(map(file_state, outputs))), summary.model_dump())
    store.save()
    return summary


def _summarise(analysis: Analysis, job: TrialJob) -> Summary:
    trial = job.trial
    known = {link.name for link in trial.rig.links()}
    summary = Summary(
        links=[link.name for link in analysis.usable_links],
        problems=[f"{name}: {problem}" for name, problem in analysis.problems.items()]
        + [
            f"{file.name} is not used: the rig has no {name}"
            for name, file in trial.files.items()
            if "/" in name and name not in known
        ],
        simulated=bool(trial.record and trial.record.simulated),
        disputed_clocks=analysis.disputed_clocks,
    )
    try:
        track = analysis.track()
    except UntrackableError as error:
        return summary.model_copy(update={"untracked": failure(job, str(error)).untracked})
    _write_track(job.file("tracks", ".csv"), track)
    pinned = analysis.track(pin_end=True) if job.settings.pin_end else None
    if pinned:
        _write_track(job.file("pinned", ".csv"), pinned)
    else:
        job.file("pinned", ".csv").unlink(missing_ok=True)
    gait = analysis.gait()
    summary.length, summary.speed = track.length, gait.speed
    summary.cadence, summary.step_length = gait.cadence, gait.step_length
    summary.uncertainty = track.mean_uncertainty
    try:
        truth = read_truth(trial)
    except (XgaitError, OSError) as error:
        summary.truth = "misnumbered" if isinstance(error, MisnumberedTruthError) else "unreadable"
        summary.problems.append(str(error))
        return summary
    if truth:
        summary.truth = "scored"
        choices = _comparisons(summary.links, job.settings.link_sweep)
        summary.main = next(iter(choices))
        for name, links in choices.items():
            summary.errors[name] = _errors(analysis.track(",".join(links)), truth)
        if pinned:
            summary.errors["pinned"] = _errors(pinned, truth)
    return summary


def _comparisons(links: list[str], sweep: bool) -> dict[str, list[str]]:
    """The sets of links to score, the whole set first."""
    groups: dict[str, list[str]] = {}
    for name in links:
        groups.setdefault(name.partition("/")[0], []).append(name)
    choices = {"fused": links} if len(groups) > 1 else {}
    choices |= {name: group for name, group in groups.items() if len(group) >= MIN_LINKS}
    if sweep:
        by_turns = sorted(links, key=lambda name: groups[name.partition("/")[0]].index(name))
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


def _write_track(file: Path, track: Track) -> None:
    values = np.column_stack([track.times, track.positions]).ravel().tolist()
    rows = "%.3f,%.4f,%.4f\n" * len(track.times) % tuple(values)
    write_atomically(file, f"t,x,y\n{rows}", sync=False)
