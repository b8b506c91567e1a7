"""What the start screen offers: the rigs, plans and sessions near a folder."""

import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from acquire.kinds import find_kind, rig_specs
from rigs import Rig, XgaitError, bundled_rigs, load_model, load_rig
from sessions import layout
from sessions.plan import Plan
from sessions.storage.writer import read_info, stored_setup

MAX_DEPTH = 2
MAX_FOLDERS = MAX_FILES = 200
RECORDINGS = Path("recordings")


@dataclass(frozen=True)
class StoredSession:
    """A session that can be resumed."""

    folder: Path
    rig: str
    simulated: bool
    recorded: int
    planned: int


@dataclass
class StartChoices:
    rigs: dict[str, Rig] = field(default_factory=dict)
    plans: list[Path] = field(default_factory=list)
    sessions: list[StoredSession] = field(default_factory=list)


def find_choices(folder: Path) -> StartChoices:
    """Find the rigs, plans and sessions in and below a folder, with the latest session first."""
    choices = StartChoices()
    files = []
    for place, names in itertools.islice(_folders(folder), MAX_FOLDERS):
        if layout.SESSION_FILE in names:
            with suppress(XgaitError, OSError):
                choices.sessions.append(_stored_session(place))
        else:
            files += [place / name for name in names if name.lower().endswith((".yaml", ".yml"))]
    for file in files[:MAX_FILES]:
        with suppress(XgaitError, OSError):
            rig = load_rig(file)
            if file.stem not in bundled_rigs() or rig != load_rig(file.stem):
                choices.rigs[str(file)] = rig
        with suppress(XgaitError, OSError):
            load_model(file, Plan)
            choices.plans.append(file)
    for name in bundled_rigs():
        with suppress(XgaitError):  # A file of that name here is read in its place.
            choices.rigs[name] = load_rig(name)
    choices.sessions.sort(key=lambda session: -session.folder.stat().st_mtime)
    return choices


def _stored_session(folder: Path) -> StoredSession:
    rig, plan = stored_setup(folder)
    recorded = sum(1 for _ in folder.glob(layout.RECORDS))
    return StoredSession(folder, rig.name, read_info(folder).simulated, recorded, plan.size)


def names_real_devices(rig: Rig) -> bool:
    """Tell whether a rig says enough to reach real devices. A sound card may be this machine's."""
    if rig.fr3 and not (rig.fr3.transmitter.address and rig.fr3.receiver.address):
        return False
    try:
        return all(spec.host or find_kind(spec.kind).on_agent for spec in rig_specs(rig))
    except XgaitError:
        return True  # Starting it shows what is wrong.


def new_folder(rig: str, simulated: bool, taken: set[Path]) -> Path:
    """Propose a folder for a new session, named after the rig and the date."""
    label = f"{Path(rig).stem}-sim" if simulated else Path(rig).stem
    stem = f"{label}-{date.today()}"
    names = (RECORDINGS / (f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
    return next(name for name in names if name not in taken)


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    for place, folders, names in os.walk(top):
        yield Path(place), sorted(names)
        is_leaf = (
            len(Path(place).relative_to(top).parts) >= MAX_DEPTH or layout.SESSION_FILE in names
        )
        visible = (name for name in folders if not name.startswith((".", "__")))
        folders[:] = [] if is_leaf else sorted(visible, key=lambda name: name != RECORDINGS.name)
