"""Estimates how the empty room looks in one clip."""

import cv2
import numpy as np

from calibration.pictures import median_image, shrink, size_of
from calibration.truth.floor import WalkingArea
from calibration.truth.silhouettes import changes, find_people

STANDING_M = 1.15
"""Anything lower that has appeared since the calibration is taken for furniture (chosen)."""


def clip_background(samples: list[np.ndarray], empty: np.ndarray, floor: WalkingArea) -> np.ndarray:
    """Return the median of each pixel over the samples in which the walker is not there.

    A plain median would keep whoever stands still for half the clip, or walks straight at the
    camera. The calibration's picture of the empty room shows where the walker is, and fills in
    what they never uncover.
    """
    empty = _match_lighting(empty, median_image(samples))
    covered = np.zeros(empty.shape[:2], np.uint8)
    unchanged = np.zeros_like(covered)
    layers = []
    for sample in samples:
        changed, solid = changes(sample, empty)
        mask: np.ndarray = cv2.dilate(
            solid & _walker_boxes(sample, empty, floor), np.ones((9, 9), np.uint8)
        )
        # Covered pixels are black and white in turn, so that they cancel out of the median.
        filler = cv2.cvtColor((covered & 1) * np.uint8(255), cv2.COLOR_GRAY2BGR)
        layers.append(cv2.copyTo(filler, mask, sample.copy()))
        covered += mask & 1
        unchanged |= ~changed & ~mask
    median = cv2.copyTo(empty, (covered == len(samples)).view(np.uint8), median_image(layers))
    # The shadow of someone who stood long is in the median too, but not in every sample.
    changed, solid = changes(median, empty)
    return cv2.copyTo(empty, changed & ~solid & unchanged, median)


def _walker_boxes(sample: np.ndarray, empty: np.ndarray, floor: WalkingArea) -> np.ndarray:
    """Return a mask of 0 and 255 with a box round each person in the walking area."""
    boxes = np.zeros(empty.shape[:2], np.uint8)
    for person in find_people(sample, empty):
        contact = floor.locate(person)
        if contact and (contact.cropped or contact.height > STANDING_M):
            left, top, right, bottom = person.box
            boxes[top:bottom, left:right] = 255
    return boxes


def _match_lighting(picture: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Return the picture under another's light, which may differ smoothly across the room."""
    picture = cv2.resize(picture, size_of(like))
    percent = cv2.divide(shrink(like, 60), shrink(picture, 60), scale=100)
    gains = cv2.resize(cv2.medianBlur(percent, 31), size_of(like))
    return cv2.multiply(picture, gains, scale=0.01)
