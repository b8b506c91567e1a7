"""The tracking report's tables."""

import math
from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np

from sessions.session import Trial
from xgait_proc.batch.options import OURS
from xgait_proc.batch.results import LABELS, LINK_SETS, Accuracy, Results, Row
from xgait_proc.batch.trial import Summary, TrialJob
from xgait_proc.quality.findings import spoils_trust
from xgait_proc.report.causes import Cause
from xgait_proc.report.comparison import MEASURES
from xgait_proc.report.page import Table
from xgait_proc.report.wins import best_links, fusion_wins, wins_by_group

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
    diagnosed = {name: str(found) for found in results.diagnoses for name in found.trials}
    rows = [
        _trial_cells(job, summary, compared, diagnosed.get(job.name))
        for job, summary in results.rows
    ]
    for name, errors in _rival_errors(results).items():
        for cells, measures in zip(rows, errors.tolist(), strict=True):
            for measure, value in zip(MEASURES, measures, strict=True):
                cells[f"{name}_{measure}_error"] = None if math.isnan(value) else value
    for cells, (job, _) in zip(rows, results.rows, strict=True):
        cells |= _label_cells(job.trial, cells)
    header = list(dict.fromkeys(name for cells in rows for name in cells))
    return Table(header, ([cells.get(name) for name in header] for cells in rows))


def _label_cells(trial: Trial, taken: Collection[str]) -> dict[str, object]:
    """Return what a labelled set says of a trial, and its first file, which its name may hide."""
    if not trial.labels:
        return {}
    cells: dict[str, object] = {
        f"label_{name}" if name in taken else name: value for name, value in trial.labels.items()
    }
    return cells | {"first_file": next((file.name for file in trial.found.values()), None)}


def _rival_errors(results: Results) -> dict[str, np.ndarray]:
    errors = results.rivals.comparison.errors if results.rivals else {}
    return {name: each for name, each in errors.items() if name != OURS}


def _trial_cells(
    job: TrialJob, summary: Summary, compared: list[str], diagnosis: str | None
) -> dict[str, object]:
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
        "trusted": int(summary.trusted),
        "links": len(summary.links),
        "start": summary.start,
        "length": summary.length,
        "uncertainty": summary.uncertainty,
        "end_uncertainty": summary.end_uncertainty,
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
    if "fused" in compared:
        cells["best_links"] = best_links(summary)
    shifts = (f"{link}:{shift:+.3f}" for link, shift in summary.disputed_clocks.items())
    cells["disputed_clocks"] = " ".join(shifts)
    cells["override"] = summary.override
    warnings = [str(finding) for finding in summary.findings if not spoils_trust(finding)]
    cells["warnings"] = " | ".join(warnings)
    reasons = [str(finding) for finding in summary.findings if spoils_trust(finding)]
    cells["problems"] = " | ".join(filter(None, [diagnosis, *reasons, *summary.problems]))
    return cells


def causes(found: Sequence[Cause]) -> Table:
    """Return a row for each cause, with its count and its first case."""
    rows = [[len(c.places), next(iter(c.places)), c.what, c.remedy] for c in found]
    return Table(["Count", "First in", "What", "Remedy"], rows)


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
    references = {name: Accuracy.of(errors) for name, errors in results.references.items()}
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
        for name, found in (results.accuracy() | references).items()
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
            if wins:
                tables[f"Wins by {label}"] = wins_by_group(label, groups, columns)
    if (won := fusion_wins(results, columns)).rows:
        tables["Walks where fusion is best"] = won
    return tables


def _median(results: Results, name: str) -> float | None:
    return Accuracy.of(results.errors[name]).path_median if name in results.errors else None


def some_trials(rows: Sequence[Row]) -> Table:
    """Return the report's short list of trials."""
    header = ["Trial", "Trusted", "Links", "Path error (m)", "End error (m)", "End uncertainty (m)"]
    header += ["Length (m)", "Speed (m/s)", "Steps/s", "Step (m)"]
    cells = []
    for job, summary in rows:
        errors: list[float | str | None] = [None, None]
        if summary.main_errors:
            errors = [summary.main_errors.path, summary.main_errors.end]
        elif summary.untracked and not job.trial.id.activity:
            errors = ["no track", None]
        failed = dict.fromkeys(f.check for f in summary.findings if spoils_trust(f))
        trusted = f"no: {', '.join(failed)}" if failed else "yes"
        gait = (summary.length, summary.speed, summary.cadence, summary.step_length)
        rounded = [None if value is None else f"{value:.2f}" for value in gait]
        cells.append(
            [job.name, trusted, len(summary.links), *errors, summary.end_uncertainty, *rounded]
        )
    return Table(header, cells)
