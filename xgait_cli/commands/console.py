"""`xgait console`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.options import SshConfig

app = typer.Typer()


@app.command()
def console(
    rig: Annotated[
        str | None, typer.Argument(metavar="[RIG]", help="A rig file or a bundled rig's name.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(help="What to record.")] = None,
    out: Annotated[Path | None, typer.Option(help="The session's folder.")] = None,
    sim: Annotated[bool, typer.Option("--sim", help="Record on the simulated rig.")] = False,
    second_copy: Annotated[
        Path | None, typer.Option(help="Keep a verified copy here too, from now on.")
    ] = None,
    ssh_config: SshConfig = None,
) -> None:
    """Run a collection from the keyboard.

    It asks for whatever is left out. To resume a session, --out is enough.
    """
    from rigs import load_rig
    from sessions.plan import load_plan

    if rig:  # A mistake in either file is reported before any screen opens.
        loaded = load_rig(rig)
        if plan:
            load_plan(plan, loaded)
    # Textual reads these on import. Both shorten the wait between a key and its answer.
    os.environ.setdefault("ESCDELAY", "20")
    os.environ.setdefault("TEXTUAL_FPS", "200")
    from xgait_cli.console import run_console

    run_console(rig, plan, out, sim, second_copy)
