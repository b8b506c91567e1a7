"""`xgait withdraw`: one participant's traces in a study, its copies and what was made from it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rigs import XgaitError
from sessions import layout
from sessions.logs.entries import remove_entries
from sessions.logs.run_log import account_logs
from sessions.people.consent import read_withdrawals
from sessions.people.withdrawal import (
    Traces,
    concerns,
    erase,
    find_traces,
    is_trial_of,
    links_out_of,
)
from sessions.session import MAX_STUDY_DEPTH, Session, open_session, open_study
from sessions.storage.location import find_original, holds_session, read_location
from sessions.storage.second_copy import find_second_copy
from sessions.storage.writer import SessionWriter, read_info
from xgait_proc.derived.exports import export_around, is_export
from xgait_proc.derived.folder import locked
from xgait_proc.derived.imports import IMPORT_COMMAND
from xgait_proc.derived.ledger import Ledger, read_summary
from xgait_proc.derived.people import people_of, person_in
from xgait_proc.derived.registry import Remembered, remembered
from xgait_proc.derived.unrecorded import recognise
from xgait_proc.export.draft import draft_of, is_draft
from xgait_proc.withdrawal.derived import ResultsClearance, plan_results
from xgait_proc.withdrawal.exports import ExportClearance, plan_export
from xgait_proc.withdrawal.imports import ImportClearance, plan_imported
from xgait_proc.withdrawal.participant import Leaver
from xgait_proc.withdrawal.pictures import PictureClearance, plan_pictures
from xgait_proc.withdrawal.search import drafts_beside, locate

Clearance = ResultsClearance | ExportClearance | ImportClearance | PictureClearance
Elsewhere = Callable[[Traces], list[Path]]
"""Finds more in a session's folder than `sessions` knows of: the simulated nodes' disks."""


@dataclass
class WithdrawalPlan:
    """What would be deleted. Nothing is until `carry_out` is called."""

    user: int
    sessions: list[Traces] = field(default_factory=list)
    derived: list[Clearance] = field(default_factory=list)
    drafts: list[Traces] = field(default_factory=list)
    """Interrupted exports, each of which goes whole."""
    outdated: list[Remembered] = field(default_factory=list)
    lost: list[Remembered] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def places(self) -> list[Traces]:
        return [*self.sessions, *(each.traces for each in self.derived), *self.drafts]

    @property
    def listed(self) -> list[Traces]:
        """The places to show. A session that has a ledger too is shown once."""
        sessions = {traces.folder for traces in self.sessions}
        others = self.places[len(self.sessions) :]
        return self.sessions + [
            each for each in others if each.paths or each.folder not in sessions
        ]

    @property
    def missed(self) -> list[str]:
        """What is known to stay. The withdrawal is incomplete while there is any."""
        return self.out_of_reach + [line for traces in self.places for line in traces.missed]

    @property
    def notes(self) -> list[str]:
        """Other places that may hold something."""
        return [line for traces in self.places for line in traces.notes] + self.remarks

    def carry_out(self) -> None:
        """Delete it all. Recordings go last, since a second run recognises results by them."""
        for clearance in self.derived:
            try:
                clearance.carry_out()
            except (XgaitError, OSError) as error:
                self.out_of_reach.append(f"{clearance.traces.folder} was not cleared: {error}")
        for draft in self.drafts:
            draft.delete()
        deleted = {draft.folder for draft in self.drafts}
        for entry in [*self.outdated, *(each for each in remembered() if each.folder in deleted)]:
            entry.forget()
        for traces in self.sessions:
            erase(traces, self.user)
        # These logs do not say which study a user number is of, and a lost line harms nobody.
        takes = {take for traces in self.sessions for take in traces.takes}
        remove_entries(account_logs(), concerns(self.user, takes))


@contextmanager
def open_withdrawal(
    folders: Iterable[Path],
    user: int,
    results: Sequence[Path],
    elsewhere: Elsewhere,
    forget: Sequence[Path] = (),
) -> Iterator[WithdrawalPlan]:
    """Find a user's traces, and keep anyone from writing to these folders meanwhile.

    :param results: derived folders that xgait may not remember.
    :param forget: remembered folders to pass over. One that is gone is forgotten for good.
    """
    plan = WithdrawalPlan(user)
    with ExitStack() as locks:
        tops = [top.resolve() for top in folders]
        places = dict.fromkeys(home for top in tops for home in _homes(top))
        for folder in list(places):
            if (folder / layout.SESSION_FILE).exists():
                locks.enter_context(SessionWriter(folder))
                places |= dict.fromkeys(_second_copies(folder, plan))
        sessions = _sharing_numbers([open_session(folder) for folder in places], tops, plan)
        plan.sessions = [find_traces(session, user) for session in sessions]
        identities = [
            person_in(each.folder, user, [*each.files(), *each.referenced])
            for each in plan.sessions
        ]
        # Learning knows a recording's person by the folder in which the file really lies.
        referenced = ([file] for each in plan.sessions for file in each.referenced)
        identities += [person for _, person in people_of(referenced)]
        leaver = Leaver(user, identities, frozenset(folder.name for folder in places))
        going = {path for traces in plan.sessions for path in traces.paths}
        for traces in plan.sessions:
            traces.missed += links_out_of(traces, going)
            traces.paths += elsewhere(traces)
        named = [folder.resolve() for folder in results]
        _add_derived(plan, leaver, named, [folder.resolve() for folder in forget], locks)
        plan.derived += plan_pictures(leaver)
        _check_known(plan, sessions)
        if any(_is_real(folder) for folder in places):
            plan.remarks.append(
                "Takes that were never fetched. Nodes delete theirs when the session is next "
                "resumed, but clips must be deleted from the camera's card by hand."
            )
        plan.remarks.append(
            "Backups, published copies, what your own programs made of their data, and folders "
            "that another account or xgait 0.1.0 wrote elsewhere, which --results can name. "
            "Deleted files may be recoverable from the disk."
        )
        yield plan


def _sharing_numbers(
    sessions: list[Session], tops: list[Path], plan: WithdrawalPlan
) -> list[Session]:
    """Pass over sets below a study whose people have names. Their user 3 may be anyone."""
    if len(sessions) == 1:
        return sessions
    kept = []
    for session in sessions:
        if session.folder in tops or not session.numbers_named_people:
            kept.append(session)
        else:
            plan.remarks.append(
                f"{session.folder} knows people by name, and was passed over. If they are in it, "
                "withdraw from it by itself, under the number that they have there."
            )
    return kept


def _add_derived(
    plan: WithdrawalPlan,
    leaver: Leaver,
    results: list[Path],
    forget: Sequence[Path],
    locks: ExitStack,
) -> None:
    sessions = [traces.folder for traces in plan.sessions]
    named = _named_folders(results, sessions)
    named = [folder for folder in named if folder not in forget]
    located = locate(leaver, sessions, named, forget)
    plan.outdated = located.outdated
    plan.lost = located.lost
    plan.out_of_reach += [
        f"{entry.folder} held user {plan.user}, and is no longer there. Mount its disk, name its "
        "new place with --results or, if it was deleted, name its old place with --forget."
        for entry in located.lost
    ]
    plan.remarks += [
        f"{folder} was deleted, or moved to another disk." for folder in located.deleted
    ]
    drafts = [draft for draft in drafts_beside([*sessions, *results]) if not read_summary(draft)]
    for folder in dict.fromkeys([*named, *located.folders, *filter(is_draft, drafts)]):
        try:
            _add_folder(plan, leaver, folder, locks, is_named=folder in named)
        except (XgaitError, OSError) as error:
            if folder in results:
                raise
            plan.out_of_reach.append(f"{folder} cannot be cleared: {error}")


def _named_folders(results: Collection[Path], sessions: Collection[Path]) -> list[Path]:
    """List the folders that the user named, and those that plainly belong to the sessions."""
    named = []
    for out in results:
        if (out / layout.SESSION_FILE).exists():
            raise XgaitError(f"{out} is a session. Give it as DIR, not as --results.")
        draft = draft_of(out)
        if is_draft(draft):
            named.append(draft)
        if not is_draft(draft) or any(out.glob("*")):
            named.append(export_around(out) or out)
    for session in sessions:
        if export := export_around(session):
            named.append(export)
        of_console = session.with_name(f"{session.name}-results")
        if (read_summary(of_console) or recognise(of_console).summary).commands:
            named.append(of_console)
    return named


def _add_folder(
    plan: WithdrawalPlan, leaver: Leaver, folder: Path, locks: ExitStack, *, is_named: bool
) -> None:
    if is_export(folder):
        plan.derived.append(plan_export(folder, leaver, is_named=is_named))
        return
    summary = read_summary(folder)
    if summary:
        locks.enter_context(locked(folder, wait=False))
    if summary and IMPORT_COMMAND in summary.commands:
        ledger = Ledger(folder, summary)
        plan.derived.append(plan_imported(ledger, leaver, plan.sessions, is_named=is_named))
        return
    if not is_draft(folder):
        plan.derived.append(plan_results(folder, leaver, is_named=is_named))
        return
    if summary:
        holds_them = bool(leaver.keys_in(summary, is_named=is_named))
    else:
        holds_them = any(is_trial_of(file, plan.user) for file in folder.rglob("*"))
    if holds_them:
        plan.drafts.append(Traces(folder, [folder]))


def _homes(top: Path) -> list[Path]:
    """List the sessions of a study, also those that have no accepted trial."""
    patterns = ("[!.]*/" * depth + layout.SESSION_FILE for depth in range(MAX_STUDY_DEPTH + 1))
    ours = [file.parent for pattern in patterns for file in sorted(top.glob(pattern))]
    with suppress(XgaitError) if ours else nullcontext():
        ours += [session.folder for session in open_study([top])]
    return [folder.resolve() for folder in ours]


def _second_copies(folder: Path, plan: WithdrawalPlan) -> list[Path]:
    """Return a session's second copy and its earlier ones, and note those that are out of reach."""
    info = read_info(folder)
    if original := find_original(folder, info):
        plan.remarks.append(f"{folder} is a copy of {original}. Withdraw from that as well.")
    copies = []
    try:
        if copy := find_second_copy(folder):
            copies.append(copy)
    except XgaitError as error:
        plan.out_of_reach.append(str(error))
    location = read_location(folder)
    if location and not original:
        for earlier in map(Path, location.earlier_second_copies):
            if holds_session(earlier, info.id):
                copies.append(earlier)
            else:
                plan.remarks.append(f"{earlier} was once the second copy, and is not there now.")
    return copies


def _is_real(folder: Path) -> bool:
    return (folder / layout.SESSION_FILE).exists() and not read_info(folder).simulated


def _check_known(plan: WithdrawalPlan, sessions: Sequence[Session]) -> None:
    """Refuse a mistyped number. Someone who withdrew before may be withdrawn again."""
    has_traces = any(traces.paths or traces.rows or traces.is_listed for traces in plan.places)
    has_traces |= any(traces.logs for traces in plan.places)
    has_traces |= any(clearance.keys for clearance in plan.derived)
    has_withdrawn = any(plan.user in read_withdrawals(session.folder) for session in sessions)
    if not (has_traces or has_withdrawn or plan.lost or plan.outdated):
        users = sorted({trial.id.user for session in sessions for trial in session})
        raise XgaitError(f"There is nothing of user {plan.user} here. The users are {users}.")
