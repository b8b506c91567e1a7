"""Tracks from another tracker, as arrays or as a CSV file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rigs import XgaitError
from sessions.formats.csv_table import read_number, read_table
from sessions.formats.truth import Truth
from xgait_proc.tracking.scoring import Score, score_positions

MAX_SPAN_RATIO = 10
"""A track that lasts this many times as long as the truth is not timed in seconds."""

_TIME_COLUMNS = ("t", "time", "times", "time_s", "seconds")


def read_track(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the times and positions in a table whose columns are t, x and y."""
    (_, header), *body = read_table(file, ["x"], "t,x,y", unnamed=["t", "x", "y"])
    names = [name.lower() for name in header]
    time = next((name for name in _TIME_COLUMNS if name in names), "t")
    if missing := [name for name in (time, "y") if name not in names]:
        raise XgaitError(
            f"{file}: no column is called '{missing[0]}'. Begin with the header t,x,y."
        )
    columns = [names.index(name) for name in (time, "x", "y")]
    rows = []
    for line, cells in body:
        cells = [*cells, *[""] * len(names)]
        rows.append([read_number(cells[column] or "nan", f"{file}:{line}") for column in columns])
    table = np.reshape(rows, (-1, 3))
    return table[:, 0], table[:, 1:]


def score_outside(times: ArrayLike, positions: ArrayLike, truth: Truth) -> Score:
    """Score any tracker's walk. Points with a NaN are left out.

    There is no timed error if the times are evidently not seconds on the truth's timeline.
    """
    seconds, points = checked_track(times, positions)
    score = score_positions(seconds, points, truth)
    if truth.times is None:
        return score
    overlaps = seconds[0] < truth.times[-1] and seconds[-1] > truth.times[0]
    if overlaps and np.ptp(seconds) < MAX_SPAN_RATIO * np.ptp(truth.times):
        return score
    return replace(score, timed_error=None)


def checked_track(times: ArrayLike, positions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return another tracker's times and (time, xy) positions, less the points with a NaN."""
    try:
        seconds = np.asarray(times, float).squeeze()
        points = np.asarray(positions, float)
    except (TypeError, ValueError):
        raise XgaitError("A track's times and positions must be arrays of numbers.") from None
    if seconds.ndim != 1 or points.shape not in ((len(seconds), 2), (len(seconds), 3)):
        raise XgaitError(
            f"A track's times have shape {seconds.shape} and its positions {points.shape}. Give "
            "seconds as (N,) and metres as (N, 2)."
        )
    known = np.isfinite(seconds) & np.isfinite(points[:, :2]).all(1)
    if known.sum() < 2:
        raise XgaitError("The track has fewer than two points that are numbers.")
    if np.any(np.diff(seconds[known]) < 0):
        raise XgaitError("The track's times go backwards. Sort its points by time.")
    return seconds[known], points[known, :2]
