"""`xgait evaluate` and `xgait experiments`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import learning, options
from xgait_cli.progress import print_table

app = typer.Typer()


@app.command()
def evaluate(
    out: options.Out,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="DIR...", help="Sessions, folders with labels.csv, or their parent."
        ),
    ] = None,
    task: learning.Task = None,
    split: Annotated[
        str | None,
        learning.option(
            "--split",
            "SPLIT",
            "What to hold out: capture, round, session, user, path, room, layout or another label; "
            "temporal, 6:2:2 or cross-path; or audit, to set leaky protocols beside honest ones. "
            "Default: the strictest that the data supports.",
        ),
    ] = None,
    experiment: Annotated[
        str | None,
        learning.option("--experiment", "YAML", "A file, or a name from 'xgait experiments'."),
    ] = None,
    model: learning.Model = None,
    input_name: learning.Input = None,
    collapse: Annotated[
        str | None,
        learning.option("--collapse", "LABEL", "Score by a coarser label: activity, kind, ..."),
    ] = None,
    links: learning.Links = None,
    band: learning.Band = None,
    transform: learning.Transform = None,
    method: learning.Method = None,
    bins: learning.Bins = None,
    windows: learning.Windows = None,
    epochs: learning.Epochs = None,
    minutes: learning.Minutes = None,
    seed: learning.Seed = None,
    seeds: Annotated[
        int | None, learning.option("--seeds", "N", "Repeat with N seeds. Default: 1.")
    ] = None,
    shuffle_labels: Annotated[
        bool, typer.Option("--shuffle-labels", help="The control that must score at chance.")
    ] = False,
    figures: options.Figures = False,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    where: learning.Where = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score recognition with no take on both sides of a split. Running it again resumes."""
    from rigs import XgaitError
    from xgait_proc.learning.evaluation.experiment import Experiment, load_experiment

    described = (load_experiment(experiment) if experiment else Experiment()).changed(
        task=task,
        split=split,
        model=model,
        input=input_name,
        collapse=collapse,
        links=links,
        band=band,
        transform=transform,
        method=method,
        bins=bins,
        windows=windows,
        epochs=epochs,
        minutes=minutes,
        seed=seed,
        seeds=seeds,
        shuffle_labels=shuffle_labels or None,
        where=learning.filters(user, path, day, where),
    )
    for point in described.points():
        point.run.checked_task()
    folders = folders or [Path(folder) for folder in described.data]
    if not folders:
        raise XgaitError("Name the data: a session, a folder of sessions or one with labels.csv.")
    learning.check_exist(folders)

    learning.require_modules("safetensors", "sklearn")
    from xgait_proc.learning.data.features import RunContext
    from xgait_proc.learning.evaluation import results
    from xgait_proc.learning.evaluation.output import evaluate_into_folder

    with learning.progress_by_stage() as progress:
        context = RunContext(out, jobs, scheduler, progress)
        found = evaluate_into_folder(folders, described, context, figures=figures)
    print(*results.setting(found), sep="\n")
    table = results.summary(found)
    print_table(table.header, table.rows)
    learning.warn(found.problems, found.warnings)
    print(*found.findings, f"Report: {out / 'report.html'}", sep="\n")


@app.command()
def experiments(
    name: Annotated[str | None, typer.Argument(help="Print this one, to save and edit.")] = None,
) -> None:
    """List the bundled experiments, and the calibration plans for 'train --from'."""
    from xgait_proc.learning.evaluation.experiment import (
        EXPERIMENTS,
        PLANS,
        bundled,
        bundled_file,
        load_experiment,
    )

    if name:
        print(bundled_file(name, EXPERIMENTS, PLANS).read_text(), end="")
        return
    described = [
        [key, load_experiment(str(f)).description] for key, f in bundled(EXPERIMENTS).items()
    ]
    print_table(["experiment", "what it asks"], described)
    print(f"Calibration plans: {', '.join(bundled(PLANS))}.")
