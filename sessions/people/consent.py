"""Who has agreed to being shared, and who has withdrawn."""

from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

from rigs import Format, StrictModel, XgaitError
from rigs.document import read_json_document
from sessions import layout
from sessions.people.participants import Participant, read_participants
from sessions.plan import Plan
from sessions.session import Session


class Withdrawal(StrictModel):
    """All that is kept of someone who withdrew."""

    format: Format = 1
    user: int
    when: datetime
    takes: tuple[str, ...] = ()
    """Names only, so that nodes can be told to delete what they still hold."""


def read_withdrawals(folder: Path) -> dict[int, Withdrawal]:
    files = folder.glob(f"{layout.WITHDRAWALS_FOLDER}/[!.]*.json")
    return {w.user: w for w in (read_json_document(file).validate(Withdrawal) for file in files)}


def withdrawn_takes(folder: Path) -> set[str]:
    return {take for each in read_withdrawals(folder).values() for take in each.takes}


def without_withdrawn(plan: Plan, folder: Path) -> Plan:
    """Return the plan less those who withdrew, so that nobody is recorded again after that."""
    withdrawn = read_withdrawals(folder)
    users = tuple(user for user in plan.users if user not in withdrawn)
    if not users:
        raise XgaitError(
            f"Everyone in the plan has withdrawn from {folder}: users {list(plan.users)}. "
            "Give the plan new user numbers."
        )
    return plan.model_copy(update={"users": users})


def unshareable(sessions: Sequence[Session], vouched: Collection[int] = ()) -> dict[int, str]:
    """Return the users who must stay out of an export, each with the reason.

    A person needs a yes in every session that has their trials, and a no anywhere is final.

    :param vouched: users whose yes is on record elsewhere.
    """
    unasked: dict[int, str] = {}
    refused: dict[int, str] = {}
    for session in sessions:
        described = read_participants(session.folder).users
        for user, trial in {trial.id.user: trial for trial in session}.items():
            person = described.get(user, Participant())
            # A simulated walker needs no consent, unless a rehearsal has recorded some for them.
            is_simulated = trial.record is not None and trial.record.simulated
            is_invented = is_simulated and not person.consent
            if not (person.share or user in vouched or is_invented):
                unasked[user] = f"no consent to sharing is recorded in {session.name}"
        refused |= {user: "declined" for user, p in described.items() if p.share is False}
        refused |= dict.fromkeys(read_withdrawals(session.folder), "withdrew")
    return unasked | refused
