"""Noting whose recordings an imported set holds, so that a withdrawal at its source reaches it."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from sessions.formats.labels_csv import LabelledCapture
from sessions.names import TrialId
from xgait_proc.derived.folder import save_and_remember
from xgait_proc.derived.ledger import Ledger
from xgait_proc.derived.people import person_in

IMPORT_COMMAND = "import"


def record_import(out: Path, source: Path, trials: Mapping[TrialId, LabelledCapture]) -> None:
    """Give a set that was just imported its ledger, and remember where it is."""
    first_files: dict[int, list[Path]] = defaultdict(list)
    for name, capture in trials.items():
        first_files[name.user].append(next(iter(capture.files.values())))
    # The source may number its people otherwise, so there they are known by content alone.
    people = tuple(
        person_in(out, user).model_copy(update={"origins": (person_in(source, None, files),)})
        for user, files in first_files.items()
    )
    ledger = Ledger.read(out) or Ledger(out)
    ledger.summary = ledger.summary.model_copy(
        update={"commands": (IMPORT_COMMAND,), "people": people}
    )
    save_and_remember(ledger)
