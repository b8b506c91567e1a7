"""Estimates the point under the pelvis from where the nearest foot is in each frame."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from calibration.truth.floor import FloorContact
from rigs import XgaitError

# These are chosen. docs/reference/benchmarks.md gives the accuracy that results.
ALONG_HZ = 0.6
"""The bandwidth along the line of sight, in which the nearest foot moves in steps."""
ACROSS_HZ = 1.5
"""The bandwidth across the line of sight."""
JUMP_M = 0.7
"""The feet are never this far ahead of the pelvis or behind it."""
HEIGHT_TOLERANCE_M = 0.2
USUAL_HEIGHT_QUANTILE = 0.7
MIN_FRAMES = 10

TOE_M = 0.18
HEEL_M = 0.06
HALF_SHOE_M = 0.045
"""A shoe reaches this far from its ankle forwards, backwards and sideways."""
HALF_STANCE_M = 0.06
STANCE_NARROWING = 0.8
"""The feet come this share nearer to the line of the walk at `WALKING_SPEED`."""
LEAD = 1.1
"""The nearest foot's distance is a sawtooth, and the pelvis is over the foot at each far peak. A
peak is this many mean deviations beyond the mean, whatever the length of the steps."""
WALKING_SPEED = 1.0
TURNING_SPEED = 0.3
"""Below this many metres per second, the direction of motion does not show the way one faces."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The point under the walker's pelvis in every frame of a movie."""

    times: np.ndarray
    """Each frame's time in seconds from the first, as the movie gives it."""
    positions: np.ndarray
    """The points in metres, (frame, xy), with NaN for a hidden frame."""
    hidden: list[str | None]
    """For each frame, why it has no position."""

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.positions[:, 0])


def follow(
    times: np.ndarray, frames: list[list[FloorContact]], eye: np.ndarray, *, ankles: bool = False
) -> Trajectory:
    """Return the trajectory of the one person in the area.

    :param frames: everyone inside the area, for each frame.
    :param eye: the camera's position on the floor plan.
    :param ankles: whether the feet were found by their ankles rather than their outlines.
    """
    hidden = list(map(_problem, frames))
    usable = np.flatnonzero([reason is None for reason in hidden])

    def keep(good: np.ndarray, reason: str) -> np.ndarray:
        """Hide the usable frames that are not good, and return the indices of the rest."""
        for index in usable[~good]:
            hidden[index] = reason
        if good.sum() < MIN_FRAMES:
            given = [each for each in hidden if each]
            reasons, counts = np.unique(
                given if given else ["too short a clip"], return_counts=True
            )
            raise XgaitError(
                f"the walker's feet show in only {good.sum()} of {len(hidden)} frames (mostly: "
                f"{reasons[counts.argmax()]}). Watch the clip, and check the calibration's overlay."
            )
        return usable[good]

    usable = keep(np.diff(times[usable], prepend=-np.inf) > 0, "repeated frame time")
    usable = keep(_usual_height([frames[i][0] for i in usable]), "feet covered")
    for limit in (2 * JUMP_M, JUMP_M):
        points = np.array([frames[i][0].point for i in usable])
        misses = np.hypot(*(points - _smooth(times[usable], points, eye)).T)
        usable = keep(misses < limit, "feet not where the walk is")

    points = np.array([frames[i][0].point for i in usable])
    track = _smooth(times[usable], points, eye)
    lead = LEAD * np.hypot(*(points - track).T)[:, None] * _away(points, eye)
    for _ in range(2):
        to_pelvis = _to_pelvis(times[usable], track, eye, ankles)
        track = _smooth(times[usable], points + lead + to_pelvis, eye)
    positions = np.full((len(times), 2), np.nan)
    positions[usable] = track
    return Trajectory(times, positions, hidden)


def _problem(found: list[FloorContact]) -> str | None:
    if len(found) == 1:
        return found[0].problem
    return "two people in the area" if found else "nobody in the area"


def _usual_height(contacts: list[FloorContact]) -> np.ndarray:
    """Return which frames have the usual height. Covered feet make someone seem far and tall."""
    heights = np.array([np.nan if each.cropped else each.height for each in contacts])
    if np.isnan(heights).all():
        return np.ones(len(heights), bool)
    return ~(heights - np.nanquantile(heights, USUAL_HEIGHT_QUANTILE) > HEIGHT_TOLERANCE_M)


def _away(points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """Return unit vectors (point, xy) along the line of sight."""
    return (points - eye) / np.hypot(*(points - eye).T)[:, None]


def _to_pelvis(times: np.ndarray, track: np.ndarray, eye: np.ndarray, ankles: bool) -> np.ndarray:
    """Return the offset (frame, xy) from the nearest part of a shoe to the line of the walk.

    The camera sees the toes of someone who approaches, the heels of someone who leaves, and
    otherwise the side of a shoe.
    """
    velocities = np.gradient(track, times, axis=0)
    away = _away(track, eye)
    speeds = np.hypot(*velocities.T)
    moving = np.flatnonzero(speeds > TURNING_SPEED)
    cosines = np.zeros(len(track))
    if len(moving):  # someone who stands faces the way they last walked, or are about to
        cosines = np.interp(
            times, times[moving], (velocities * away).sum(1)[moving] / speeds[moving]
        )
    sideways = HALF_STANCE_M * (1 - STANCE_NARROWING * np.minimum(speeds / WALKING_SPEED, 1))
    lengthways = np.zeros(len(track))
    if not ankles:
        sideways += HALF_SHOE_M
        lengthways = np.where(cosines > 0, HEEL_M, TOE_M)
    outline = np.hypot(lengthways * cosines, sideways * np.sqrt(1 - cosines.clip(-1, 1) ** 2))
    return away * outline[:, None]


def _smooth(times: np.ndarray, points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """Return the smoothing spline at the points, which trades closeness against acceleration."""
    steps = np.diff(times)
    slope = sparse.diags([-1 / steps, 1 / steps], [0, 1], (len(steps), len(times))).tocsr()
    bend = sparse.diags((2 / (steps[1:] + steps[:-1])) ** 0.5) @ (slope[1:] - slope[:-1])
    away = _away(points, eye)
    along = away[:, :, None] * away[:, None]
    across = np.eye(2) - along
    weights = (2 * np.pi * ALONG_HZ) ** 4 * along + (2 * np.pi * ACROSS_HZ) ** 4 * across
    index = np.arange(len(times) + 1)
    closeness = sparse.bsr_matrix((weights * np.median(steps), index[:-1], index))
    system = closeness + sparse.kron(bend.T @ bend, sparse.eye(2))
    return spsolve(system.tocsc(), closeness @ points.ravel()).reshape(-1, 2)
