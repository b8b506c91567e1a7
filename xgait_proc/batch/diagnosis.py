"""Finding the one mistake in a rig that explains many doubted walks.

Each usual mistake is undone in turn, a few of the walks are tracked again, and the correction is
named if they then pass. The rig and the results are left as they are.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rigs import XgaitError
from xgait_proc.batch.trial import Summary, TrialJob
from xgait_proc.quality.corrections import Correction, corrections

MIN_SHARE = 0.25
"""A mistake in the rig spoils at least this share of a session's walks."""
MIN_PART_SHARE = 0.5
MIN_PART_WALKS = 3
"""Or it spoils most of one sitting or path, as when two cables were crossed for a day."""
MAX_PARTS = 4
SCREENED = 2
TRIED = 8
"""Every correction is tried on the first number of walks, and the promising ones on the second."""
MAX_WALK_M = 100.0
"""Longer tracks are tried only if there are no others, since they take long."""
CURED_SHARE = 0.7
MIN_GAIN = 2.0
"""A correction must cut the median misfit by this factor, so that chance cannot name one."""
TIE = 1.25
"""A symmetric rig makes two corrections the same. Those within this factor are both named."""

Row = tuple[TrialJob, Summary]


@dataclass(frozen=True)
class Diagnosis:
    session: str
    trials: tuple[str, ...]
    """The doubted walks that it is about, by `TrialJob.name`."""
    mistake: str
    evidence: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.mistake}. {self.evidence} {self.remedy}"


def diagnose(rows: Sequence[Row]) -> list[Diagnosis]:
    """Return what looks wrong with each session's rig."""
    sessions = defaultdict(list)
    for job, summary in rows:
        if not summary.untracked:
            sessions[job.session].append((job, summary))
    return [diagnosis for walks in sessions.values() for diagnosis in _diagnose_session(walks)]


def _diagnose_session(walks: list[Row]) -> Iterator[Diagnosis]:
    doubted = _doubted(walks)
    if len(doubted) >= MIN_SHARE * len(walks) and (found := _diagnose(doubted)):
        yield found
        return
    parts: dict[Hashable, list[Row]] = defaultdict(list)
    for job, summary in walks:
        name = job.trial.id
        parts[name.user, name.day].append((job, summary))
        parts[name.path].append((job, summary))
    explained: set[str] = set()
    tried = 0
    for part in parts.values():
        left = [row for row in _doubted(part) if row[0].name not in explained]
        is_spoilt = len(left) >= max(MIN_PART_WALKS, MIN_PART_SHARE * len(part))
        if is_spoilt and tried < MAX_PARTS and len(part) < len(walks):
            tried += 1
            if found := _diagnose(left):
                explained |= set(found.trials)
                yield found


def _doubted(walks: list[Row]) -> list[Row]:
    """Return the walks that the rig explains badly, unless a shared signal accounts for that."""
    return [
        (job, summary)
        for job, summary in walks
        if summary.misfit > 1
        and not summary.trusted
        and not any(finding.check == "same_signal" for finding in summary.findings)
    ]


def _diagnose(doubted: list[Row]) -> Diagnosis | None:
    short = [row for row in doubted if (row[1].length or 0) <= MAX_WALK_M] or doubted
    sample = [short[i] for i in np.unique(np.linspace(0, len(short) - 1, TRIED).astype(int))]
    before = np.array([summary.misfit for _, summary in sample])
    # The first and the last are most likely to be of different paths.
    screened = list(dict.fromkeys([0, len(sample) - 1]))[:SCREENED]
    first_job, first_summary = sample[0]
    names = [job.trial.id for job, _ in sample]
    cures = []
    for correction in corrections(first_job.trial.rig, names, first_summary.suspect_links):
        if not any(
            _misfit(sample[i][0], correction) < min(1, before[i] / MIN_GAIN) for i in screened
        ):
            continue
        after = np.array([_misfit(job, correction) for job, _ in sample])
        if np.mean(after <= 1) >= CURED_SHARE and MIN_GAIN * np.median(after) <= np.median(before):
            cures.append((float(np.median(after)), int(np.sum(after <= 1)), correction))
    if not cures:
        return None
    least, cured, best = min(cures, key=lambda cure: cure[0])
    ties = {c.remedy: c for misfit, _, c in cures if misfit <= TIE * least} | {best.remedy: best}
    mistakes = [correction.mistake for correction in ties.values()]
    remedies = list(ties)
    if len(ties) > 1:
        mistakes = [mistakes[0], f"or {', or '.join(mistakes[1:])}, which fits as well"]
        remedies = [f"({number}) {remedy}" for number, remedy in enumerate(remedies, 1)]
        remedies.insert(0, "Check which it is, and do one of these.")
    return Diagnosis(
        session=first_job.session,
        trials=tuple(job.name for job, _ in doubted),
        mistake=", ".join(mistakes),
        evidence=f"With that undone, {cured} of {len(sample)} walks tried fit the rig.",
        remedy=" ".join(remedies),
    )


def _misfit(job: TrialJob, correction: Correction) -> float:
    """Return how badly the corrected rig explains a walk."""
    try:
        rig = correction.apply(job.trial.rig)
        analysis, _ = replace(job, trial=replace(job.trial, rigs=lambda _: rig)).open()
        analysis.track()
        # The store spares reading the files again. It is not saved, so it stays as it was.
        return analysis.assessment.misfit
    except (XgaitError, ValueError):
        return np.inf
