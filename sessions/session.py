"""Open recorded sessions, Widar-named files and labelled sets, without writing to them."""

import os
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from rigs import Link, Rig, XgaitError, load_model, load_rig
from rigs.geometry.links import unplaced_link
from rigs.scenario import SCENARIO_FILE
from sessions import layout
from sessions.formats.labels_csv import LABELS_FILE, LabelledCapture, labels_file, read_labels
from sessions.importing.advice import UnknownLayoutError, command_line, free_place, import_line
from sessions.labelled import (
    gesture_captures,
    has_fixed_numbers,
    has_names,
    is_gesture_file,
    name_trials,
    stated_user,
    with_rig_receivers,
)
from sessions.listing import (
    LATE_RECORD,
    candidate_files,
    folder_day,
    index_files,
    rig_file_in,
    visible_entries,
)
from sessions.names import TrialId, date_in, parse_trial
from sessions.records import FileEntry, SessionInfo, TrialRecord, read_late_record, read_record

MAX_STUDY_DEPTH = 3
"""How far below a folder its sessions may lie: the XGait download has data/FusionGait/Home."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One walk or activity: its files, and the rig as it was then."""

    id: TrialId
    found: dict[str, Path]
    """The recordings on disk, whether sound or not. To read one, take it from `files`."""
    rigs: Callable[[int], Rig] = field(repr=False)
    record_file: Path | None = None
    truth_file: Path | None = None
    truth_times_file: Path | None = None
    late_record_files: tuple[Path, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    """What `labels.csv` or a gesture's name says of it. A recorded trial's are in its record."""
    has_rig: bool = True
    """False if nothing says where the nodes stood. `rig` then holds only a name."""

    @property
    def files(self) -> dict[str, Path]:
        """The recordings that may be read, by link name such as `wifi/r1`, and `video` or `fr3`.

        Those in `damaged` are left out.
        """
        return {name: file for name, file in self.found.items() if not self.size_problem(file)}

    @property
    def damaged(self) -> dict[str, str]:
        """What is wrong with each recording whose size is not the one in the trial's records."""
        problems = {name: self.size_problem(file) for name, file in self.found.items()}
        return {name: problem for name, problem in problems.items() if problem}

    @cached_property
    def record(self) -> TrialRecord | None:
        """The trial's record, or None for data recorded by other tools."""
        return read_record(self.record_file) if self.record_file else None

    @property
    def rig(self) -> Rig:
        return self.rigs(self.record.rig_version if self.record else 1)

    def links(self) -> list[Link]:
        """Return the rig's links or, without a rig, one of unknown geometry for each recording."""
        if self.has_rig:
            return self.rig.links()
        return [unplaced_link(name) for name in self.found if name != "video"]

    def why_no_file(self, name: str) -> str:
        """Say why a link is not among `files`."""
        return self.damaged.get(name, "there is no file for this receiver")

    def size_problem(self, file: Path) -> str | None:
        """Compare a file's size with its record, and those of its other parts with theirs.

        The parts of a recording share its stem: a radio's samples, or the rest of a long movie.
        """
        entries = self._entries_by_folder.get(file.parent.name.lower())
        if not entries:
            return None
        name = file.name.lower()
        stem = file.stem.lower()
        for recorded_name, entry in entries.items():
            if recorded_name == name:
                problem = entry.size_problem(file)
            elif recorded_name.startswith((f"{stem}.sigmf-", f"{stem}-part")):
                problem = entry.size_problem(file.with_name(PurePosixPath(entry.path).name))
            else:
                continue
            if problem:
                return problem
        return None

    @cached_property
    def _entries_by_folder(self) -> dict[str, dict[str, FileEntry]]:
        """The recorded files by folder and name, in lower case."""
        entries: list[FileEntry] = []
        # An unreadable record is reported by `record` and by `verify`.
        with suppress(XgaitError, OSError):
            entries += self.record.files if self.record else ()
        for file in self.late_record_files:
            with suppress(XgaitError, OSError):
                entries += read_late_record(file).files
        by_folder: dict[str, dict[str, FileEntry]] = {}
        for entry in entries:
            path = PurePosixPath(entry.path.lower())
            by_folder.setdefault(path.parent.name, {})[path.name] = entry
        return by_folder


class RigVersions:
    """A session's rigs by version, each read once."""

    def __init__(self, first_file: Path, first: Rig | None = None) -> None:
        self._folder = first_file.parent
        self._rigs = {1: first or load_rig(first_file)}

    def __call__(self, version: int) -> Rig:
        if version not in self._rigs:
            self._rigs[version] = load_rig(self._folder / layout.rig_version_file(version))
        return self._rigs[version]


@dataclass(frozen=True, eq=False)
class Session:
    """A folder of trials in one room."""

    name: str
    folder: Path
    rig: Rig
    """As it was when the session began."""
    trials: dict[TrialId, Trial]
    ignored: dict[Path, str]
    """Recordings that belong to no trial, each with the reason."""
    has_rig: bool = True
    """False for a labelled set or a folder of gestures that has no rig file."""
    has_fixed_numbers: bool = True
    """False if its people have names, and their numbers would change when one of them left."""
    numbers_named_people: bool = False
    """True if xgait numbered its people, so that the numbers mean nothing outside it."""

    def __iter__(self) -> Iterator[Trial]:
        return iter(self.trials.values())

    def __len__(self) -> int:
        return len(self.trials)

    def __contains__(self, trial: object) -> bool:
        """Tell whether it has a trial, which may be given by its name."""
        name = str(trial.id if isinstance(trial, Trial) else trial)
        return any(str(each) == name for each in self.trials)

    def link_names(self) -> list[str]:
        """Return the names of the rig's links or, without a rig, of the recordings'."""
        links = self.rig.links() if self.has_rig else [k for trial in self for k in trial.links()]
        return list(dict.fromkeys(link.name for link in links))

    def check_numbered(self) -> None:
        """Refuse to act on a user's number where an edit of the table could change its owner."""
        if not self.has_fixed_numbers:
            line = import_line(self.folder, free_place(self.folder), [], "--copy")
            raise XgaitError(
                f"The people in {self.folder} have names, and this goes by their numbers. "
                f"Importing gives each a number for good:\n  {line}"
            )

    def __getitem__(self, name: str | TrialId) -> Trial:
        key = name if isinstance(name, TrialId) else parse_trial(str(name))
        if key not in self.trials:  # its day may come from the folder
            key = next((each for each in self.trials if str(each) == str(key)), None)
        if key is None or key not in self.trials:
            first = f"Its first is {next(iter(self.trials))}." if self.trials else "It is empty."
            raise XgaitError(f"{self.folder} has no trial '{name}'. {first}")
        return self.trials[key]


def open_session(folder: str | Path) -> Session:
    """List a folder's trials.

    It needs `rig.yaml` or `senario_cfg.json`, unless it has a `labels.csv` or Widar3's names.
    """
    folder = Path(folder)
    rig_file = _rig_file_for(folder) if folder.is_dir() else None
    if not (rig_file or _opens_without_rig(folder)):
        raise _no_session(folder)
    title = folder.resolve().name
    rig = load_rig(rig_file) if rig_file else Rig(format=1, name=title[:100] or "unnamed")
    rigs = RigVersions(folder / layout.RIG_FILE, rig)
    has_rig = rig != Rig(format=1, name=rig.name)
    found, ignored = index_files(folder)
    # In a session that xgait recorded, files without a record are a take that was never finished.
    needs_record = (folder / layout.SESSION_FILE).exists()
    if needs_record:
        load_model(folder / layout.SESSION_FILE, SessionInfo)  # This refuses a later layout.
    captures = [] if needs_record else _listed_captures(folder, found, ignored)
    if captures and not has_rig and labels_file(folder):
        found = {}  # names such as 1-2-3-r1 may mean anything here
    labels, unnamed = _match_captures(captures, found)
    taken = {name for name, files in found.items() if any("/" in role for role in files)}
    for name, capture in name_trials(unnamed, taken).items():
        found.setdefault(name, {}).update(with_rig_receivers(capture.files, rig))
        labels[name] = capture.labels
        for file in capture.files.values():
            ignored.pop(file, None)
    days = Counter(replace(name, day=None) for name in found if found[name].keys() - {"truth"})
    trials = {}
    for name in sorted(found):
        files = dict(found[name])
        record = files.pop("record", None)
        truth = files.pop("truth", None)
        times = files.pop("truth_times", None)
        late = tuple(files.pop(role) for role in list(files) if role.startswith(LATE_RECORD))
        if needs_record and not record:
            ignored |= dict.fromkeys(files.values(), "its trial has no record")
        elif record or files:
            # The published multi-day set may name its truth without the day tag. Such a file
            # is used only where no other day has the same numbers.
            if not truth and name.day and not record:
                untagged = replace(name, day=None)
                if days[untagged] == 1:
                    truth = found.get(untagged, {}).get("truth")
            own = name.gesture_labels | labels.get(name, {})
            trials[name] = Trial(name, files, rigs, record, truth, times, late, own, has_rig)
    used = {trial.truth_file for trial in trials.values()}
    for files in found.values():
        if "truth" in files and files["truth"] not in used:
            ignored[files["truth"]] = "it is the truth of no single trial here"
    is_fixed = has_fixed_numbers(unnamed)
    return Session(title, folder, rig, trials, ignored, has_rig, is_fixed, has_names(unnamed))


def _listed_captures(
    folder: Path, found: dict[TrialId, dict[str, Path]], ignored: dict[Path, str]
) -> list[LabelledCapture]:
    """Return the rows of `labels.csv`, or else the gestures of users who have a letter."""
    if not (table := labels_file(folder)):
        return gesture_captures(ignored, folder_day(folder))
    try:
        return read_labels(table, may_be_empty=True)
    except XgaitError as error:
        if not found:
            raise
        ignored[table] = str(error)  # the names alone give trials
        return []


def _match_captures(
    captures: list[LabelledCapture], found: dict[TrialId, dict[str, Path]]
) -> tuple[dict[TrialId, dict[str, str]], list[LabelledCapture]]:
    """Return the labels of the trials that file names gave, and the other captures.

    Where the table gives a file another user than its name seems to, the table is right.
    """
    named = {file: (name, role) for name, files in found.items() for role, file in files.items()}
    labels = {}
    others = []
    for capture in captures:
        places = [named[file] for file in capture.files.values() if file in named]
        stated = stated_user(capture)
        if places and stated in (None, places[0][0].user):
            labels[places[0][0]] = capture.labels
            continue
        for name, role in places:
            del found[name][role]
        others.append(capture)
    return labels, others


def open_study(folders: str | Path | Iterable[str | Path]) -> list[Session]:
    """Open each folder, or the sessions below it. Names are made distinct by their parents'."""
    found: dict[Path, Path] = {}
    for folder in map(Path, [folders] if isinstance(folders, str | Path) else folders):
        if not (below := list(_session_folders(folder, MAX_STUDY_DEPTH))):
            raise _no_session(folder)
        found |= {session.resolve(): session for session in below}
    names = _distinct_names(list(found))
    sessions = [replace(open_session(found[full]), name=name) for name, full in names.items()]
    if sessions and not any(sessions):
        _check_nothing_to_import(sessions[0])
    return sessions


def _check_nothing_to_import(empty: Session) -> None:
    """Refuse a folder with a rig whose recordings all have names that we cannot read."""
    folder = empty.folder
    if (folder / layout.SESSION_FILE).exists() or labels_file(folder):
        return
    reason = f"No trials in {folder}. Files are named like user1/wifi/user1-3-2-r1.dat."
    for file, why in list(empty.ignored.items())[:1]:
        reason += f" {file} is ignored: {why}."
    error = UnknownLayoutError(folder, reason)
    if error.has_recordings:
        raise error


def _distinct_names(folders: list[Path]) -> dict[str, Path]:
    """Name each folder by as few of the last parts of its path as tell them all apart."""
    deepest = max((len(folder.parts) for folder in folders), default=1)
    for depth in range(1, deepest + 1):
        names = {"-".join(folder.parts[1:][-depth:]): folder for folder in folders}
        if len(names) == len(folders):
            return names
    raise XgaitError(f"Cannot tell these sessions apart: {folders}. Rename one.")


def _no_session(folder: Path) -> XgaitError:
    if folder.is_dir():
        return UnknownLayoutError(
            folder,
            f"{folder}: not a session, as it has no {layout.RIG_FILE}, {SCENARIO_FILE} or "
            f"{LABELS_FILE}. Tracking needs a rig, which 'xgait rig new' writes.",
        )
    if not folder.exists():
        return XgaitError(f"{folder}: no such folder. Give the folder that holds user1, user2, ...")
    if zipfile.is_zipfile(folder) or {".tar", ".tgz", ".rar", ".7z"} & set(folder.suffixes):
        return XgaitError(f"{folder} is an archive. Unpack it, and give the folder.")
    return XgaitError(
        f"{folder} is a file, and this takes a folder. Give the folder that holds the "
        f"recordings, or look at one with: {command_line('show', folder)}"
    )


def _rig_file_for(folder: Path) -> Path | None:
    """Return a folder's own rig. Days of gestures may share one that lies above them."""
    if own := rig_file_in(folder):
        return own
    if not (folder_day(folder) and _has_gestures(folder)):
        return None
    above = folder.resolve().parents[: 1 if date_in(folder.resolve().name) else 2]
    return next(filter(None, map(rig_file_in, above)), None)


def _has_gestures(folder: Path) -> bool:
    return any(is_gesture_file(file) for file, _, _ in candidate_files(folder))


def _opens_without_rig(folder: Path) -> bool:
    """Tell whether a folder's labels are known from `labels.csv` or from Widar3's names."""
    return folder.is_dir() and bool(labels_file(folder) or _has_gestures(folder))


def _session_folders(folder: Path, depth: int) -> Iterator[Path]:
    if not folder.is_dir() or not os.access(folder, os.R_OK):
        return
    has_rig = rig_file_in(folder)
    if (has_rig and next(candidate_files(folder), None)) or _opens_without_rig(folder):
        yield folder
        return
    # A rig file without recordings may just be lying beside the sessions made from it.
    children = [Path(entry) for entry in visible_entries(folder)] if depth else []
    below = [session for child in children for session in _session_folders(child, depth - 1)]
    yield from below
    if not below and has_rig and depth == MAX_STUDY_DEPTH:
        yield folder
