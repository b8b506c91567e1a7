"""`xgait train`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import learning, options

app = typer.Typer()


@app.command()
def train(
    folders: options.Folders,
    out: Annotated[Path, learning.option("--out", "MODEL", "The folder for the model.")],
    task: learning.Task = None,
    source: Annotated[
        Path | None,
        learning.option("--from", "MODEL", "Adapt this model to a new person, room or layout."),
    ] = None,
    head_only: Annotated[
        bool, typer.Option("--head-only", help="With --from, change only a network's last layer.")
    ] = False,
    split: Annotated[
        str | None,
        learning.option("--split", "SPLIT", "What validation holds out. Default: the strictest."),
    ] = None,
    model: learning.Model = None,
    input_name: learning.Input = None,
    links: learning.Links = None,
    band: learning.Band = None,
    transform: learning.Transform = None,
    method: learning.Method = None,
    bins: learning.Bins = None,
    windows: learning.Windows = None,
    epochs: learning.Epochs = None,
    minutes: learning.Minutes = None,
    seed: learning.Seed = None,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    where: learning.Where = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model for 'xgait predict', or adapt one. Running it again resumes."""
    from xgait_proc.learning import request
    from xgait_proc.learning.evaluation.experiment import Experiment
    from xgait_proc.learning.models.names import is_own

    design = {"split": split, "input": input_name, "links": links, "band": band}
    design |= {"transform": transform, "method": method, "bins": bins, "windows": windows}
    # With --from, MODULE:NAME may still say where the code of the user's own model is.
    if source and model and not is_own(model):
        design["model"] = model
    if source and (fixed := [name for name, value in design.items() if value is not None]):
        raise typer.BadParameter(f"the model given with --from fixes --{fixed[0]}; leave it out")
    run = Experiment().changed(
        task=task,
        model=model,
        epochs=epochs,
        minutes=minutes,
        seed=seed,
        adapt="head" if head_only else None,
        where=learning.filters(user, path, day, where),
        **design,
    )
    if source:
        request.check_adaptable(source, folders, run, out)
        captures = None
    else:
        request.check_trainable(run)
        captures = request.checked_captures(folders, [run], out)
    makers = learning.own_models([run.model])

    learning.require_for_training([run.model])
    from xgait_proc.learning import train
    from xgait_proc.learning.data.features import RunContext

    with learning.progress_by_stage() as progress:
        context = RunContext(out, jobs, scheduler, progress, makers)
        if source:
            trained = train.adapt(source, folders, run, context)
        else:
            trained = train.train(folders, run, context, captures)
    card = trained.card
    counts = ", ".join(f"{name} {count}" for name, count in trained.data.class_counts.items())
    what = "simulated captures" if trained.data.simulated else "captures"
    print(f"Learnt from {what}: {counts}.")
    print(f"Model: {card.model}, on {card.input.name}, with {len(card.classes)} classes.")
    if card.validation_accuracy is not None:
        print(
            f"Validation by {card.validated_by}: {card.validation_accuracy:.1%}. "
            "For a score to report, use 'xgait evaluate'."
        )
    if card.no_motion_control is not None:
        print(f"The no-motion control scores {card.no_motion_control:.1%} on the same captures.")
    learning.warn(trained.data.problems, trained.warnings)
    print(f"Saved in {out}")
