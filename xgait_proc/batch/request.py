"""Opens what a run is to read, and refuses a mistake before anything heavy is imported."""

from collections.abc import Iterable
from pathlib import Path

from rigs import XgaitError
from sessions.selection import EVERYTHING, Selection
from sessions.session import Session, open_study
from xgait_proc.links import ALL, choose_links


def open_request(
    study: Iterable[str | Path | Session],
    out: Path,
    links: str = ALL,
    selection: Selection = EVERYTHING,
) -> list[Session]:
    """Return the sessions in these folders, if they have the links and the trials that are wanted.

    :param study: folders, or the sessions that an earlier call has returned.
    """
    given = list(study)
    sessions = [each for each in given if isinstance(each, Session)]
    sessions += open_study(Path(each).absolute() for each in given if not isinstance(each, Session))
    if out.is_file():
        raise XgaitError(f"{out} is a file. Give --out a folder.")
    for session in sessions:
        if out.resolve().is_relative_to(session.folder.resolve()):
            raise XgaitError(
                f"{out} is inside the session {session.folder}, which processing never changes. "
                "Give --out a folder outside it."
            )
    choose_links((name for session in sessions for name in session.link_names()), links)
    selection.apply(sessions)
    return sessions
