"""Which of the card's movies belong to a take, kept beside the take so that it outlives a crash."""

from pathlib import Path

from acquire.drivers.camera.body import CardFile
from rigs import Format, StrictModel
from sessions.storage.atomic import write_atomically

FILE = "card.json"


class Ledger(StrictModel):
    """Written before the camera starts. The take's clip is whatever appears after `before`."""

    format: Format = 1
    before: tuple[str, ...] = ()
    clips: tuple[CardFile, ...] | None = None
    """The parts in order, once the camera has closed them."""
    cue: float | None = None
    """Host time of the start cue."""
    duration_s: float | None = None
    copies_are_intact: bool = False
    """Whether the clips' copies have passed inspection. Until then they stay on the card."""

    def write(self, folder: Path) -> None:
        write_atomically(folder / FILE, self.model_dump_json())


def update_ledger(folder: Path, ledger: Ledger, **changes: object) -> Ledger:
    """Write a changed copy of a take's ledger, and return it."""
    changed = ledger.model_copy(update=changes)
    changed.write(folder)
    return changed


def read_ledger(folder: Path) -> Ledger | None:
    file = folder / FILE
    return Ledger.model_validate_json(file.read_bytes()) if file.exists() else None
