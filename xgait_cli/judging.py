"""`xgait judge`: runs the checks again on a session's stored takes."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from acquire.coordinator.take_recorder import judge_safely
from acquire.kinds import rig_specs
from rigs import Rig
from rigs.sections.quality import DEVICE_CHECKS, WALK_CHECKS, QualitySetup
from sessions import layout
from sessions.records import Finding, TrialRecord, Verdict, read_record
from sessions.session import RigVersions, Trial
from sessions.storage.history import TakeSummary
from xgait_proc.batch.parallel import map_items
from xgait_proc.quality import judge
from xgait_proc.quality.findings import CRASHED


@dataclass(frozen=True)
class Judgement:
    """A stored take, and what the checks say of it now."""

    take: TakeSummary
    verdict: Verdict

    @property
    def passes(self) -> bool:
        is_checked = all(each.check not in ("judge", CRASHED) for each in self.verdict.findings)
        return is_checked and self.verdict.passed


def judge_again(
    session: Path,
    takes: list[TakeSummary],
    quality: QualitySetup,
    progress: Callable[[int, int], None],
    jobs: int | None,
) -> list[Judgement]:
    """Judge takes with these settings, and otherwise with the rig as it was when each was made."""
    verdicts: dict[int, Verdict] = {}
    work = partial(_judge_take, RigVersions(session / layout.RIG_FILE), quality)
    with closing(map_items(work, takes, on_crash=_crashed, jobs=jobs)) as results:  # type: ignore[type-var]
        for index, verdict in results:
            verdicts[index] = verdict
            progress(len(verdicts), len(takes))
    return [Judgement(take, verdicts[index]) for index, take in enumerate(takes)]


def worth_accepting(judgements: list[Judgement]) -> list[TakeSummary]:
    """Return the latest take that now passes, of each trial that has none that counts."""
    recorded = {each.take.trial for each in judgements if each.take.counts}
    latest = {each.take.trial: each.take for each in judgements if each.passes}
    return [take for trial, take in latest.items() if trial not in recorded]


def describe(judgements: list[Judgement]) -> Iterator[str]:
    """Yield the lines about each take, except one that counted and has nothing against it."""
    for each in judgements:
        take = each.take
        if take.counts and each.passes and not each.verdict.findings:
            continue
        name = take.trial if take.outcome == "accepted" else take.folder.name
        yield f"{name}: {_change(each)}"
        for finding in each.verdict.findings:
            yield f"  {'fails' if finding.fatal else 'warns'} {finding.check}: {finding.summary}"


def _change(judgement: Judgement) -> str:
    take = judgement.take
    if take.counts and take.override:
        return f"accepted by the operator, and {'now passes' if judgement.passes else 'fails'}"
    if judgement.passes:
        return "passes" if take.counts else "failed, and now passes"
    if judgement.verdict.passed:
        return "could not be judged"
    return "passed, and now fails" if take.counts else "still fails"


def _judge_take(rigs: RigVersions, quality: QualitySetup, take: TakeSummary) -> Verdict:
    record_file = take.folder / layout.record_file(take.trial)
    record = read_record(record_file)
    rig = rigs(record.rig_version).model_copy(update={"quality": quality})
    trial = Trial(take.trial, _link_files(take, record, rig), lambda _: rig, record_file)
    kept = [each for each in take.verdict.findings if _only_seen_live(each, record)]
    findings = [*kept, *judge_safely(judge, trial).findings]
    optional = {spec.name for spec in rig_specs(rig) if not spec.required}
    return Verdict(
        findings=[
            each.model_copy(update={"fatal": False})
            if each.device in optional or quality.only_warns(each.check)
            else each
            for each in findings
        ]
    )


def _link_files(take: TakeSummary, record: TrialRecord, rig: Rig) -> dict[str, Path]:
    """Return the file that readers open for each link. It sorts last: .sigmf-meta."""
    files = {}
    for link in rig.links():
        start = str(layout.device_file(take.trial, link.name, "."))
        if paths := [entry.path for entry in record.files if entry.path.startswith(start)]:
            files[link.name] = take.folder / max(paths)
    return files


def _only_seen_live(finding: Finding, record: TrialRecord) -> bool:
    """Tell whether a failure is one that the files cannot show, such as a driver's overflow."""
    if finding.check in ("clock", "no_data"):
        stream = record.streams.get(finding.device or "")
        return finding.fatal and not (stream and stream.timing)
    return finding.fatal and finding.check not in (*DEVICE_CHECKS, *WALK_CHECKS)


def _crashed(take: TakeSummary) -> Verdict:
    message = "The process that judged it was killed, perhaps for lack of memory."
    return Verdict(findings=[Finding(check="judge", message=message, fatal=False)])
