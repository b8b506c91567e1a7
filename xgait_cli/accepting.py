"""What `xgait accept` and `xgait judge --accept` do and say once a take is accepted."""

from rigs import XgaitError
from sessions.storage.overriding import Acceptance
from sessions.storage.writer import SessionWriter


def print_acceptance(acceptance: Acceptance) -> None:
    take = acceptance.take
    print(f"Accepted take {take.take} as {take.trial}.")
    for finding in take.verdict.findings:
        if finding.fatal:
            print(f"  Overridden: {finding.summary}")
    if acceptance.replaced:
        print(f"The take that it replaces is kept in {acceptance.replaced.folder}.")
    if take.pending:
        waiting = ", ".join(sorted(take.pending))
        print(f"Files of {waiting} are still to come. Resume the session to fetch them.")


def update_second_copy(session: SessionWriter) -> None:
    """Bring the second copy up to date. If its disk is away, the next recording run does."""
    try:
        session.back_up()
    except (XgaitError, OSError) as error:
        print(f"The second copy is behind until the session is resumed. {error}")
