"""Captures, the unit that a split never cuts, with every label that is known about them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rigs import Rig, XgaitError, suggest
from rigs.sections.activities import activity_named
from sessions.formats.labels_csv import labels_file, person_key, read_labels, unlabelled, value_key
from sessions.formats.time_columns import read_times
from sessions.labelled import PERSON_LABELS, as_name
from sessions.listing import sessions_around
from sessions.selection import matches
from sessions.session import Session, Trial, open_session, open_study, rig_file_in


@dataclass(frozen=True, eq=False)
class CaptureEntry:
    """One take, on all the receivers that recorded it."""

    name: str
    files: dict[str, Path]
    """The recordings by link, such as `wifi/r1`, or `fr3`."""
    labels: dict[str, str]
    time: float | None = None
    """Seconds on any clock that orders the captures."""
    trial: Trial | None = None
    rig: Rig | None = None
    """A file listed in `labels.csv` has neither."""
    simulated: bool = False
    problem: str | None = None
    """Why its labels could not be read."""

    def label(self, names: str) -> str | None:
        """Return one label or several, as in `user+activity`, or None if any is missing."""
        values = [self.labels.get(name) for name in names.split("+")]
        return "+".join(filter(None, values)) if all(values) else None

    @property
    def activity_kind(self) -> str | None:
        """What its activity implies, such as `walk` or `sit`, or None if it has no activity."""
        if "activity" not in self.labels:
            return None
        if self.rig and "kind" in self.labels:
            return self.labels["kind"]
        return activity_named(as_name(self.labels["activity"], "")).kind

    @property
    def participant(self) -> str | None:
        """Whose visit it belongs to: an empty room has no user, but it has a participant."""
        return self.labels.get("participant") or self.labels.get("user")


def find_captures(folders: Iterable[Path], out: Path | None = None) -> list[CaptureEntry]:
    """Return every capture in sessions, folders with `labels.csv`, or their parents.

    :param out: where results will go, which must be outside the data.
    """
    tables: dict[Path, None] = {}
    others = []
    for folder in (folder.resolve() for folder in folders):
        found = _label_files(folder)
        tables |= dict.fromkeys(found)
        others += _sessions_beside(folder, found) if found else [folder]
    sessions = open_study(others)
    roots = [table.parent for table in tables] + [session.folder for session in sessions]
    if inside := [root for root in roots if out and out.resolve().is_relative_to(root)]:
        raise XgaitError(
            f"{out} is inside {inside[0]}, which learning never changes. "
            "Give --out a folder outside it."
        )
    names = _distinct([table.parent.name for table in tables] + [s.name for s in sessions])
    groups = [_from_table(table, name) for table, name in zip(tables, names, strict=False)]
    groups += [
        _from_session(s, name) for s, name in zip(sessions, names[len(tables) :], strict=True)
    ]
    if len(groups) == 1:
        return _with_one_spelling(groups[0])
    return _with_one_spelling(
        [
            replace(capture, name=f"{name}/{capture.name}")
            for name, group in zip(names, groups, strict=True)
            for capture in group
        ]
    )


def captures_at(paths: Sequence[Path]) -> list[CaptureEntry]:
    """Return the captures in folders, and those that single files belong to."""
    if missing := [path for path in paths if not path.exists()]:
        raise XgaitError(f"{missing[0]}: no such file or folder. Check the path.")
    folders = [path for path in paths if path.is_dir()]
    captures = find_captures(folders) if folders else []
    files = [path.resolve() for path in paths if not path.is_dir()]
    folders_of_files = {file.parent for file in files}
    homes = {home for folder in folders_of_files for home in sessions_around(folder)}
    loose = set(files)
    for home in sorted(homes):
        for capture in _from_session(open_session(home), home.name):
            own = set((capture.trial.found if capture.trial else capture.files).values())
            if capture.trial and capture.trial.record_file:
                own.add(capture.trial.record_file)
            if not own.isdisjoint(files):
                captures.append(capture)
                loose -= own
    rows = unlabelled(path for path in paths if path.resolve() in loose)
    return captures + [CaptureEntry(row.name, row.files, {}) for row in rows]


def label_names(captures: Iterable[CaptureEntry]) -> list[str]:
    return list(dict.fromkeys(name for capture in captures for name in capture.labels))


def check_labels(
    names: str, captures: Sequence[CaptureEntry], others: Collection[str] = ()
) -> None:
    """Refuse a label, or one of several joined by `+`, that no capture has."""
    known = label_names(captures)
    if not known and captures and captures[0].problem:
        raise XgaitError(captures[0].problem)
    for name in names.split("+"):
        if not known:
            raise XgaitError(f"These files have no labels, so they have no '{name}' to go by.")
        if name not in known:
            raise XgaitError(f"The data has no label '{name}'. {suggest(name, [*others, *known])}")


def select(
    captures: Sequence[CaptureEntry], where: Mapping[str, Collection[str]]
) -> list[CaptureEntry]:
    """Return the captures whose labels all have one of the wanted values."""
    chosen = list(captures)
    for name, wanted in where.items():
        check_labels(name, captures)
        values = [_selected_by(capture, name) for capture in chosen]
        chosen = [c for c, value in zip(chosen, values, strict=True) if matches(value, wanted)]
        if not chosen:
            there = suggest(next(iter(wanted), ""), dict.fromkeys(filter(None, values)))
            raise XgaitError(f"No capture has {name} {' or '.join(wanted)}. {there}")
    return chosen


def common_users(captures: Sequence[CaptureEntry], label: str) -> list[CaptureEntry]:
    """Return the captures of people recorded under every value of a label, such as room."""
    check_labels(label, captures)
    seen = Counter(user for user, _ in {(c.participant, c.label(label)) for c in captures})
    values = len({capture.label(label) for capture in captures})
    if not (chosen := [capture for capture in captures if seen[capture.participant] == values]):
        raise XgaitError(f"Nobody was recorded in every {label}. Leave a {label} out with --where.")
    return chosen


def _selected_by(capture: CaptureEntry, name: str) -> str | None:
    if name == "user":
        return capture.participant
    if name == "path":  # A trial has a path or else an activity.
        return capture.label("path") or capture.label("activity")
    return capture.label(name)


def label_key(name: str, value: str) -> str:
    """Return what all spellings of one value of a label have in common."""
    return person_key(value) if name in PERSON_LABELS else value_key(value)


def _with_one_spelling(captures: list[CaptureEntry]) -> list[CaptureEntry]:
    """Spell each value as it first appears, so that `ann` and `Ann` are one person everywhere."""
    spellings: dict[tuple[str, str], str] = {}

    def respell(name: str, value: str) -> str:
        kind = "user" if name in PERSON_LABELS else name
        return spellings.setdefault((kind, label_key(name, value)), value)

    return [
        replace(capture, labels={name: respell(name, v) for name, v in capture.labels.items()})
        for capture in captures
    ]


def _label_files(folder: Path) -> list[Path]:
    if own := labels_file(folder):
        return [own]
    children = sorted(folder.iterdir()) if folder.is_dir() else []
    return [file for child in children if (file := labels_file(child))]


def _sessions_beside(folder: Path, tables: list[Path]) -> list[Path]:
    labelled = {table.parent for table in tables}
    children = [] if folder in labelled else sorted(folder.iterdir())
    return [child for child in children if child not in labelled and rig_file_in(child)]


def _distinct(names: list[str]) -> list[str]:
    """Number the names that occur more than once."""
    counts = Counter(names)
    return [f"{name}-{n}" if counts[name] > 1 else name for n, name in enumerate(names, 1)]


def _from_session(session: Session, name: str) -> list[CaptureEntry]:
    return [_from_trial(trial, name) for trial in session]


def _from_trial(trial: Trial, session: str) -> CaptureEntry:
    named = trial.id
    files = {role: file for role, file in trial.files.items() if role != "video"}
    opened = replace(trial)  # A trial keeps its record, and a study's would fill the memory.
    try:
        record = opened.record
        rig = opened.rig
    except XgaitError as problem:
        return CaptureEntry(str(named), files, {}, trial=trial, problem=str(problem))
    labels = {
        "user": f"user{named.user}",
        "participant": f"user{named.user}",
        "activity": named.activity or "walk",
        "kind": rig.activity(named.activity or "walk").kind,
        "path": named.path,
        "repetition": named.repetition,
        "day": named.day,
        "session": f"{session}/{named.day}" if named.day not in (None, session) else session,
        "scenario": session,
        "room": rig.name,
    } | (record.labels if record else trial.labels)
    if not trial.has_rig:
        del labels["room"]
        return CaptureEntry(str(named), files, _as_text(labels | trial.labels))
    return CaptureEntry(
        str(named),
        files,
        _as_text(labels),
        record.started.timestamp() if record else None,
        trial,
        rig,
        simulated=bool(record and record.simulated),
    )


def _as_text(labels: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in labels.items() if value is not None}


def _from_table(table: Path, name: str) -> list[CaptureEntry]:
    rows = read_labels(table)
    seconds = read_times([row.labels["time"] for row in rows if "time" in row.labels], table)
    # With a rig beside the table, its captures are trials, and can be tracked.
    session = open_session(table.parent) if rig_file_in(table.parent) else ()
    trials = {file: trial for trial in session if trial.labels for file in trial.found.values()}
    captures = []
    for row in rows:
        labels = {"session": name} | row.labels
        if people := [labels[column] for column in PERSON_LABELS if column in labels]:
            labels.setdefault("user", people[0])
        time = seconds.get(labels.pop("time", ""))
        if trial := trials.get(next(iter(row.files.values()))):
            named = _from_trial(trial, name)
            labels = {"room": trial.rig.name} | labels
            captures.append(replace(named, name=row.name, labels=labels, time=time))
        else:
            captures.append(CaptureEntry(row.name, row.files, labels, time))
    return captures
