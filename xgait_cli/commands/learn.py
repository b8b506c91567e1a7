"""`xgait evaluate`, `train`, `predict` and `experiments`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from xgait_cli import options
from xgait_cli.progress import print_table, progress_bar

app = typer.Typer()

PROBLEMS_PRINTED = 5


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Text = str | None
Task = Annotated[Text, _option("--task", "TASK", "user, activity, user+activity or another label.")]
Model = Annotated[
    Text,
    _option("--model", "NAME", "default, m1 to m5, logistic, nearest, or a CNN: femto to kilo."),
]
Input = Annotated[
    Text,
    _option("--input", "NAME", "doppler, ppvp, body-ppvp, csi or fr3. Default: what suits."),
]
Links = Annotated[
    Text, _option("--links", "LINKS", "wifi, acoustic, fr3, or as in wifi/r1,wifi/r3.")
]
Band = Annotated[float | None, _option("--band", "GHZ", "One FR3 band. Default: all.")]
Transform = Annotated[Text, _option("--transform", "NAME", "Of CSI, such as amplitude or doppler.")]
Method = Annotated[Text, _option("--method", "NAME", "Of spectra and tracks: default or paper.")]
Bins = Annotated[int | None, _option("--bins", "N", "Pool inputs to at most this many bins.")]
Windows = Annotated[int | None, _option("--windows", "N", "Cut each capture into N windows.")]
Epochs = Annotated[int | None, _option("--epochs", "N", "A network's most epochs.")]
Minutes = Annotated[float | None, _option("--minutes", "M", "Stop each network after this long.")]
Seed = Annotated[int | None, _option("--seed", "N", "Of splits and training. Default: 0.")]
Where = Annotated[
    list[str] | None, _option("--where", "LABEL=VALUE", "Only these captures. Repeatable.")
]


@app.command()
def evaluate(
    out: options.Out,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="DIR...", help="Sessions, folders with labels.csv, or their parent."
        ),
    ] = None,
    task: Task = None,
    split: Annotated[
        Text,
        _option(
            "--split",
            "SPLIT",
            "What to hold out: capture, round, session, user, path, room, layout or another label; "
            "temporal, 6:2:2 or cross-path; or audit, to set leaky protocols beside honest ones. "
            "Default: the strictest that the data supports.",
        ),
    ] = None,
    experiment: Annotated[
        Text, _option("--experiment", "YAML", "A file, or a name from 'xgait experiments'.")
    ] = None,
    model: Model = None,
    input_name: Input = None,
    collapse: Annotated[
        Text, _option("--collapse", "LABEL", "Score by a coarser label: activity, kind, ...")
    ] = None,
    links: Links = None,
    band: Band = None,
    transform: Transform = None,
    method: Method = None,
    bins: Bins = None,
    windows: Windows = None,
    epochs: Epochs = None,
    minutes: Minutes = None,
    seed: Seed = None,
    seeds: Annotated[
        int | None, _option("--seeds", "N", "Repeat with N seeds. Default: 1.")
    ] = None,
    shuffle_labels: Annotated[
        bool, typer.Option("--shuffle-labels", help="The control that must score at chance.")
    ] = False,
    figures: options.Figures = False,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    where: Where = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score recognition with no capture on both sides of a split. Running it again resumes."""
    _require_torch()
    from xgait_proc.learning.data.features import RunContext
    from xgait_proc.learning.evaluation import evaluate, results
    from xgait_proc.learning.evaluation.experiment import Experiment, load_experiment
    from xgait_proc.learning.evaluation.report import write_report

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
        where=_filters(user, path, day, where),
    )
    with _stages() as progress:
        found = evaluate.evaluate(
            folders or [], described, RunContext(out, jobs, scheduler, progress)
        )
    results.write_results(found, out)
    report = write_report(found, out, figures=figures)
    print(*results.setting(found), sep="\n")
    table = results.summary(found)
    print_table(table.header, table.rows)
    _warn(found.problems, found.warnings)
    print(*found.findings, f"Report: {report}", sep="\n")


@app.command()
def train(
    folders: options.Folders,
    out: Annotated[Path, _option("--out", "MODEL", "The folder for the model.")],
    task: Task = None,
    source: Annotated[
        Path | None, _option("--from", "MODEL", "Adapt this model to a new person, room or layout.")
    ] = None,
    head_only: Annotated[
        bool, typer.Option("--head-only", help="With --from, change only a network's last layer.")
    ] = False,
    split: Annotated[
        Text, _option("--split", "SPLIT", "What validation holds out. Default: the strictest.")
    ] = None,
    model: Model = None,
    input_name: Input = None,
    links: Links = None,
    band: Band = None,
    transform: Transform = None,
    method: Method = None,
    bins: Bins = None,
    windows: Windows = None,
    epochs: Epochs = None,
    minutes: Minutes = None,
    seed: Seed = None,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    where: Where = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model for 'xgait predict', or adapt one. Running it again resumes."""
    _require_torch()
    from xgait_proc.learning import train
    from xgait_proc.learning.data.features import RunContext
    from xgait_proc.learning.evaluation.experiment import Experiment

    design = {"split": split, "model": model, "input": input_name, "links": links, "band": band}
    design |= {"transform": transform, "method": method, "bins": bins, "windows": windows}
    if source and (fixed := [name for name, value in design.items() if value is not None]):
        raise typer.BadParameter(f"the model given with --from fixes --{fixed[0]}; leave it out")
    run = Experiment().changed(
        task=task,
        epochs=epochs,
        minutes=minutes,
        seed=seed,
        adapt="head" if head_only else None,
        where=_filters(user, path, day, where),
        **design,
    )
    with _stages() as progress:
        place = RunContext(out, jobs, scheduler, progress)
        trained = (
            train.adapt(source, folders, run, place) if source else train.train(folders, run, place)
        )
    card = trained.card
    counts = ", ".join(f"{name} {count}" for name, count in trained.data.class_counts.items())
    print(f"Learnt from {'simulated ' * trained.data.simulated}captures: {counts}.")
    print(f"Model: {card.model}, on {card.input.name}, with {len(card.classes)} classes.")
    if card.validation_accuracy is not None:
        print(
            f"Validation by {card.validated_by}: {card.validation_accuracy:.1%}. "
            "For a score to report, use 'xgait evaluate'."
        )
    _warn(trained.data.problems, trained.warnings)
    print(f"Saved in {out}")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from 'xgait train'.")],
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")
    ],
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, metavar="P", help="Answer 'unknown' below this.")
    ] = 0.5,
    closed_set: Annotated[
        bool, typer.Option("--closed-set", help="Always name the likeliest class.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    jobs: options.Jobs = None,
) -> None:
    """Name the walker or the activity in new trials, with a confidence, or answer 'unknown'."""
    import json
    from dataclasses import asdict

    _require_torch()
    from xgait_proc.learning import predict
    from xgait_proc.learning.data.captures import captures_at, select
    from xgait_proc.learning.model_files import load_saved

    saved = load_saved(model)
    captures = select(captures_at(paths), _filters(user, path, day, None))
    with _stages() as progress:
        found = predict.predict(
            saved,
            captures,
            min_confidence=min_confidence,
            closed_set=closed_set,
            jobs=jobs,
            progress=progress,
        )
    if as_json:
        print(json.dumps([asdict(each) for each in found], indent=1))
        return
    rows = (
        [
            p.capture,
            p.answer,
            p.likeliest or "",
            f"{p.confidence:.0%}" if p.confidence else "",
            p.note,
        ]
        for p in found
    )
    print_table(["capture", saved.card.task, "likeliest", "confidence", "note"], rows)


@app.command()
def experiments(
    name: Annotated[Text, typer.Argument(help="Print this one, to save and edit.")] = None,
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


def _require_torch() -> None:
    from rigs import import_extra

    for module in ("safetensors", "torch"):
        import_extra(module, "train")


def _filters(
    users: list[int] | None,
    paths: list[str] | None,
    days: list[str] | None,
    where: list[str] | None,
) -> dict[str, list[str]]:
    pairs = [("user", str(user)) for user in users or ()] + [("day", day) for day in days or ()]
    pairs += [("path" if path.isdecimal() else "activity", path) for path in paths or ()]
    for text in where or ():
        label, equals, value = text.partition("=")
        if not equals:
            raise typer.BadParameter(f"'{text}' is not LABEL=VALUE, such as room=home")
        pairs.append((label.strip().lower(), value.strip()))
    return {label: [value for key, value in pairs if key == label] for label, _ in pairs}


@contextmanager
def _stages() -> Iterator[Callable[[str, int, int], None]]:
    """A progress bar for whichever stage is running."""
    bars: dict[str, Callable[[int, int], None]] = {}
    with ExitStack() as stack:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                stack.close()
                bars.clear()
                bars[stage] = stack.enter_context(progress_bar(stage))
            bars[stage](done, total)

        yield show


def _warn(problems: Mapping[str, str], warnings: Sequence[str]) -> None:
    for capture, problem in list(problems.items())[:PROBLEMS_PRINTED]:
        typer.echo(f"{capture}: {problem}", err=True)
    if len(problems) > PROBLEMS_PRINTED:
        typer.echo(f"{len(problems) - PROBLEMS_PRINTED} more captures have problems.", err=True)
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)
