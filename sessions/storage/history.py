"""Every take of a session in brief, accepted or not."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from sessions import layout
from sessions.names import TrialId
from sessions.records import (
    Finding,
    LateRecord,
    Override,
    RejectionKind,
    TrialRecord,
    Verdict,
    read_late_record,
    read_record,
    read_rejection,
)
from sessions.storage import staging


@dataclass(frozen=True)
class TakeSummary:
    """One attempt at a trial."""

    trial: TrialId
    take: str
    outcome: Literal["accepted"] | RejectionKind
    reason: str | None
    """Why it was rejected."""
    started: datetime
    duration_s: float
    labels: dict[str, str]
    verdict: Verdict
    """The record's, with what was found in its late files and any file of the wrong size."""
    pending: frozenset[str]
    """The devices whose files are still to come."""
    folder: Path
    """The session, or the take's folder under `rejected/`."""
    override: Override | None = None

    @property
    def failures(self) -> list[Finding]:
        """The fatal findings that the operator has not overridden."""
        overridden = self.override.findings if self.override else ()
        return [each for each in self.verdict.findings if each.fatal and each not in overridden]

    @property
    def counts(self) -> bool:
        return self.outcome == "accepted" and not self.failures


def read_history(session: Path) -> list[TakeSummary]:
    """Return every take of a session, oldest first."""
    takes = []
    for root in [session, *session.glob(f"{layout.REJECTED_FOLDER}/*/")]:
        late: dict[str, list[LateRecord]] = {}
        for late_record in map(read_late_record, root.glob(layout.LATE_RECORDS)):
            late.setdefault(late_record.trial, []).append(late_record)
        for record in map(read_record, root.glob(layout.RECORDS)):
            takes.append(_summarise(root, record, late.get(record.trial, [])))
    return sorted(takes, key=lambda take: take.started)


def read_take(session: Path, trial: TrialId, take: str) -> TakeSummary | None:
    root = staging.root_of(session, trial, take)
    records = [record for record in staging.records_of(root, trial) if record.take == take]
    if not records or not isinstance(records[0], TrialRecord):
        return None
    return _summarise(root, records[0], [late for late in records if isinstance(late, LateRecord)])


def _size_findings(root: Path, record: TrialRecord, late: list[LateRecord]) -> list[Finding]:
    """Report each file whose size is not the recorded one.

    A damaged recording fails the take, so that it is recorded again. A missing one does not, since
    people move movies to other disks, and nor does damaged truth, which can be made again.
    """
    findings = []
    records: list[TrialRecord | LateRecord] = [record, *late]
    for each in records:
        is_recording = isinstance(each, TrialRecord) or each.source in record.streams
        for entry in each.files:
            if problem := entry.size_problem(root / entry.path):
                fatal = is_recording and (root / entry.path).exists()
                findings.append(Finding(check="file_size", message=problem, fatal=fatal))
    return findings


def _summarise(root: Path, record: TrialRecord, late: list[LateRecord]) -> TakeSummary:
    file = root / layout.REJECTION_FILE
    rejection = read_rejection(file) if file.exists() else None
    verdict = record.verdict or Verdict()
    findings = verdict.findings + tuple(finding for each in late for finding in each.findings)
    findings += tuple(_size_findings(root, record, late))
    pending = {name for name, stream in record.streams.items() if stream.pending}
    return TakeSummary(
        trial=staging.trial_of(record),
        take=record.take or record.trial,
        outcome=rejection.kind if rejection else "accepted",
        reason=rejection.reason if rejection else None,
        started=record.started,
        duration_s=record.duration_s,
        labels=record.labels,
        verdict=verdict.model_copy(update={"findings": findings}),
        pending=frozenset(pending - {each.source for each in late}),
        folder=root,
        override=record.override,
    )
