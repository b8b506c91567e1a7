"""An import's plan as text, by which the user judges the pattern."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from sessions.formats.labels_csv import LABELS_FILE
from sessions.importing.plan import ImportPlan
from sessions.importing.scan import natural_order
from sessions.labelled import number_in, person_of

FILES_SHOWN = 8
VALUES_SHOWN = 8
LEFT_OVER_SHOWN = 4

T = TypeVar("T")


def preview_lines(plan: ImportPlan, *, everything: bool = False) -> Iterator[str]:
    """Yield what the files become, the values of each label and what is left over.

    :param everything: whether to list every file, and not only a few.
    """
    for pattern in plan.patterns:
        yield f"Pattern: {pattern}"
    if not plan.patterns:
        yield f"Labels: from {plan.source / LABELS_FILE}"
    yield ""
    yield from _file_lines(plan, everything)
    yield ""
    yield from _label_lines(plan, everything)
    yield from _left_over_lines(plan, everything)
    yield from _warnings(plan)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _spread(items: Sequence[T], count: int) -> list[T]:
    """Return up to `count` items from the first to the last."""
    if len(items) <= count:
        return list(items)
    return [items[index * (len(items) - 1) // (count - 1)] for index in range(count)]


def _file_lines(plan: ImportPlan, everything: bool) -> Iterator[str]:
    rows = [
        (file, name, link)
        for name, capture in plan.trials.items()
        for link, file in capture.files.items()
    ]
    shown = rows if everything else _spread(rows, FILES_SHOWN)
    names = [
        str(f.relative_to(plan.source) if f.is_relative_to(plan.source) else f) for f, _, _ in shown
    ]
    width = max(map(len, names))
    yield f"{counted(len(rows), 'recording')} in {counted(len(plan.trials), 'trial')}:"
    for text, (_, name, link) in zip(names, shown, strict=True):
        yield f"  {text:{width}} -> {name} {link}"
    if len(shown) < len(rows):
        yield f"  and {len(rows) - len(shown):,} more, which --list shows"
    if plan.truth:
        yield f"  with {counted(len(plan.truth), 'file')} of ground truth"


def _label_lines(plan: ImportPlan, everything: bool) -> Iterator[str]:
    values: dict[str, Counter[str]] = defaultdict(Counter)
    numbers = {}
    for name, capture in plan.trials.items():
        for label, value in capture.labels.items():
            values[label][value] += 1
        if (person := person_of(capture)) and number_in(person) != name.user:
            numbers[person] = name.user
    if not values:
        yield "There are no labels. Name parts of the path in --pattern, as in {user}."
        return
    yield "Labels, with the number of trials:"
    width = max(map(len, values))
    for label, counts in values.items():
        texts = [f"{value} ({counts[value]})" for value in sorted(counts, key=natural_order)]
        yield f"  {label:{width}}  {_listed(texts, everything)}"
    if numbers:
        texts = [f"{person} is user{number}" for person, number in numbers.items()]
        yield f"In trial names, {_listed(texts, everything)}."


def _listed(texts: list[str], everything: bool) -> str:
    if everything or len(texts) <= VALUES_SHOWN:
        return ", ".join(texts)
    shown = VALUES_SHOWN // 2
    return f"{', '.join(texts[:shown])} and {len(texts) - shown:,} more"


def _left_over_lines(plan: ImportPlan, everything: bool) -> Iterator[str]:
    by_reason = defaultdict(list)
    for file, reason in plan.left_over.items():
        by_reason[reason].append(file)
    yield ""
    if not by_reason:
        yield "Nothing is left over."
    for reason, files in by_reason.items():
        yield f"Left over, as {reason} ({counted(len(files), 'file')}):"
        shown = files if everything else files[:LEFT_OVER_SHOWN]
        yield from (f"  {file}" for file in shown)
        if len(shown) < len(files):
            yield f"  and {len(files) - len(shown):,} more"


def _warnings(plan: ImportPlan) -> Iterator[str]:
    if plan.guessed:
        names = ", ".join(f"{{{label}}}" for label in plan.guessed)
        yield f"Check {names}: the names do not say what this is, so it is a guess."
    if plan.rig:
        walked = ((plan.rig.paths.get(name.path or 0), name.repetition) for name in plan.trials)
        if any(path and not path.is_forwards(repetition) for path, repetition in walked):
            yield (
                "Even repetitions are taken to walk their path backwards. If all went forwards, "
                "give the path 'one_way: true' in the rig."
            )
        known = [link.name for link in plan.rig.links()]
        found = {link for capture in plan.trials.values() for link in capture.files}
        if unknown := sorted(found - set(known)):
            yield (
                f"The rig has no {', '.join(unknown)}, so those files will not be tracked. "
                f"Its links are {', '.join(known) or 'none'}."
            )
