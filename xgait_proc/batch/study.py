"""`xgait process`: every chosen trial of a study to tracks, a table and a report."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rigs import XgaitError
from sessions.selection import EVERYTHING, Selection
from sessions.session import Session
from xgait_proc.batch.diagnosis import diagnose
from xgait_proc.batch.options import Rival
from xgait_proc.batch.parallel import map_items
from xgait_proc.batch.request import open_request
from xgait_proc.batch.results import Results
from xgait_proc.batch.rivals import find_track_files, score_rivals
from xgait_proc.batch.track_files import TrackFiles
from xgait_proc.batch.trial import TRACKS_FOLDER, Settings, failure, process_trial
from xgait_proc.derived.folder import DerivedFolder, open_derived

CRASHED = "it crashed its worker, perhaps for want of memory"


def process_study(
    folders: Iterable[str | Path | Session],
    settings: Settings,
    *,
    selection: Selection = EVERYTHING,
    rivals: Sequence[Rival] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    report: Callable[[Results, DerivedFolder], object] = lambda results, folder: None,
) -> Results:
    """Process trials into `settings.out`. A bad trial is reported and the rest go on.

    :param rivals: other trackers to score beside ours.
    :param report: writes the table and the report, while the folder is still locked.
    """
    sessions = open_request(folders, settings.out, settings.links, selection)
    settings = replace(settings, out=settings.out.absolute())
    files = TrackFiles(sessions, selection.apply(sessions), settings)
    work = files.jobs
    rival_files = find_track_files(rivals, work)
    steps = len(work) * (1 + len(rivals) + (1 if settings.arrays else 0))
    summaries = {}
    tracks = {}
    with open_derived(settings.out, "process", files.people) as folder:
        files.prepare(folder)
        progress(0, steps)
        for index, outcome in map_items(
            process_trial, work, on_crash=lambda _: failure(CRASHED), jobs=jobs, scheduler=scheduler
        ):
            job = work[index]
            files.write(folder, job, outcome.tracks)
            summaries[index] = outcome.summary
            if TRACKS_FOLDER in outcome.tracks:
                tracks[job.name] = outcome.tracks[TRACKS_FOLDER]
            progress(len(summaries), steps)
        rows = [(job, summaries[index]) for index, job in enumerate(work)]
        ignored = {file: reason for session in sessions for file, reason in session.ignored.items()}
        results = Results(settings, rows, ignored, tracks, diagnose(rows))
        if rivals:
            compared = score_rivals(
                rivals,
                rival_files,
                rows,
                progress=lambda done: progress(len(work) + done, steps),
                jobs=jobs,
                scheduler=scheduler,
            )
            results = replace(results, rivals=compared)
        for number, job in enumerate(work if settings.arrays else (), 1):
            with suppress(XgaitError):  # The trial's row says why it cannot be read.
                files.write_arrays(folder, job)
            progress(steps - len(work) + number, steps)
        report(results, folder)
    return results
