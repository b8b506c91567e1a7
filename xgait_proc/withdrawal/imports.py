"""What a set that `xgait import` made holds of someone who withdraws from its source."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sessions.importing.advice import command_line
from sessions.labelled import NOBODY
from sessions.people.withdrawal import Traces, erase, find_traces
from sessions.session import open_session
from xgait_proc.derived.folder import save_and_remember
from xgait_proc.derived.ledger import Ledger
from xgait_proc.withdrawal.participant import Leaver


@dataclass
class ImportClearance:
    """The deletions in one imported set, and its ledger."""

    traces: Traces
    user: int
    ledger: Ledger
    keys: set[str]
    """Those of the participant, among the ledger's people."""

    def carry_out(self) -> None:
        if self.traces.rows:
            erase(self.traces, self.user)
        summary = self.ledger.summary
        people = tuple(person for person in summary.people if person.key not in self.keys)
        self.ledger.summary = summary.model_copy(update={"people": people})
        save_and_remember(self.ledger)


def plan_imported(
    ledger: Ledger, leaver: Leaver, sessions: Sequence[Traces], *, is_named: bool
) -> ImportClearance:
    """Find what would be deleted. This changes nothing.

    :param sessions: what goes from the folders that the participant withdraws from.
    """
    folder = ledger.folder
    user = leaver.user
    people = ledger.summary.people
    if any(traces.folder == folder for traces in sessions):
        keys = {person.key for person in people if person.user == user}
        return ImportClearance(Traces(folder), user, ledger, keys)
    keys = leaver.keys_in(ledger.summary, is_named=is_named)
    numbers = {person.user for person in people if person.key in keys}
    if numbers != {user}:
        missed = [_under_other_numbers(folder, numbers)] if numbers else []
        return ImportClearance(Traces(folder, missed=missed), user, ledger, set())

    found = find_traces(open_session(folder), user)
    found.notes.clear()
    going = {file for traces in sessions for file in traces.files()}
    if all(file in going or not file.exists() for file in found.referenced):
        found.missed.clear()
    return ImportClearance(found, user, ledger, keys)


def _under_other_numbers(folder: Path, numbers: set[int | None]) -> str:
    """Another number may also stand for other people, so nothing is deleted by it unasked."""
    if len(numbers) > 1 or NOBODY in numbers:
        return (
            f"{folder} was imported with their recordings, and does not tell them from other "
            "people's. Delete it and what was made from it, and import again."
        )
    line = command_line("withdraw", folder, "--user", str(*numbers))
    return f"{folder} was imported with their recordings under another number. Run: {line}"
