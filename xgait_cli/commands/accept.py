"""`xgait accept`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def accept(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The session.")],
    take: Annotated[
        str, typer.Argument(metavar="TAKE", help="A folder's name under DIR/rejected.")
    ],
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why the take is good. Its record keeps this.")
    ],
) -> None:
    """Keep a failed take. Its findings stay on record, and no file is lost."""
    from sessions import layout
    from sessions.logs.run_log import session_log
    from sessions.storage.overriding import accept_take, find_take
    from sessions.storage.writer import SessionWriter
    from xgait_cli.accepting import print_acceptance, update_second_copy

    with SessionWriter(folder) as session, session_log(folder / layout.LOGS_FOLDER, "accept"):
        found = find_take(session, take)
        print_acceptance(accept_take(session, found.trial, found.take, reason))
        update_second_copy(session)
