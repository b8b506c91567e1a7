"""Ground-truth trajectories. Only scoring and plots may read them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs import XgaitError
from rigs.geometry.polyline import evenly, length_of
from rigs.sections.room import WalkPath
from sessions.session import Trial

_MARKER_MARGIN_M = 0.5
"""The published truth was kept only if its ends were within this distance of the markers."""
_BACKWARD_SHARE = 0.25
"""Of the path's length. Jitter and a false start come to far less, and a reversed walk to all."""
_ROUTE_STEP_M = 0.1
_MOST_POINTS = 300


class MisnumberedTruthError(XgaitError):
    """The truth walks the path in the other direction than its repetition does."""


@dataclass(frozen=True, eq=False)
class Truth:
    positions: np.ndarray
    """(frame, xy) in metres."""
    times: np.ndarray | None
    """Seconds since the trial's start. The published data set has none."""


def read_truth(trial: Trial) -> Truth | None:
    """Return a trial's truth, or None if it has none.

    The published files were renumbered after bad clips were deleted, so one may belong to a
    neighbouring walk. That shows when it starts at the wrong end, or goes the wrong way round.
    """
    if not (file := trial.truth_file):
        return None
    for stored in (file, trial.truth_times_file):
        if stored and (problem := trial.size_problem(stored)):
            raise XgaitError(problem)
    table = read_positions(file)
    times = _load(trial.truth_times_file) if trial.truth_times_file else None
    if times is not None and times.shape != table.shape[:1]:
        raise XgaitError(
            f"{trial.truth_times_file}: {times.size} times for {len(table)} positions. "
            "Make the truth again."
        )
    seen = np.isfinite(table).all(1)
    truth = Truth(table[seen], None if times is None else times[seen])
    if path := trial.rig.paths.get(trial.id.path or 0):
        repetition = trial.id.repetition
        if sign := _sign_of_reversal(truth.positions, path, repetition):
            raise MisnumberedTruthError(
                f"{file}: {sign}, so it is probably another walk's. It is left out of the scores."
            )
    return truth


def _sign_of_reversal(positions: np.ndarray, path: WalkPath, repetition: int) -> str | None:
    markers = [path.start(repetition), path.end(repetition)]
    to_start, to_end = np.linalg.norm(positions[0] - markers, axis=1)
    if to_start - to_end > _MARKER_MARGIN_M:
        return (
            f"starts {to_start:.1f} m from the marker where repetition {repetition} begins and "
            f"{to_end:.1f} m from the other"
        )
    # The markers of a loop are in one place, so only the direction of travel tells.
    route = path.route(repetition)
    backwards = -_progress(positions, route)
    if backwards > _BACKWARD_SHARE * length_of(route):
        return f"goes {backwards:.1f} m against the direction of repetition {repetition}"
    return None


def _progress(positions: np.ndarray, route: np.ndarray) -> float:
    """Return the metres walked along a route, less those walked against it.

    A step counts by the mean direction of all the nearby route, so that a path that comes back
    along itself, which is the same in both directions, is never taken for reversed.
    """
    positions = positions[:: 1 + len(positions) // _MOST_POINTS]
    corners = evenly(route, _ROUTE_STEP_M, _MOST_POINTS)
    legs = np.diff(corners, axis=0)
    directions = legs / np.linalg.norm(legs, axis=1).max()
    middles = corners[:-1] + legs / 2
    dx, dy = (positions[:-1, axis, None] - middles[:, axis] for axis in range(2))
    distances = np.sqrt(dx**2 + dy**2)
    is_near = distances <= distances.min(axis=1, keepdims=True) + _MARKER_MARGIN_M
    expected = is_near @ directions / is_near.sum(axis=1, keepdims=True)
    return float(np.sum(np.diff(positions, axis=0) * expected))


def read_positions(file: Path) -> np.ndarray:
    """Return (frame, xy) from a file that may be transposed or have further columns."""
    table = _load(file)
    if table.ndim == 2 and table.shape[0] == 2 and table.shape[1] > 3:
        table = table.T
    if table.ndim != 2 or table.shape[1] < 2:
        raise XgaitError(f"{file}: shape {table.shape} is not (frames, 2). Save x and y columns.")
    if np.isfinite(table[:, :2]).all(1).sum() < 2:
        raise XgaitError(f"{file}: fewer than two usable positions. Make the truth again.")
    return table[:, :2]


def _load(file: Path) -> np.ndarray:
    try:
        return np.array(np.load(file, allow_pickle=False), float)
    except (ValueError, EOFError, MemoryError) as error:  # A header can claim any size.
        raise XgaitError(f"{file}: not a NumPy array of numbers. Make the truth again.") from error
