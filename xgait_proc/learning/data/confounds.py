"""Labels that can be read from when a capture was made, without sensing anything."""

from collections import Counter

import numpy as np

from xgait_proc.learning.data.captures import PERSON_LABELS
from xgait_proc.learning.data.pool import Pool

VISIT_LABELS = ("session", "day")
SETTING_LABELS = (*VISIT_LABELS, "room", "layout")
"""To recognise one of these is to recognise the standing channel."""
SHORTCUT_SHARE = 0.5
"""A guess that gets this share of the way from chance to certainty is a shortcut."""


def is_about_people(pool: Pool, task: str) -> bool:
    """Return whether the task names people, or something that is fixed for each, such as age."""
    if not set(task.split("+")).isdisjoint(PERSON_LABELS):
        return True
    people = [capture.participant for capture in pool.captures]
    if task in SETTING_LABELS or None in people:
        return False
    return len(set(zip(people, pool.classes.tolist(), strict=True))) == len(set(people))


def follows_label(pool: Pool, label: str) -> float | None:
    """Return how often the label alone names the class, if that is a shortcut."""
    groups = [capture.labels.get(label) for capture in pool.captures]
    commonest: dict[str | None, int] = {}
    for (group, _), count in Counter(zip(groups, pool.classes.tolist(), strict=True)).items():
        commonest[group] = max(commonest.get(group, 0), count)
    return _if_shortcut(pool, sum(commonest.values()) / len(groups))


def follows_time(pool: Pool) -> float | None:
    """Return how often a capture has the class of the one before it, if that is a shortcut."""
    times = [capture.time for capture in pool.captures if capture.time is not None]
    if len(times) < len(pool.captures) or len(set(times)) <= len(times) / 2:
        return None
    in_order = pool.classes[np.argsort(times, kind="stable")]
    return _if_shortcut(pool, float(np.mean(in_order[1:] == in_order[:-1])))


def data_warnings(pool: Pool, task: str) -> list[str]:
    """Return a sentence for each shortcut, and one if several captures are one take."""
    warnings = []
    for label in VISIT_LABELS:
        if accuracy := follows_label(pool, label):
            warnings.append(
                f"The {task} is confounded with the {label}: knowing the {label} alone names it in "
                f"{accuracy:.0%} of captures, so a model may be recognising the state of the room. "
                f"Record every {task} in several {label}s."
            )
            break
    if accuracy := follows_time(pool):
        remedy = "Interleave the classes, or record again on another day."
        if is_about_people(pool, task):  # People who each came once cannot take turns.
            remedy = "Have each person come again on another day, and test on that day."
        warnings.append(
            f"The {task} is confounded with time: {accuracy:.0%} of captures directly follow "
            f"one of the same {task}, so slow drift can stand in for it. {remedy}"
        )
    if pool.takes.matches:
        warnings.append(
            f"The {len(pool.captures)} captures are {len(pool.takes)} takes, and each take was "
            f"kept on one side. For example, {pool.takes.matches[0].evidence}."
        )
    return warnings


def _if_shortcut(pool: Pool, accuracy: float) -> float | None:
    chance = max(Counter(pool.classes.tolist()).values()) / len(pool.classes)
    return accuracy if accuracy - chance > SHORTCUT_SHARE * (1 - chance) else None
