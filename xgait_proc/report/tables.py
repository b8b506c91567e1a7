"""The tracking report's tables."""

from collections.abc import Callable, Hashable, Sequence

from xgait_proc.batch.results import LABELS, MODALITIES, Accuracy, Results, Row
from xgait_proc.batch.trial import TrialJob
from xgait_proc.report.page import Table

_MEASURES = ("path", "end", "timed", "length_ratio", "within_1m")


def trial_name(job: TrialJob) -> str:
    return f"{job.subfolder}/{job.trial.id}" if job.subfolder else str(job.trial.id)


def every_trial(results: Results) -> Table:
    """`trials.csv`. Distances are metres and times seconds."""
    extra = [name for name in (*MODALITIES, "pinned") if name in results.errors]
    header = [
        *("session", "trial", "user", "path", "repetition", "day", "simulated", "tracked", "links"),
        *("length", "uncertainty", "speed", "cadence", "step_length", "truth"),
        *("path_error", "end_error", "timed_error", "length_ratio", "within_1m"),
        *(f"{name}_path_error" for name in extra),
        *("disputed_clocks", "problems"),
    ]

    def cells(row: Row) -> list[object]:
        job, s = row
        name, main = job.trial.id, s.errors.get(s.main or "")
        return [
            *(job.session, str(name), name.user, name.task, name.repetition, name.day),
            *(int(s.simulated), int(not s.untracked), len(s.links)),
            *(s.length, s.uncertainty, s.speed, s.cadence, s.step_length, s.truth),
            *(main and getattr(main, measure) for measure in _MEASURES),
            *(s.errors[other].path if other in s.errors else None for other in extra),
            " ".join(f"{link}:{shift:+.3f}" for link, shift in s.disputed_clocks.items()),
            " | ".join(dict.fromkeys(filter(None, [s.untracked, *s.problems]))),
        ]

    return Table(header, map(cells, results.rows))


def problems(results: Results) -> list[tuple[str, str]]:
    """What went wrong and where. An obstacle shared by many trials stands once."""
    found: list[tuple[str, str]] = []
    untracked: dict[str, list[str]] = {}
    for job, summary in results.rows:
        name = trial_name(job)
        if summary.untracked and not job.trial.id.activity:
            reason = summary.untracked.removeprefix(f"{job.trial.id} ")
            untracked.setdefault(reason, []).append(name)
        found += [(name, text) for text in summary.problems if text != summary.untracked]
        found += [
            (name, f"{link}: the motion puts it {shift:+.2f} s from its clock record, and is used")
            for link, shift in summary.disputed_clocks.items()
        ]
    shared = [
        (names[0] + (f" and {len(names) - 1} more" if names[1:] else ""), reason)
        for reason, names in untracked.items()
    ]
    return (
        shared + found + [(file.name, f"ignored: {why}") for file, why in results.ignored.items()]
    )


def accuracy(results: Results) -> Table:
    header = [
        *("", "Trials", "Path error, median", "Path error, p90", "End error, median"),
        *("Timed error, median", "Length / truth", "Within 1 m"),
    ]
    rows = [
        [
            *(LABELS[name], a.trials, a.path_median, a.path_p90, a.end_median),
            *(a.timed_median, a.length_ratio, f"{a.within_1m:.1%}"),
        ]
        for name, a in results.accuracy().items()
    ]
    return Table(header, rows)


def breakdowns(results: Results) -> dict[str, Table]:
    tables = {}
    if wins := results.win_ratios():
        rows = [[name, f"{share:.1%}"] for name, share in wins.items()]
        tables["Win ratios"] = Table(["", "Trials"], rows)
    counts = [[count, a.trials, a.path_median] for count, a in results.by_link_count().items()]
    tables["By link count"] = Table(["Links", "Tracks", "Median path error"], counts)
    keys: dict[str, Callable[[TrialJob], Hashable]] = {
        "session": lambda job: job.session,
        "path": lambda job: f"{job.subfolder} {job.trial.id.task}".strip(),
        "user": lambda job: job.trial.id.user,
    }
    columns = [name for name in MODALITIES if name in results.errors]
    for label, key in keys.items():
        if len(groups := results.grouped(key)) > 1:
            medians = [
                [name, len(group.rows), *(_median(group, column) for column in columns)]
                for name, group in groups.items()
            ]
            header = [label.title(), "Trials", *(LABELS[column] for column in columns)]
            tables[f"Median path error by {label}"] = Table(header, medians)
    return tables


def _median(results: Results, name: str) -> float | None:
    return Accuracy.of(results.errors[name]).path_median if name in results.errors else None


def some_trials(rows: Sequence[Row]) -> Table:
    header = [
        *("Trial", "Links", "Path error (m)", "Uncertainty (m)", "Length (m)"),
        *("Speed (m/s)", "Steps/s", "Step (m)"),
    ]
    cells = [
        [
            trial_name(job),
            len(s.links),
            "no track" if s.untracked else s.errors[s.main].path if s.main else None,
            s.uncertainty,
            *(value and f"{value:.2f}" for value in (s.length, s.speed, s.cadence, s.step_length)),
        ]
        for job, s in rows
    ]
    return Table(header, cells)
