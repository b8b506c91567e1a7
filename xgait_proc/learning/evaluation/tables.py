"""An evaluation's scores as tables, for the terminal, the report and a paper."""

from collections.abc import Sequence

import numpy as np

from xgait_proc.learning.evaluation.metrics import Scores, paired_difference
from xgait_proc.learning.evaluation.protocol import Result
from xgait_proc.report.page import Table

AUDIT_NOTE = (
    "Each cell is an accuracy with its 95% interval. Mixed-in and few-shot samples are "
    "other captures of the held-out group, or in LEAKY rows the test captures' own."
)


def summary(results: Sequence[Result]) -> Table:
    """Return one row for each run."""
    header = ["run", "split", "accuracy", "95% interval", "chance", "macro F1", "EER"]
    rows = []
    for result in results:
        scores = result.scores
        rows.append(
            [
                _marked(result.name, result),
                result.protocol.split.by,
                percent(scores.accuracy),
                "{:.0%}-{:.0%}".format(*scores.interval),
                percent(scores.chance),
                f"{scores.macro_f1:.3f}",
                percent(scores.eer),
            ]
        )
    return _with_control(header, rows, results, "no-motion control")


def brief_summary(results: Sequence[Result]) -> Table:
    """Return the scores in few enough columns for a terminal."""
    if is_audit(results):
        return audit_table(results)
    header = ["run", "accuracy (95%)", "chance", "F1", "EER"]
    has_one_split = len({result.protocol.split.by for result in results}) == 1
    rows = []
    for result in results:
        scores = result.scores
        name = result.name
        if not has_one_split and result.protocol.split.by not in name:
            name += f", by {result.protocol.split.by}"
        others = percent(scores.chance), f"{scores.macro_f1:.3f}", percent(scores.eer)
        rows.append([_marked(name, result), _with_interval(scores), *others])
    return _with_control(header, rows, results, "no-motion")


def is_audit(results: Sequence[Result]) -> bool:
    return all("protocol" in result.protocol.point.shown for result in results)


def audit_table(results: Sequence[Result]) -> Table:
    """Return a row for each protocol, and a column for each model."""
    by_protocol: dict[str, dict[str, Result]] = {}
    for result in results:
        shown = dict(result.protocol.point.shown)
        protocol = _marked(short_protocol(shown.pop("protocol")), result)
        by_protocol.setdefault(protocol, {})[", ".join(shown.values())] = result
    models = list(dict.fromkeys(model for row in by_protocol.values() for model in row))
    rows = [
        [protocol, *(_with_interval(row[m].scores) if m in row else "" for m in models)]
        for protocol, row in by_protocol.items()
    ]
    firsts = [next(iter(row.values())) for row in by_protocol.values()]
    return _with_control(["protocol", *models], rows, firsts, "no-motion")


def short_protocol(name: str) -> str:
    """Leave out where an audit's samples come from, which the mark LEAKY already tells."""
    return name.replace(" held out,", ",").partition(" from ")[0]


def differences(headline: Result, results: Sequence[Result]) -> Table:
    """Compare the headline with each other run that was tested on the very same captures."""
    rows = []
    for other in results:
        if other is not headline and _tests_the_same(headline, other):
            gain, low, high = paired_difference(headline.predictions, other.predictions)
            interval = f"({100 * low:+.1f}, {100 * high:+.1f})"
            rows.append([_short_name(headline), _short_name(other), f"{100 * gain:+.1f}", interval])
    return Table(["run", "against", "gain in points", "paired 95% interval"], rows)


def by_class(result: Result) -> Table:
    scores = result.scores
    counts = result.protocol.data.class_counts
    rows = [[name, counts[name], scores.far[name], scores.frr[name]] for name in scores.far]
    return Table(["class", "captures", "FAR", "FRR"], rows)


def by_fold(result: Result) -> Table:
    return Table(["held out", "accuracy"], list(result.scores.by_group.items()))


def confusion(result: Result) -> Table:
    scores = result.scores
    rows = [[true, *row] for true, row in zip(scores.classes, scores.confusion, strict=True)]
    return Table(["true", *scores.classes], rows)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _with_interval(scores: Scores) -> str:
    low, high = scores.interval
    return f"{scores.accuracy:.1%} ({100 * low:.0f}-{100 * high:.0f})"


def _marked(name: str, result: Result) -> str:
    return f"LEAKY {name}" if result.protocol.leaky else name


def _short_name(result: Result) -> str:
    return ", ".join(result.protocol.point.shown.values())


def _with_control(
    header: list[str], rows: list[list[str]], results: Sequence[Result], title: str
) -> Table:
    controls = [percent(result.no_motion_accuracy) for result in results]
    if not any(controls):
        return Table(header, rows)
    rows = [[*row, control] for row, control in zip(rows, controls, strict=True)]
    return Table([*header, title], rows)


def _tests_the_same(one: Result, other: Result) -> bool:
    def rows(result: Result) -> list[tuple[object, ...]]:
        captures = result.protocol.data.pool.captures
        predictions = result.predictions
        truth = np.array(result.scores.classes)[predictions.truth]
        names = [captures[number].name for number in result.captures]
        return list(zip(names, truth, predictions.groups, predictions.seeds, strict=True))

    return not (one.protocol.leaky or other.protocol.leaky) and rows(one) == rows(other)
