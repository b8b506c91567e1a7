"""The report of `xgait process`. Its size and cost do not grow with the number of trials."""

from collections.abc import Iterator

import numpy as np

from xgait_proc.batch.results import Accuracy, Results, Row
from xgait_proc.batch.trial import Summary, TrialJob
from xgait_proc.derived.folder import DerivedFolder
from xgait_proc.figure_style import paper_style
from xgait_proc.links import by_modality
from xgait_proc.quality.findings import spoils_trust
from xgait_proc.report import causes, charts, tables
from xgait_proc.report.comparison import COMPARISON_NOTE
from xgait_proc.report.distributions import tracker_cdfs
from xgait_proc.report.fr3 import radio_chart
from xgait_proc.report.page import Chart, Table, render_page

MAX_LISTED = 30
MAX_FLOOR_PLANS = 4
MAX_SESSIONS_IN_TITLE = 4
MIN_DETAILED = 3
MAX_DETAILED = 12
TRIALS_PER_DETAIL = 500
"""One more trial is drawn in detail for each so many trials."""
REPORT_FILE = "report.html"

_MODALITY_CHARTS = {"fr3": ("radio", radio_chart)}
"""The name and the maker of the further chart that a modality adds to a trial's details."""


def write_report(results: Results, folder: DerivedFolder, *, figures: bool = False) -> None:
    """Write `trials.csv`, `ignored.csv` and `report.html`.

    :param figures: also write each chart as PDF and CSV, and each table as LaTeX and CSV.
    """
    folder.write("trials.csv", tables.every_trial(results).csv_text())
    if results.ignored:
        ignored = [(str(file), reason) for file, reason in results.ignored.items()]
        folder.write("ignored.csv", Table(["file", "reason"], ignored).csv_text())
    method = results.settings.method
    drawn = _charts_by_section(results)
    accuracy = tables.accuracy(results)
    breakdowns = tables.breakdowns(results)
    worst = tables.some_trials(results.worst_first()[:MAX_LISTED])
    page = render_page(
        "tracking.html",
        title=_title(results),
        method=f"{method.name}, reassigned" if method.wifi.spectrogram.reassigned else method.name,
        results=results,
        headlines=headlines(results),
        problems=tables.causes(causes.problems(results)),
        warnings=tables.causes(causes.warnings(results)),
        accuracy=accuracy,
        breakdowns=breakdowns,
        worst=worst,
        comparison_note=COMPARISON_NOTE,
        **drawn,
    )
    folder.write(REPORT_FILE, page)
    files = _files_of(drawn) if figures else {}
    named = {"accuracy": accuracy, "worst-trials": worst} | breakdowns
    if results.rivals:
        named["trackers"] = results.rivals.comparison.table
    for heading, table in named.items():
        if table.rows and (figures or heading == "trackers"):
            files |= table.files(heading.lower().replace(" ", "-"))
    folder.check_replaceable(files)
    for name, content in files.items():
        folder.write(name, content)


def figure_files(results: Results) -> dict[str, bytes]:
    """Return each chart of the report as PDF and CSV, by its path under `figures/`."""
    return _files_of(_charts_by_section(results))


def headlines(results: Results) -> dict[str, str]:
    """Return the figures that head the report, by their titles."""
    counts = results.truth_counts
    found = {"trials": f"{len(results.rows):,}"}
    if results.walks:
        found["tracked"] = f"{results.tracked:,}"
    if activities := len(results.rows) - results.walks:
        found["activities"] = f"{activities:,}"
    found["trusted"] = f"{results.trusted:,}"
    if written := results.written:
        accuracy = Accuracy.of(written)
        found["scored against truth"] = f"{accuracy.trials:,}"
        found["median path error"] = f"{accuracy.path_median:.3f} m"
        # Time warping forgives a track for being short or late, and these measures do not.
        measure = "end" if accuracy.timed_median is None else "timed"
        found[f"median {measure} error"] = f"{_strict_error(accuracy, measure):.3f} m"
        found["points within 1 m"] = f"{accuracy.within_1m:.1%}"
        if drawn := results.references.get("route"):
            route = Accuracy.of(drawn)
            if measure == "end" or route.timed_median is not None:
                errors = f"{route.path_median:.3f} / {_strict_error(route, measure):.3f} m"
                found[f"planned route with no radio, path / {measure} error"] = errors
    for state in ("misnumbered", "unreadable"):
        if counts[state]:
            found[f"{state} truth, left out"] = f"{counts[state]:,}"
    return found


def _strict_error(accuracy: Accuracy, measure: str) -> float | None:
    return accuracy.end_median if measure == "end" else accuracy.timed_median


def _title(results: Results) -> str:
    subject = "Tracks" if results.walks else "Activities"
    sessions = list(dict.fromkeys(job.session for job, _ in results.rows))
    if len(sessions) > MAX_SESSIONS_IN_TITLE:
        return f"{subject}: {len(sessions)} sessions"
    return f"{subject}: {', '.join(sessions)}"


@paper_style()
def _charts_by_section(results: Results) -> dict[str, list[Chart]]:
    compared = results.rivals.comparison.common_path_errors if results.rivals else {}
    return {
        "accuracy_charts": list(_accuracy_charts(results)),
        "tracker_charts": [tracker_cdfs(compared)] if compared else [],
        "floor_charts": list(_floor_charts(results)),
        "trial_charts": list(_trial_charts(results.worst_first())),
    }


def _files_of(sections: dict[str, list[Chart]]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for section in sections.values():
        for chart in section:
            files |= chart.files()
    return files


def _accuracy_charts(results: Results) -> Iterator[Chart]:
    if results.errors:
        yield charts.error_cdfs(results)
    pairs = results.uncertainty_pairs()
    if len(pairs):
        yield charts.uncertainty_check(pairs)


def _floor_charts(results: Results) -> Iterator[Chart]:
    sessions: dict[str, list[Row]] = {}
    for job, summary in results.rows:
        if not summary.untracked:
            sessions.setdefault(job.session, []).append((job, summary))
    for number, rows in enumerate(list(sessions.values())[:MAX_FLOOR_PLANS], 1):
        yield charts.floor_plan(f"floor-plan-{number}", rows, results.tracks)


def _caption(job: TrialJob, summary: Summary) -> str:
    shown = "each link's spectrum" if summary.untracked else "white lines are what the tracker read"
    reasons = [finding.message for finding in summary.findings if spoils_trust(finding)]
    return f"{job.name}: {shown}." + (f" Not trusted: {' '.join(reasons)}" if reasons else "")


def _trial_charts(worst: list[Row]) -> Iterator[Chart]:
    count = min(MIN_DETAILED + len(worst) // TRIALS_PER_DETAIL, MAX_DETAILED)
    with_signals = [(job, summary) for job, summary in worst if summary.links]
    # Failures come first, but never crowd out every track.
    untracked = [(job, summary) for job, summary in with_signals if summary.untracked]
    failed = [(job, summary) for job, summary in untracked if not summary.trusted]
    activities = [(job, summary) for job, summary in untracked if summary.trusted]
    tracked = [(job, summary) for job, summary in with_signals if not summary.untracked]
    chosen = (failed[: max(count // 3, count - len(tracked))] + tracked + activities)[:count]
    for job, summary in chosen:
        stem = job.name.replace("/", "-")
        analysis, _ = job.open()
        table = Table(["t", "x", "y"], [])
        caption = _caption(job, summary)
        if not summary.untracked:
            track = analysis.track()
            header = ["t", "x", "y", *(f"{name} PLCR" for name in summary.links)]
            numbers = np.column_stack([track.times, track.positions, track.link_rates])
            table = Table(header, numbers.tolist())
        yield Chart(f"trial-{stem}", caption, analysis.plot(), table)
        for modality in by_modality(summary.links):
            if modality in _MODALITY_CHARTS:
                name, draw = _MODALITY_CHARTS[modality]
                yield draw(analysis.trial, f"{name}-{stem}")
