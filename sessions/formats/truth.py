"""Ground-truth trajectories. Only scoring and plots may read them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs import XgaitError
from sessions.session import Trial


class MisnumberedTruthError(XgaitError):
    """The truth starts at the wrong end of the path for its repetition's parity."""


@dataclass(frozen=True, eq=False)
class Truth:
    positions: np.ndarray
    """(frame, xy) in metres."""
    times: np.ndarray | None
    """Seconds since the trial's start. The published data set has none."""


def read_truth(trial: Trial) -> Truth | None:
    """A trial's truth, or None if it has none.

    The published files were renumbered after bad clips were deleted, so one may belong to a
    neighbouring walk. That shows when it starts nearer the path's end than its start.
    """
    if not (file := trial.truth_file):
        return None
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
        markers = [path.start(trial.id.repetition), path.end(trial.id.repetition)]
        to_start, to_end = np.linalg.norm(truth.positions[0] - markers, axis=1)
        # Markers of a loop that nearly closes are too near each other to tell apart.
        if to_start - to_end > 0.5:
            raise MisnumberedTruthError(
                f"{file}: starts {to_start:.1f} m from the marker where repetition "
                f"{trial.id.repetition} begins and {to_end:.1f} m from the other, so it is "
                "probably another walk's. It is left out of the scores."
            )
    return truth


def read_positions(file: Path) -> np.ndarray:
    """(frame, xy), from a file that may be transposed or have further columns."""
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
    except (ValueError, EOFError, MemoryError) as error:  # a header can claim any size
        raise XgaitError(f"{file}: not a NumPy array of numbers. Make the truth again.") from error
