"""`xgait evaluate` and `xgait experiments`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import learning, options
from xgait_cli.progress import print_table

app = typer.Typer()

DIFFERENCES_PRINTED = 5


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
            "temporal, chronological, "
            "6:2:2 or cross-path; or audit, to set leaky protocols beside honest ones. "
            "Default: the strictest that the data supports.",
        ),
    ] = None,
    experiment: Annotated[
        str | None,
        learning.option("--experiment", "YAML", "A file, or a name from 'xgait experiments'."),
    ] = None,
    models: Annotated[
        list[str] | None,
        learning.option("--model", "NAME", f"{learning.MODEL_HELP} Repeat it to compare several."),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        learning.option(
            "--predictions", "CSV", "Score predictions made elsewhere on these folds. Repeatable."
        ),
    ] = None,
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
    strangers: Annotated[
        int | None,
        learning.option(
            "--strangers", "N", "Keep N people out of training, and count how often they are named."
        ),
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
    from xgait_proc.learning.evaluation.experiment import Experiment, load_experiment
    from xgait_proc.learning.request import checked_captures

    described = (load_experiment(experiment) if experiment else Experiment()).changed(
        task=task,
        split=split,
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
        strangers=strangers,
        shuffle_labels=shuffle_labels or None,
        where=learning.filters(user, path, day, where),
    )
    described = described.comparing({name: name for name in models or ()}, predictions or ())
    folders = folders or [Path(folder) for folder in described.data]
    captures = checked_captures(folders, [point.run for point in described.points()], out)
    makers = learning.own_models(point.run.model for point in described.points())

    learning.require_for_training(point.run.model for point in described.points())
    from xgait_proc.learning.data.features import RunContext
    from xgait_proc.learning.evaluation import results, tables
    from xgait_proc.learning.evaluation.output import evaluate_into_folder

    with learning.progress_by_stage() as progress:
        context = RunContext(out, jobs, scheduler, progress, makers)
        found = evaluate_into_folder(
            folders, described, context, figures=figures, captures=captures
        )
    learning.say(results.setting(found))
    table = tables.brief_summary(found.results)
    print_table(table.header, table.rows)
    if tables.is_audit(found.results):
        learning.say([f"{tables.AUDIT_NOTE} Chance is {found.headline.scores.chance:.1%}."])
    elif len(differences := list(found.differences.rows)) <= DIFFERENCES_PRINTED:
        learning.say(
            f"{run} against {other}: {gain} points, paired 95% interval {interval}."
            for run, other, gain, interval in differences
        )
    learning.warn(found.problems, found.warnings)
    learning.say(found.findings)
    print(f"Report: {out / 'report.html'}")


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
