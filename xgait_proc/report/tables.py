"""The tracking report's tables."""

from collections.abc import Callable, Hashable, Sequence

from xgait_proc.batch.results import LABELS, LINK_SETS, Accuracy, Results, Row
from xgait_proc.batch.trial import Summary, TrialJob
from xgait_proc.report.page import Table

_ERROR_COLUMNS = {
    "path_error": "path",
    "end_error": "end",
    "timed_error": "timed",
    "length_ratio": "length_ratio",
    "within_1m": "within_1m",
}


def every_trial(results: Results) -> Table:
    """Return `trials.csv`, in which distances are metres and times are seconds."""
    compared = [name for name in results.errors if name != "oracle"]
    rows = [_trial_cells(job, summary, compared) for job, summary in results.rows]
    return Table(list(rows[0]), (list(row.values()) for row in rows))


def _trial_cells(job: TrialJob, summary: Summary, compared: list[str]) -> dict[str, object]:
    name = job.trial.id
    cells: dict[str, object] = {
        "session": job.session,
        "trial": str(name),
        "user": name.user,
        "path": name.task,
        "repetition": name.repetition,
        "day": name.day,
        "simulated": int(summary.simulated),
        "tracked": int(not summary.untracked),
        "links": len(summary.links),
        "length": summary.length,
        "uncertainty": summary.uncertainty,
        "speed": summary.speed,
        "cadence": summary.cadence,
        "step_length": summary.step_length,
        "truth": summary.truth,
    }
    errors = summary.main_errors
    for column, measure in _ERROR_COLUMNS.items():
        cells[column] = getattr(errors, measure) if errors else None
    for kind in compared:
        cells[f"{kind}_path_error"] = summary.errors[kind].path if kind in summary.errors else None
    shifts = (f"{link}:{shift:+.3f}" for link, shift in summary.disputed_clocks.items())
    cells["disputed_clocks"] = " ".join(shifts)
    cells["override"] = summary.override
    reasons = dict.fromkeys(filter(None, [summary.untracked, *summary.problems]))
    cells["problems"] = " | ".join(reasons)
    return cells


def problems(results: Results) -> list[tuple[str, str]]:
    """List where something went wrong, and what. A reason that trials share is listed once."""
    found: list[tuple[str, str]] = []
    untracked: dict[str, list[str]] = {}
    for job, summary in results.rows:
        name = job.name
        if summary.untracked and not job.trial.id.activity:
            reason = summary.untracked.removeprefix(f"{job.trial.id} ")
            untracked.setdefault(reason, []).append(name)
        if summary.override:
            found.append((name, summary.override))
        found += [(name, text) for text in summary.problems if text != summary.untracked]
        found += [
            (name, f"{link}: the motion puts it {shift:+.2f} s from its clock record, and is used")
            for link, shift in summary.disputed_clocks.items()
        ]
    shared = []
    for reason, (first, *others) in untracked.items():
        shared.append((f"{first} and {len(others)} more" if others else first, reason))
    ignored = [(file.name, f"ignored: {reason}") for file, reason in results.ignored.items()]
    return shared + found + ignored


def accuracy(results: Results) -> Table:
    """Return a row of error statistics for each kind of track."""
    header = [
        "",
        "Trials",
        "Path error, median",
        "Path error, p90",
        "End error, median",
        "Timed error, median",
        "Length / truth",
        "Within 1 m",
    ]
    rows = [
        [
            LABELS[name],
            found.trials,
            found.path_median,
            found.path_p90,
            found.end_median,
            found.timed_median,
            found.length_ratio,
            f"{found.within_1m:.1%}",
        ]
        for name, found in results.accuracy().items()
    ]
    return Table(header, rows)


def breakdowns(results: Results) -> dict[str, Table]:
    """Return the smaller tables of errors, by their headings."""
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
    columns = [name for name in LINK_SETS if name in results.errors]
    for label, key in keys.items():
        groups = results.grouped(key)
        if len(groups) > 1:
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
    """Return the report's short list of trials."""
    header = ["Trial", "Links", "Path error (m)", "Uncertainty (m)"]
    header += ["Length (m)", "Speed (m/s)", "Steps/s", "Step (m)"]
    cells = []
    for job, summary in rows:
        error: float | str | None = None
        if summary.untracked:
            error = "no track"
        elif summary.main_errors:
            error = summary.main_errors.path
        gait = (summary.length, summary.speed, summary.cadence, summary.step_length)
        rounded = [None if value is None else f"{value:.2f}" for value in gait]
        cells.append([job.name, len(summary.links), error, summary.uncertainty, *rounded])
    return Table(header, cells)
