"""The captures that a run learns from, chosen by their labels alone."""

from collections.abc import Sequence

from rigs import XgaitError
from sessions.selection import matches
from xgait_proc.learning.data.captures import (
    CaptureEntry,
    check_labels,
    common_users,
    select,
)
from xgait_proc.learning.evaluation.experiment import Run

MAX_CLASSES = 1000


def chosen_captures(captures: Sequence[CaptureEntry], run: Run) -> list[CaptureEntry]:
    """Return the captures that a run's `where` and `common_users` keep."""
    chosen = select(captures, run.where)
    return common_users(chosen, run.common_users) if run.common_users else chosen


def with_wanted_class(captures: Sequence[CaptureEntry], run: Run) -> list[CaptureEntry]:
    """Return those that have a class for the run's task, and one that it keeps."""
    task = run.checked_task()
    for label in filter(None, (task, run.collapse, run.adversary)):
        check_labels(label, captures)
    return [
        capture
        for capture in captures
        if capture.label(task) and (not run.classes or matches(capture.label(task), run.classes))
    ]


def check_classes(task: str, captures: Sequence[CaptureEntry]) -> None:
    classes = {capture.label(task) for capture in captures}
    if len(classes) < 2:
        found = (
            f"Every capture has the {task} '{classes.pop()}'" if classes else "No capture is left"
        )
        raise XgaitError(f"{found}, so there is nothing to tell apart. Choose another --task.")
    if len(classes) > MAX_CLASSES:
        raise XgaitError(
            f"The {task} has {len(classes)} values, over the limit of {MAX_CLASSES} classes. "
            "Choose another --task."
        )


def check_holds_out_no_class(by: str, task: str) -> None:
    if shared := set(by.split("+")) & set(task.split("+")):
        raise XgaitError(
            f"Holding out a {shared.pop()} tests only classes that training never sees, as the "
            f"task is {task}. Choose another --split, or score another label with --collapse."
        )
