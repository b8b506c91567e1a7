"""Writing an import: a `labels.csv`, the rig if there is one, and any copies."""

import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from rigs import XgaitError, dump_model
from sessions import layout
from sessions.formats.labels_csv import LABELS_FILE, table_text
from sessions.formats.recordings import recording_parts
from sessions.formats.wav import is_raw, write_raw_as_wav
from sessions.importing.plan import ImportPlan
from sessions.importing.scan import stem_of
from sessions.names import TrialId
from sessions.storage.atomic import (
    PARTIAL_SUFFIX,
    copy_atomically,
    make_private_folder,
    write_atomically,
)
from sessions.storage.own_files import may_replace, note_as_ours


def check_destination(source: Path, out: Path) -> None:
    """Refuse a folder inside the source, or one that holds more than an earlier table of ours."""
    if out.resolve().is_relative_to(source.resolve()):
        raise XgaitError(
            f"{out} is inside {source}, which importing never changes. "
            "Give --out a folder outside it."
        )
    if out.exists() and not out.is_dir():
        raise XgaitError(f"{out} is a file. Give --out a new folder.")
    for file in out.iterdir() if out.exists() else ():
        if file.name == layout.LEDGER_FOLDER:
            continue
        if file.name not in (LABELS_FILE, layout.RIG_FILE) or not may_replace(file):
            raise XgaitError(
                f"{out} holds {file.name}, which an import will not replace. "
                "Give --out a new folder."
            )


def write_import(
    plan: ImportPlan,
    out: Path,
    *,
    copy: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write the set beside `out` and then rename it, so that a half-made one is never opened.

    :param copy: whether to copy the recordings. Otherwise the table gives their absolute paths.
        Raw audio always becomes a WAV in `out`.
    """
    check_destination(plan.source, out)
    out = out.resolve()
    draft = out.with_name(f".{out.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    make_private_folder(draft)
    try:
        if copy:
            _check_space(plan, draft)
        rows = []
        for done, (name, capture) in enumerate(plan.trials.items(), 1):
            for link, file in capture.files.items():
                written = _place(plan, file, name, link, draft, copy)
                receiver = link.partition("/")[2]
                rows.append(
                    {"file": written, "capture": str(name), "receiver": receiver} | capture.labels
                )
            progress(done, len(plan.trials))
        for place, file in plan.truth.items():
            copy_atomically(file, draft / place)
        write_atomically(draft / LABELS_FILE, table_text(rows))
        note_as_ours(draft / LABELS_FILE)
        if plan.rig:
            write_atomically(draft / layout.RIG_FILE, dump_model(plan.rig))
            note_as_ours(draft / layout.RIG_FILE)
        _move_into_place(draft, out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _place(plan: ImportPlan, file: Path, name: TrialId, link: str, draft: Path, copy: bool) -> str:
    """Copy or convert a recording if it is to be, and return its cell in the table."""
    if plan.raw and link.startswith("acoustic/") and is_raw(file):
        target = layout.device_file(name, link, ".wav")
        (draft / target).parent.mkdir(parents=True, exist_ok=True)
        write_raw_as_wav(file, plan.raw, draft / target)
        return str(target)
    if not copy:
        return Path(os.path.realpath(file.parent), file.name).as_posix()
    targets = []
    for part in recording_parts(file):
        suffix = part.name.removeprefix(stem_of(part.name)).lower()
        suffix = suffix or layout.RECEIVER_SUFFIXES[link.partition("/")[0]]
        targets.append(layout.device_file(name, link, suffix))
        (draft / targets[-1]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(part, draft / targets[-1])
    return str(targets[0])


def _check_space(plan: ImportPlan, draft: Path) -> None:
    files = (file for capture in plan.trials.values() for file in capture.files.values())
    needed = sum(part.stat().st_size for file in files for part in recording_parts(file))
    free = shutil.disk_usage(draft).free
    if needed > free:
        raise XgaitError(
            f"The copies take {needed / 1e9:.1f} GB, and {draft.parent} has {free / 1e9:.1f} GB "
            "free. Leave out --copy, or choose another disk."
        )


def _move_into_place(draft: Path, out: Path) -> None:
    if not out.exists():
        draft.rename(out)
        return
    # The folder itself stays, since it may be the working folder. The table comes last.
    for name in (LABELS_FILE, layout.RIG_FILE):
        (out / name).unlink(missing_ok=True)
    make_private_folder(out)
    for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == LABELS_FILE):
        entry.rename(out / entry.name)
