"""Where fusion wins: by path, by user, and walk by walk."""

from collections.abc import Hashable

from xgait_proc.batch.results import FUSED, LABELS, LINK_SETS, Results
from xgait_proc.batch.trial import Summary
from xgait_proc.report.page import Table

MAX_WALKS_LISTED = 15


def best_links(summary: Summary) -> str | None:
    """Return the link set with the least path error, if all were scored. Fusion loses a tie."""
    errors = _path_errors(summary)
    if FUSED not in errors or len(errors) < 3:
        return None
    return min(errors, key=lambda name: (errors[name], name == FUSED))


def wins_by_group(label: str, groups: dict[Hashable, Results], columns: list[str]) -> Table:
    """Return the share of each group's walks that each link set wins."""
    rows = []
    for name, group in groups.items():
        if winners := [best for _, summary in group.rows if (best := best_links(summary))]:
            shares = [f"{winners.count(links) / len(winners):.1%}" for links in columns]
            rows.append([name, len(winners), *shares])
    return Table([label.title(), "Trials", *(LABELS[links] for links in columns)], rows)


def fusion_wins(results: Results, columns: list[str]) -> Table:
    """Return the path errors of the walks in which fusion gains most over the better modality."""
    won = [(job.name, summary) for job, summary in results.rows if best_links(summary) == FUSED]
    won.sort(key=lambda walk: _gain(walk[1]), reverse=True)
    rows = [
        [name, *map(_path_errors(summary).get, columns), _gain(summary)]
        for name, summary in won[:MAX_WALKS_LISTED]
    ]
    return Table(["Trial", *(LABELS[links] for links in columns), "Gain"], rows)


def _path_errors(summary: Summary) -> dict[str, float]:
    return {name: summary.errors[name].path for name in LINK_SETS if name in summary.errors}


def _gain(summary: Summary) -> float:
    errors = _path_errors(summary)
    fused = errors.pop(FUSED)
    return min(errors.values()) - fused
