"""Deciding what each file of a folder becomes, before anything is written."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from rigs import Rig, XgaitError, load_rig
from sessions import layout
from sessions.formats.labels_csv import (
    LabelledCapture,
    folded,
    labels_file,
    read_labels,
    value_key,
)
from sessions.formats.wav import RAW_SUFFIXES, RawLayout
from sessions.importing.pattern import ANY_TEXT, Pattern, Values
from sessions.importing.proposal import propose_pattern
from sessions.importing.scan import Scan, scan_folder, stem_of
from sessions.importing.vocabulary import MEDIA
from sessions.labelled import as_name, name_trials, with_rig_receivers
from sessions.listing import index_files, rig_file_in
from sessions.names import TrialId

_NAMED_RECEIVER = re.compile(r"(?:^|[-_ ])rx?([0-9]+)$", re.IGNORECASE)
_UNWRITABLE = re.compile(r"[\x00-\x1f\\\ud800-\udfff]|\s$")
"""A path with any of these would not be read back from `labels.csv`."""


@dataclass
class ImportPlan:
    """What a folder's files become."""

    source: Path
    rig: Rig | None
    raw: RawLayout | None = None
    patterns: list[str] = field(default_factory=list)
    """Empty if the labels come from the folder's own `labels.csv`."""
    guessed: list[str] = field(default_factory=list)
    """The labels of a proposed pattern whose names are guesses."""
    trials: dict[TrialId, LabelledCapture] = field(default_factory=dict)
    left_over: dict[PurePosixPath, str] = field(default_factory=dict)
    """Why each other file is not imported."""
    truth: dict[PurePosixPath, Path] = field(default_factory=dict)
    """Files of ground truth, by their places in the new session."""


@dataclass(frozen=True)
class _File:
    path: PurePosixPath
    modality: str
    receiver: str
    labels: dict[str, str]
    ignored_text: tuple[str, ...]
    """What the pattern's stars stand for."""

    @property
    def link(self) -> str:
        if self.modality in layout.RECEIVER_SUFFIXES:
            return f"{self.modality}/{self.receiver}"
        return self.modality


def plan_import(
    source: Path,
    patterns: Sequence[str] = (),
    *,
    rig: Rig | None = None,
    raw: RawLayout | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportPlan:
    """Read a folder's names by some patterns, by its `labels.csv` or by a proposed pattern.

    :param rig: by default the folder's own, if it has one.
    :param raw: how to read files of raw audio, which are otherwise left over.
    """
    parsed = [Pattern(text) for text in patterns]
    if not source.is_dir():
        fault = "it is a file" if source.exists() else "no such folder"
        raise XgaitError(f"{source}: {fault}. Give the folder that holds the recordings.")
    scan = scan_folder(source, progress=progress)
    _check_not_recorded(scan)
    if not rig and (rig_file := rig_file_in(source)):
        rig = load_rig(rig_file)
        scan.others.pop(PurePosixPath(rig_file.name), None)
    _sort_out(scan, raw)
    plan = ImportPlan(source, rig, raw, list(patterns), left_over=scan.others)
    if not parsed and (table := labels_file(source)):
        captures = _listed(table, scan, plan)
    elif not scan.recordings:
        raise XgaitError(scan.why_empty())
    else:
        if not parsed:
            proposal = propose_pattern(scan.recordings)
            parsed = [Pattern(proposal.text)]
            plan.patterns = [proposal.text]
            plan.guessed = proposal.guessed
        captures = _matched(parsed, scan, plan)
    for name, capture in sorted(name_trials(captures).items()):
        files = {_valid_link(link): file for link, file in capture.files.items()}
        plan.trials[name] = replace(capture, files=with_rig_receivers(files, rig) if rig else files)
    _add_truth(plan)
    return plan


def _add_truth(plan: ImportPlan) -> None:
    """Bring along the ground truth of trials that lie in the published layout."""
    found = index_files(plan.source)[0].values()
    by_file = {file: roles for roles in found for file in roles.values()}
    for name, capture in plan.trials.items():
        roles = by_file.get(next(iter(capture.files.values())), {})
        places = {"truth": layout.truth_file(name), "truth_times": layout.truth_times_file(name)}
        for role, place in places.items():
            if role in roles:
                plan.truth[place] = roles[role]
                plan.left_over.pop(PurePosixPath(*roles[role].relative_to(plan.source).parts), None)


def _check_not_recorded(scan: Scan) -> None:
    """Refuse xgait's own sessions, whose records of consent and withdrawal would be left behind."""
    for file in scan.others:
        if file.name == layout.SESSION_FILE and file.with_name(layout.RIG_FILE) in scan.others:
            raise XgaitError(
                f"{scan.folder / file.parent} is a session that xgait recorded, and every command "
                "opens it as it is. Import the other folders by themselves."
            )


def _sort_out(scan: Scan, raw: RawLayout | None) -> None:
    """Add raw audio if its layout is known, and set aside names that a table cannot hold."""
    for file in [file for file in scan.others if file.suffix.lower() in RAW_SUFFIXES]:
        if raw:
            del scan.others[file]
            scan.recordings[file] = "acoustic"
        else:
            scan.others[file] = "raw audio needs --rate and --channels"
    for file in [file for file in scan.recordings if _UNWRITABLE.search(str(file))]:
        del scan.recordings[file]
        scan.others[file] = "its name has a backslash, a line break or the like; rename it"


def _listed(table: Path, scan: Scan, plan: ImportPlan) -> list[LabelledCapture]:
    captures = read_labels(table)
    listed = {file for capture in captures for file in capture.files.values()}
    if missing := sorted(file for file in listed if not file.is_file()):
        raise XgaitError(f"{table} lists {missing[0]}, which is not there. Delete its row.")
    del plan.left_over[PurePosixPath(table.name)]
    unlisted = (file for file in scan.recordings if scan.folder / file not in listed)
    plan.left_over |= dict.fromkeys(unlisted, f"{table.name} does not list it")
    return captures


def _matched(patterns: list[Pattern], scan: Scan, plan: ImportPlan) -> list[LabelledCapture]:
    """Return the captures. Each file is read by the first pattern that it fits."""
    files = []
    misfits = dict.fromkeys(scan.recordings, "")
    spellings: dict[tuple[str, str], str] = {}
    for pattern in patterns:
        reading = pattern.read(misfits)
        misfits = reading.misfits
        for path, values in reading.values.items():
            files.append(_read_file(path, scan.recordings[path], values, spellings))
    if not files:
        raise XgaitError(
            f"No recording in {scan.folder} fits '{patterns[0].text}'. The first is "
            f"'{next(iter(misfits))}'. The names suggest '{propose_pattern(misfits).text}'."
        )
    plan.left_over = misfits | plan.left_over
    return [
        LabelledCapture("", {file.link: scan.folder / file.path for file in take}, take[0].labels)
        for take in _takes(files)
    ]


def _read_file(
    path: PurePosixPath, modality: str, values: Values, spellings: dict[tuple[str, str], str]
) -> _File:
    labels = {}
    for name, value in values:
        if name != ANY_TEXT and (value := value.strip()):
            if name == "user" and value.isdecimal():
                value = f"user{int(value)}"
            labels[name] = spellings.setdefault((name, value_key(value)), value)
    ignored = [text for name, text in values if name == ANY_TEXT and folded(text) not in MEDIA]
    receiver = labels.pop("receiver", None)
    # Receivers that a star hides would otherwise become takes, on both sides of a split.
    ends_in_star = bool(values) and values[-1][0] == ANY_TEXT
    if not receiver and ends_in_star and (named := _NAMED_RECEIVER.search(stem_of(path.name))):
        receiver = named[1]
        ignored = [_NAMED_RECEIVER.sub("", text) for text in ignored]
    return _File(path, modality, _receiver_name(receiver or "1"), labels, tuple(ignored))


def _receiver_name(text: str) -> str:
    number = re.fullmatch(r"(?:rx?)?([0-9]+)", text, re.IGNORECASE)
    return f"r{int(number[1])}" if number else as_name(text, "r")


def _valid_link(link: str) -> str:
    modality, _, receiver = link.partition("/")
    return f"{modality}/{_receiver_name(receiver)}" if receiver else link


def _takes(files: list[_File]) -> Iterator[list[_File]]:
    """Group the files that are one take on several receivers.

    Equal labels are enough if they leave each receiver one file, since each receiver may put its
    own time in the name. Otherwise the rest of the name must agree too, or else the order.
    """
    for alike in _grouped(files, lambda file: tuple(sorted(file.labels.items()))):
        counts = Counter(file.link for file in alike)
        by_name = _grouped(alike, lambda file: file.ignored_text)
        if len(by_name) == len(alike) and len(set(counts.values())) == 1:
            by_name = [alike]
        for group in by_name:
            by_link = _grouped(group, lambda file: file.link)
            for turn in range(max(map(len, by_link))):
                yield [own[turn] for own in by_link if turn < len(own)]


def _grouped(files: list[_File], key: Callable[[_File], object]) -> list[list[_File]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return list(groups.values())
