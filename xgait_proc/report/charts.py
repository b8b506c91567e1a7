"""The tracking report's charts."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from rigs.geometry.floor_plan import draw_floor_plan
from rigs.modalities import PROFILES
from xgait_proc.batch.results import LABELS, Results, Row, pooled_point_errors
from xgait_proc.batch.trial import Errors
from xgait_proc.report.page import Chart, Table
from xgait_proc.trial_figure import TRACK_COLOUR

MAX_TRACKS_DRAWN = 60
MAX_POINTS_DRAWN = 2000

_MODALITY_DASHES = ("--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_STYLES = {
    **{
        name: (profile.colour, dashes)
        for (name, profile), dashes in zip(PROFILES.items(), cycle(_MODALITY_DASHES))
    },
    "fused": (TRACK_COLOUR, "-"),
    "oracle": ("black", ":"),
    "pinned": ("#999999", "-"),
}


def error_cdfs(results: Results) -> Chart:
    """Draw the cumulative distributions of the point errors and of the path errors."""
    figure = Figure(figsize=(10.5, 3.4))
    figure.subplots_adjust(left=0.06, right=0.99, bottom=0.14, top=0.96, wspace=0.16)
    shares = np.linspace(0, 1, 201)
    measures: dict[str, Callable[[list[Errors]], np.ndarray]] = {
        "point error": pooled_point_errors,
        "path error of a trial": lambda errors: np.array([e.path for e in errors]),
    }
    columns = {"share": shares}
    for axes, (measure, values_of) in zip(figure.subplots(1, 2), measures.items(), strict=True):
        reach = 0.05
        for name, errors in results.errors.items():
            curve = np.quantile(values_of(errors), shares, method="inverted_cdf")
            colour, dashes = _STYLES[name]
            axes.step(
                curve, shares, color=colour, linestyle=dashes, label=LABELS[name], where="post"
            )
            columns[f"{name} {measure} (m)"] = curve
            reach = max(reach, 1.2 * np.interp(0.95, shares, curve))
        axes.set(
            xlabel=f"{measure} (m)", ylabel="cumulative share", xlim=(0, reach), ylim=(0, 1.01)
        )
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    table = Table(list(columns), np.column_stack(list(columns.values())).tolist())
    return Chart(
        "error-cdfs", "Distributions of error, over points and over trials.", figure, table
    )


def uncertainty_check(pairs: np.ndarray) -> Chart:
    """Plot each trial's end error against the uncertainty that was stated for it."""
    figure = Figure(figsize=(5, 3.4))
    axes = figure.add_axes((0.15, 0.15, 0.82, 0.81))
    shown = pairs[:: len(pairs) // MAX_POINTS_DRAWN + 1]
    axes.plot(*shown.T, ".", color=TRACK_COLOUR, alpha=0.6)
    reach = 1.15 * np.percentile(pairs, 99)
    axes.plot([0, reach], [0, reach], "k-", linewidth=0.8, label="as stated")
    axes.plot([0, reach], [0, 2 * reach], "k:", linewidth=0.8, label="twice as stated")
    axes.set(xlabel="stated end uncertainty (m)", ylabel="end error (m)")
    axes.set(xlim=(0, reach), ylim=(0, reach))
    axes.legend(loc="lower right")
    stated, actual = pairs.T
    caption = (
        "Stated uncertainty against actual error at the walk's end: the median error is "
        f"{np.median(actual / stated):.2f} times the stated one, and "
        f"{np.mean(actual <= 2 * stated):.0%} of trials are within twice it."
    )
    return Chart("uncertainty", caption, figure, Table(["stated (m)", "error (m)"], pairs.tolist()))


def floor_plan(name: str, rows: Sequence[Row], all_tracks: Mapping[str, np.ndarray]) -> Chart:
    """Draw an even sample of one session's tracks on its floor plan."""
    sample = np.unique(np.linspace(0, len(rows) - 1, MAX_TRACKS_DRAWN).astype(int))
    jobs = [job for job, _ in rows]
    drawn = [jobs[index] for index in sample]
    tracks = [all_tracks[job.name] for job in drawn]
    figure = Figure(figsize=(7, 5))
    axes = figure.add_axes((0.09, 0.1, 0.88, 0.88))
    paths = {job.trial.id.path or 0 for job, _ in rows}
    draw_floor_plan(axes, drawn[0].trial.rig, paths=paths)
    colours = [f"C{(job.trial.id.path or 0) % 10}" for job in drawn]
    styles = ["solid" if rows[index][1].trusted else "dotted" for index in sample]
    lines = [track[:, 1:] for track in tracks]
    axes.add_collection(
        LineCollection(lines, colors=colours, linestyles=styles, alpha=0.7, linewidths=1.2)
    )
    axes.autoscale_view()
    numbers = (
        [str(job.trial.id), *point]
        for job, track in zip(drawn, tracks, strict=True)
        for point in track.tolist()
    )
    caption = (
        f"{drawn[0].session}: {len(drawn)} of {len(rows)} tracks, coloured by path. "
        "Untrusted tracks are dotted, and dashed lines are the intended routes."
    )
    return Chart(name, caption, figure, Table(["trial", "t", "x", "y"], numbers))
