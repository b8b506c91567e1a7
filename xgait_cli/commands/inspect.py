"""`xgait inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import options
from xgait_cli.progress import progress_if_slow

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[
        Path, typer.Argument(help="A CSI log, WAV, radio capture, clip or record, or a folder.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    rate: options.Rate = None,
    channels: options.Channels = None,
    sample_format: options.SampleFormat = None,
) -> None:
    """Say what one recorded file holds, or summarise a folder."""
    import yaml

    from sessions.formats.describe import describe
    from sessions.formats.folder_summary import describe_folder
    from sessions.formats.wav import raw_layout
    from sessions.nearby import size_problem

    raw = raw_layout(rate, channels, sample_format)
    if file.is_dir():
        with progress_if_slow("Reading files") as progress:
            facts = describe_folder(file, raw, progress)
    else:
        facts = describe(file, raw)
        if problem := size_problem(file):
            facts["size_problem"] = problem
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    # YAML would quote the command line a second time, and it could not be pasted.
    line = facts.pop("import_with", None)
    style = None if file.is_dir() else False  # a folder's small tables take a line each
    text = yaml.safe_dump(
        facts, sort_keys=False, allow_unicode=True, width=200, default_flow_style=style
    )
    print(text, end="")
    if line:
        print(f"import_with: |\n  {line}")
