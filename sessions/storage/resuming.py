"""What is checked and settled before recording begins or resumes in a folder."""

import uuid
from pathlib import Path
from typing import Any

from rigs import XgaitError, dump_model, load_model
from sessions import layout
from sessions.factors import Levels
from sessions.formats.factors_csv import FACTORS_FILE, read_factors
from sessions.plan import Plan
from sessions.records import SessionInfo, read_record
from sessions.storage.atomic import make_private_folder, write_atomically
from sessions.storage.location import find_original, is_same_folder, location_of, read_location
from sessions.storage.privacy import close_to_others, is_open_to_others
from sessions.storage.second_copy import check_new_second_copy, find_second_copy


def new_session_id() -> str:
    return uuid.uuid4().hex[:8]


def check_folder(folder: Path, simulated: bool, seed: int | None) -> None:
    """Refuse a folder that holds other data, or a session of the other kind."""
    if folder.exists() and not folder.is_dir():
        raise XgaitError(f"{folder} is a file. Name a folder to record into.")
    if not (folder / layout.SESSION_FILE).exists():
        for pattern in (layout.RIG_FILE, str(layout.plan_version_file(1)), "user[0-9]*"):
            for file in folder.glob(pattern):
                raise XgaitError(
                    f"{folder} already holds '{file.name}' and is not a session that xgait "
                    "recorded. Choose a new folder."
                )
        return
    info = load_model(folder / layout.SESSION_FILE, SessionInfo)
    if info.simulated != simulated:
        held, way = ("real", "without") if simulated else ("simulated", "with")
        raise XgaitError(
            f"{folder} holds {held} trials, and real and simulated ones are never mixed. "
            f"Resume it {way} --sim, or choose another folder."
        )
    if seed not in (None, info.seed or 0):
        raise XgaitError(
            f"{folder} was simulated with seed {info.seed or 0}, and seed {seed} would bring "
            "other people. Resume it with its own seed, or choose another folder."
        )


def stored_factors(folder: Path) -> dict[str, Levels]:
    """Return each level to which a session's plans gave a place or heading, at its latest value."""
    if (folder / FACTORS_FILE).is_file() and not (folder / layout.SESSION_FILE).exists():
        return read_factors(folder / FACTORS_FILE)  # It is an export, which has no plan.
    factors: dict[str, Levels] = {}
    for version in range(1, layout.latest_version(folder, layout.plan_version_file) + 1):
        plan = load_model(folder / layout.plan_version_file(version), Plan)
        for name, levels in plan.factors.items():
            if valued := {level: value for level, value in levels.items() if value is not None}:
                factors.setdefault(name, {}).update(valued)
    return factors


def check_levels_stay(folder: Path, plan: Plan) -> None:
    """Refuse a plan that moves a recorded level, since one label would then mean two places."""
    if not plan.factors:
        return
    moved = {
        (name, level): (before, after)
        for name, levels in stored_factors(folder).items()
        for level, before in levels.items()
        if (after := plan.factors.get(name, {}).get(level)) not in (None, before)
    }
    for file in sorted(folder.glob(layout.RECORDS)) if moved else ():
        for name, level in moved.keys() & read_record(file).labels.items():
            before, after = moved[name, level]
            raise XgaitError(
                f"{folder} has trials with {name} {level} at {before}, and the plan puts it at "
                f"{after}. Give the new {name} a name of its own, as in '{name}: {{NAME: VALUE}}', "
                "or record into another folder."
            )


def make_session_private(folder: Path) -> None:
    """Create a session or its second copy, or close one that is open to other accounts."""
    if folder.is_dir() and is_open_to_others(folder):
        for pattern in layout.PERSONAL_DATA:
            for path in folder.glob(pattern):
                close_to_others(path)
    make_private_folder(folder)


def claim_folder(
    folder: Path, info: SessionInfo, named_copy: Path | None
) -> tuple[SessionInfo, list[str]]:
    """Make this folder the session's place, and settle its second copy.

    A copy of a session becomes a session of its own. Nothing is written before a refusal.

    :return: what is now in `session.yaml`, and what the operator should be told.
    """
    original = find_original(folder, info)
    remembered = Path(info.second_copy) if info.second_copy else None
    location = read_location(folder)
    earlier = location.earlier_second_copies if location and not original else ()
    # A simulated session's nodes lie inside it, so its copy has its own and must still clear them.
    session_id = new_session_id() if original and not info.simulated else info.id

    if named_copy and not (remembered and is_same_folder(named_copy, remembered)):
        copy: Path | None = named_copy.resolve()
        check_new_second_copy(folder, named_copy.resolve(), session_id)
        if remembered and not original and not is_same_folder(remembered, folder):
            earlier = (*earlier, str(remembered))
    elif remembered and is_same_folder(remembered, folder):
        raise XgaitError(
            f"{folder} is a second copy. Resume the session itself. If that is lost, copy this "
            "folder to where it was, and resume it there."
        )
    else:
        copy = find_second_copy(folder)
        if named_copy and not copy:
            raise XgaitError(
                f"{folder} is a copy of {original}, whose second copy {named_copy} it cannot "
                "share. Give --second-copy another folder, or leave it out."
            )

    settled = info.model_copy(update={"id": session_id, "second_copy": str(copy) if copy else None})
    earlier = tuple(other for other in dict.fromkeys(earlier) if other != settled.second_copy)
    here = location_of(folder, earlier)
    # The second copy is marked first. Once a session names one, an empty folder is a missing disk.
    for place in [copy, folder] if copy else [folder]:
        make_session_private(place)
        _write_if_changed(place / layout.SESSION_FILE, dump_model(settled))
        _write_if_changed(place / layout.LOCATION_FILE, here.model_dump_json(indent=1) + "\n")

    if not original:
        return settled, []
    notice = f"{folder} is a copy of {original}, and from now on a session of its own."
    if remembered and not copy:
        notice += f" It has no second copy: {remembered} stays the original's."
    return settled, [notice]


def differences(before: Any, after: Any, key: str) -> list[str]:
    """List how two versions of a rig or plan differ, one key a line."""
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            line
            for name in before | after
            for line in differences(before.get(name), after.get(name), f"{key}.{name}")
        ]
    if before == after:
        return []
    if before is None:
        return [f"{key}: added"]
    if after is None:
        return [f"{key}: removed"]
    return [f"{key}: {before!s:.100} -> {after!s:.100}"]


def _write_if_changed(file: Path, text: str) -> None:
    if not file.exists() or file.read_bytes() != text.encode():
        write_atomically(file, text)
