"""What went wrong in a run, with each cause said once."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from sessions.records import Finding
from xgait_proc.batch.results import Results
from xgait_proc.batch.trial import Summary, TrialJob
from xgait_proc.quality.findings import spoils_trust

_PARTICULARS = re.compile(r"\S*[/\\]\S*|\S*\d\S*")
"""Paths, names of files and links, and numbers: what differs between cases of one cause."""
_ONE_CAUSE_A_REMEDY = ("gait", "off_route", "wrong_direction", "wrong_path")
"""These checks word one cause in several ways."""


@dataclass
class Cause:
    """One kind of problem. Its words are those of the first case."""

    message: str
    remedy: str = ""
    places: dict[str, None] = field(default_factory=dict)
    """The trials or files, in order and each once."""
    devices: dict[str, None] = field(default_factory=dict)

    @property
    def where(self) -> str:
        first = next(iter(self.places))
        return f"{first} and {len(self.places) - 1:,} more" if len(self.places) > 1 else first

    @property
    def what(self) -> str:
        first, *others = self.devices or [""]
        text = f"{first}: {self.message}" if first else self.message
        return f"{text} (Also {', '.join(others)}.)" if others else text

    def __str__(self) -> str:
        return f"{self.where}: {self.what} {self.remedy}".rstrip()


Case = tuple[str, Finding]
"""A trial's or a file's name, and something that is wrong with it."""


def problems(results: Results) -> list[Cause]:
    """List why trials are untrusted and why files were not used, the commonest cause first."""
    cases = [case for job, summary in results.rows for case in _problems_of(job, summary)]
    for file, reason in results.ignored.items():
        cases.append((file.name, Finding(check="ignored", message=f"ignored: {reason}")))
    return _group(cases)


def by_cause(problems: Mapping[str, str]) -> list[Cause]:
    """Group what is wrong with each of some captures, the commonest cause first."""
    return _group((name, Finding(check="note", message=text)) for name, text in problems.items())


def warnings(results: Results) -> list[Cause]:
    """List the findings that leave their trials trusted, the commonest first."""
    return _group(
        (job.name, finding)
        for job, summary in results.rows
        for finding in summary.findings
        if not spoils_trust(finding)
    )


def _problems_of(job: TrialJob, summary: Summary) -> Iterator[Case]:
    notes = [summary.override] if summary.override else []
    notes += summary.problems
    notes += [
        f"{link}: the motion puts it {shift:+.2f} s from its clock record, and is used"
        for link, shift in summary.disputed_clocks.items()
    ]
    for finding in filter(spoils_trust, summary.findings):
        yield job.name, finding
    for note in notes:
        link, _, rest = note.partition(": ")
        if re.fullmatch(r"\w+/\w+", link):
            yield job.name, Finding(check="note", device=link, message=rest)
        else:
            yield job.name, Finding(check="note", message=note)


@lru_cache(maxsize=1024)
def _without_particulars(text: str) -> str:
    return _PARTICULARS.sub("", text)


def _group(cases: Iterable[Case]) -> list[Cause]:
    causes: dict[Hashable, Cause] = {}
    for place, finding in cases:
        wording = finding.remedy if finding.check in _ONE_CAUSE_A_REMEDY else finding.message
        key = finding.check, _without_particulars(wording or "")
        cause = causes.setdefault(key, Cause(finding.message, finding.remedy or ""))
        cause.places[place] = None
        if finding.device:
            cause.devices[finding.device] = None
    return sorted(causes.values(), key=lambda cause: -len(cause.places))
