"""`process --compare`: other trackers' tracks, and our other methods', scored beside ours."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs import XgaitError
from sessions.formats.truth import Truth, read_truth
from xgait_proc.analysis import Analysis
from xgait_proc.batch.cache import make_key
from xgait_proc.batch.options import OURS, Rival
from xgait_proc.batch.parallel import map_items
from xgait_proc.batch.trial import TRACKS_FOLDER, Summary, TrialJob
from xgait_proc.links import matching_links
from xgait_proc.report.comparison import Comparison, measures_of
from xgait_proc.tracking.outside import read_track, score_outside

MAX_PROBLEMS_NAMED = 3


@dataclass(frozen=True, eq=False)
class RivalScores:
    comparison: Comparison
    """Its rows are the run's trials, in order."""
    notes: list[str]
    """What was left out of the comparison, and why."""


def find_track_files(
    rivals: Iterable[Rival], jobs: Sequence[TrialJob]
) -> dict[str, dict[str, Path]]:
    """Return each outside tracker's files by trial, and refuse a folder that has none."""
    found = {}
    for rival in rivals:
        if rival.folder:
            files = _track_files(rival.folder) | _track_files(rival.folder / TRACKS_FOLDER)
            found[rival.name] = {
                job.name: files[job.name.lower()] for job in jobs if job.name.lower() in files
            }
            if not found[rival.name]:
                raise XgaitError(
                    f"{rival.folder} has no track of any of these trials. Name each file after "
                    f"its trial, as in {rival.folder / jobs[0].name}.csv, with the columns t,x,y."
                )
    return found


def score_rivals(
    rivals: Sequence[Rival],
    files: dict[str, dict[str, Path]],
    rows: Sequence[tuple[TrialJob, Summary]],
    *,
    progress: Callable[[int], None],
    jobs: int | None,
    scheduler: str | None,
) -> RivalScores:
    """Score each rival on every trial that has truth. A bad track costs only its own trial."""
    work = [
        (job, rival, files[rival.name].get(job.name) if rival.folder else None)
        for rival in rivals
        for job, _ in rows
    ]
    outcomes: dict[int, _Outcome] = {}
    crashed = _Outcome(problem="it crashed its worker")
    for index, outcome in map_items(
        _score, work, on_crash=lambda _: crashed, jobs=jobs, scheduler=scheduler
    ):
        outcomes[index] = outcome
        progress(len(outcomes))
    errors = {OURS: np.array([_our_measures(summary) for _, summary in rows], float)}
    notes = []
    for number, rival in enumerate(rivals):
        own = [outcomes[number * len(rows) + row] for row in range(len(rows))]
        errors[rival.name] = np.array([outcome.measures for outcome in own])
        notes += _notes(rival.name, own, errors[OURS], errors[rival.name])
    if not any(np.isfinite(each).any() for each in errors.values()):
        notes = ["No trial has ground truth, so the trackers cannot be compared."]
    return RivalScores(Comparison(errors), notes)


@dataclass(frozen=True)
class _Outcome:
    measures: tuple[float, ...] = tuple(measures_of(None))
    problem: str | None = None


def _track_files(folder: Path) -> dict[str, Path]:
    """Return the CSV files in a folder and its subfolders, by their names in lower case."""
    files = (file for pattern in ("*", "*/*") for file in folder.glob(pattern))
    return {
        file.relative_to(folder).with_suffix("").as_posix().lower(): file
        for file in files
        if file.suffix.lower() == ".csv"
    }


def _score(item: tuple[TrialJob, Rival, Path | None]) -> _Outcome:
    job, rival, file = item
    truth: Truth | None = None
    with suppress(XgaitError, OSError):  # The trial's own row reports its truth.
        truth = read_truth(job.trial)
    if truth is None or (rival.folder and not file):
        return _Outcome()
    try:
        times, positions = read_track(file) if file else _method_track(job, rival.name)
    except (XgaitError, OSError) as problem:
        return _Outcome(problem=str(problem))
    try:
        return _Outcome(tuple(measures_of(score_outside(times, positions, truth))))
    except XgaitError as problem:
        return _Outcome(problem=f"{file or job.name}: {problem}")


def _method_track(job: TrialJob, method: str) -> tuple[np.ndarray, np.ndarray]:
    """Track a trial by another of our methods, keeping the track in the trial's store."""
    ours, store = job.open()
    entry = f"compared with {method}"
    key = make_key(ours.key, method)
    if not (facts := store.get(entry, key)):
        links = matching_links((link.name for link in job.trial.links()), job.settings.links)
        track = Analysis(job.trial, method=method, links=links).track()
        facts = {"times": track.times.tolist(), "positions": track.positions.tolist()}
        store.put(entry, key, facts)
        store.save()
    return np.array(facts["times"]), np.array(facts["positions"])


def _our_measures(summary: Summary) -> list[float | None]:
    errors = summary.main_errors
    return [errors.path, errors.end, errors.timed] if errors else [None] * 3


def _notes(name: str, outcomes: list[_Outcome], ours: np.ndarray, theirs: np.ndarray) -> list[str]:
    we_have, they_have = np.isfinite(ours), np.isfinite(theirs)
    notes = []
    for lacking, other, missing in (
        (name, OURS, we_have[:, 0] & ~they_have[:, 0]),
        (OURS, name, they_have[:, 0] & ~we_have[:, 0]),
    ):
        if missing.any():
            notes.append(
                f"{lacking} has no track for {missing.sum()} trials that {other} tracked. They "
                f"are left out of the comparison, which may flatter {lacking}."
            )
    if untimed := int(np.sum(we_have[:, 2] & they_have[:, 0] & ~they_have[:, 2])):
        notes.append(
            f"{untimed} of {name}'s tracks have no timed error, since their times are not seconds "
            "on the trial's timeline."
        )
    problems = [f"{name}: {outcome.problem}" for outcome in outcomes if outcome.problem]
    return notes + problems[:MAX_PROBLEMS_NAMED]
