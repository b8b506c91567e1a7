"""What a folder of `process`, `evaluate` or `train` holds of one participant."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rigs import XgaitError
from sessions.people.withdrawal import Traces, names_user, user_named_by
from xgait_proc.derived.folder import save_and_remember
from xgait_proc.derived.ledger import MARKER_FILE, Ledger, read_summary
from xgait_proc.derived.people import Person
from xgait_proc.derived.registry import remember
from xgait_proc.derived.unrecorded import POOLED_FILES, UNKNOWN_PEOPLE, recognise
from xgait_proc.withdrawal.participant import Leaver

TEXT_SUFFIXES = (".csv", ".yaml", ".md")
"""Such a file shows whether it is about someone. A model or a picture does not."""


@dataclass
class ResultsClearance:
    """The deletions in one folder, and its ledger."""

    traces: Traces
    ledger: Ledger
    keys: set[str]
    """Those of the participant, among the ledger's people."""

    def carry_out(self) -> None:
        ledger = self.ledger
        if not (self.traces.paths or self.keys):
            if read_summary(ledger.folder):
                remember(ledger.folder, ledger.summary, ledger.folder / MARKER_FILE)  # if it moved
            return
        ledger.save()  # a folder of 0.1.0 cannot be recognised once half of it is gone
        self.traces.delete()
        ledger.entries = {
            name: entry for name, entry in ledger.entries.items() if (ledger.folder / name).exists()
        }
        if not self.traces.missed:
            summary = ledger.summary
            people = tuple(person for person in summary.people if person.key not in self.keys)
            pooled = summary.pooled if self.keys.isdisjoint(summary.pooled) else frozenset()
            ledger.summary = summary.model_copy(update={"people": people, "pooled": pooled})
        save_and_remember(ledger)


def plan_results(folder: Path, leaver: Leaver, *, is_named: bool) -> ResultsClearance:
    """Find what would be deleted, and what is the user's to delete. This changes nothing."""
    ledger = Ledger.read(folder) or recognise(folder)
    caches = ledger.digest_caches()
    if not (ledger.summary.commands or caches):
        raise XgaitError(f"{folder} holds no results of xgait. Give the folder that was --out.")
    keys = leaver.keys_in(ledger.summary, is_named=is_named)
    found = Traces(folder)
    if keys or is_named:
        # Caches are filed by digest, so any of them may be anyone's.
        found.paths += [*caches, *ledger.half_written()]
    names = _own_files(ledger, keys, leaver)
    if not keys.isdisjoint(ledger.summary.pooled):
        names += [name for name, entry in ledger.entries.items() if entry.person is None]
    ours = [name for name in names if ledger.is_ours(name)]
    found.paths += [folder / name for name in ours]
    edited = [folder / name for name in sorted(set(names).difference(ours))]
    found.missed += not_ours_to_delete(file for file in edited if may_hold(file, leaver.user))
    if keys:
        found.missed += not_ours_to_delete(_unlisted_files(ledger, leaver.user))
    else:
        _explain_why_it_stays(found, ledger, leaver.user)
    return ResultsClearance(found, ledger, keys)


def may_hold(file: Path, user: int) -> bool:
    """Tell whether a file that was made from a user's data, and then edited, may still hold it."""
    if not file.is_file():
        return False
    if file.suffix not in TEXT_SUFFIXES or user_named_by(file) == user:
        return True
    return _mentions(file, user)


def not_ours_to_delete(files: Iterable[Path]) -> list[str]:
    return [f"{file} is not as xgait wrote it, so it stays. Delete it yourself." for file in files]


def _own_files(ledger: Ledger, keys: set[str], leaver: Leaver) -> list[str]:
    """List the files that hold the participant alone."""
    names = [name for name, entry in ledger.entries.items() if entry.person in keys]
    # Release 0.1.0 noted no sessions, but it gave each a subfolder of its name.
    in_study = {name for name in names if PurePosixPath(name).parent.name in leaver.session_names}
    if in_study and keys == {Person(user=leaver.user).key}:
        return [name for name in names if name in in_study or name.count("/") == 1]
    return names


def _unlisted_files(ledger: Ledger, user: int) -> list[Path]:
    """List the user's own files that stand where xgait's would, and are about the participant."""
    folder = ledger.folder
    tables = {name for command in ledger.summary.commands for name in POOLED_FILES.get(command, ())}
    files = [folder / name for name in sorted(tables) if _mentions(folder / name, user)]
    for place in ("tracks", "pinned"):
        files += [file for file in (folder / place).rglob("user*") if user_named_by(file) == user]
    return [file for file in files if file.relative_to(folder).as_posix() not in ledger.entries]


def _mentions(file: Path, user: int) -> bool:
    if not file.is_file():
        return False
    text = file.read_bytes().replace(b"\0", b"").decode(errors="replace")  # it may be UTF-16
    without_pictures = re.sub(r'base64,[^"]*', "", text)
    return names_user(without_pictures, user)


def _explain_why_it_stays(found: Traces, ledger: Ledger, user: int) -> None:
    folder = ledger.folder
    if Person(user=user) in ledger.summary.people:
        found.missed.append(
            f"{folder} holds a user {user} whose study is not known. Name it with --results to "
            "clear it, or with --forget if that is someone else."
        )
    elif UNKNOWN_PEOPLE.key in ledger.summary.pooled:
        found.missed.append(
            f"Nothing tells whose data all of {folder} was made from. Delete it, or name it with "
            f"--forget if it holds nothing of user {user}."
        )
    elif any(person.user == user for person in ledger.summary.people):
        found.notes.append(f"{folder} holds user {user} of another study, who stays.")
