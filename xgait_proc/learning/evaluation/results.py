"""What an evaluation leaves in OUT: enough to read every figure and to repeat the run."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rigs import dump_model
from xgait_proc.learning.data.samples import captures_of
from xgait_proc.learning.evaluation.evaluate import Evaluation
from xgait_proc.learning.evaluation.protocol import Result, SeededFold
from xgait_proc.learning.models.catalogue import is_network
from xgait_proc.report.page import Table

PACKAGES = ("xgait", "scikit-learn", "numpy")


def result_files(evaluation: Evaluation, folders: Sequence[Path]) -> dict[str, bytes | str]:
    """Return the content of each file of results, by its name."""
    packages = list(PACKAGES)
    jobs = [job for result in evaluation.results for job in result.protocol.jobs]
    if any(is_network(job.training.model) for job in jobs):
        packages.append("torch")
    splits = _SplitTable()
    runs = [_describe(result, splits) for result in evaluation.results]
    document = {"format": 1} | runs[evaluation.results.index(evaluation.headline)]
    document |= {
        "simulated": evaluation.simulated,
        "findings": evaluation.findings,
        "warnings": evaluation.warnings,
        "problems": evaluation.problems,
        "runs": runs,
        "versions": {package: version(package) for package in packages},
        "input_sha256": evaluation.digests,
    }
    source = {
        "data": tuple(str(folder.resolve()) for folder in folders),
        "data_sha256": evaluation.data_sha256,
    }
    return {
        "results.json": json.dumps(document, indent=1),
        "experiment.yaml": dump_model(evaluation.experiment.model_copy(update=source)),
        "predictions.csv": _predictions(evaluation).csv_text(),
        "splits.csv": splits.table().csv_text(),
    }


def setting(evaluation: Evaluation) -> list[str]:
    """Say what was recognised, from what, and what was held out."""
    protocol = evaluation.headline.protocol
    data = protocol.data
    split = protocol.split
    counts = ", ".join(f"{name} {count}" for name, count in data.class_counts.items())
    links = ", ".join(data.spec.links)
    reason = "" if protocol.point.run.split else ", the strictest that the data supports"
    folds = len({each.fold.name for each in protocol.folds})
    held_out = f"{folds} folds" if folds > 1 else f"testing on {protocol.folds[0].fold.name}"
    captures = "simulated captures" if data.simulated else "captures"
    reading = f"{data.spec.name} from {links}"
    if not data.reads_profile:
        reading += ", without the standing channel"
    model = f"Model: {protocol.point.run.model}, on {reading}."
    if len({result.protocol.point.run.model for result in evaluation.results}) > 1:
        model += " The table compares it with others."
    if file := protocol.point.run.predictions:
        model = f"Predictions: {Path(file).name}, made elsewhere."
    return [
        f"Task: {data.task}, from {len(data.stored)} {captures} ({counts}).",
        model,
        f"Split: {split.by}{reason} ({held_out}).",
    ]


class _SplitTable:
    """Each capture's side in each distinct fold. Runs that share a fold share its column."""

    def __init__(self) -> None:
        self._columns: dict[tuple[tuple[str, str], ...], str] = {}

    def column(self, result: Result, each: SeededFold) -> str:
        sides: dict[str, str] = {}
        for side in ("train", "validation", "tuning", "test"):
            for capture in captures_of(getattr(each.sides, side)):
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
    protocol = result.protocol
    run = protocol.point.run
    folds = [
        {
            "held_out": each.fold.name,
            "seed": each.seed,
            "splits_column": splits.column(result, each),
            "borrowed_windows": each.sides.borrowed,
            "seconds": round(outcome.seconds, 1),
        }
        | asdict(outcome.history)
        for each, outcome in zip(protocol.folds, result.outcomes, strict=True)
    ]
    return {
        "name": protocol.point.name,
        "task": protocol.data.task,
        "split": protocol.split.by,
        "leaky": protocol.leaky,
        "scored_by": "window" if protocol.leaky else "capture",
        "model": None if run.predictions else run.model,
        "seed": run.seed,
        **asdict(result.scores),
        "no_motion_control": result.no_motion_accuracy,
        "open_set": asdict(result.open_set) if result.open_set else None,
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
