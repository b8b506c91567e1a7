"""What an evaluation leaves in OUT: enough to read every figure and to repeat the run."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rigs import dump_model
from sessions.storage.atomic import write_atomically
from xgait_proc.learning.evaluation.evaluate import Evaluation
from xgait_proc.learning.evaluation.protocol import Result, Round
from xgait_proc.report.page import Table

PACKAGES = ("xgait", "torch", "scikit-learn", "numpy")


def write_results(evaluation: Evaluation, out: Path) -> None:
    """Write `results.json`, `experiment.yaml`, `predictions.csv` and `splits.csv`."""
    splits = _SplitTable()
    runs = [_describe(result, splits) for result in evaluation.results]
    document = {"format": 1} | runs[evaluation.results.index(evaluation.headline)]
    document |= {
        "simulated": evaluation.simulated,
        "findings": evaluation.findings,
        "warnings": evaluation.warnings,
        "problems": evaluation.problems,
        "runs": runs,
        "versions": {package: version(package) for package in PACKAGES},
        "input_sha256": evaluation.digests,
    }
    write_atomically(out / "results.json", json.dumps(document, indent=1), sync=False)
    where = {"data": tuple(map(str, evaluation.folders)), "data_sha256": evaluation.data_sha256}
    repeatable = evaluation.experiment.model_copy(update=where)
    write_atomically(out / "experiment.yaml", dump_model(repeatable), sync=False)
    _predictions(evaluation).write_csv(out / "predictions.csv")
    splits.table().write_csv(out / "splits.csv")


def summary(evaluation: Evaluation) -> Table:
    """One row for each run."""
    rows = []
    for result in evaluation.results:
        scores, protocol = result.scores, result.protocol
        name = protocol.point.name or protocol.point.run.model
        rows.append(
            [
                f"LEAKY {name}" if protocol.leaky else name,
                protocol.split.by,
                f"{scores.accuracy:.1%}",
                "{:.0%}-{:.0%}".format(*scores.interval),
                f"{scores.chance:.1%}",
                f"{scores.macro_f1:.3f}",
                f"{scores.eer:.1%}",
            ]
        )
    return Table(["run", "split", "accuracy", "95% interval", "chance", "macro F1", "EER"], rows)


def setting(evaluation: Evaluation) -> list[str]:
    """What was recognised, from what, and what was held out."""
    protocol = evaluation.headline.protocol
    data, split = protocol.data, protocol.split
    counts = ", ".join(f"{name} {count}" for name, count in data.class_counts.items())
    links = ", ".join(data.spec.links)
    reason = "" if protocol.point.run.split else ", the strictest that the data supports"
    folds = len({each.fold.name for each in protocol.rounds})
    held_out = f"{folds} folds" if folds > 1 else f"testing on {protocol.rounds[0].fold.name}"
    return [
        f"Task: {data.task}, from {len(data.stored)} {'simulated ' * data.simulated}captures "
        f"({counts}).",
        f"Model: {protocol.point.run.model}, on {data.spec.name} from {links}.",
        f"Split: {split.by}{reason} ({held_out}).",
    ]


class _SplitTable:
    """Each capture's side in each distinct fold. Runs that share a fold share its column."""

    def __init__(self) -> None:
        self._columns: dict[tuple[tuple[str, str], ...], str] = {}

    def column(self, result: Result, each: Round) -> str:
        sides: dict[str, str] = {}
        for side in ("train", "validation", "tuning", "test"):
            for capture in np.unique(getattr(each.sides, side)[:, 0]):
                name = result.protocol.data.pool.captures[capture].name
                sides[name] = f"{sides[name]}+{side}" if name in sides else side
        title = f"{len(self._columns) + 1}: {result.protocol.split.by}, {each.fold.name}"
        return self._columns.setdefault(tuple(sides.items()), title)

    def table(self) -> Table:
        columns = [dict(sides) for sides in self._columns]
        names = sorted({name for column in columns for name in column})
        rows = ([name, *(column.get(name, "") for column in columns)] for name in names)
        return Table(["capture", *self._columns.values()], rows)


def _describe(result: Result, splits: _SplitTable) -> dict[str, Any]:
    protocol, run = result.protocol, result.protocol.point.run
    folds = [
        {
            "held_out": each.fold.name,
            "seed": each.seed,
            "splits_column": splits.column(result, each),
            "borrowed_windows": each.sides.borrowed,
            "seconds": round(outcome.seconds, 1),
        }
        | asdict(outcome.history)
        for each, outcome in zip(protocol.rounds, result.outcomes, strict=True)
    ]
    return {
        "name": protocol.point.name,
        "task": protocol.data.task,
        "split": protocol.split.by,
        "leaky": protocol.leaky,
        "scored_by": "window" if protocol.leaky else "capture",
        "model": run.model,
        "seed": run.seed,
        **asdict(result.scores),
        "window_accuracy": result.window_accuracy,
        "class_counts": protocol.data.class_counts,
        "converged": result.converged,
        "trained_parameters": result.outcomes[0].parameters,
        "input": protocol.data.spec.model_dump(),
        "parameters": run.model_dump(),
        "folds": folds,
    }


def _predictions(evaluation: Evaluation) -> Table:
    rows = (
        [
            result.protocol.point.name,
            int(result.predictions.seeds[row]),
            str(result.predictions.groups[row]),
            result.protocol.data.pool.captures[capture].name,
            result.scores.classes[result.predictions.truth[row]],
            result.scores.classes[result.predictions.probabilities[row].argmax()],
            float(result.predictions.probabilities[row].max()),
        ]
        for result in evaluation.results
        for row, capture in enumerate(result.captures)
    )
    return Table(["run", "seed", "fold", "capture", "truth", "predicted", "confidence"], rows)
