"""Projects the room to pixels and back, through OpenCV's five-coefficient lens model.

The centre of the top left pixel is (0, 0).
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from sessions.formats.calibration import Calibration, Intrinsics

NEAREST_M = 0.05
"""A point that is less far ahead than this counts as behind the camera."""
UNDISTORT_ITERATIONS = 12


@dataclass(frozen=True, eq=False)
class Camera:
    """A lens and its pose in the room."""

    size: tuple[int, int]
    """The picture's (width, height) in pixels."""
    focal: np.ndarray
    """The focal length (fx, fy) in pixels."""
    centre: np.ndarray
    """The principal point (cx, cy) in pixels."""
    distortion: tuple[float, ...]
    """OpenCV's k1, k2, p1, p2 and k3."""
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    """Its columns are the camera's right, down and ahead in the room."""
    position: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_intrinsics(cls, lens: Intrinsics) -> "Camera":
        matrix = np.array(lens.camera_matrix)
        return cls(lens.resolution, matrix.diagonal()[:2], matrix[:2, 2], lens.distortion)

    @classmethod
    def from_calibration(cls, calibration: Calibration) -> "Camera":
        rotation = Rotation.from_rotvec(calibration.rotation).as_matrix()
        return cls.from_intrinsics(calibration.intrinsics).at(rotation, calibration.position)

    def at(self, rotation: np.ndarray, position: np.ndarray | tuple[float, ...]) -> "Camera":
        """Return the same lens in another pose."""
        return replace(self, rotation=rotation, position=np.asarray(position, float))

    def aimed(self, position: np.ndarray, target: np.ndarray) -> "Camera":
        """Return the same lens at a position, looking at a target with no roll."""
        ahead = (target - position) / np.linalg.norm(target - position)
        right = np.cross(ahead, (0, 0, 1)) if ahead[:2].any() else np.array([1.0, 0, 0])
        right /= np.linalg.norm(right)
        return self.at(np.column_stack([right, np.cross(ahead, right), ahead]), position)

    def resized(self, size: tuple[int, int]) -> "Camera":
        """Return the same view at another resolution."""
        scale = np.divide(size, self.size)
        return replace(
            self, size=size, focal=self.focal * scale, centre=(self.centre + 0.5) * scale - 0.5
        )

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return the pixels (..., xy) of points (..., xyz), or NaN for those behind the camera."""
        local = (points - self.position) @ self.rotation
        ideal = local[..., :2] / np.where(local[..., 2:] > NEAREST_M, local[..., 2:], np.nan)
        gain, shift = self._distort(ideal, self._corner_radius_squared)
        return (ideal * gain + shift) * self.focal + self.centre

    def undistort(self, pixels: np.ndarray) -> np.ndarray:
        """Return where the rays of pixels (..., xy) cross the plane one metre ahead."""
        distorted = (pixels - self.centre) / self.focal
        ideal = distorted
        for _ in range(UNDISTORT_ITERATIONS):
            gain, shift = self._distort(ideal)
            ideal = (distorted - shift) / gain
        return ideal

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Return the pixels' rays in the room, (..., xyz), each reaching one metre ahead."""
        return self.undistort(pixels) @ self.rotation[:, :2].T + self.rotation[:, 2]

    def floor_points(self, pixels: np.ndarray, height: float = 0.0) -> np.ndarray:
        """Return (..., xy) where the pixels' rays descend to a height, or NaN if they rise."""
        rays = self.rays(pixels)
        falling = np.where(rays[..., 2:] < 0, rays[..., 2:], np.nan)
        return self.position[:2] + rays[..., :2] * (height - self.position[2]) / falling

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Return which points (..., xyz) project into the picture."""
        pixels = self.project(points)
        return np.asarray(((pixels >= 0) & (pixels <= np.subtract(self.size, 1))).all(-1))

    @cached_property
    def _corner_radius_squared(self) -> float:
        """The squared radius of the picture's corners, past which the polynomial may fold back."""
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * self.size
        return float((self.undistort(corners) ** 2).sum(-1).max())

    def _distort(self, ideal: np.ndarray, limit: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
        """Return the radial gain and the tangential shift of undistorted points (..., xy)."""
        k1, k2, p1, p2, k3 = self.distortion
        x, y = ideal[..., 0], ideal[..., 1]
        r2 = np.minimum(x * x + y * y, limit)
        gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        shift = [2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
        return gain[..., None], np.stack(shift, -1)
