"""Recognising xgait's files by their content, in a folder that has no ledger.

Release 0.1.0 kept none, and a copy made with `cp results/*` loses it.
"""

import csv
import io
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sessions.names import parse_trial
from sessions.people.withdrawal import user_named_by
from xgait_proc.derived.ledger import Entry, FolderSummary, Ledger, content_digest, read_summary
from xgait_proc.derived.people import Person, merged, people_of

POOLED_FILES = {
    "process": ("report.html", "trials.csv", "ignored.csv"),
    "evaluate": ("report.html", "results.json", "experiment.yaml", "predictions.csv", "splits.csv"),
    "train": ("model.json", "weights.safetensors", "inputs.csv"),
}
TRACK_FOLDERS = ("tracks", "pinned")
TRACK_TOLERANCE_M = 2e-4
"""A track is written to 0.1 mm, and stored as float32."""

UNKNOWN_PEOPLE = Person(user=None)
"""Stands for those whom a model learnt from, where nothing tells who they were."""

_PAGE_START = b'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
_PAGE_STYLE = b".quiet, figcaption { color: #56616b; }"
_HEADERS = {
    "trials.csv": b"session,trial,user,path,repetition,day,simulated,tracked,links,",
    "ignored.csv": b"file,reason\n",
    "predictions.csv": b"run,seed,fold,capture,truth,predicted,confidence",
    "splits.csv": b"capture,",
    "inputs.csv": b"file,sha256\n",
}
_TRACK = re.compile(rb"t,x,y\n(-?\d+\.\d{3},-?\d+\.\d{4},-?\d+\.\d{4}\n)+")
_FIGURE = re.compile(
    r"error-cdfs|uncertainty|trackers|pairs|runs|roc|det|(floor-plan|trial|radio|confusion)-\d+"
    r"|(trial|radio)-.*user\d+-.+"
)
_TABLE = re.compile(
    r"scores|audit|differences|confusion|by-class|by-fold|accuracy|trackers|worst-trials"
    r"|win-ratios|by-link-count|median-path-error-by-\w+"
)
_TABLE_START = b"% This needs \\usepackage{booktabs}.\n"
_USER = re.compile(r"(?<![a-z])user0*([0-9]{1,9})(?![0-9])", re.IGNORECASE)


def recognise(folder: Path) -> Ledger:
    """Make a ledger of what is evidently xgait's. It names no command if nothing is."""
    ledger = Ledger(folder)
    commands = []
    if _add_tracking(ledger):
        commands.append("process")
    if _is_json_with(folder / "results.json", "runs", "input_sha256"):
        commands.append("evaluate")
    if _is_json_with(folder / "model.json", "classes", "shapes", "input"):
        commands.append("train")
        for file in folder.glob("exemplars/[0-9]*-[0-9]*.safetensors"):
            _add(ledger, file)
    for name in {name for command in commands for name in POOLED_FILES[command]}:
        if _has_our_form(folder / name):
            _add(ledger, folder / name)
    if commands:
        _add_figures(ledger)
    owners = {entry.person for entry in ledger.entries.values() if entry.person}
    people = [Person(user=int(key.rpartition(":")[2])) for key in owners]
    people = merged([*people, *_pooled_people(folder, commands, {folder.resolve()})])
    keys = frozenset(person.key for person in people)
    ledger.summary = FolderSummary(commands=tuple(commands), people=tuple(people), pooled=keys)
    return ledger


def _users_named_in(text: str) -> set[int]:
    return {int(number) for number in _USER.findall(text)}


def _add(ledger: Ledger, file: Path, user: int | None = None, *, is_cache: bool = False) -> None:
    digests = [] if is_cache else [content_digest(file.read_bytes())]
    person = None if user is None else Person(user=user).key
    ledger.entries[file.relative_to(ledger.folder).as_posix()] = Entry(digests, person)


def _add_tracking(ledger: Ledger) -> bool:
    """Add the stored spectra and the tracks, and tell whether `process` wrote in the folder."""
    folder = ledger.folder
    stores = {file: user for file, user in _by_trial(folder / "store", ".npz") if _is_store(file)}
    if not (stores or _has_our_form(folder / "trials.csv")):
        return False
    for file, user in stores.items():
        _add(ledger, file, user, is_cache=True)
    for kind in ("npz", "mat"):
        for file, user in _by_trial(folder / "arrays", f".{kind}"):
            if b"label_repetition" in file.read_bytes():
                _add(ledger, file, user)
    for name in TRACK_FOLDERS:
        for file, user in _by_trial(folder / name, ".csv"):
            store = folder / "store" / file.relative_to(folder / name).with_suffix(".npz")
            if _TRACK.fullmatch(file.read_bytes()) and (
                store not in stores or _is_stored_track(file, store)
            ):
                _add(ledger, file, user)
    return True


def _by_trial(folder: Path, suffix: str) -> Iterator[tuple[Path, int]]:
    for file in [*folder.glob(f"user*{suffix}"), *folder.glob(f"*/user*{suffix}")]:
        if (trial := parse_trial(file.stem)) and file.is_file():
            yield file, trial.user


def _is_store(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "entries.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _is_stored_track(file: Path, store: Path) -> bool:
    """Tell whether a track is one of those in its trial's store, and so has not been edited."""
    positions = np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2)[:, 1:]
    try:
        with store.open("rb") as stream, np.load(stream) as archive:
            tracks = [archive[name][:, :2] for name in archive if name.startswith("track ")]
    except (zipfile.BadZipFile, ValueError, EOFError):
        return True  # a damaged store is no evidence of an edit
    return any(
        track.shape == positions.shape and np.abs(track - positions).max() < TRACK_TOLERANCE_M
        for track in tracks
    )


def _add_figures(ledger: Ledger) -> None:
    for figure in ledger.folder.glob("figures/*.pdf"):
        numbers = figure.with_suffix(".csv")
        is_pair = _FIGURE.fullmatch(figure.stem) and numbers.is_file()
        if is_pair and b"Matplotlib" in figure.read_bytes():
            _add(ledger, figure)
            _add(ledger, numbers)
    for table in ledger.folder.glob("tables/*.tex"):
        numbers = table.with_suffix(".csv")
        is_pair = _TABLE.fullmatch(table.stem) and numbers.is_file()
        if is_pair and table.read_bytes().startswith(_TABLE_START):
            _add(ledger, table)
            _add(ledger, numbers)


def _has_our_form(file: Path) -> bool:
    if not file.is_file():
        return False
    content = file.read_bytes()
    if file.suffix == ".html":
        is_whole = content.rstrip().endswith(b"</html>")
        return content.startswith(_PAGE_START) and _PAGE_STYLE in content and is_whole
    if file.suffix == ".yaml":
        return b"\ndata_sha256: " in content and not re.search(rb"(^|\s)# ", content)
    if file.suffix == ".csv":
        is_even = len({len(row) for row in _rows(file)}) == 1
        return content.startswith(_HEADERS[file.name]) and b"\r\n" not in content and is_even
    return True


def _rows(file: Path) -> list[list[str]]:
    try:
        return list(csv.reader(io.StringIO(file.read_text("utf-8", "replace"))))
    except (OSError, csv.Error):
        return []


def _json_object(file: Path) -> dict[str, Any]:
    try:
        data = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}


def _is_json_with(file: Path, *keys: str) -> bool:
    return {"format", *keys} <= _json_object(file).keys()


def _pooled_people(folder: Path, commands: list[str], visited: set[Path]) -> list[Person]:
    """Work out from its tables and its model's card whose data a folder pools."""
    people: list[Person] = []
    if "process" in commands:
        users = {int(row[2]) for row in _rows(folder / "trials.csv") if _has_user_cell(row)}
        people += [Person(user=user) for user in users]
        ignored = [row[0] for row in _rows(folder / "ignored.csv")[1:] if row]
        people += _people_of_files(name for name in ignored if user_named_by(Path(name)))
    if "evaluate" in commands:
        people += _people_of_files(_json_object(folder / "results.json")["input_sha256"])
    if "train" in commands:
        people += _model_people(folder, visited)
    return people


def _model_people(model: Path, visited: set[Path]) -> list[Person]:
    card = _json_object(model / "model.json")
    inputs = [row[0] for row in _rows(model / "inputs.csv")[1:] if row]
    people = _people_of_files(inputs) if inputs else [UNKNOWN_PEOPLE]
    if card.get("adapted_from"):
        people += _inherited(model, str(card["adapted_from"]), visited)
    if classes := _users_named_in(str(card["classes"])):
        # A model that names users has a class for each one whom it learnt from.
        people = [person for person in people if person != UNKNOWN_PEOPLE]
        people += [Person(user=user) for user in classes - {person.user for person in people}]
    return people


def _people_of_files(names: Iterable[str]) -> list[Person]:
    """Identify people by their recordings, or by the file names alone where those are gone."""
    files = [Path(name) for name in names]
    present = {file for file in files if file.is_absolute() and os.access(file, os.R_OK)}
    people = [person for _, person in people_of([file] for file in sorted(present))]
    numbers = {user_named_by(file) for file in files if file not in present}
    return people + [Person(user=user) for user in numbers]


def _has_user_cell(row: list[str]) -> bool:
    return len(row) > 2 and row[2].isdecimal()


def _inherited(model: Path, source: str, visited: set[Path]) -> list[Person]:
    """Follow `adapted_from`, which is relative to a working folder that nobody noted."""
    for candidate in (parent / source for parent in (*model.parents[:2], Path.cwd())):
        candidate = candidate.resolve()
        if candidate in visited:
            continue
        if summary := read_summary(candidate):
            return list(summary.people)
        if _is_json_with(candidate / "model.json", "classes"):
            return _model_people(candidate, visited | {candidate})
    return [UNKNOWN_PEOPLE]
