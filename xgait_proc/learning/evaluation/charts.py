"""The recognition report's charts, each as wide as a column of a paper."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
from scipy import special

from xgait_proc.figure_style import COLUMN_INCHES, PAGE_INCHES, PaperFigure
from xgait_proc.learning.evaluation import tables
from xgait_proc.learning.evaluation.metrics import error_tradeoff
from xgait_proc.learning.evaluation.protocol import Result
from xgait_proc.report.page import Chart, Table

HONEST_COLOUR = "#2b6ca3"
LEAKY_COLOUR = "#d1603d"
MAX_NUMBERED_CLASSES = 12
MAX_CLASSES_IN_A_COLUMN = 20
MAX_NAMED_CLASSES = 60
MAX_CURVE_POINTS = 1000
MAX_LABEL_CHARACTERS = 30
DET_TICKS = np.array([0.1, 1, 5, 20, 50, 80, 95])
"""In per cent."""

_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^vDP"


def overviews(results: Sequence[Result]) -> list[Chart]:
    """Draw every run's accuracy. Pairwise scores get a matrix for each of the other settings."""
    if "pair" not in results[0].protocol.point.shown:
        return [overview(results)]
    groups: dict[str, list[Result]] = {}
    for result in results:
        others = (value for key, value in result.protocol.point.shown.items() if key != "pair")
        groups.setdefault(", ".join(others), []).append(result)
    if len(groups) == 1:
        return [overview(results)]
    return [
        replace(overview(group), name=f"pairs-{n}", caption=f"Accuracy between each pair: {title}.")
        for n, (title, group) in enumerate(groups.items(), 1)
    ]


def overview(results: Sequence[Result]) -> Chart:
    """Draw every run's accuracy: as a matrix of pairs, as curves over a number, or as bars."""
    rows = [
        [
            r.name,
            r.protocol.leaky,
            r.scores.accuracy,
            *r.scores.interval,
            r.scores.chance,
            r.no_motion_accuracy,
        ]
        for r in results
    ]
    table = Table(["run", "leaky", "accuracy", "low", "high", "chance", "no_motion_control"], rows)
    axis = list(results[0].protocol.point.shown)[-1]
    if axis == "pair":
        return Chart("pairs", "Accuracy between each pair of classes.", _pairs(results), table)
    values = [result.protocol.point.shown.get(axis, "") for result in results]
    is_curve = axis != "run" and all(value.replace(".", "", 1).isdecimal() for value in values)
    caption = "Accuracy with its 95% interval."
    if any(result.protocol.leaky for result in results):
        caption += " Leaky protocols test on windows of captures that the model has learnt from."
    return Chart("runs", caption, _curves(results, axis) if is_curve else _bars(results), table)


def confusion(result: Result, number: int) -> Chart:
    scores = result.scores
    counts = np.array(scores.confusion)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure, axes = _matrix(shares, scores.classes, lowest=0, meaning="share of the true class (%)")
    axes.set(xlabel="predicted", ylabel="true")
    caption = f"{result.protocol.point.name or 'Confusion'}: per cent of each true class."
    return Chart(f"confusion-{number}", caption, figure, tables.confusion(result))


def roc_and_det(results: Sequence[Result]) -> list[Chart]:
    """Draw false rejects against false accepts, with each capture claiming each class in turn."""
    height = 2.7 + 0.14 * len(results)
    figures = {name: _figure(COLUMN_INCHES, height) for name in ("roc", "det")}
    roc, det = (figure.subplots() for figure in figures.values())
    rows = []
    for number, result in enumerate(results):
        predictions = result.predictions
        curve = np.column_stack(error_tradeoff(predictions.truth, predictions.probabilities))
        kept = np.unique(np.linspace(0, len(curve) - 1, MAX_CURVE_POINTS).astype(int))
        accepts, rejects = curve[kept].T
        label = f"{_label(result)} (EER {result.scores.eer:.1%})"
        dashes = _DASHES[number % len(_DASHES)]
        roc.plot(100 * accepts, 100 * (1 - rejects), clip_on=False, label=label, ls=dashes)
        det.plot(_deviates(accepts), _deviates(rejects), label=label, ls=dashes)
        rows += [[result.name, *point] for point in curve[kept].tolist()]
    roc.plot([0, 100], [0, 100], color="grey", linewidth=0.6, label="chance")
    roc.set(xlim=(0, 100), ylim=(0, 100), ylabel="true accept rate (%)")
    ticks = _deviates(DET_TICKS / 100)
    limits = ticks[[0, -1]]
    det.plot(limits, limits, color="grey", linewidth=0.6, label="equal errors")
    det.set_xticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
    det.set_yticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
    det.set(xlim=limits, ylim=limits, ylabel="false reject rate (%)")
    table = Table(["run", "false_accept_rate", "false_reject_rate"], rows)
    charts = []
    for name, figure in figures.items():
        figure.axes[0].set_xlabel("false accept rate (%)")
        figure.axes[0].grid()
        figure.legend(loc="outside lower center")
        caption = f"{name.upper()} curve, with each capture claiming each class in turn."
        charts.append(Chart(name, caption, figure, table))
    return charts


def rate_cdfs(results: Sequence[Result]) -> Chart:
    """Draw the distribution over classes of the false accept and false reject rates."""
    figure = _figure(COLUMN_INCHES, 1.9 + 0.14 * len(results))
    accepts, rejects = figure.subplots(1, 2, sharey=True)
    rows = []
    for number, result in enumerate(results):
        scores = result.scores
        style = {"ls": _DASHES[number % len(_DASHES)], "clip_on": False}
        accepts.ecdf([100 * rate for rate in scores.far.values()], label=_label(result), **style)
        rejects.ecdf([100 * rate for rate in scores.frr.values()], **style)
        rows += [[result.name, name, far, scores.frr[name]] for name, far in scores.far.items()]
    accepts.set(xlabel="FAR (%)", ylabel="share of classes")
    rejects.set(xlabel="FRR (%)")
    for axes in (accepts, rejects):
        axes.set_xlim(0, max(axes.get_xlim()[1], 1))
        axes.grid()
    figure.legend(loc="outside lower center")
    caption = "Cumulative distributions of each class's false accept and false reject rate."
    return Chart("far-frr", caption, figure, Table(["run", "class", "far", "frr"], rows))


def _figure(width: float, height: float) -> Figure:
    return PaperFigure(figsize=(width, height), layout="constrained")


def _deviates(rates: np.ndarray) -> np.ndarray:
    """Return normal deviates. A rate of 0 or 1 goes onto the edge of the chart, to stay visible."""
    return special.ndtri(np.clip(rates, 1.05 * DET_TICKS[0] / 100, 0.999))


def _label(result: Result) -> str:
    shown = result.protocol.point.shown
    return ", ".join(map(tables.short_protocol, shown.values()))[:50] or result.name


def _control(result: Result) -> float:
    return np.nan if result.no_motion_accuracy is None else 100 * result.no_motion_accuracy


def _draw_controls(axes: Axes, x: ArrayLike, y: ArrayLike) -> Sequence[Artist]:
    """Mark the no-motion controls, unless no run has one."""
    if np.isnan(np.add(x, y)).all():
        return []
    return axes.plot(x, y, "kD", mfc="white", ms=3.5, label="no-motion control", clip_on=False)


def _accuracies(results: Sequence[Result]) -> np.ndarray:
    return np.array([100 * result.scores.accuracy for result in results])


def _margins(results: Sequence[Result]) -> np.ndarray:
    return 100 * np.abs([np.subtract(r.scores.interval, r.scores.accuracy) for r in results]).T


def _bars(results: Sequence[Result]) -> Figure:
    """Draw a bar for each run. In an audit, each model has a panel of its own."""
    panels: dict[str, dict[str, Result]] = {}
    for result in results:
        shown = dict(result.protocol.point.shown)
        name = tables.short_protocol(shown.pop("protocol")) if "protocol" in shown else result.name
        if result.protocol.leaky:
            name += " (leaky)"
        title = ", ".join(shown.values()) if "protocol" in result.protocol.point.shown else ""
        panels.setdefault(title, {})[textwrap.fill(name[:90], MAX_LABEL_CHARACTERS)] = result
    lines = max(name.count("\n") + 1 for panel in panels.values() for name in panel)
    height = 0.75 + 0.2 * len(panels) + (0.05 + 0.11 * lines) * len(results)
    figure = _figure(COLUMN_INCHES, min(height, 100))
    sizes = [len(panel) for panel in panels.values()]
    column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
    for axes, (title, panel) in zip(column, panels.items(), strict=True):
        marks = _draw_bars(axes, panel)
        axes.set_title(title[:MAX_LABEL_CHARACTERS])
    column[-1].set_xlabel("accuracy (%)")
    keys: list[Artist] = [Patch(color=HONEST_COLOUR, label="honest")]
    if any(result.protocol.leaky for result in results):
        keys.append(Patch(facecolor=LEAKY_COLOUR, edgecolor="white", hatch="////", label="leaky"))
    figure.legend(handles=[*keys, *marks], loc="outside lower center", ncols=4, columnspacing=0.8)
    return figure


def _draw_bars(axes: Axes, named: dict[str, Result]) -> list[Artist]:
    """Draw one panel, and return its marks for the legend."""
    results = list(named.values())
    places = np.arange(len(results))
    leaky = [result.protocol.leaky for result in results]
    axes.barh(
        places,
        _accuracies(results),
        xerr=_margins(results),
        color=[LEAKY_COLOUR if leak else HONEST_COLOUR for leak in leaky],
        hatch=["////" if leak else "" for leak in leaky],
        edgecolor="white",
        error_kw={"elinewidth": 0.8},
    )
    chances = [100 * result.scores.chance for result in results]
    (chance,) = axes.plot(chances, places, "k|", markersize=8, label="chance")
    axes.set_yticks(places, list(named))
    axes.set(xlim=(0, 100), ylim=(len(results) - 0.4, -0.6))
    numbers = axes.secondary_yaxis("right")
    numbers.set_yticks(places, [f"{accuracy:.1f}" for accuracy in _accuracies(results)])
    return [chance, *_draw_controls(axes, [_control(result) for result in results], places)]


def _curves(results: Sequence[Result], axis: str) -> Figure:
    curves: dict[str, list[Result]] = {}
    for result in results:
        rest = [v for key, v in result.protocol.point.shown.items() if key != axis]
        curves.setdefault(", ".join(rest) or "accuracy", []).append(result)
    figure = _figure(COLUMN_INCHES, min(2.4 + 0.14 * len(curves), 100))
    axes = figure.subplots()
    for number, (name, members) in enumerate(curves.items()):
        leaky = any(result.protocol.leaky for result in members)
        axes.errorbar(
            [float(result.protocol.point.shown[axis]) for result in members],
            _accuracies(members),
            _margins(members),
            fmt="x--" if leaky else f"{_MARKERS[number % len(_MARKERS)]}-",
            elinewidth=0.6,
            capsize=1.5,
            label=f"{name[:50]} (leaky)" if leaky else name[:50],
        )
    positions = [float(result.protocol.point.shown[axis]) for result in results]
    _draw_controls(axes, positions, [_control(result) for result in results])
    axes.axhline(100 * results[0].scores.chance, color="black", linestyle=":", label="chance")
    axes.set(xlabel=axis.replace("_", " "), ylabel="accuracy (%)", ylim=(0, 102))
    axes.grid()
    figure.legend(loc="outside lower center")
    return figure


def _pairs(results: Sequence[Result]) -> Figure:
    classes = sorted({name for result in results for name in result.scores.classes})
    matrix = np.full((len(classes), len(classes)), np.nan)
    for result in results:
        one, other = map(classes.index, result.scores.classes)
        matrix[one, other] = matrix[other, one] = result.scores.accuracy
    return _matrix(matrix, classes, lowest=0.5, meaning="accuracy (%)")[0]


def _matrix(
    shares: np.ndarray, classes: list[str], *, lowest: float, meaning: str
) -> tuple[Figure, Axes]:
    width = COLUMN_INCHES if len(classes) <= MAX_CLASSES_IN_A_COLUMN else PAGE_INCHES
    figure = PaperFigure(figsize=(width, 0.86 * width), layout="compressed")
    axes = figure.subplots()
    image = axes.imshow(100 * shares, cmap="Blues", vmin=100 * lowest, vmax=100)
    figure.colorbar(image, label=meaning)
    if len(classes) <= MAX_NAMED_CLASSES:
        names = [name[:20] for name in classes]
        size = 7 if len(classes) <= MAX_NUMBERED_CLASSES else 6
        axes.set_xticks(range(len(classes)), names, rotation=90, fontsize=size)
        axes.set_yticks(range(len(classes)), names, fontsize=size)
    if len(classes) > MAX_NUMBERED_CLASSES:
        return figure, axes
    for row, column in np.argwhere(shares > 0):
        share = shares[row, column]
        colour = "white" if share > (lowest + 1) / 2 else "black"
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour, size=6)
    return figure, axes
