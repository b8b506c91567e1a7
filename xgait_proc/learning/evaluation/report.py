"""The recognition report."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from xgait_proc.learning.evaluation.evaluate import Evaluation
from xgait_proc.learning.evaluation.protocol import Result
from xgait_proc.learning.evaluation.results import setting, summary
from xgait_proc.report.page import Chart, Table, render_page

HONEST_COLOUR = "#2b6ca3"
LEAKY_COLOUR = "#d1603d"
MAX_MATRICES = 30
MAX_NUMBERED_CLASSES = 20
MAX_NAMED_CLASSES = 70


def report_files(evaluation: Evaluation, *, figures: bool = False) -> dict[str, bytes | str]:
    """Return the content of `report.html`, and if asked of each chart as PDF and CSV, by name."""
    results = evaluation.results
    headline = evaluation.headline
    scores = headline.scores
    others = [r for r in results if r is not headline and not r.protocol.leaky]
    tiles = {
        "accuracy": f"{scores.accuracy:.1%}",
        "95% interval": "{:.0%}-{:.0%}".format(*scores.interval),
        "chance": f"{scores.chance:.1%}",
        "macro F1": f"{scores.macro_f1:.3f}",
        "equal error rate": f"{scores.eer:.1%}",
    }
    if headline.no_motion_accuracy is not None:
        tiles["no-motion control"] = f"{headline.no_motion_accuracy:.1%}"
    counts = headline.protocol.data.class_counts
    by_class = [[name, counts[name], scores.far[name], scores.frr[name]] for name in scores.far]
    with matplotlib.rc_context({"text.parse_math": False}):  # Labels are the user's text.
        overview = [_overview(evaluation)] if len(results) > 1 else []
        shown = [headline, *([] if evaluation.experiment.pairwise else others[:MAX_MATRICES])]
        matrices = [_confusion(result, results.index(result) + 1) for result in shown]
        page = render_page(
            "recognition.html",
            title=f"{'Simulated recognition' if evaluation.simulated else 'Recognition'} "
            f"of {headline.protocol.data.task}",
            evaluation=evaluation,
            setting=setting(evaluation),
            tiles=tiles,
            overview=overview,
            runs=summary(evaluation),
            matrices=matrices,
            by_class=Table(["class", "captures", "FAR", "FRR"], by_class),
            by_group=Table(["held out", "accuracy"], list(scores.by_group.items())),
            problems=Table(["capture", "problem"], list(evaluation.problems.items())),
        )
        files: dict[str, bytes | str] = {"report.html": page}
        if figures:
            for chart in [*overview, *matrices]:
                files.update(chart.files())
    return files


def _overview(evaluation: Evaluation) -> Chart:
    results = evaluation.results
    rows = [
        [
            r.protocol.point.name,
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
    if axis == "pair" and len(results[0].protocol.point.shown) == 1:
        return Chart("pairs", "Accuracy between each pair of classes.", _pairs(results), table)
    values = [result.protocol.point.shown.get(axis, "") for result in results]
    is_curve = all(value.replace(".", "", 1).isdecimal() for value in values)
    caption = "Accuracy with its 95% interval."
    if any(result.protocol.leaky for result in results):
        caption += " Leaky protocols test on windows of captures that the model has learnt from."
    return Chart("runs", caption, _curves(results, axis) if is_curve else _bars(results), table)


def _marked(name: str, *, leaky: bool) -> str:
    return f"{name} (leaky)" if leaky else name


def _control(result: Result) -> float:
    return np.nan if result.no_motion_accuracy is None else result.no_motion_accuracy


def _draw_controls(axes: Axes, x: ArrayLike, y: ArrayLike) -> Sequence[Artist]:
    """Mark the no-motion controls, unless no run has one."""
    if np.isnan(np.add(x, y)).all():
        return []
    return axes.plot(x, y, "kD", markerfacecolor="white", markersize=5, label="no-motion control")


def _margins(results: Sequence[Result]) -> np.ndarray:
    return np.abs([np.subtract(r.scores.interval, r.scores.accuracy) for r in results]).T


def _bars(results: Sequence[Result]) -> Figure:
    figure = Figure(figsize=(10.5, min(1.3 + 0.28 * len(results), 100)), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(results))
    leaky = [result.protocol.leaky for result in results]
    axes.barh(
        places,
        [result.scores.accuracy for result in results],
        xerr=_margins(results),
        color=[LEAKY_COLOUR if leak else HONEST_COLOUR for leak in leaky],
        hatch=["//" if leak else "" for leak in leaky],
        edgecolor="white",
        error_kw={"elinewidth": 1},
    )
    chances = [result.scores.chance for result in results]
    (chance,) = axes.plot(chances, places, "k|", markersize=14, label="chance")
    names = [_marked(r.protocol.point.name, leaky=r.protocol.leaky) for r in results]
    axes.set_yticks(places, [name[:90] for name in names])
    axes.set(xlabel="accuracy", xlim=(0, 1), ylim=(len(results) - 0.4, -0.6))
    numbers = axes.secondary_yaxis("right")
    numbers.set_yticks(places, [f"{result.scores.accuracy:.1%}" for result in results])
    keys: list[Artist] = [Patch(color=HONEST_COLOUR, label="honest")]
    if any(leaky):
        keys.append(Patch(facecolor=LEAKY_COLOUR, edgecolor="white", hatch="//", label="leaky"))
    keys += _draw_controls(axes, [_control(result) for result in results], places)
    figure.legend(handles=[*keys, chance], loc="outside upper right", ncols=4, frameon=False)
    return figure


def _curves(results: Sequence[Result], axis: str) -> Figure:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    curves: dict[str, list[Result]] = {}
    for result in results:
        rest = [v for key, v in result.protocol.point.shown.items() if key != axis]
        curves.setdefault(", ".join(rest) or "accuracy", []).append(result)
    for name, members in curves.items():
        leaky = any(result.protocol.leaky for result in members)
        axes.errorbar(
            [float(result.protocol.point.shown[axis]) for result in members],
            [result.scores.accuracy for result in members],
            _margins(members),
            fmt="x--" if leaky else "o-",
            elinewidth=0.7,
            capsize=2,
            label=_marked(name, leaky=leaky),
        )
    positions = [float(result.protocol.point.shown[axis]) for result in results]
    _draw_controls(axes, positions, [_control(result) for result in results])
    axes.axhline(results[0].scores.chance, color="black", linestyle=":", label="chance")
    axes.set(xlabel=axis.replace("_", " "), ylabel="accuracy", ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _pairs(results: Sequence[Result]) -> Figure:
    classes = sorted({name for result in results for name in result.scores.classes})
    matrix = np.full((len(classes), len(classes)), np.nan)
    for result in results:
        one, other = map(classes.index, result.scores.classes)
        matrix[one, other] = matrix[other, one] = result.scores.accuracy
    return _matrix(matrix, classes, lowest=0.5)[0]


def _confusion(result: Result, number: int) -> Chart:
    scores = result.scores
    counts = np.array(scores.confusion)
    figure, axes = _matrix(counts / np.maximum(counts.sum(1, keepdims=True), 1), scores.classes, 0)
    axes.set(xlabel="predicted", ylabel="true")
    name = result.protocol.point.name or "Confusion"
    rows = [[true, *row] for true, row in zip(scores.classes, scores.confusion, strict=True)]
    caption = f"{name}: per cent of each true class."
    return Chart(f"confusion-{number}", caption, figure, Table(["true", *scores.classes], rows))


def _matrix(shares: np.ndarray, classes: list[str], lowest: float) -> tuple[Figure, Axes]:
    side = min(2.2 + 0.28 * len(classes), 11)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=lowest, vmax=1)
    if len(classes) <= MAX_NAMED_CLASSES:
        names = [name[:24] for name in classes]
        size = 9 if len(classes) < 35 else 7
        axes.set_xticks(range(len(classes)), names, rotation=90, fontsize=size)
        axes.set_yticks(range(len(classes)), names, fontsize=size)
    if len(classes) > MAX_NUMBERED_CLASSES:
        return figure, axes
    for row, column in np.argwhere(shares > 0):
        share = shares[row, column]
        colour = "white" if share > (lowest + 1) / 2 else "black"
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour, size=8)
    return figure, axes
