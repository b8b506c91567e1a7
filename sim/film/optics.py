"""The simulated lens and sensor. Scenes are float32 (row, column, BGR) in linear light."""

from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from calibration.camera import Camera
from calibration.pictures import GAMMA
from rigs import Rig, XgaitError, in_space
from rigs.design.filming import aim_of

# These are chosen to resemble a kit zoom at its wide end.
DISTORTION = (-0.11, 0.07, 0.0004, -0.0003, -0.01)
"""OpenCV's five coefficients, for barrel distortion of about 4% in the corners."""
DECENTRING = (0.004, -0.006)
"""The principal point's offset, as shares of the picture's width and height."""
BLUR_PX = 0.8
BLUR_REACH_PX = 4
"""Blurring takes nothing from further away than this."""
NOISE_LEVELS = 2.5
VIGNETTING = 0.3
"""The share of light that is lost at 45 degrees off the axis."""


def rig_camera(rig: Rig, knock_degrees: float = 0.0) -> Camera:
    """Return the rig's true camera, which calibration has to find."""
    if not (setup := rig.camera):
        raise XgaitError(f"Rig '{rig.name}' has no camera. Add one with 'xgait rig new --camera'.")
    size = np.array(setup.resolution)
    focal = np.full(2, size[0] / 2 / np.tan(np.radians(setup.field_of_view / 2)))
    camera = Camera(setup.resolution, focal, (size - 1) / 2 + size * DECENTRING, DISTORTION)
    camera = camera.aimed(in_space(setup.position), aim_of(rig, setup))
    knock = Rotation.from_rotvec(np.array([0.6, 0.8, 0]) * knock_degrees, degrees=True)
    return camera.at(camera.rotation @ knock.as_matrix(), camera.position)


def pixel_rays(camera: Camera) -> np.ndarray:
    """Return where each pixel's ray crosses the plane one metre ahead, (row, column, xy)."""
    return _pixel_rays(camera.size, tuple(camera.focal), tuple(camera.centre), camera.distortion)


@lru_cache(2)
def _pixel_rays(size: tuple[int, int], focal: tuple, centre: tuple, bend: tuple) -> np.ndarray:
    matrix = np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]])
    # This is OpenCV's own inverse, so that calibration is not checked against itself.
    return cv2.initInverseRectificationMap(
        matrix, np.array(bend), np.eye(3), np.eye(3), size, cv2.CV_32FC2
    )[0]


def vignetted(scene: np.ndarray, camera: Camera) -> np.ndarray:
    """Return the scene darkened towards the picture's corners."""
    x, y = np.moveaxis(pixel_rays(camera), -1, 0)
    return scene / (1 + np.float32(VIGNETTING / (1 - VIGNETTING)) * (x * x + y * y))[..., None]


def encode_scene(scene: np.ndarray) -> np.ndarray:
    """Return the scene blurred and gamma-encoded to bytes, without noise."""
    return cv2.convertScaleAbs(
        cv2.pow(cv2.GaussianBlur(scene, (0, 0), BLUR_PX), 1 / GAMMA), alpha=255
    )


class SensorNoise:
    """The sensor's noise. For speed, each picture gets another window on one large sample."""

    SLACK = 64

    def __init__(self, size: tuple[int, int], rng: np.random.Generator) -> None:
        shape = (size[1] + self.SLACK, size[0] + self.SLACK, 3)
        noise = 128 + NOISE_LEVELS * rng.standard_normal(shape, np.float32)
        self.sheet = noise.round().astype(np.uint8)
        self._rng = rng

    def added_to(self, image: np.ndarray, gain: float = 1.0) -> np.ndarray:
        top, left = self._rng.integers(self.SLACK, size=2)
        window = self.sheet[top : top + image.shape[0], left : left + image.shape[1]]
        return cv2.addWeighted(image, gain, window, 1, -128)
