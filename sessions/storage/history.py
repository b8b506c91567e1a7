"""Every take of a session in brief, accepted or not."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from sessions import layout
from sessions.names import TrialId
from sessions.records import (
    LateRecord,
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
    """With what was found in its late files."""
    pending: frozenset[str]
    """The devices whose files are still to come."""
    folder: Path
    """The session, or the take's folder under `rejected/`."""

    @property
    def counts(self) -> bool:
        return self.outcome == "accepted" and self.verdict.passed


def read_history(session: Path) -> list[TakeSummary]:
    """Oldest first."""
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
    match [record for record in staging.records_of(root, trial) if record.take == take]:
        case [TrialRecord() as record, *others]:
            return _summarise(root, record, [r for r in others if isinstance(r, LateRecord)])
    return None


def _summarise(root: Path, record: TrialRecord, late: list[LateRecord]) -> TakeSummary:
    file = root / layout.REJECTION_FILE
    rejection = read_rejection(file) if file.exists() else None
    verdict = record.verdict or Verdict()
    findings = verdict.findings + tuple(finding for each in late for finding in each.findings)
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
    )
