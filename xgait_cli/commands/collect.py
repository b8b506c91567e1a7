"""`xgait collect`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.messages import print_message
from xgait_cli.options import SshConfig

app = typer.Typer()


def _ask(request: str) -> bool:
    """Ask for a changeover to be done, and return whether it was."""
    # Without a terminal nobody can confirm, and going on would mislabel the trials.
    if not sys.stdin.isatty():
        return False
    print(f"{request} Then press Enter.", flush=True)
    return bool(sys.stdin.readline())


@app.command()
def collect(
    rig: Annotated[str, typer.Argument(metavar="RIG", help="A rig file or a bundled rig's name.")],
    plan: Annotated[Path, typer.Option(help="What to record.")],
    out: Annotated[Path, typer.Option(help="The session's folder.")],
    sim: Annotated[bool, typer.Option("--sim", help="Record on the simulated rig.")] = False,
    second_copy: Annotated[
        Path | None, typer.Option(help="Keep a verified copy here too, from now on.")
    ] = None,
    retakes: Annotated[int, typer.Option(min=0, help="Further tries of a failed trial.")] = 2,
    patience: Annotated[
        float, typer.Option(min=0, help="Seconds to wait for a device that is out of order.")
    ] = 30,
    seed: Annotated[int | None, typer.Option(help="Of a new session's simulated world.")] = None,
    speed: Annotated[
        float, typer.Option(min=0.1, max=100, help="Run the simulated clock this much faster.")
    ] = 1,
    ssh_config: SshConfig = None,
) -> None:
    """Record a plan hands-free. Running it again resumes."""
    if not sim and (seed is not None or speed != 1):
        raise typer.BadParameter("--seed and --speed need --sim")

    from acquire.coordinator.unattended import Unattended
    from xgait_cli import wiring

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    operator = Unattended(
        say=print_message,
        confirm=(lambda request: True) if sim else _ask,
        retakes=retakes,
        patience_s=patience,
    )
    try:
        state = wiring.collect(
            rig,
            plan,
            out,
            sim=sim,
            seed=seed,
            speed=speed,
            second_copy=second_copy,
            operator=operator,
        )
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command again to resume.", err=True)
        raise typer.Exit(130) from None
    trials = "simulated trials" if sim else "trials"
    print(f"Recorded {state.done} of {state.total} {trials} in {out}.")
