"""Finding the files of a session's trials by their names."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rigs.scenario import SCENARIO_FILE
from sessions import layout
from sessions.names import TrialId, date_in, is_movie_part, parse_stream, parse_trial

_WHOLE_TRIAL_FILES = {
    ("video", ".mp4"): "video",
    ("video", ".mov"): "video",
    ("fr3", ".sigmf-meta"): "fr3",
    (layout.RECORD_FOLDER, ".json"): "record",
    (layout.TRUTH_FOLDER.lower(), ".npy"): "truth",
    (layout.TRUTH_TIMES_FOLDER, ".npy"): "truth_times",
}
_MODALITY_OF_SUFFIX = {suffix: name for name, suffix in layout.RECEIVER_SUFFIXES.items()}
LATE_RECORD = "late record of "


def visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder by name, without the hidden files that file managers leave behind."""
    with os.scandir(folder) as entries:
        visible = [e for e in entries if not e.name.startswith((".", "__MACOSX"))]
    return sorted(visible, key=lambda entry: entry.name)


def rig_file_in(folder: Path) -> Path | None:
    """Return a folder's `rig.yaml` or `senario_cfg.json`, in whatever case it is spelt."""
    if not folder.is_dir():
        return None
    names = {entry.name.lower(): entry.name for entry in visible_entries(folder)}
    for wanted in (layout.RIG_FILE, SCENARIO_FILE):
        if wanted in names:
            return folder / names[wanted]
    return None


def sessions_around(folder: Path) -> list[Path]:
    """Return the folders with a rig that may be home to a folder's files, the nearest first.

    A session's files lie as DIR/user1/wifi/NAME, or nearer to its rig.
    """
    homes = (folder, *folder.parents[:2])
    return [home for home in homes if os.access(home, os.R_OK) and rig_file_in(home)]


def candidate_files(folder: Path) -> Iterator[tuple[Path, str, int | None]]:
    """Yield each file that may be a trial's, with its folder's kind and that folder's user."""
    for entry in visible_entries(folder):
        name = entry.name.lower()
        if not entry.is_dir():
            if _receiver_modality(Path(entry)):
                yield Path(entry), "", None
        elif (number := name.removeprefix("user")).isdecimal() and not date_in(name):
            if not rig_file_in(Path(entry)):
                yield from _files_below(Path(entry), int(number))
        elif name in layout.RECEIVER_SUFFIXES or name == layout.TRUTH_FOLDER.lower():
            yield from (
                (folder / entry.name / e.name, name, None) for e in visible_entries(Path(entry))
            )


def _files_below(folder: Path, user: int) -> Iterator[tuple[Path, str, int]]:
    for entry in visible_entries(folder):
        inner = folder / entry.name
        if entry.is_dir():
            yield from ((inner / e.name, entry.name.lower(), user) for e in visible_entries(inner))
        else:
            yield inner, "", user


def index_files(folder: Path) -> tuple[dict[TrialId, dict[str, Path]], dict[Path, str]]:
    found: dict[TrialId, dict[str, Path]] = {}
    ignored: dict[Path, str] = {}
    day = folder_day(folder)
    for file, kind, user in candidate_files(folder):
        suffix = file.suffix.lower()
        if (kind, suffix) not in _WHOLE_TRIAL_FILES and (modality := _receiver_modality(file)):
            if not (stream := parse_stream(file.stem)):
                ignored[file] = "its name is not user-path-repetition[-day]-receiver"
                continue
            name = stream[0]
            role = f"{modality}/{stream[1]}"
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
            role = LATE_RECORD + source
        else:
            continue
        if day and name.placement and not name.day:
            name = replace(name, day=day, is_day_in_name=False)
        if user not in (None, name.user):
            ignored[file] = f"it is named for user {name.user} but lies in user {user}'s folder"
        elif (first := found.setdefault(name, {}).setdefault(role, file)) is not file:
            ignored[file] = f"it has the same trial and receiver as {first}"
    # The camera's `user1-1-1-part2.mp4` continues a movie. A trial of a day with that tag has more.
    for name in [n for n in found if is_movie_part(n) and found[n].keys() == {"video"}]:
        del found[name]
    return found, ignored


def folder_day(folder: Path) -> str | None:
    """Return the day of Widar3's `20181109` or `20181109/user1`."""
    folder = folder.resolve()
    if folder.name.lower().startswith("user"):
        folder = folder.parent
    return date_in(folder.name)


def _receiver_modality(file: Path) -> str | None:
    """Return the modality of what may be one receiver's file, whichever card or ending it has."""
    if modality := _MODALITY_OF_SUFFIX.get(file.suffix.lower()):
        return modality
    if not parse_stream(file.stem):
        return None
    from sessions.formats.recordings import modality_of  # the readers are slow to import

    modality = modality_of(file)
    return modality if modality in layout.RECEIVER_SUFFIXES else None
