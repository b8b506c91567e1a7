"""Publishing the place or heading that each level of a plan's factors stands for."""

from collections.abc import Sequence
from pathlib import Path

from sessions.formats.factors_csv import FACTORS_FILE, HEADER, factor_rows
from sessions.session import Trial
from sessions.storage.atomic import write_atomically
from sessions.storage.resuming import stored_factors
from xgait_proc.report.page import Table


def write_factors(session: Path, trials: Sequence[Trial], place: Path) -> None:
    """List the levels that a room's trials were recorded at, if the plan gave them values."""
    used = {label for trial in trials if trial.record for label in trial.record.labels.items()}
    if not used:
        return
    recorded = {
        factor: {level: value for level, value in levels.items() if (factor, level) in used}
        for factor, levels in stored_factors(session).items()
    }
    if rows := factor_rows(recorded):
        write_atomically(place / FACTORS_FILE, Table(list(HEADER), rows).csv_text())
