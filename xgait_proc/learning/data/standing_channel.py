"""When a model may read the standing channel.

Furniture, cables and the cards' gains differ a little at every visit, so a recording's mean channel
tells which visit it is from before anyone moves. Where a visit has one class, that gives the class
away. So a model reads it only if no visit is on both sides of the split.
"""

from collections.abc import Iterable

import numpy as np

from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.confounds import (
    SETTING_LABELS,
    VISIT_LABELS,
    follows_label,
    is_about_people,
)
from xgait_proc.learning.data.pool import Pool


def visit_gives_class_away(pool: Pool, task: str) -> bool:
    if is_about_people(pool, task):
        return True
    return task not in SETTING_LABELS and any(follows_label(pool, name) for name in VISIT_LABELS)


def holds_out_visits(pool: Pool, sides: Iterable[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Return whether no pair of learnt and tested captures has a visit in common."""
    visits = [_visit(capture) for capture in pool.captures]
    return all(
        {visits[n] for n in learnt}.isdisjoint(visits[n] for n in tested)
        for learnt, tested in sides
    )


def _visit(capture: CaptureEntry) -> tuple[str | None, ...]:
    """Return the occasion of a capture. One session may hold a visit by each person."""
    return capture.participant, *map(capture.labels.get, ("room", *VISIT_LABELS))
