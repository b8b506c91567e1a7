"""What an export holds, counted from the folder itself."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from sessions import layout
from sessions.formats.factors_csv import FACTORS_FILE
from sessions.names import parse_stream, parse_trial
from sessions.records import Override
from sessions.session import Session, Trial
from sessions.storage.manifest import exported_rooms, published_files
from xgait_proc.export.choices import ARRAYS_FOLDER
from xgait_proc.links import by_modality
from xgait_proc.report.page import Table

_OTHER_TITLES = {
    "video": "Video",
    layout.TRUTH_FOLDER: "Ground truth",
    layout.TRUTH_TIMES_FOLDER: "Ground truth's frame times",
    layout.RECORD_FOLDER: "Trial records",
    layout.LATE_FOLDER: "Records of late files",
    ARRAYS_FOLDER: "CSI, spectra, tracks, PPVP, truth and labels as arrays",
}


def titles() -> dict[str, str]:
    """Return what each kind of data is called, by its folder."""
    from xgait_proc.modalities.registry import MODALITIES  # `withdraw` mostly needs no signal code.

    own = {name: modality.data_title or modality.title for name, modality in MODALITIES.items()}
    return own | _OTHER_TITLES


"""Titles by folder. Any other folder is an outside device's."""


@dataclass
class Holding:
    """The files of one kind in an export."""

    trials: set[tuple[object, ...]] = field(default_factory=set)
    files: int = 0
    size: int = 0
    patterns: set[str] = field(default_factory=set)
    """Globs that match its files."""


def _labels_of(trial: Trial) -> Mapping[str, object]:
    if trial.record:
        return trial.record.labels
    return {name: value for name, value in trial.labels.items() if name != "user"}


class Inventory:
    """The rooms, trials and files of an export."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rooms = exported_rooms(folder)
        self.trials = [(room, trial) for room in self.rooms for trial in room]

    @property
    def has_rig(self) -> bool:
        return any(room.has_rig for room in self.rooms)

    @property
    def has_factors(self) -> bool:
        return any(self.folder.rglob(FACTORS_FILE))

    @property
    def simulated(self) -> int:
        return sum(1 for _, trial in self.trials if trial.record and trial.record.simulated)

    @cached_property
    def overrides(self) -> dict[str, Override]:
        """The operator's overrides, by the trial's id in the index."""
        return {
            self._id(room, trial): trial.record.override
            for room, trial in self.trials
            if trial.record and trial.record.override
        }

    @cached_property
    def labels(self) -> list[str]:
        return sorted({name for _, trial in self.trials for name in _labels_of(trial)})

    @cached_property
    def holdings(self) -> dict[str, Holding]:
        """By folder, in the order of `titles`."""
        found: dict[str, Holding] = defaultdict(Holding)
        for path in map(PurePosixPath, published_files(self.folder)):
            kind = path.parent.name
            stem = path.name.partition(".")[0]
            stream = parse_stream(stem) if kind in layout.RECEIVER_SUFFIXES else None
            trial = stream[0] if stream else parse_trial(stem)
            if trial:
                holding = found[kind]
                holding.trials.add((path.parent, trial))
                holding.files += 1
                holding.size += (self.folder / path).stat().st_size
                holding.patterns.add("*/" * (len(path.parts) - 2) + f"{kind}/*{path.suffix}")
        return {kind: found[kind] for kind in [*titles(), *sorted(found)] if kind in found}

    def by_modality(self) -> Table:
        rows = [
            [titles().get(kind, kind), len(each.trials), each.files, f"{each.size / 1e6:,.2f}"]
            for kind, each in self.holdings.items()
        ]
        return Table(["Data", "Trials", "Files", "Megabytes"], rows)

    def index(self) -> Table:
        """Return a table with a row for each trial."""
        header = ["id", "folder", "trial", "user", "task", "repetition", "day"]
        rows = [self._row(room, trial) for room, trial in self.trials]
        header += [f"label_{name}" for name in self.labels]
        if self.overrides:
            header.append("override")
            for row in rows:
                override = self.overrides.get(str(row[0]))
                row.append(str(override) if override else None)
        return Table(header, rows)

    def setup_lines(self, room: Session, included: Collection[str]) -> list[str]:
        """Return what each modality says about its recordings in a room."""
        from xgait_proc.modalities.registry import find_modality

        lines = []
        for name, links in by_modality(room.link_names()).items():
            files = (file for trial in room for link, file in trial.files.items() if link in links)
            lines += find_modality(name).datasheet_lines(room.rig, files, included)
        return lines

    def place(self, room: Session) -> str:
        return room.folder.relative_to(self.folder).as_posix()

    def _id(self, room: Session, trial: Trial) -> str:
        return str(PurePosixPath(self.place(room), str(trial.id)))

    def _row(self, room: Session, trial: Trial) -> list[object]:
        name = trial.id
        place = self.place(room)
        labels = _labels_of(trial)
        row: list[object] = [self._id(room, trial), place, str(name)]
        row += [name.user, name.task, name.repetition, name.day]
        return row + [labels.get(label) for label in self.labels]
