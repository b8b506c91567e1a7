"""The tracking report's charts."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from rigs.geometry.floor_plan import draw_floor_plan
from rigs.modalities import PROFILES
from xgait_proc.batch.results import LABELS, Results, Row, pooled_point_errors
from xgait_proc.batch.trial import Errors, TrialJob
from xgait_proc.figure_style import COLUMN_INCHES, PaperFigure
from xgait_proc.report.distributions import draw_cdfs
from xgait_proc.report.page import Chart, Table
from xgait_proc.trial_figure import TRACK_COLOUR

MAX_TRACKS_DRAWN = 60
MAX_POINTS_DRAWN = 2000
MAX_PATHS_NAMED = 10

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
    figure = PaperFigure(figsize=(COLUMN_INCHES, 4.2), layout="constrained")
    measures: dict[str, Callable[[list[Errors]], np.ndarray]] = {
        "point error": pooled_point_errors,
        "path error of a trial": lambda errors: np.array([e.path for e in errors]),
    }
    styles = {
        name: {"color": _STYLES[name][0], "linestyle": _STYLES[name][1], "label": LABELS[name]}
        for name in results.errors
    }
    rows = []
    for axes, (measure, values_of) in zip(figure.subplots(2), measures.items(), strict=True):
        curves = {name: values_of(errors) for name, errors in results.errors.items()}
        rows += [[measure, *row] for row in draw_cdfs(axes, curves, styles)]
        axes.set_xlabel(f"{measure} (m)")
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=3)
    table = Table(["measure", "links", "error (m)", "share"], rows)
    caption = "Distributions of error, over points and over trials."
    return Chart("error-cdfs", caption, figure, table)


def uncertainty_check(pairs: np.ndarray) -> Chart:
    """Plot each trial's end error against the uncertainty that was stated for it."""
    figure = PaperFigure(figsize=(COLUMN_INCHES, 2.5))
    axes = figure.add_axes((0.17, 0.16, 0.79, 0.81))
    shown = pairs[:: len(pairs) // MAX_POINTS_DRAWN + 1]
    axes.plot(*shown.T, ".", color=TRACK_COLOUR, alpha=0.6, label="a trial")
    reach = 1.15 * np.percentile(pairs, 99)
    axes.plot([0, reach], [0, reach], "k-", linewidth=0.8, label="as stated")
    axes.plot([0, reach], [0, 2 * reach], "k:", linewidth=0.8, label="twice as stated")
    axes.set(xlabel="stated end uncertainty (m)", ylabel="end error (m)")
    axes.set(xlim=(0, reach), ylim=(0, reach))
    axes.legend(loc="lower right", frameon=True)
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
    figure = PaperFigure(figsize=(COLUMN_INCHES, 3.5), layout="constrained")
    axes = figure.subplots()
    paths = {job.trial.id.path or 0 for job, _ in rows}
    draw_floor_plan(axes, drawn[0].trial.rig, paths=paths)
    colours = [f"C{(job.trial.id.path or 0) % 10}" for job in drawn]
    styles = ["solid" if rows[index][1].trusted else "dotted" for index in sample]
    lines = [track[:, 1:] for track in tracks]
    axes.add_collection(
        LineCollection(lines, colors=colours, linestyles=styles, alpha=0.7, linewidths=1.2)
    )
    axes.margins(0.1)
    keys = [*axes.get_legend_handles_labels()[0], *_track_keys(drawn, "dotted" in styles)]
    figure.legend(
        handles=keys, loc="outside lower center", ncols=4, columnspacing=1, handlelength=1.5
    )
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


def _track_keys(drawn: Sequence[TrialJob], has_untrusted: bool) -> list[Line2D]:
    paths = sorted({job.trial.id.path or 0 for job in drawn})[:MAX_PATHS_NAMED]
    keys = [Line2D([], [], color=f"C{n % 10}", label=f"path {n}" if n else "free") for n in paths]
    if has_untrusted:
        keys.append(Line2D([], [], color="black", linestyle="dotted", label="untrusted"))
    return keys
