"""The report of `xgait process`. Its size and cost do not grow with the number of trials."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from xgait_proc.batch.results import Accuracy, Results, Row
from xgait_proc.report import charts, tables
from xgait_proc.report.fr3 import radio_chart
from xgait_proc.report.page import Chart, Table, write_page

MAX_PROBLEMS = 200
MAX_LISTED = 30
MAX_FLOOR_PLANS = 4
DETAILED = range(3, 13)
"""How many trials are drawn: three, and one more for each `TRIALS_PER_DETAIL`."""
TRIALS_PER_DETAIL = 500


def write_report(results: Results, *, figures: Path | None = None) -> Path:
    """Write `trials.csv` and `report.html`, and into `figures` each chart as PDF and CSV."""
    out, method = results.settings.out, results.settings.method
    tables.every_trial(results).write_csv(out / "trials.csv")
    ignored = [(str(file), reason) for file, reason in results.ignored.items()]
    if ignored:
        Table(["file", "reason"], ignored).write_csv(out / "ignored.csv")
    else:
        (out / "ignored.csv").unlink(missing_ok=True)
    worst, problems = results.worst_first(), tables.problems(results)
    drawn = {
        "accuracy_charts": list(_accuracy_charts(results)),
        "floor_charts": list(_floor_charts(results)),
        "trial_charts": list(_trial_charts(worst)),
    }
    sessions = list(dict.fromkeys(job.session for job, _ in results.rows))
    write_page(
        out / "report.html",
        "tracking.html",
        title="Tracks: "
        + (", ".join(sessions) if len(sessions) < 5 else f"{len(sessions)} sessions"),
        method=method.name + (", reassigned" if method.wifi.spectrogram.reassigned else ""),
        results=results,
        headlines=headlines(results),
        problems=Table(["Where", "What"], problems[:MAX_PROBLEMS]),
        more_problems=max(len(problems) - MAX_PROBLEMS, 0),
        accuracy=tables.accuracy(results),
        breakdowns=tables.breakdowns(results),
        worst=tables.some_trials(worst[:MAX_LISTED]),
        **drawn,
    )
    if figures:
        for chart in (chart for group in drawn.values() for chart in group):
            chart.save(figures)
    return out / "report.html"


def headlines(results: Results) -> dict[str, str]:
    counts = results.truth_counts
    found = {"trials": f"{len(results.rows):,}", "tracked": f"{results.tracked:,}"}
    if written := results.written:
        accuracy = Accuracy.of(written)
        found["scored against truth"] = f"{accuracy.trials:,}"
        found["median path error"] = f"{accuracy.path_median:.3f} m"
        found["points within 1 m"] = f"{accuracy.within_1m:.1%}"
    for state in ("misnumbered", "unreadable"):
        if counts[state]:
            found[f"{state} truth, left out"] = f"{counts[state]:,}"
    return found


def _accuracy_charts(results: Results) -> Iterator[Chart]:
    if results.errors:
        yield charts.error_cdfs(results)
    if len(pairs := results.uncertainty_pairs()):
        yield charts.uncertainty_check(pairs)


def _floor_charts(results: Results) -> Iterator[Chart]:
    sessions: dict[str, list[Row]] = {}
    for job, summary in results.rows:
        if not summary.untracked:
            sessions.setdefault(job.session, []).append((job, summary))
    for number, rows in enumerate(list(sessions.values())[:MAX_FLOOR_PLANS], 1):
        yield charts.floor_plan(f"floor-plan-{number}", rows)


def _trial_charts(worst: list[Row]) -> Iterator[Chart]:
    count = DETAILED[min(len(worst) // TRIALS_PER_DETAIL, len(DETAILED) - 1)]
    with_signals = [row for row in worst if row[1].links]
    # Failures come first, but never crowd out every track.
    failed = [row for row in with_signals if row[1].untracked]
    tracked = [row for row in with_signals if not row[1].untracked]
    chosen = (failed[: max(count // 3, count - len(tracked))] + tracked)[:count]
    for number, (job, summary) in enumerate(chosen, 1):
        analysis, _ = job.open()
        table = Table(["t", "x", "y"], [])
        caption = (
            summary.untracked or f"{tables.trial_name(job)}: white lines are what the tracker read."
        )
        if not summary.untracked:
            track = analysis.track()
            header = ["t", "x", "y", *(f"{name} PLCR" for name in summary.links)]
            numbers = np.column_stack([track.times, track.positions, track.link_rates])
            table = Table(header, numbers.tolist())
        yield Chart(f"trial-{number}", caption, analysis.plot(), table)
        if "fr3" in summary.links:
            yield radio_chart(analysis.trial, f"radio-{number}")
