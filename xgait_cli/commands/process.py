"""`xgait process` and `xgait reproduce`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from xgait_cli import options
from xgait_cli.messages import print_message
from xgait_cli.progress import print_table, progress_bar, steps_then_notice

if TYPE_CHECKING:
    from sessions.session import Session
    from xgait_proc.batch.results import Results
    from xgait_proc.batch.trial import Settings

app = typer.Typer()


@app.command()
def process(
    folders: options.Folders,
    out: options.Out,
    links: options.Links = "all",
    method: options.MethodName = "default",
    reassigned: Annotated[
        bool, typer.Option("--reassigned", help="Use reassigned spectrograms, not plain ones.")
    ] = False,
    pin_end: Annotated[
        bool, typer.Option("--pin-end", help="Also write tracks that end on the marker, as labels.")
    ] = False,
    find_start: Annotated[
        bool, typer.Option("--find-start", help="Ignore the start markers, and find each start.")
    ] = False,
    link_sweep: Annotated[
        bool, typer.Option("--link-sweep", help="Also score every number of links.")
    ] = False,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FOLDER",
            help="Score FOLDER/<trial>.csv (t,x,y), or the method paper, beside ours. Repeatable.",
        ),
    ] = None,
    arrays: Annotated[
        str,
        typer.Option(
            metavar="FORMAT",
            help="Also write each trial's CSI, spectra, track, truth and labels: npz or mat.",
            show_default=False,
        ),
    ] = "",
    figures: options.Figures = False,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Turn recordings into tracks and a report. Running it again resumes."""
    from rigs import XgaitError
    from sessions.selection import Selection
    from xgait_proc.batch.options import parse_array_kinds, parse_rivals
    from xgait_proc.batch.request import open_request
    from xgait_proc.method import find_method

    rivals = parse_rivals(compare or (), out)
    kinds = parse_array_kinds(arrays)
    chosen = find_method(method).with_spectrograms(reassigned=reassigned)
    if find_start and chosen.tracker == "ridge":
        raise XgaitError("The paper method needs markers. Leave out --find-start or --method.")
    selection = Selection(user or (), path or (), day or ())
    sessions = open_request(folders, out, links, selection)

    from xgait_proc.batch.trial import Settings

    settings = Settings(out, chosen, links, pin_end, link_sweep, kinds, find_start)
    run(
        sessions,
        settings,
        figures=figures,
        selection=selection,
        rivals=rivals,
        jobs=jobs,
        scheduler=scheduler,
    )


@app.command()
def reproduce(
    folders: options.Folders,
    out: options.Out,
    method: options.MethodName = "default",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run the XGait paper's tracking evaluation on its download."""
    from xgait_proc.batch.request import open_request
    from xgait_proc.method import find_method

    chosen = find_method(method)
    sessions = open_request(folders, out)

    from xgait_proc.batch.paper_comparison import METRIC, SUBSET, beside_published
    from xgait_proc.batch.trial import Settings

    results = run(sessions, Settings(out, chosen), selection=SUBSET, jobs=jobs, scheduler=scheduler)
    table = beside_published(results)
    print_table(table.header, table.rows)
    print_message(METRIC)


def run(
    folders: "Sequence[Path | Session]", settings: "Settings", *, figures: bool = False, **how: Any
) -> "Results":
    """Process, write the report and say how it went."""
    from rigs import XgaitError
    from xgait_cli.first_run import tracker_compiled_aside
    from xgait_proc.batch.study import process_study
    from xgait_proc.report.causes import problems
    from xgait_proc.report.comparison import COMPARISON_NOTE
    from xgait_proc.report.tracking import REPORT_FILE, headlines, write_report

    with (
        steps_then_notice("Processing", "Writing the report", progress_bar) as progress,
        tracker_compiled_aside(how.get("jobs")),
    ):
        report = partial(write_report, figures=figures)
        results = process_study(folders, settings, progress=progress, report=report, **how)
    for cause in problems(results):
        print_message(str(cause), err=True)
    for found in results.diagnoses:
        print_message(f"\nLikely cause in {found.session}: {found}\n", err=True)
    if results.rivals:
        table = results.rivals.comparison.table
        if table.rows:
            print_table(table.header, table.rows)
            print_message(COMPARISON_NOTE)
        for note in results.rivals.notes:
            print_message(note, err=True)
    counts = ", ".join(f"{name}: {value}" for name, value in headlines(results).items())
    print_message(f"Simulated {counts}" if results.simulated else counts)
    print(f"Report: {results.settings.out / REPORT_FILE}")
    if not all(job.trial.has_rig for job, _ in results.rows):
        print_message(
            "Without a rig, recordings are checked and not tracked. Import them with --rig."
        )
    if not any(summary.links or summary.trusted for _, summary in results.rows):
        raise XgaitError("No trial had a usable recording. The reasons are above.")
    return results
