"""From where the nearest foot touches the floor, frame by frame, to the point under the pelvis."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from calibration.truth.floor import Footing
from rigs import XgaitError

ALONG_HZ, ACROSS_HZ = 0.6, 1.5
"""Bandwidths along and across the line of sight. Along it, the nearest foot moves in steps."""
JUMP_M = 0.7
"""More than the feet are ever ahead of the pelvis or behind it."""
HEIGHT_TOLERANCE_M = 0.2
MIN_FRAMES = 10

TOE_M, HEEL_M, HALF_SHOE_M = 0.18, 0.06, 0.045
"""How far a shoe reaches from its ankle."""
HALF_STANCE_M = 0.06
LEAD = 1.1
"""The nearest foot saws to and fro, and the pelvis is over it at the far end of each stroke. That
is this many mean deviations beyond its mean, whatever the length of the steps."""
WALKING_SPEED = 1.0
TURNING_SPEED = 0.3


@dataclass(frozen=True, eq=False)
class Trajectory:
    times: np.ndarray
    """Of every frame: seconds from the first, as the clip gives them."""
    positions: np.ndarray
    """(frame, xy) in metres. NaN where hidden."""
    hidden: list[str | None]
    """For each frame, why it has no position."""

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.positions[:, 0])


def follow(
    times: np.ndarray, frames: list[list[Footing]], eye: np.ndarray, *, ankles: bool = False
) -> Trajectory:
    """:param frames: everyone inside the area, for each frame. :param eye: the camera's xy."""
    hidden = list(map(_problem, frames))
    usable = np.flatnonzero([reason is None for reason in hidden])

    def keep(good: np.ndarray, reason: str) -> np.ndarray:
        for index in usable[~good]:
            hidden[index] = reason
        if good.sum() < MIN_FRAMES:
            reasons, counts = np.unique(
                [each for each in hidden if each] or ["too short a clip"], return_counts=True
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
        track = _smooth(
            times[usable], points + lead + _to_pelvis(times[usable], track, eye, ankles), eye
        )
    positions = np.full((len(times), 2), np.nan)
    positions[usable] = track
    return Trajectory(times, positions, hidden)


def _problem(found: list[Footing]) -> str | None:
    if len(found) == 1:
        return found[0].problem
    return "two people in the area" if found else "nobody in the area"


def _usual_height(footings: list[Footing]) -> np.ndarray:
    """Covered feet put a person too far off, which shows as a change in their height."""
    heights = np.array([np.nan if each.cropped else each.height for each in footings])
    if np.isnan(heights).all():
        return np.ones(len(heights), bool)
    return ~(heights - np.nanquantile(heights, 0.7) > HEIGHT_TOLERANCE_M)


def _away(points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    return (points - eye) / np.hypot(*(points - eye).T)[:, None]


def _to_pelvis(times: np.ndarray, track: np.ndarray, eye: np.ndarray, ankles: bool) -> np.ndarray:
    """The camera sees toes of someone who comes, heels of someone who goes, or else a side."""
    velocities, away = np.gradient(track, times, axis=0), _away(track, eye)
    speeds = np.hypot(*velocities.T)
    moving = np.flatnonzero(speeds > TURNING_SPEED)
    cosines = np.zeros(len(track))
    if len(moving):  # someone who stands faces the way they last walked, or are about to
        cosines = np.interp(
            times, times[moving], (velocities * away).sum(1)[moving] / speeds[moving]
        )
    stance = HALF_STANCE_M * (1 - 0.8 * np.minimum(speeds / WALKING_SPEED, 1))
    lengthways = np.where(cosines > 0, HEEL_M, TOE_M) * (not ankles)
    sideways = stance + HALF_SHOE_M * (not ankles)
    outline = np.hypot(lengthways * cosines, sideways * np.sqrt(1 - cosines.clip(-1, 1) ** 2))
    return away * outline[:, None]


def _smooth(times: np.ndarray, points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """The curve that best trades closeness to the points against acceleration."""
    steps = np.diff(times)
    slope = sparse.diags([-1 / steps, 1 / steps], [0, 1], (len(steps), len(times))).tocsr()
    bend = sparse.diags((2 / (steps[1:] + steps[:-1])) ** 0.5) @ (slope[1:] - slope[:-1])
    away = _away(points, eye)
    along = away[:, :, None] * away[:, None]
    trust = (2 * np.pi * ALONG_HZ) ** 4 * along + (2 * np.pi * ACROSS_HZ) ** 4 * (np.eye(2) - along)
    index = np.arange(len(times) + 1)
    closeness = sparse.bsr_matrix((trust * np.median(steps), index[:-1], index))
    system = closeness + sparse.kron(bend.T @ bend, sparse.eye(2))
    return spsolve(system.tocsc(), closeness @ points.ravel()).reshape(-1, 2)
