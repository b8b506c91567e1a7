"""What a trajectory is checked with: a table of frames, a sheet of stills and a marked clip."""

import csv
import io
from collections.abc import Iterator

import numpy as np

from calibration.overlay import CYAN, GREEN, RED, YELLOW, Overlay
from calibration.truth.clips import Extraction
from calibration.truth.movie import Movie
from calibration.truth.silhouettes import DetectedPerson
from calibration.truth.trajectory import Trajectory
from rigs.geometry.links import at_height
from rigs.geometry.polyline import rectangle

SHEET_COLUMNS = 2
TRAIL_FRAMES = 600
"""The trajectory is drawn for this many frames before and after the one shown."""
PELVIS_M = 0.95


def frame_table(trajectory: Trajectory, times: np.ndarray) -> str:
    """Return CSV with a row for every frame. A hidden frame has the reason and no position."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["t", "x", "y", "hidden"])
    for time, (x, y), reason in zip(times, trajectory.positions, trajectory.hidden, strict=True):
        if reason:
            writer.writerow([f"{time:.4f}", "", "", reason])
        else:
            writer.writerow([f"{time:.4f}", f"{x:.4f}", f"{y:.4f}", ""])
    return text.getvalue()


def marked_frame(
    found: Extraction, index: int, frame: np.ndarray, route: np.ndarray | None
) -> np.ndarray:
    """Return a frame with the intended route, the trajectory, and its foot and pelvis marked."""
    overlay = Overlay(frame)
    camera = found.camera
    trajectory = found.trajectory
    if route is not None:
        overlay.floor_line(camera, route, YELLOW, 0.5)
    nearby = trajectory.positions[max(index - TRAIL_FRAMES, 0) : index + TRAIL_FRAMES]
    overlay.line(camera.project(at_height(nearby)), GREEN, 1.5)
    x, y = trajectory.positions[index]
    foot, hips = camera.project(np.array([[x, y, 0], [x, y, PELVIS_M]]))
    overlay.line(np.array([foot, hips]), CYAN)
    overlay.dot(foot, CYAN)
    overlay.dot(found.feet[index], RED, 2.5)
    reason = trajectory.hidden[index]
    state = f"hidden: {reason}" if reason else f"x {x:.2f} m, y {y:.2f} m"
    overlay.caption(f"{trajectory.times[index]:.2f} s into the clip; {state}")
    return overlay.image


def marked_frames(
    movie: Movie, found: Extraction, route: np.ndarray | None
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each frame's time in seconds and the frame with its marks."""
    for index, (time, frame) in enumerate(movie.frames()):
        yield time, marked_frame(found, index, frame, route)


def trajectory_sheet(found: Extraction, route: np.ndarray | None) -> np.ndarray:
    """Return the marked stills as one picture."""
    return sheet([marked_frame(found, i, frame, route) for i, frame in found.stills.items()])


def marked_people(frame: np.ndarray, people: list[DetectedPerson], time: float) -> np.ndarray:
    """Return a frame with everyone's box and foot point marked, which needs no calibration."""
    overlay = Overlay(frame)
    for person in people:
        left, top, right, bottom = person.box
        overlay.line(rectangle((left, top), (right, bottom)), GREEN, 0.5)
        overlay.dot(person.lowest, RED, 3.5)
    overlay.caption(f"{time:.2f} s")
    return overlay.image


def sheet(stills: list[np.ndarray]) -> np.ndarray:
    """Return stills of one size laid out in a grid, padded with black."""
    cells = stills + [np.zeros_like(stills[0])] * (-len(stills) % SHEET_COLUMNS)
    rows = range(0, len(cells), SHEET_COLUMNS)
    return np.vstack([np.hstack(cells[first : first + SHEET_COLUMNS]) for first in rows])
