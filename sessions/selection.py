"""Choosing trials of a study by user, path and day."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rigs import XgaitError
from sessions.names import TrialId
from sessions.session import Session, Trial


@dataclass(frozen=True)
class Selection:
    """An empty field takes everything."""

    users: Collection[int] = ()
    tasks: Collection[int | str] = ()
    """Path numbers or activity names."""
    days: Collection[str] = ()

    def __contains__(self, name: TrialId) -> bool:
        return (
            (not self.users or name.user in self.users)
            and (not self.tasks or str(name.task) in {str(task).lower() for task in self.tasks})
            and (not self.days or name.day in {day.lower() for day in self.days})
        )

    def apply(self, sessions: Sequence[Session]) -> list[tuple[Session, Trial]]:
        """The chosen trials in order. Choosing none is an error that says what there is."""
        chosen = [(s, trial) for s in sessions for trial in s if trial.id in self]
        if chosen:
            return chosen
        folders = ", ".join(str(session.folder) for session in sessions)
        if names := [name for session in sessions for name in session.trials]:
            there: dict[str, Sequence[object]] = {
                "users": sorted({name.user for name in names}),
                "paths": list(dict.fromkeys(name.task for name in names)),
                "days": sorted({name.day for name in names if name.day}),
            }
            choices = "; ".join(f"{k} {', '.join(map(str, v))}" for k, v in there.items() if v)
            raise XgaitError(f"No trial in {folders} matches the selection. It has {choices}.")
        ignored = [
            f" {file} is ignored: {why}." for s in sessions for file, why in s.ignored.items()
        ]
        raise XgaitError(
            f"No trials in {folders}. Files are named like user1/wifi/user1-3-2-r1.dat."
            + "".join(ignored[:1])
        )


EVERYTHING = Selection()
