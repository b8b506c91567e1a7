"""`xgait verify`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.progress import progress_if_slow

app = typer.Typer()


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A session or an export.")],
) -> None:
    """Check every recorded file against its checksum."""
    from sessions.storage.verify import verify as verify_session

    with progress_if_slow("Checking files") as progress:
        found = verify_session(folder, progress)
    for pending in found.pending:
        print(f"pending: {pending}")
    if found.overridden:
        print(f"accepted by the operator: {found.overridden} of the trials")
    if found.logs:
        print(f"logs: {found.logs}, which have no checksums")
    if found.second_copy:
        print(f"second copy: {found.second_copy}")
    for problem in found.problems:
        typer.echo(problem, err=True)
    outcome = f"FAILED, problems: {len(found.problems)}" if found.problems else "OK"
    print(
        f"{outcome}. Trials: {found.trials}, rejected takes: {found.rejected}, "
        f"files checked: {found.files} ({found.size / 1e6:.1f} MB), pending: {len(found.pending)}."
    )
    raise typer.Exit(1 if found.problems else 0)
