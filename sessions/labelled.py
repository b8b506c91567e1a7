"""Trial names for captures whose labels come from a table and not from their file names."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rigs import Rig
from sessions.formats.labels_csv import LabelledCapture, folded, person_key, unlabelled
from sessions.names import TrialId, parse_stream, parse_trial

PERSON_LABELS = ("user", "participant", "person", "subject", "volunteer")
"""The columns that name a person. A `labels.csv` without `user` takes it from the next."""
NOBODY = 0
"""The user number of captures that name no person."""
UNKNOWN_PATH = 0
"""The task of a capture with neither an activity nor a numbered path. No rig has this path."""

_NUMBERED = re.compile(r"([^\W\d_]*)[-_ ]?([0-9]{1,9})(?:\.0+)?")
_LETTERED_GESTURE = re.compile(
    r"(user[^\W\d_]+)-([0-9]+)-([0-9]+)-([0-9]+)-([0-9]+)-r[0-9]+", re.IGNORECASE
)
_GESTURE_LABELS = ("gesture", "location", "orientation")
_MAX_NAME = 40


def is_gesture_file(file: Path) -> bool:
    """Tell whether a file is named as Widar3 names its logs."""
    stream = parse_stream(file.stem)
    return bool(stream[0].placement if stream else _LETTERED_GESTURE.fullmatch(file.stem))


def gesture_captures(files: Iterable[Path], day: str | None) -> list[LabelledCapture]:
    """Return the gestures of users with a letter for a number, such as Widar3's sample `userA`."""
    named = {file: match for file in files if (match := _LETTERED_GESTURE.fullmatch(file.stem))}
    captures = []
    for capture in unlabelled(named):
        values = named[next(iter(capture.files.values()))].groups()
        labels = dict(zip(("user", *_GESTURE_LABELS, "repetition"), values, strict=True))
        captures.append(replace(capture, labels=labels | ({"day": day} if day else {})))
    return captures


def person_of(capture: LabelledCapture) -> str | None:
    return next((capture.labels[name] for name in PERSON_LABELS if name in capture.labels), None)


def stated_user(capture: LabelledCapture) -> int | None:
    """Return the user's number if the capture's name or its labels give one."""
    own = _own_name(capture)
    return own.user if own else number_in(person_of(capture))


def has_fixed_numbers(captures: Sequence[LabelledCapture]) -> bool:
    """Tell whether each person's number is written in the table, and so outlasts its edits."""
    return _stated_numbers(captures) is not None


def has_names(captures: Sequence[LabelledCapture]) -> bool:
    """Tell whether the labels call anyone by something other than a number."""
    return any(number_in(person) is None for person in filter(None, map(person_of, captures)))


def name_trials(
    captures: Sequence[LabelledCapture], taken: Collection[TrialId] = ()
) -> dict[TrialId, LabelledCapture]:
    """Give each capture a trial name of its own. One that is called like a trial keeps its name.

    :param taken: names that other trials of the same folder have.
    """
    numbers = _stated_numbers(captures)
    if numbers is None:
        first = max((name.user for name in taken), default=0) + 1
        people = sorted({_person_key(capture) for capture in captures} - {""})
        numbers = {"": NOBODY} | {person: n for n, person in enumerate(people, first)}
    trials: dict[TrialId, LabelledCapture] = {}
    clashing = []
    for capture in captures:
        name = _own_name(capture) or _name_from_labels(capture, numbers[_person_key(capture)])
        if name in trials or name in taken:
            clashing.append((name, capture))
        else:
            trials[name] = capture
    last_given: dict[TrialId, TrialId] = {}
    for wanted, capture in clashing:
        name = last_given.get(wanted, wanted)
        step = 2 if name.path else 1  # an even repetition walks a path backwards
        while name in trials or name in taken:
            name = replace(name, repetition=name.repetition + step)
        last_given[wanted] = name
        trials[name] = capture
    return trials


def with_rig_receivers(files: dict[str, Path], rig: Rig) -> dict[str, Path]:
    """Rename links to the rig's, where `1`, `r1` and `rx1` can only mean one of its receivers."""
    known = [link.name for link in rig.links()]
    renamed = {}
    for link, file in files.items():
        modality, _, receiver = link.partition("/")
        own = [name for name in known if name.startswith(f"{modality}/")]
        number = number_in(receiver)
        alike = [name for name in own if number_in(name.partition("/")[2]) == number]
        if len(own) == 1 and number == 1:
            alike = own
        if link not in known and number is not None and len(alike) == 1 and alike[0] not in files:
            link = alike[0]
        renamed[link] = file
    return renamed if len(renamed) == len(files) else files


def number_in(label: str | None) -> int | None:
    """Return the number in a label such as `3`, `user3` or `S03`."""
    match = _NUMBERED.fullmatch(label or "")
    return int(match[2]) if match else None


def as_name(label: str, prefix: str) -> str:
    """Return a label as a name that may stand in a file name, with a prefix if it needs one."""
    name = re.sub(r"\W+", "_", folded(label)).strip("_")
    return (name if name[:1].isalpha() else prefix + name)[:_MAX_NAME]


def _own_name(capture: LabelledCapture) -> TrialId | None:
    """Return a capture's name as a trial's, unless its labels give it another numbered user."""
    name = parse_trial(capture.name) if capture.name.startswith("user") else None
    person = _person_key(capture)
    return None if name and person.isdecimal() and int(person) != name.user else name


def _person_key(capture: LabelledCapture) -> str:
    return person_key(person_of(capture) or "")


def _stated_numbers(captures: Sequence[LabelledCapture]) -> dict[str, int] | None:
    """Return each person's number, if the table gives everyone a different one."""
    numbers = {"": NOBODY}
    for capture in captures:
        if person := _person_key(capture):
            number = stated_user(capture)
            if number is None or numbers.setdefault(person, number) != number:
                return None
    if all(map(_person_key, captures)):
        del numbers[""]
    return numbers if len(set(numbers.values())) == len(numbers) else None


def _name_from_labels(capture: LabelledCapture, user: int) -> TrialId:
    labels = capture.labels
    repetition = number_in(labels.get("repetition"))
    if repetition is None:
        repetition = 1
    day = as_name(labels.get("day") or labels.get("session", ""), "") or None
    gesture, location, orientation = (number_in(labels.get(name)) for name in _GESTURE_LABELS)
    if gesture is not None and location is not None and orientation is not None:
        return TrialId(user, gesture, repetition, day, (location, orientation))
    if (path := number_in(labels.get("path"))) is not None:
        return TrialId(user, path, repetition, day)
    for kind in ("activity", "gesture"):
        if kind in labels:
            return TrialId(user, as_name(labels[kind], kind), repetition, day)
    return TrialId(user, UNKNOWN_PATH, repetition, day)
