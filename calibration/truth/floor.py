"""Places a person on the floor, and says when the picture does not allow it."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.camera import Camera
from calibration.truth.silhouettes import DetectedPerson
from rigs import Rig
from rigs.design.obstacles import is_obstructed, obstacles_of
from rigs.geometry.spots import walking_area

MARGIN_M = 0.8
"""How far outside the paths someone still counts as the walker."""
ANKLE_M = 0.075
HIPS_M = (0.9, 1.35)
LEAST_HEIGHT_M = 0.8
ONE_BODY_M = 0.55
MOST_WIDTH_M = 0.8
STEP_M = 0.7


@dataclass(frozen=True, eq=False, slots=True)
class Footing:
    """Where one person meets the floor in one frame."""

    point: np.ndarray
    """In the direction of the hips, at the distance of the nearest foot."""
    pixel: np.ndarray
    """Of that foot."""
    height: float
    """How high the top of the picture of them is."""
    cropped: bool
    """Whether their head is above the picture."""
    problem: str | None


class Floor:
    """The walking area as one camera sees it."""

    def __init__(self, rig: Rig, camera: Camera) -> None:
        self.camera = camera
        spots = [activity.position for activity in rig.activities.values() if activity.position]
        self._area = cv2.convexHull(np.vstack([walking_area(rig), *spots]).astype(np.float32))
        self._obstacles = obstacles_of(rig.room)[1:]

    def locate(self, person: DetectedPerson) -> Footing | None:
        """None for anything that is not a person's height, or is outside the area."""
        camera, (left, top, right, bottom) = self.camera, person.box
        eye = camera.position
        rays = camera.rays(np.vstack([person.soles, person.spine, [((left + right) / 2, top)]]))
        level = np.hypot(*rays[:, :2].T)
        slopes, bearings = rays[:, 2] / level, rays[:, :2] / level[:, None]
        count = len(person.soles)
        nearest = slopes[:count].argmin()
        if slopes[nearest] >= 0:
            return None
        reach = (ANKLE_M * person.ankles - eye[2]) / slopes[nearest]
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
        if outside > MARGIN_M or (heights[-1] < LEAST_HEIGHT_M and top > 1):
            return None

        # Just below the lowest point seen: if furniture is there, the true foot may be lower.
        toe = np.r_[eye[:2] + 0.96 * reach * bearings[nearest], 0]
        problems = {
            "out of the picture": left <= 1
            or right >= camera.size[0] - 1
            or bottom >= camera.size[1] - 1,
            "feet behind furniture": is_obstructed(self._obstacles, eye, toe),
            "overlapping something else": width > MOST_WIDTH_M,
        }
        problem = next((name for name, applies in problems.items() if applies), None)
        return Footing(point, person.soles[nearest].copy(), heights[-1], top <= 1, problem)
