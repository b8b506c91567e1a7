"""`xgait judge`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.options import Jobs

REASON = "It passes the checks as they are now set."

app = typer.Typer()


@app.command()
def judge(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The session.")],
    rig: Annotated[
        str | None,
        typer.Option(
            "--rig",
            metavar="RIG",
            help="The rig whose 'quality' section to use. Default: the session's latest.",
        ),
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Accept takes that now pass, for trials without one.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Run the checks again on stored takes. Nothing changes without --accept."""
    from rigs import XgaitError, load_rig
    from sessions import layout
    from sessions.logs.run_log import session_log
    from sessions.storage.history import read_history
    from sessions.storage.overriding import accept_take
    from sessions.storage.writer import SessionWriter, stored_setup
    from xgait_cli.accepting import print_acceptance, update_second_copy
    from xgait_cli.progress import progress_bar

    stored_rig, _ = stored_setup(folder)
    quality = (load_rig(rig) if rig else stored_rig).quality
    with ExitStack() as stack:
        session = stack.enter_context(SessionWriter(folder)) if accept else None
        if session:
            stack.enter_context(session_log(folder / layout.LOGS_FOLDER, "judge"))
        # No check had a say in a take that was replaced, marked bad, abandoned or never cued.
        takes = [
            take
            for take in read_history(folder)
            if take.outcome in ("accepted", "failed") and take.duration_s
        ]

        from xgait_cli.judging import describe, judge_again, worth_accepting

        with progress_bar("Judging") as progress:
            judgements = judge_again(folder, takes, quality, progress, jobs)
        for line in describe(judgements):
            print(line)
        passing = [each for each in judgements if each.passes]
        gained = sum(1 for each in passing if not each.take.counts)
        lost = sum(1 for each in judgements if each.take.counts and not each.verdict.passed)
        print(
            f"Takes judged: {len(takes)}, passing: {len(passing)}. "
            f"Failed but now passing: {gained}. Accepted but failing: {lost}."
        )
        candidates = worth_accepting(judgements)
        if not session:
            if candidates:
                print(f"Nothing was changed. --accept would accept {len(candidates)} of them.")
            return
        for take in candidates:
            try:
                print_acceptance(accept_take(session, take.trial, take.take, REASON))
            except XgaitError as refusal:
                print(f"{take.trial} is not accepted. {refusal}")
        update_second_copy(session)
