"""Cumulative distributions of error. Every curve is drawn until it reaches 1."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from xgait_proc.figure_style import COLUMN_INCHES, PaperFigure, paper_style
from xgait_proc.report.page import Chart, Table
from xgait_proc.trial_figure import TRACK_COLOUR

MAX_STEPS = 500
LONG_TAIL_RATIO = 20
"""If the worst error is this many times the best median, the axis is logarithmic."""
LEAST_ERROR_M = 0.01

_RIVAL_COLOURS = ("#e66101", "#0072b2", "#009e73", "black", "#999999")
_RIVAL_DASHES = ("--", "-.", ":")


def draw_cdfs(
    axes: Axes, curves: Mapping[str, np.ndarray], styles: Mapping[str, Mapping[str, Any]]
) -> list[list[object]]:
    """Draw the distribution of each set of errors, and return rows of name, error and share."""
    worst = max(float(errors.max()) for errors in curves.values())
    best_median = max(min(float(np.median(errors)) for errors in curves.values()), LEAST_ERROR_M)
    is_logarithmic = worst > LONG_TAIL_RATIO * best_median
    left = best_median / 10 if is_logarithmic else 0
    right = max(worst, LEAST_ERROR_M) * (1.3 if is_logarithmic else 1.05)
    rows: list[list[object]] = []
    for name, errors in curves.items():
        ranks = np.unique(np.linspace(0, len(errors) - 1, MAX_STEPS).round().astype(int))
        values = np.sort(errors)[ranks]
        shares = (ranks + 1) / len(errors)
        steps = np.maximum(np.r_[left, values, right], left), np.r_[0, shares, 1]
        axes.step(*steps, where="post", **styles[name])
        rows += [[name, *point] for point in np.column_stack([values, shares]).tolist()]
    if is_logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(ylabel="cumulative share", xlim=(left, right), ylim=(0, 1.02))
    axes.grid()
    return rows


@paper_style()
def tracker_cdfs(path_errors: Mapping[str, np.ndarray]) -> Chart:
    """Draw several trackers' path errors on the same trials. The first is drawn as ours."""
    figure = PaperFigure(
        figsize=(COLUMN_INCHES, 2.2 + 0.14 * len(path_errors)), layout="constrained"
    )
    axes = figure.subplots()
    looks = [(TRACK_COLOUR, "-")]
    rivals = zip(cycle(_RIVAL_COLOURS), cycle(_RIVAL_DASHES))
    looks += [next(rivals) for _ in range(len(path_errors) - 1)]
    styles = {
        name: {"color": colour, "linestyle": dashes}
        for name, (colour, dashes) in zip(path_errors, looks, strict=True)
    }
    rows = draw_cdfs(axes, path_errors, styles)
    trials = len(next(iter(path_errors.values())))
    axes.set_xlabel(f"path error (m), {trials} trials")
    # Labels are given here because matplotlib hides a line whose own label begins with "_".
    labels = [f" {name[:30]}, median {np.median(e):.2f} m" for name, e in path_errors.items()]
    figure.legend(axes.lines, labels, loc="outside lower center")
    caption = f"Each tracker's path error on the {trials} trials that all of them tracked."
    return Chart("trackers", caption, figure, Table(["tracker", "path error (m)", "share"], rows))
