"""AprilTag patterns and detection, by the AprilTag library."""

import ctypes
import math
import threading
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from pupil_apriltags import Detector
from scipy.ndimage import map_coordinates

from calibration.pictures import GAMMA, grey
from rigs.sections.tags import MAX_TAG_ID

CORNERS = np.array([[-0.5, -0.5, 0], [0.5, -0.5, 0], [0.5, 0.5, 0], [-0.5, 0.5, 0]])
"""The corners of a tag of unit size, along its own axes: right, up, and out of its face."""

SEARCH_WIDTH = 2000
"""Larger photos are searched at about this width, and refined at their own."""

MIN_CELL_PX = 2.0
"""Below this, neighbouring edges blur into each other."""

_DETECTING = threading.Lock()


class TagDetection(NamedTuple):
    """One tag found in a picture."""

    number: int
    corners: np.ndarray
    """Its corners in pixels, (corner, xy), in the order of `CORNERS`."""


class TagPattern(NamedTuple):
    """What is printed for one tag."""

    cells: np.ndarray
    """Which cells (row, column) are white, with the quiet zone if the family has one."""
    across: int
    """How many cells the tag's stated size spans."""


class _Detector(Detector):
    """One family's detector, limited to the numbers that a rig may use."""

    def __init__(self, family: str) -> None:
        # The wrapper would build a 4 GB table for tagCustom48h12, so swap the family in after.
        super().__init__("tag16h5")
        self.libc.apriltag_detector_clear_families(self.tag_detector_ptr)
        create = getattr(self.libc, f"{family}_create")
        create.restype = type(self.tag_families["tag16h5"])
        self.family = create()
        self.family.contents.ncodes = MAX_TAG_ID + 1
        self.libc.apriltag_detector_add_family_bits(self.tag_detector_ptr, self.family, 2)
        # The wrapper rounds this down to zero, which loses small tags.
        self.tag_detector_ptr.contents.decode_sharpening = 0.25

    def __del__(self) -> None:
        """Free nothing, because the wrapper's clean-up reads memory that it has freed."""


_detector = cache(_Detector)


def detect_tags(image: np.ndarray, family: str) -> list[TagDetection]:
    """Return the tags of one family that show in a BGR image."""
    plain = grey(image)
    with _DETECTING:
        detector = _detector(family)
        decimation = math.ceil(max(image.shape) / SEARCH_WIDTH)
        detector.tag_detector_ptr.contents.quad_decimate = decimation
        found = detector.detect(plain)
    across = detector.family.contents.width_at_border
    # The library puts the first pixel's centre at (0.5, 0.5).
    return [
        TagDetection(tag.tag_id, _refine_corners(plain, tag.corners - 0.5, across)) for tag in found
    ]


def _refine_corners(image: np.ndarray, corners: np.ndarray, across: int) -> np.ndarray:
    """Refine corners by fitting a line to each side, where its light is midway from black to white.

    The library's corners come from whole pixels' grey values. Blur mixes light, not grey values,
    so they make a distant tag too small and so too far away.
    """
    ends = np.roll(corners, -1, axis=0)
    along = (ends - corners) / np.linalg.norm(ends - corners, axis=1, keepdims=True)
    normals = along[:, ::-1] * (1, -1)
    cells = np.abs(((np.roll(corners, 1, axis=0) - corners) * normals).sum(1)) / across
    if cells.min() < MIN_CELL_PX:
        return corners
    reaches = np.minimum(cells / 2, max(image.shape) / 400)
    origin = (corners.min(0) - reaches.max() - 2).clip(0).astype(int)
    right, bottom = (corners.max(0) + reaches.max() + 3).astype(int)
    patch = image[origin[1] : bottom, origin[0] : right].astype(np.float32) ** GAMMA
    lines = []
    for start, end, normal, reach in zip(corners, ends, normals, reaches, strict=True):
        count = int(np.clip(np.linalg.norm(end - start), 8, 200))
        samples = start + np.linspace(1 / across, 1 - 1 / across, count)[:, None] * (end - start)
        steps = np.linspace(-reach, reach, 25)
        x, y = np.moveaxis(samples[:, None] - origin + steps[:, None] * normal, -1, 0)
        light = map_coordinates(patch, [y, x], order=1, mode="nearest")
        before, after = light[:, 0].mean(), light[:, -1].mean()
        # The area under each profile across the side says where a sharp edge would be.
        offsets = reach - np.trapezoid((light - before) / (after - before + 1e-6), steps)
        crossings = (samples + offsets[:, None] * normal).astype(np.float32)
        dx, dy, x0, y0 = cv2.fitLine(crossings, cv2.DIST_HUBER, 0.3, 1e-3, 1e-4).ravel()
        lines.append(np.array([dy, -dx, dx * y0 - dy * x0], float))
    intersections = np.cross(np.roll(lines, 1, axis=0), lines)  # in homogeneous coordinates
    sharper = intersections[:, :2] / intersections[:, 2:]
    return sharper if np.abs(sharper - corners).max() < reaches.max() else corners


def unique_tags(detections: list[TagDetection]) -> dict[int, np.ndarray]:
    """Return corners by number. A number that shows twice is ambiguous, and is left out."""
    numbers = [detection.number for detection in detections]
    return {number: corners for number, corners in detections if numbers.count(number) == 1}


def tag_pattern(family: str, number: int) -> TagPattern:
    """Return the cells to print for a tag."""
    layout = _detector(family).family.contents
    total = layout.total_width
    across = layout.width_at_border
    margin = (total - across) // 2
    # Along the stated square's edge runs a black ring and a white one, in the family's order.
    cells = np.zeros((total, total), bool)
    white = margin if layout.reversed_border else margin - 1
    cells[white : total - white, white : total - white] = True
    cells[white + 1 : total - white - 1, white + 1 : total - white - 1] = False
    for bit in range(layout.nbits):
        cell = [ctypes.c_int32(axis[bit]).value + margin for axis in (layout.bit_y, layout.bit_x)]
        cells[*cell] = (layout.codes[number] >> (layout.nbits - 1 - bit)) & 1
    return TagPattern(cells, across)
