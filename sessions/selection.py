"""Choosing trials of a study by user, path and day."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from rigs import XgaitError
from sessions.formats.labels_csv import person_key
from sessions.names import TrialId
from sessions.session import Session, Trial


def matches(value: object, wanted: Iterable[object]) -> bool:
    """Tell whether a label's value is among those that a user asked for.

    Case, surrounding spaces and leading zeros do not matter, and `3` and `user3` are the same.
    """
    return value is not None and person_key(str(value)) in {person_key(str(v)) for v in wanted}


@dataclass(frozen=True)
class Selection:
    """The trials that `--user`, `--path` and `--day` choose. An empty field takes everything."""

    users: Collection[int] = ()
    tasks: Collection[int | str] = ()
    """Path numbers or activity names."""
    days: Collection[str] = ()

    def __contains__(self, name: TrialId) -> bool:
        fields = [(name.user, self.users), (name.task, self.tasks), (name.day, self.days)]
        return all(matches(value, wanted) for value, wanted in fields if wanted)

    def apply(self, sessions: Sequence[Session]) -> list[tuple[Session, Trial]]:
        """Return the chosen trials in order. Choosing none is an error that says what there is."""
        chosen = [(session, trial) for session in sessions for trial in session if trial.id in self]
        if not chosen:
            raise XgaitError(_why_nothing_matches(sessions))
        return chosen


def _why_nothing_matches(sessions: Sequence[Session]) -> str:
    folders = ", ".join(str(session.folder) for session in sessions)
    names = [name for session in sessions for name in session.trials]
    if not names:
        message = f"No trials in {folders}. Files are named like user1/wifi/user1-3-2-r1.dat."
        for session in sessions:
            for file, reason in session.ignored.items():
                return f"{message} {file} is ignored: {reason}."
        return message
    present: dict[str, Sequence[object]] = {
        "users": sorted({name.user for name in names}),
        "paths": list(dict.fromkeys(name.task for name in names)),
        "days": sorted({name.day for name in names if name.day}),
    }
    choices = [
        f"{kind} {', '.join(map(str, values))}" for kind, values in present.items() if values
    ]
    return f"No trial in {folders} matches the selection. It has {'; '.join(choices)}."


EVERYTHING = Selection()
