"""What the session around a single file knows of it."""

from pathlib import Path

from rigs import XgaitError
from sessions.listing import sessions_around
from sessions.names import parse_stream, parse_trial
from sessions.session import Trial, open_session


def trials_near(file: Path) -> list[Trial]:
    """Return the trials that a file is named for, in the nearest session that has a rig."""
    stream = parse_stream(file.stem)
    name = str(stream[0] if stream else parse_trial(file.stem) or "")
    homes = sessions_around(file.absolute().parent)[:1] if name else []
    try:
        sessions = [open_session(home) for home in homes]
    except XgaitError:
        return []  # a file can be read whatever is wrong with the rig beside it
    return [t for session in sessions if session.has_rig for t in session if str(t.id) == name]


def size_problem(file: Path) -> str | None:
    """Say so if a session's file is not of the size that its record gives."""
    return next(filter(None, (trial.size_problem(file) for trial in trials_near(file))), None)
