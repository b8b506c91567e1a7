"""Places a person on the floor, and says when the picture does not allow it."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.camera import Camera
from calibration.truth.silhouettes import DetectedPerson
from rigs import Rig
from rigs.design.obstacles import is_obstructed, obstacles_of
from rigs.geometry.spots import walking_area

# All of these are chosen.
MARGIN_M = 0.8
"""How far outside the paths someone still counts as the walker."""
ANKLE_M = 0.075
"""The height of an ankle above the floor."""
HIPS_M = (0.9, 1.35)
"""The range of heights at which the middle of the body gives its direction."""
LEAST_HEIGHT_M = 0.8
ONE_BODY_M = 0.55
"""A figure that is wider than this at the hips has merged with someone else."""
MOST_WIDTH_M = 0.8
"""A figure that is wider still gives no position."""
STEP_M = 0.7
"""Both of one person's feet are within this distance of the nearer one."""
BEFORE_TOE = 0.96
"""Furniture is looked for at this share of the distance to the nearest foot."""


@dataclass(frozen=True, eq=False, slots=True)
class FloorContact:
    """Where one person meets the floor in one frame."""

    point: np.ndarray
    """The point (xy) in the direction of the hips, at the distance of the nearest foot."""
    pixel: np.ndarray
    """That foot's pixel."""
    height: float
    """The height in metres of the highest part of them that shows."""
    cropped: bool
    """Whether their head is above the picture."""
    problem: str | None


class WalkingArea:
    """The walking area as one camera sees it."""

    def __init__(self, rig: Rig, camera: Camera) -> None:
        self.camera = camera
        spots = [activity.position for activity in rig.activities.values() if activity.position]
        self._area = cv2.convexHull(np.vstack([walking_area(rig), *spots]).astype(np.float32))
        self._obstacles = obstacles_of(rig.room)[1:]  # all but the outer wall

    def locate(self, person: DetectedPerson) -> FloorContact | None:
        """Return where a person stands, or None if they are too short or outside the area."""
        camera = self.camera
        eye = camera.position
        left, top, right, bottom = person.box
        # The rays are those of the soles, then of the spine, then of the top of the head.
        rays = camera.rays(np.vstack([person.soles, person.spine, [((left + right) / 2, top)]]))
        level = np.hypot(*rays[:, :2].T)
        slopes = rays[:, 2] / level
        bearings = rays[:, :2] / level[:, None]
        count = len(person.soles)
        nearest = slopes[:count].argmin()
        if slopes[nearest] >= 0:
            return None
        foot_height = ANKLE_M if person.ankles else 0.0
        reach = (foot_height - eye[2]) / slopes[nearest]
        heights = eye[2] + reach * slopes[count:]
        off_hips = np.abs(heights[:-1] - np.mean(HIPS_M))
        hips = off_hips <= max(np.ptp(HIPS_M) / 2, off_hips.min())
        bearing = np.average(bearings[count:-1][hips], 0, person.widths[hips] + 1e-6)
        width = np.median(person.widths[hips]) * reach / camera.focal[0] / level[nearest] ** 2
        if width > ONE_BODY_M:
            # Someone farther off has merged with the hips, but not with the nearer feet.
            own = slopes[:count] <= slopes[nearest] * reach / (reach + STEP_M)
            bearing = bearings[:count][own].mean(0)
        point = eye[:2] + reach * bearing / np.hypot(*bearing)
        outside = -cv2.pointPolygonTest(self._area, point.tolist(), True)
        cropped = top <= 1
        if outside > MARGIN_M or (heights[-1] < LEAST_HEIGHT_M and not cropped):
            return None

        # If furniture is just below the lowest point seen, the true foot may be lower.
        before_toe = np.r_[eye[:2] + BEFORE_TOE * reach * bearings[nearest], 0]
        problem = None
        if left <= 1 or right >= camera.size[0] - 1 or bottom >= camera.size[1] - 1:
            problem = "out of the picture"
        elif is_obstructed(self._obstacles, eye, before_toe):
            problem = "feet behind furniture"
        elif width > MOST_WIDTH_M:
            problem = "overlapping something else"
        return FloorContact(point, person.soles[nearest].copy(), heights[-1], cropped, problem)
