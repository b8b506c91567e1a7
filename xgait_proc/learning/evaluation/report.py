"""The recognition report, and its tables and figures for a paper."""

from xgait_proc.figure_style import paper_style
from xgait_proc.learning.evaluation import charts, tables
from xgait_proc.learning.evaluation.evaluate import Evaluation
from xgait_proc.learning.evaluation.results import setting
from xgait_proc.report.page import Table, render_page

MAX_MATRICES = 30
MAX_CURVES = 6


@paper_style()
def report_files(evaluation: Evaluation, *, figures: bool = False) -> dict[str, bytes | str]:
    """Return the content of the report and of its tables, by name.

    :param figures: also return each chart as PDF and CSV.
    """
    results = evaluation.results
    headline = evaluation.headline
    others = [r for r in results if r is not headline and not r.protocol.leaky]
    shown = [headline, *([] if evaluation.experiment.pairwise else others[:MAX_MATRICES])]
    overview = charts.overviews(results) if len(results) > 1 else []
    matrices = [charts.confusion(result, results.index(result) + 1) for result in shown]
    # An audit's runs that adapt would crowd out the other models' curves.
    scored = [r for r in shown if r.predictions.has_scores]
    if tables.is_audit(results):
        scored = [r for r in scored if not r.protocol.point.run.adapts]
    curves = charts.roc_and_det(scored[:MAX_CURVES]) if scored else []
    curves.append(charts.rate_cdfs((scored or shown)[:MAX_CURVES]))
    named = _named_tables(evaluation)
    page = render_page(
        "recognition.html",
        title=f"{'Simulated recognition' if evaluation.simulated else 'Recognition'} "
        f"of {headline.protocol.data.task}",
        evaluation=evaluation,
        setting=setting(evaluation),
        tiles=_tiles(evaluation),
        overview=overview,
        matrices=matrices,
        curves=curves,
        tables=named,
        problems=Table(["capture", "problem"], list(evaluation.problems.items())),
    )
    files: dict[str, bytes | str] = {"report.html": page}
    for name, table in named.items():
        files.update(table.files(name))
    if figures:
        for chart in [*overview, *matrices, *curves]:
            files.update(chart.files())
    return files


def _named_tables(evaluation: Evaluation) -> dict[str, Table]:
    headline = evaluation.headline
    named = {
        "scores": evaluation.table,
        "by-class": tables.by_class(headline),
        "by-fold": tables.by_fold(headline),
        "confusion": tables.confusion(headline),
    }
    if tables.is_audit(evaluation.results):
        named["audit"] = tables.audit_table(evaluation.results)
    if evaluation.differences.rows:
        named["differences"] = evaluation.differences
    return named


def _tiles(evaluation: Evaluation) -> dict[str, str]:
    headline = evaluation.headline
    scores = headline.scores
    tiles = {
        "accuracy": tables.percent(scores.accuracy),
        "95% interval": "{:.0%}-{:.0%}".format(*scores.interval),
        "chance": tables.percent(scores.chance),
        "macro F1": f"{scores.macro_f1:.3f}",
        "equal error rate": tables.percent(scores.eer),
        "no-motion control": tables.percent(headline.no_motion_accuracy),
    }
    return {name: value for name, value in tiles.items() if value}
