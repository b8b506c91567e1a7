"""`factors.csv`: the place or heading that each level of a plan's factors stands for."""

from collections.abc import Sequence
from pathlib import Path

from sessions.factors import LOCATION
from sessions.session import Trial
from sessions.storage.atomic import write_atomically
from sessions.storage.resuming import stored_factors
from xgait_proc.report.page import Table

FACTORS_FILE = "factors.csv"
_HEADER = ["factor", "level", "x_m", "y_m", "heading_degrees"]


def write_factors(session: Path, trials: Sequence[Trial], place: Path) -> None:
    """List the levels that a room's trials were recorded at, if the plan gave them values."""
    used = {label for trial in trials if trial.record for label in trial.record.labels.items()}
    rows: list[list[object]] = [
        [factor, level, *value[:2], None]
        if factor == LOCATION
        else [factor, level, None, None, value]
        for factor, levels in stored_factors(session).items()
        for level, value in levels.items()
        if (factor, level) in used
    ]
    if rows:
        write_atomically(place / FACTORS_FILE, Table(_HEADER, rows).csv_text())
