"""What a trajectory is checked by: a table of frames, a sheet of stills, and a marked clip."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from calibration.camera import on_floor
from calibration.overlay import CYAN, GREEN, RED, YELLOW, Overlay
from calibration.pictures import read_frames
from calibration.truth.clips import Extraction
from calibration.truth.silhouettes import DetectedPerson
from calibration.truth.trajectory import Trajectory

SHEET_COLUMNS = 2


def frame_table(trajectory: Trajectory, times: np.ndarray) -> str:
    """CSV with a row for every frame. A hidden frame has the reason and no position."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["t", "x", "y", "hidden"])
    for time, (x, y), reason in zip(times, trajectory.positions, trajectory.hidden, strict=True):
        writer.writerow(
            [f"{time:.4f}", *(("", "", reason) if reason else (f"{x:.4f}", f"{y:.4f}", ""))]
        )
    return text.getvalue()


def marked_frame(
    found: Extraction, index: int, frame: np.ndarray, route: np.ndarray | None
) -> np.ndarray:
    """The intended route, the trajectory, and this frame's foot and pelvis."""
    overlay, camera, trajectory = Overlay(frame), found.camera, found.trajectory
    if route is not None:
        overlay.floor_line(camera, route, YELLOW, 0.5)
    nearby = trajectory.positions[max(index - 600, 0) : index + 600]
    overlay.line(camera.project(on_floor(nearby)), GREEN, 1.5)
    x, y = trajectory.positions[index]
    foot, hips = camera.project(np.array([[x, y, 0], [x, y, 0.95]]))
    overlay.line(np.array([foot, hips]), CYAN)
    overlay.dot(foot, CYAN)
    overlay.dot(found.feet[index], RED, 2.5)
    reason = trajectory.hidden[index]
    state = f"hidden: {reason}" if reason else f"x {x:.2f} m, y {y:.2f} m"
    overlay.caption(f"{trajectory.times[index]:.2f} s into the clip; {state}")
    return overlay.image


def marked_frames(
    file: Path, found: Extraction, route: np.ndarray | None
) -> Iterator[tuple[float, np.ndarray]]:
    for index, (time, frame) in enumerate(read_frames(file)):
        yield time, marked_frame(found, index, frame, route)


def trajectory_sheet(found: Extraction, route: np.ndarray | None) -> np.ndarray:
    return sheet([marked_frame(found, i, frame, route) for i, frame in found.stills.items()])


def marked_people(frame: np.ndarray, people: list[DetectedPerson], time: float) -> np.ndarray:
    """Everyone's box and foot point, for a clip that has no calibration."""
    overlay = Overlay(frame)
    for person in people:
        left, top, right, bottom = person.box
        ring = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        overlay.line(np.array(ring, float), GREEN, 0.5)
        overlay.dot(person.lowest, RED, 3.5)
    overlay.caption(f"{time:.2f} s")
    return overlay.image


def sheet(stills: list[np.ndarray]) -> np.ndarray:
    cells = stills + [np.zeros_like(stills[0])] * (-len(stills) % SHEET_COLUMNS)
    rows = range(0, len(cells), SHEET_COLUMNS)
    return np.vstack([np.hstack(cells[first : first + SHEET_COLUMNS]) for first in rows])
