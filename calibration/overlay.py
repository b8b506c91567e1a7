"""Draws marks on a camera's picture, for checking results by eye."""

import cv2
import numpy as np

from calibration.camera import Camera
from calibration.survey.apriltags import detect_tags
from rigs import Rig, in_space
from rigs.geometry.links import at_height
from rigs.geometry.polyline import evenly
from rigs.geometry.spots import node_spots, walking_area
from sessions.formats.calibration import Calibration

Colour = tuple[int, int, int]
"""Blue, green and red, as OpenCV orders them."""

GREEN = (60, 220, 60)
RED = (50, 50, 255)
YELLOW = (0, 220, 255)
CYAN = (255, 220, 0)
WHITE = (255, 255, 255)
GREY = (190, 190, 190)

FRACTION_BITS = 4
"""OpenCV draws between pixels when it is given fixed-point coordinates."""
_SUBPIXELS = 1 << FRACTION_BITS
_FARTHEST_PX = 1e5


class Overlay:
    """Draws into a copy of a picture, with sizes that suit its width."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image.copy()
        self.unit = max(image.shape[1] / 960, 0.8)

    def line(self, pixels: np.ndarray, colour: Colour, width: float = 1) -> None:
        """Draw a polyline (point, xy), with a gap wherever it is NaN."""
        usable = _drawable(pixels)
        thickness = max(round(width * self.unit), 1)
        for run in np.split(np.arange(len(pixels)), np.flatnonzero(~usable)):
            points = pixels[run[usable[run]]]
            if len(points) > 1:
                fixed = [(points * _SUBPIXELS).round().astype(np.int32)]
                cv2.polylines(
                    self.image, fixed, False, colour, thickness, cv2.LINE_AA, FRACTION_BITS
                )

    def dot(self, pixel: np.ndarray, colour: Colour, radius: float = 3) -> None:
        if _drawable(pixel):
            centre = (pixel * _SUBPIXELS).round().astype(int).tolist()
            size = round(_SUBPIXELS * radius * self.unit)
            cv2.circle(self.image, centre, size, colour, cv2.FILLED, cv2.LINE_AA, FRACTION_BITS)

    def label(self, pixel: np.ndarray, text: str, colour: Colour) -> None:
        if _drawable(pixel):
            x, y = (pixel + np.array([5, -5]) * self.unit).round().astype(int).tolist()
            font = (cv2.FONT_HERSHEY_SIMPLEX, 0.42 * self.unit)
            (width, height), below = cv2.getTextSize(text, *font, 1)
            cv2.rectangle(
                self.image, (x - 2, y - height - 2), (x + width + 2, y + below), (30,) * 3, -1
            )
            cv2.putText(self.image, text, (x, y), *font, colour, 1, cv2.LINE_AA)

    def caption(self, text: str) -> None:
        self.label(np.array([2, 24]) * self.unit, text, WHITE)

    def floor_line(
        self, camera: Camera, points: np.ndarray, colour: Colour, width: float = 1
    ) -> None:
        """Draw a line that lies on the floor, given as (point, xy) in metres."""
        self.line(camera.project(at_height(evenly(points, 0.1))), colour, width)


def _drawable(pixels: np.ndarray) -> np.ndarray:
    """Return which pixels (..., xy) are numbers small enough for OpenCV's integers."""
    return np.asarray((np.abs(pixels) < _FARTHEST_PX).all(-1))


def calibration_overlay(rig: Rig, calibration: Calibration, view: np.ndarray) -> np.ndarray:
    """Return the view with a metre grid, the paths and the nodes where the calibration has them."""
    camera = Camera.from_calibration(calibration)
    overlay = Overlay(view)
    area = walking_area(rig)
    x0, y0 = np.floor(area.min(0) - 0.5)
    x1, y1 = np.ceil(area.max(0) + 0.5)
    lines = [[(x, y0), (x, y1)] for x in np.arange(x0, x1 + 1)[:100]]
    lines += [[(x0, y), (x1, y)] for y in np.arange(y0, y1 + 1)[:100]]
    for ends in lines:
        overlay.floor_line(camera, np.array(ends), GREY, 0.5)
    for path in rig.paths.values():
        overlay.floor_line(camera, path.route(), YELLOW)
    for point in {end for path in rig.paths.values() for end in (path.start(1), path.end(1))}:
        pixel = camera.project(np.array([*point, 0]))
        overlay.dot(pixel, YELLOW)
        overlay.label(pixel, "{:.2f}, {:.2f}".format(*point), YELLOW)
    for name, spot in node_spots(rig).items():
        pixel = camera.project(in_space(spot.position))
        overlay.dot(pixel, CYAN)
        overlay.label(pixel, name, CYAN)
    for number, corners in detect_tags(view, calibration.family):
        overlay.line(np.r_[corners, corners[:1]], GREEN)
        overlay.label(corners[3] - (5 * overlay.unit, 0), str(number), GREEN)
        for pixel in camera.project(np.reshape(calibration.tags.get(number, ()), (-1, 3))):
            overlay.dot(pixel, RED, 1.5)
    overlay.caption(
        f"Reprojection error {calibration.reprojection_px:.2f} px. Green: tags found. "
        "Red: their solved corners. Yellow: paths. Grey: 1 m grid."
    )
    return overlay.image
