"""`xgait withdraw`: one participant's traces in a study, its copies and what was made from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rigs import XgaitError
from sessions import layout
from sessions.people.consent import read_withdrawals
from sessions.people.withdrawal import Traces, erase, find_traces
from sessions.session import MAX_STUDY_DEPTH, Session, open_session, open_study
from sessions.storage.writer import SessionWriter, read_info
from xgait_proc.withdrawal.derived import describe_again, find_derived, is_export

Elsewhere = Callable[[Traces], list[Path]]
"""Finds more in a session's folder than `sessions` knows of: the simulated nodes' disks."""


@dataclass
class Findings:
    """What would go. Nothing does until `carry_out`."""

    user: int
    sessions: list[Traces] = field(default_factory=list)
    derived: list[Traces] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    """Second copies that are out of reach. The withdrawal is not complete while there are any."""
    notes: list[str] = field(default_factory=list)
    """Other places that may hold something."""

    @property
    def unreached(self) -> list[str]:
        own = [line for traces in (*self.sessions, *self.derived) for line in traces.unreached]
        return self.missed + own + self.notes

    def carry_out(self) -> None:
        for traces in self.sessions:
            erase(traces, self.user)
        for traces in self.derived:
            traces.delete()
            if is_export(traces.folder):
                describe_again(traces.folder, self.user)


@contextmanager
def open_withdrawal(
    folders: Iterable[Path], user: int, results: Sequence[Path], elsewhere: Elsewhere
) -> Iterator[Findings]:
    """Find a user's traces, and keep anyone from recording into these sessions meanwhile."""
    found, folders = Findings(user), [folder.resolve() for folder in folders]
    results = [folder.resolve() for folder in results]
    exported = [out for out in results if is_export(out) and any(out.glob("**/user*/*/"))]
    with ExitStack() as stack:
        places = dict.fromkeys(home for top in (*folders, *exported) for home in _homes(top))
        for folder in list(places):
            if (folder / layout.SESSION_FILE).exists():
                stack.enter_context(SessionWriter(folder))
                places |= dict.fromkeys(_second_copy(folder, found))
        sessions = [open_session(folder) for folder in places]
        found.sessions = [find_traces(session, user) for session in sessions]
        for traces in found.sessions:
            traces.paths += elsewhere(traces)
        exports = [home for folder in places for home in (folder, folder.parent) if is_export(home)]
        found.derived = [find_derived(out, user) for out in dict.fromkeys([*results, *exports])]
        _check_known(found, sessions)
        if any(_is_real(folder) for folder in places):
            found.notes.append(
                "Takes that were never fetched. Nodes delete theirs when the session is next "
                "resumed, but clips must be deleted from the camera's card by hand."
            )
        found.notes.append(
            "Backups, published copies, and results, models and exports that were not named with "
            "--results. Deleted files may be recoverable from the disk itself."
        )
        yield found


def _homes(top: Path) -> list[Path]:
    """The sessions of a study, also those that have no accepted trial."""
    patterns = ("[!.]*/" * depth + layout.SESSION_FILE for depth in range(MAX_STUDY_DEPTH + 1))
    ours = [file.parent for pattern in patterns for file in sorted(top.glob(pattern))]
    with suppress(XgaitError) if ours else nullcontext():
        ours += [session.folder for session in open_study([top])]
    return [folder.resolve() for folder in ours]


def _second_copy(folder: Path, found: Findings) -> list[Path]:
    info = read_info(folder)
    if not info.second_copy:
        return []
    copy = Path(info.second_copy)
    if (copy / layout.SESSION_FILE).is_file() and read_info(copy).id == info.id:
        return [copy]
    found.missed.append(f"The second copy {copy} is not there. Mount it and withdraw again.")
    return []


def _is_real(folder: Path) -> bool:
    return (folder / layout.SESSION_FILE).exists() and not read_info(folder).simulated


def _check_known(found: Findings, sessions: Sequence[Session]) -> None:
    """Refuse a mistyped number. Someone who withdrew before may be withdrawn again."""
    if any(
        t.paths or t.is_listed or found.user in read_withdrawals(t.folder) for t in found.sessions
    ):
        return
    if not any(traces.paths for traces in found.derived):
        users = sorted({trial.id.user for session in sessions for trial in session})
        raise XgaitError(f"There is nothing of user {found.user} here. The users are {users}.")
