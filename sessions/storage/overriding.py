"""Accepting a take that does not count, on the operator's word."""

import logging
from dataclasses import dataclass
from pathlib import Path

from rigs import XgaitError, dump_model
from sessions import layout
from sessions.names import TrialId
from sessions.people.participants import read_visits
from sessions.records import LateRecord, Override, TrialRecord, read_any_record, read_record
from sessions.storage import staging
from sessions.storage.history import TakeSummary, read_history
from sessions.storage.verify import check_file
from sessions.storage.writer import SessionWriter

MAX_REASON_CHARACTERS = 1000
NAMES_SHOWN = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Acceptance:
    """The takes whose outcome `accept_take` changed."""

    take: TakeSummary
    replaced: TakeSummary | None


def find_take(session: SessionWriter, name: str) -> TakeSummary:
    """Return the take that a folder under `rejected/` holds, or holds late files of.

    :param name: the folder's name or path. A trial's name will do if it has one such folder.
    """
    rejected = session.folder / layout.REJECTED_FOLDER
    folders = {folder.name.lower(): folder for folder in sorted(rejected.glob("[!.]*/"))}
    wanted = Path(name).name.lower()
    found = [folder for key, folder in folders.items() if wanted in (key, *key.split("."))]
    if len(found) > 1:
        names = "".join(f"\n  {folder.name}" for folder in found)
        raise XgaitError(f"{wanted} has {len(found)} takes in {rejected}. Name one:{names}")
    if not found:
        raise XgaitError(f"{rejected} has no take '{name}'. {_latest_takes(session.folder)}")
    for record in _records_in(found[0]):
        if take := session.summary(staging.trial_of(record), record.take or ""):
            return take
    raise XgaitError(
        f"{found[0]} holds no record of a take, so it cannot be accepted. "
        f"{_latest_takes(session.folder)}"
    )


def accept_take(session: SessionWriter, trial: TrialId, take: str, reason: str) -> Acceptance:
    """Make a take count, whatever its findings. The trial's present take goes to `rejected/`.

    :raises XgaitError: if the take counts already, was never cued or has damaged files.
    """
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise XgaitError(
            f"Say why the take is good, in 1 to {MAX_REASON_CHARACTERS:,} characters. "
            "The reason stays in its record."
        )
    with session.mutex:
        session.recover()
        summary = _summary(session, trial, take)
        _check_acceptable(summary)
        late_folders = _rejected_late_files(session.folder, summary)
        for root in (summary.folder, *late_folders):
            _check_intact(root, trial)

        if summary.outcome == "accepted":  # Its late files failed it.
            session.retire(trial, "failed", summary.verdict.reason)
            summary = _summary(session, trial, take)
        present = [each.take for each in staging.records_of(session.folder, trial)]
        record = read_record(summary.folder / layout.record_file(trial))
        override = Override(
            reason=reason,
            when=staging.now(),
            outcome=summary.outcome,
            findings=[finding for finding in summary.verdict.findings if finding.fatal],
            earlier=record.override,
        )
        _drop_queued_retake(session, take)
        session.bring_back(summary.folder, record.with_override(override))
        for folder in late_folders:
            session.bring_back(folder, _records_in(folder)[0])
        log.info("%s: take %s is accepted by the operator.", trial, take)
        replaced = session.summary(trial, present[0] or "") if present else None
        return Acceptance(_summary(session, trial, take), replaced)


def _summary(session: SessionWriter, trial: TrialId, take: str) -> TakeSummary:
    if not (summary := session.summary(trial, take)):
        raise XgaitError(f"{session.folder} has no take {take} of {trial}.")
    return summary


def _latest_takes(folder: Path) -> str:
    names = [take.folder.name for take in read_history(folder) if take.outcome != "accepted"]
    if not names:
        return "No take has been rejected."
    return "The latest are:" + "".join(f"\n  {name}" for name in names[-NAMES_SHOWN:])


def _records_in(folder: Path) -> list[TrialRecord | LateRecord]:
    files = [*folder.glob(layout.RECORDS), *sorted(folder.glob(layout.LATE_RECORDS))]
    return [read_any_record(file) for file in files]


def _check_acceptable(take: TakeSummary) -> None:
    if take.counts:
        raise XgaitError(f"That take of {take.trial} is accepted already.")
    has_files = any(record.files for record in staging.records_of(take.folder, take.trial))
    was_cued = take.duration_s > 0 or take.outcome == "interrupted"
    if not was_cued:
        raise XgaitError(
            f"That take of {take.trial} failed before its start cue, so it holds nothing to keep. "
            "Record the trial again."
        )
    if not has_files and not take.pending:
        raise XgaitError(f"That take of {take.trial} has no recordings. Record the trial again.")


def _check_intact(root: Path, trial: TrialId) -> None:
    """An override vouches for what was recorded, and not for what has gone bad since."""
    for record in staging.records_of(root, trial):
        for entry in record.files:
            if problem := check_file(root, entry):
                raise XgaitError(problem)


def _rejected_late_files(session: Path, take: TakeSummary) -> list[Path]:
    """Return the folders of late files that failed their checks, and that the take lacks."""
    lacking = {
        record.source
        for record in staging.records_of(take.folder, take.trial)
        if isinstance(record, LateRecord) and not record.files
    }
    by_source = {}
    for folder in sorted(session.glob(f"{layout.rejected_folder(take.trial, '*')}/")):
        match _records_in(folder):
            case [LateRecord() as late] if late.take == take.take and late.files:
                by_source[late.source] = folder
    return [folder for source, folder in by_source.items() if source in lacking]


def _drop_queued_retake(session: SessionWriter, take: str) -> None:
    visits = read_visits(session.folder)
    if take in visits.retakes:
        others = tuple(name for name in visits.retakes if name != take)
        session.save(layout.VISITS_FILE, dump_model(visits.model_copy(update={"retakes": others})))
