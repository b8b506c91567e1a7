"""Open recorded sessions, and any folder of Widar-named files, without writing to them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from rigs import Rig, XgaitError, load_model, load_rig
from rigs.scenario import SCENARIO_FILE
from sessions import layout
from sessions.names import TrialId, is_movie_part, parse_stream, parse_trial
from sessions.records import FileEntry, SessionInfo, TrialRecord, read_late_record, read_record

MAX_STUDY_DEPTH = 3
"""How far below a folder its sessions may lie: the XGait download has data/FusionGait/Home."""

_WHOLE_TRIAL_FILES = {
    ("video", ".mp4"): "video",
    ("video", ".mov"): "video",
    ("fr3", ".sigmf-meta"): "fr3",
    (layout.RECORD_FOLDER, ".json"): "record",
    (layout.TRUTH_FOLDER.lower(), ".npy"): "truth",
    (layout.TRUTH_TIMES_FOLDER, ".npy"): "truth_times",
}
_MODALITY_OF_SUFFIX = {suffix: name for name, suffix in layout.RECEIVER_SUFFIXES.items()}
_LATE_RECORD = "late record of "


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

    def __init__(self, first_file: Path) -> None:
        self._folder = first_file.parent
        self._rigs = {1: load_rig(first_file)}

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

    def __iter__(self) -> Iterator[Trial]:
        return iter(self.trials.values())

    def __len__(self) -> int:
        return len(self.trials)

    def __getitem__(self, name: str | TrialId) -> Trial:
        key = parse_trial(name) if isinstance(name, str) else name
        if key is None or key not in self.trials:
            first = f"Its first is {next(iter(self.trials))}." if self.trials else "It is empty."
            raise XgaitError(f"{self.folder} has no trial '{name}'. {first}")
        return self.trials[key]


def open_session(folder: str | Path) -> Session:
    """List a folder's trials. It needs `rig.yaml` or, failing that, `senario_cfg.json`."""
    folder = Path(folder)
    if not (rig_file := rig_file_in(folder)):
        raise _no_session(folder)
    rigs = RigVersions(rig_file)
    found, ignored = _index(folder)
    # In a session that xgait recorded, files without a record are a take that was never finished.
    needs_record = (folder / layout.SESSION_FILE).exists()
    if needs_record:
        load_model(folder / layout.SESSION_FILE, SessionInfo)  # This refuses a later layout.
    days = Counter(replace(name, day=None) for name in found if found[name].keys() - {"truth"})
    trials = {}
    for name in sorted(found):
        files = dict(found[name])
        record = files.pop("record", None)
        truth = files.pop("truth", None)
        times = files.pop("truth_times", None)
        late = tuple(files.pop(role) for role in list(files) if role.startswith(_LATE_RECORD))
        if needs_record and not record:
            ignored |= dict.fromkeys(files.values(), "its trial has no record")
        elif record or files:
            # The published multi-day set may name its truth without the day tag. Such a file
            # is used only where no other day has the same numbers.
            if not truth and name.day and not record:
                untagged = replace(name, day=None)
                if days[untagged] == 1:
                    truth = found.get(untagged, {}).get("truth")
            trials[name] = Trial(name, files, rigs, record, truth, times, late)
    used = {trial.truth_file for trial in trials.values()}
    for files in found.values():
        if "truth" in files and files["truth"] not in used:
            ignored[files["truth"]] = "it is the truth of no single trial here"
    return Session(folder.resolve().name, folder, rigs(1), trials, ignored)


def open_study(folders: Iterable[str | Path]) -> list[Session]:
    """Open each folder, or the sessions below it. Names are made distinct by their parents'."""
    found: dict[Path, Path] = {}
    for folder in map(Path, folders):
        if not (below := list(_session_folders(folder, MAX_STUDY_DEPTH))):
            raise _no_session(folder)
        found |= {session.resolve(): session for session in below}
    names = _distinct_names(list(found))
    return [replace(open_session(found[full]), name=name) for name, full in names.items()]


def _distinct_names(folders: list[Path]) -> dict[str, Path]:
    """Name each folder by as few of the last parts of its path as tell them all apart."""
    deepest = max((len(folder.parts) for folder in folders), default=1)
    for depth in range(1, deepest + 1):
        names = {"-".join(folder.parts[1:][-depth:]): folder for folder in folders}
        if len(names) == len(folders):
            return names
    raise XgaitError(f"Cannot tell these sessions apart: {folders}. Rename one.")


def _no_session(folder: Path) -> XgaitError:
    if not folder.is_dir():
        return XgaitError(f"{folder}: no such folder. Give the folder that holds user1, user2, ...")
    return XgaitError(
        f"{folder}: not a session, as it has neither {layout.RIG_FILE} nor {SCENARIO_FILE}. "
        f"Write its rig with: xgait rig new"
    )


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder by name, without the hidden files that file managers leave behind."""
    with os.scandir(folder) as entries:
        visible = [e for e in entries if not e.name.startswith((".", "__MACOSX"))]
    return sorted(visible, key=lambda entry: entry.name)


def rig_file_in(folder: Path) -> Path | None:
    """Return a folder's `rig.yaml` or `senario_cfg.json`, in whatever case it is spelt."""
    if not folder.is_dir():
        return None
    names = {entry.name.lower(): entry.name for entry in _entries(folder)}
    for wanted in (layout.RIG_FILE, SCENARIO_FILE):
        if wanted in names:
            return folder / names[wanted]
    return None


def _session_folders(folder: Path, depth: int) -> Iterator[Path]:
    if not folder.is_dir():
        return
    has_rig = rig_file_in(folder)
    if has_rig and next(_candidates(folder), None):
        yield folder
        return
    # A rig file without recordings may just be lying beside the sessions made from it.
    children = [Path(entry) for entry in _entries(folder)] if depth else []
    below = [session for child in children for session in _session_folders(child, depth - 1)]
    yield from below
    if not below and has_rig and depth == MAX_STUDY_DEPTH:
        yield folder


def _candidates(folder: Path) -> Iterator[tuple[Path, str, int | None]]:
    """Yield each file that may be a trial's, with its folder's kind and that folder's user."""
    for entry in _entries(folder):
        name = entry.name.lower()
        if not entry.is_dir():
            if Path(name).suffix in _MODALITY_OF_SUFFIX:
                yield Path(entry), "", None
        elif (number := name.removeprefix("user")).isdecimal():
            if not rig_file_in(Path(entry)):
                yield from _files_below(Path(entry), int(number))
        elif name in layout.RECEIVER_SUFFIXES or name == layout.TRUTH_FOLDER.lower():
            yield from ((folder / entry.name / e.name, name, None) for e in _entries(Path(entry)))


def _files_below(folder: Path, user: int) -> Iterator[tuple[Path, str, int]]:
    for entry in _entries(folder):
        inner = folder / entry.name
        if entry.is_dir():
            yield from ((inner / e.name, entry.name.lower(), user) for e in _entries(inner))
        else:
            yield inner, "", user


def _index(folder: Path) -> tuple[dict[TrialId, dict[str, Path]], dict[Path, str]]:
    found: dict[TrialId, dict[str, Path]] = {}
    ignored: dict[Path, str] = {}
    for file, kind, user in _candidates(folder):
        suffix = file.suffix.lower()
        if suffix in _MODALITY_OF_SUFFIX:
            if not (stream := parse_stream(file.stem)):
                ignored[file] = "its name is not user-path-repetition[-day]-receiver"
                continue
            name, role = stream[0], f"{_MODALITY_OF_SUFFIX[suffix]}/{stream[1]}"
        elif (kind, suffix) in _WHOLE_TRIAL_FILES and not file.stem.lower().endswith(".iq"):
            role = _WHOLE_TRIAL_FILES[kind, suffix]
            if not (whole := parse_trial(file.stem)):
                ignored[file] = "its name is not user-path-repetition[-day]"
                continue
            name = whole
        elif (kind, suffix) == (layout.LATE_FOLDER, ".json"):
            stem, _, source = file.stem.partition(".")
            if not (whole := parse_trial(stem)):
                continue
            name = whole
            role = _LATE_RECORD + source
        else:
            continue
        if user not in (None, name.user):
            ignored[file] = f"it is named for user {name.user} but lies in user {user}'s folder"
        elif (first := found.setdefault(name, {}).setdefault(role, file)) is not file:
            ignored[file] = f"it has the same trial and receiver as {first}"
    # The camera's `user1-1-1-part2.mp4` continues a movie. A trial of a day with that tag has more.
    for name in [n for n in found if is_movie_part(n) and found[n].keys() == {"video"}]:
        del found[name]
    return found, ignored
