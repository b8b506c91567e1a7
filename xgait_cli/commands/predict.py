"""`xgait predict`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import learning, options
from xgait_cli.progress import print_table

app = typer.Typer()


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
    same_person: Annotated[
        bool, typer.Option("--same-person", help="Pool the captures, which are of one person.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    code: Annotated[
        str | None,
        learning.option("--model", "MODULE:NAME", "The code of your own model, if it has moved."),
    ] = None,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    jobs: options.Jobs = None,
) -> None:
    """Name the walker or the activity in new trials, with a confidence, or answer 'unknown'."""
    import json
    from dataclasses import asdict

    from xgait_proc.learning import request
    from xgait_proc.learning.data.captures import captures_at, select
    from xgait_proc.learning.models.own.maker import NamedMaker

    request.check_is_model(model)
    captures = select(captures_at(paths), learning.filters(user, path, day, None))
    maker = NamedMaker(code) if code else None

    learning.require_modules("safetensors")
    from xgait_proc.learning import predict
    from xgait_proc.learning.model_files import load_saved

    saved = load_saved(model, maker=maker)
    with learning.progress_by_stage() as progress:
        found = predict.predict(
            saved,
            captures,
            min_confidence=min_confidence,
            closed_set=closed_set,
            same_person=same_person,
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
