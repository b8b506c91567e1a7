"""`xgait evaluate`: running an experiment into a folder of results."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rigs import XgaitError
from xgait_proc.derived.folder import open_derived, people_behind
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.labelling import chosen_captures
from xgait_proc.learning.evaluation.evaluate import Evaluation, evaluate
from xgait_proc.learning.evaluation.experiment import Experiment
from xgait_proc.learning.evaluation.report import report_files
from xgait_proc.learning.evaluation.results import result_files
from xgait_proc.learning.request import checked_captures


def evaluate_into_folder(
    folders: Sequence[Path],
    experiment: Experiment,
    context: RunContext,
    *,
    figures: bool = False,
    captures: list[CaptureEntry] | None = None,
) -> Evaluation:
    """Run an experiment, and write its results and report in `context.out`.

    :param figures: also write each chart as PDF and CSV.
    :param captures: those in the folders, if `checked_captures` has already found them.
    """
    runs = [point.run for point in experiment.points()]
    captures = captures or checked_captures(folders, runs, context.out)
    people = people_behind(c.files.values() for c in _captures_in_use(captures, experiment))
    with open_derived(context.out, "evaluate", people) as folder:
        evaluation = evaluate(captures, experiment, context)
        files = result_files(evaluation, folders) | report_files(evaluation, figures=figures)
        folder.check_replaceable(files)
        for name, content in files.items():
            folder.write(name, content)
    return evaluation


def _captures_in_use(captures: list[CaptureEntry], experiment: Experiment) -> list[CaptureEntry]:
    used: dict[CaptureEntry, None] = {}
    for point in experiment.points():
        with suppress(XgaitError):  # The run itself reports a selection that it cannot make.
            used |= dict.fromkeys(chosen_captures(captures, point.run))
    return list(used)
