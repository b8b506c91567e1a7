"""`xgait process`: every chosen trial of a study to tracks, a table and a report."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rigs import XgaitError
from sessions.selection import EVERYTHING, Selection
from sessions.session import Session, open_study
from xgait_proc.analysis import check_link_choice
from xgait_proc.batch.parallel import map_items
from xgait_proc.batch.results import Results
from xgait_proc.batch.trial import Settings, TrialJob, failure, process_trial


def process_study(
    folders: Iterable[str | Path],
    settings: Settings,
    *,
    selection: Selection = EVERYTHING,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Results:
    """Process trials into `settings.out`. A bad trial is reported and the rest go on."""
    sessions = open_study(Path(folder).absolute() for folder in folders)
    check_out(settings.out, sessions)
    check_link_choice(settings.links, [link for s in sessions for link in s.rig.links()])
    settings = replace(settings, out=settings.out.absolute())
    work = [
        TrialJob(trial, session.name, session.name if len(sessions) > 1 else "", settings)
        for session, trial in selection.apply(sessions)
    ]
    settings.out.mkdir(parents=True, exist_ok=True)
    progress(0, len(work))
    crashed = partial(failure, reason="it crashed its worker, perhaps for want of memory")
    summaries = {}
    for index, summary in map_items(
        process_trial, work, on_crash=crashed, jobs=jobs, scheduler=scheduler
    ):
        summaries[index] = summary
        progress(len(summaries), len(work))
    ignored = {file: reason for session in sessions for file, reason in session.ignored.items()}
    return Results(settings, [(job, summaries[index]) for index, job in enumerate(work)], ignored)


def check_out(out: Path, sessions: list[Session]) -> None:
    for session in sessions:
        if out.resolve().is_relative_to(session.folder.resolve()):
            raise XgaitError(
                f"{out} is inside the session {session.folder}, which processing never changes. "
                "Give --out a folder outside it."
            )
