"""`xgait inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A CSI log, WAV, radio capture, clip or record.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what one recorded file holds."""
    import yaml

    from sessions.formats.describe import describe

    facts = describe(file)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        print(yaml.safe_dump(facts, sort_keys=False, allow_unicode=True, width=200), end="")
