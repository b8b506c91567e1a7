"""Warnings that a label can be read from when a capture was made, without sensing anything."""

from collections import Counter

import numpy as np

from xgait_proc.learning.data.splits import Pool

LIMIT = 0.5
"""The share of the way from chance to certainty at which a shortcut is worth a warning."""


def confounds(pool: Pool, task: str) -> list[str]:
    warnings = []
    chance = max(Counter(pool.classes.tolist()).values()) / len(pool.classes)

    def is_shortcut(accuracy: float) -> bool:
        return accuracy - chance > LIMIT * (1 - chance)

    for label in ("session", "day"):
        groups = [capture.labels.get(label) for capture in pool.captures]
        commonest: dict[str | None, int] = {}
        for (group, _), count in Counter(zip(groups, pool.classes.tolist(), strict=True)).items():
            commonest[group] = max(commonest.get(group, 0), count)
        if is_shortcut(accuracy := sum(commonest.values()) / len(groups)):
            warnings.append(
                f"The {task} is confounded with the {label}: knowing the {label} alone names it in "
                f"{accuracy:.0%} of captures, so a model may be recognising the state of the room. "
                f"Record every {task} in several {label}s."
            )
            break
    times = [capture.time for capture in pool.captures if capture.time is not None]
    if len(times) == len(pool.captures) and len(set(times)) > len(times) / 2:
        in_order = pool.classes[np.argsort(times, kind="stable")]
        if is_shortcut(accuracy := float(np.mean(in_order[1:] == in_order[:-1]))):
            warnings.append(
                f"The {task} is confounded with time: {accuracy:.0%} of captures directly follow "
                f"one of the same {task}, so slow drift can stand in for it. Interleave the "
                "classes, or record again on another day."
            )
    return warnings
