"""`xgait demo`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.messages import print_message

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where the session and its results go.")
    ] = Path("xgait-demo"),
) -> None:
    """Record four walks on the simulated rig, track them and write a report."""
    from rigs import XgaitError

    if folder.is_file():
        raise XgaitError(f"{folder} is a file. Name a folder for the demo, or leave it out.")

    from acquire.coordinator.unattended import Unattended
    from sessions.plan import Plan
    from xgait_cli import wiring
    from xgait_cli.commands.process import run

    print("Starting the simulated laboratory.", flush=True)
    plan = Plan(users=(1,), paths=(4, 6), repetitions=2)
    operator = Unattended(print_message)
    wiring.collect("laboratory", plan, folder / "session", sim=True, operator=operator)

    from xgait_proc.batch.trial import Settings

    run([folder / "session"], Settings(folder / "results"))
