"""`factors.csv`, which stands in for the plan in an export: each level's place or heading."""

from collections.abc import Mapping
from pathlib import Path

from sessions.factors import LOCATION, Levels
from sessions.formats.csv_table import read_number, read_table

FACTORS_FILE = "factors.csv"
HEADER = ("factor", "level", "x_m", "y_m", "heading_degrees")


def factor_rows(factors: Mapping[str, Levels]) -> list[list[object]]:
    rows: list[list[object]] = []
    for factor, levels in factors.items():
        for level, value in levels.items():
            numbers = [*value[:2], None] if factor == LOCATION else [None, None, value]
            rows.append([factor, level, *numbers])
    return rows


def read_factors(file: Path) -> dict[str, Levels]:
    (_, header), *body = read_table(file, HEADER[:1], ",".join(HEADER))
    factors: dict[str, Levels] = {}
    for line, cells in body:
        row = dict.fromkeys(HEADER, "") | dict(zip(map(str.lower, header), cells, strict=False))
        where = f"{file}:{line}"
        # The tables that xgait writes put an apostrophe before what a spreadsheet would run.
        level = row["level"].removeprefix("'")
        levels = factors.setdefault(row["factor"], {})
        if row["factor"] == LOCATION:
            levels[level] = read_number(row["x_m"], where), read_number(row["y_m"], where)
        else:
            levels[level] = read_number(row["heading_degrees"], where)
    return factors
