"""Refusing a bad request at once, before the libraries are imported or any recording is read.

The run itself checks all of this again. Each check here imports only what it needs.
"""

from collections.abc import Sequence
from pathlib import Path

from rigs import XgaitError
from rigs.document import read_json_document
from sessions.importing.advice import wanting_label
from xgait_proc.derived.folder import check_not_recordings
from xgait_proc.learning.data.captures import CaptureEntry, find_captures
from xgait_proc.learning.data.labelling import (
    check_classes,
    check_holds_out_no_class,
    chosen_captures,
    with_wanted_class,
)
from xgait_proc.learning.evaluation.experiment import AUDIT, LEAKY, Run, Split
from xgait_proc.learning.models.names import check_reads, is_own
from xgait_proc.learning.models.own.reference import FROM_PYTHON, Reference
from xgait_proc.links import choose_links
from xgait_proc.method import find_method

CARD = "model.json"


def check_exist(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise XgaitError(f"{path}: no such file or folder. Check the path.")


def checked_captures(
    folders: Sequence[Path], runs: Sequence[Run], out: Path | None
) -> list[CaptureEntry]:
    """Return the captures in some folders, unless none of the runs could be made on them."""
    for run in runs:
        _check_names(run)
    if not folders:
        raise XgaitError("Name the data: a session, a folder of sessions or one with labels.csv.")
    check_exist(folders)
    with wanting_label(runs[0].task):
        captures = find_captures(folders, out)
    if out:
        check_not_recordings(out)
    refusals = []
    for run in runs:
        try:
            _check_against(captures, run)
        except XgaitError as refusal:
            refusals.append(refusal)
        else:
            return captures
    raise refusals[0]


def check_trainable(run: Run) -> None:
    if run.split and run.split.by in (AUDIT, *LEAKY):
        raise XgaitError(f"A model is not validated by '{run.split.by}'. Leave --split out.")


def check_is_model(folder: Path) -> None:
    check_exist([folder])
    if not (folder / CARD).is_file():
        raise XgaitError(f"{folder} has no {CARD}. Give the --out folder of 'xgait train'.")


def check_adaptable(source: Path, folders: Sequence[Path], run: Run, out: Path) -> None:
    check_is_model(source)
    check_exist(folders)
    if source.resolve() == out.resolve():
        raise XgaitError(f"--out is the model that is being adapted, {source}. Name a new folder.")
    card = read_json_document(source / CARD).data
    task = card.get("task") if isinstance(card, dict) else None
    if task and run.task not in (None, task):
        raise XgaitError(f"{source} recognises the {task}, not the {run.task}. Leave --task out.")


def _check_names(run: Run) -> None:
    run.checked_task()
    find_method(run.method)
    if is_own(run.model) and not run.model.startswith(f"{FROM_PYTHON}:"):
        Reference.parse(run.model)
    if run.predictions:
        check_exist([Path(run.predictions)])


def _check_against(all_captures: Sequence[CaptureEntry], run: Run) -> None:
    task = run.checked_task()
    captures = with_wanted_class(chosen_captures(all_captures, run), run)
    check_classes(task, captures)
    choose_links((link for each in captures for link in each.files), run.links, owner="The data")
    if run.split and run.split.by != AUDIT:
        _check_split(captures, run.split, run.collapse or task, run.seed)
    if run.input or run.transform or run.band:
        from xgait_proc.learning.inputs.spec import choose_input

        spec = choose_input(run, captures)
        if not is_own(run.model) and not run.predictions:
            check_reads(run.model, spec.name, is_image=spec.is_image)


def _check_split(captures: list[CaptureEntry], split: Split, task: str, seed: int) -> None:
    """Deal the captures out by their labels, as if each were a take of its own."""
    import numpy as np

    from xgait_proc.learning.data.pool import Pool
    from xgait_proc.learning.data.splits import make_folds
    from xgait_proc.learning.data.takes import Takes

    check_holds_out_no_class(split.by, task)
    classes = np.array([str(capture.label(task)) for capture in captures])
    make_folds(Pool(captures, classes, Takes(len(captures))), split, seed=seed)
