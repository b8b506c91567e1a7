"""Turns pictures into a video's frames, with the sensor's noise and the drift of its exposure.

Both are linear, so they are applied to the planes that H.264 stores. These are half the size of
the picture, and those of the empty room are worked out only once.
"""

from typing import NamedTuple

import av
import cv2
import numpy as np

from sim.film.optics import SensorNoise

_BLACK = (16, 128, 128)
"""Its luma and its two colour differences, in the limited range of BT.601."""
_COLOUR_DIFFERENCES = np.array(
    [[0, 0, 0, 0], [0.4392, -0.291, -0.1482, 128], [-0.0714, -0.3678, 0.4392, 128]], np.float32
)
"""From blue, green, red and 1 to nothing, Cb and Cr. OpenCV is quickest with three rows."""


class Patch(NamedTuple):
    """A part of a picture. Its place and size are even numbers of pixels."""

    top: int
    left: int
    picture: np.ndarray
    """Bytes (row, column, BGR)."""


class VideoSensor:
    """Films a picture of which only a patch changes."""

    def __init__(self, background: np.ndarray, rng: np.random.Generator) -> None:
        height, width = background.shape[:2]
        self._size = (width, height)
        self._background = _planes(background)
        self._noise = _planes(SensorNoise(self._size, rng).sheet)
        self._noise_means = [cv2.mean(plane)[0] for plane in self._noise]
        self._rng = rng

    def frame(self, patch: Patch | None, gain: float) -> av.VideoFrame:
        """Return the background with the patch on it, at this share of the usual exposure."""
        frame = av.VideoFrame(*self._size, "yuv420p")
        top, left = self._rng.integers(SensorNoise.SLACK, size=2)
        changed = _planes(patch.picture) if patch else None
        for number, stored in enumerate(frame.planes):
            step = 2 if number else 1
            background = self._background[number]
            height, width = background.shape
            out = np.asarray(stored, np.uint8).reshape(height, -1)[:, :width]
            noise = self._noise[number][top // step :, left // step :][:height, :width]
            offset = _BLACK[number] * (1 - gain) - self._noise_means[number]
            cv2.addWeighted(background, gain, noise, 1, offset, out)
            if patch and changed:
                part = changed[number]
                row, column = patch.top // step, patch.left // step
                place = np.s_[row : row + part.shape[0], column : column + part.shape[1]]
                cv2.addWeighted(part, gain, noise[place], 1, offset, out[place])
        return frame


def _planes(picture: np.ndarray) -> list[np.ndarray]:
    """Return a BGR picture's luma, and its two colour differences at half the resolution."""
    luma = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)[: len(picture)]
    # That conversion takes each block's colour from one pixel, where a camera averages the four.
    halved = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return [luma, *cv2.split(cv2.transform(halved, _COLOUR_DIFFERENCES))[1:]]
