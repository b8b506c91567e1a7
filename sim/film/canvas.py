"""Draws flat, textured rectangles by casting each pixel's ray."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from calibration.camera import Camera
from sim.film.optics import pixel_rays

_SAMPLES = (np.column_stack([np.arange(16), np.arange(16) * 5 % 16]) + 0.5) / 16 - 0.5
"""The offsets of 16 samples within a pixel. No two share a row or column, so edges land to a
sixteenth of a pixel."""
_BLOCK_PX = 16


@dataclass(frozen=True, eq=False)
class Panel:
    """A textured rectangle in the room. `across` and `down` are its sides, in metres."""

    corner: np.ndarray
    """Where the texture's top left corner is."""
    across: np.ndarray
    down: np.ndarray
    texture: np.ndarray
    """Its reflectance, as float32 (row, column, BGR)."""
    printed: bool = False
    """Whether it is paper, with hard-edged cells that must be drawn exactly and a blank back."""


def plain(colour: tuple[float, ...] | np.ndarray) -> np.ndarray:
    """Return a texture of one colour."""
    return np.array([[colour]], np.float32)


class Canvas:
    """The linear light and the depth of each of a camera's pixels."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        width, height = camera.size
        self.scene = np.full((height, width, 3), 0.55, np.float32)
        self.depth = np.full((height, width), np.inf, np.float32)
        """Each pixel's distance ahead of the camera in metres."""

    @cached_property
    def solid_depth(self) -> np.ndarray:
        """The depth of what can hide a person, and infinity on the floor. Read it after drawing."""
        rise = self.camera.rotation[2].astype(np.float32)
        with np.errstate(invalid="ignore"):
            heights = self.camera.position[2] + self.depth * (
                pixel_rays(self.camera) @ rise[:2] + rise[2]
            )
        return np.where(np.abs(heights) < 0.005, np.inf, self.depth.clip(max=1e6))

    @cached_property
    def solid_mask(self) -> np.ndarray:
        """Bytes that are 0 on the floor and 255 elsewhere. Read it after drawing."""
        return np.where(np.isinf(self.solid_depth), 0, 255).astype(np.uint8)

    def draw(self, panel: Panel) -> None:
        """Draw a panel wherever it is nearer than what has been drawn."""
        camera = self.camera
        frame = self._frame(panel)
        side = np.linalg.det(frame)
        if abs(side) < 1e-9 or not (window := self._window(panel)):
            return
        texture = panel.texture if side > 0 or not panel.printed else plain((0.6, 0.6, 0.6))
        rows, columns = texture.shape[:2]
        to_texture = (np.diag([columns, rows, 1]) @ np.linalg.inv(frame)).astype(np.float32)
        rays = pixel_rays(camera)[window]
        scene = self.scene[window]
        depth = self.depth[window]
        samples = _SAMPLES if panel.printed else np.zeros((1, 2))
        slopes = np.gradient(rays, axis=(1, 0)) if panel.printed else (0, 0)
        colour = np.zeros_like(scene)
        cover = np.zeros_like(depth)
        nearness = rays @ to_texture[2, :2] + to_texture[2, 2]
        ahead = 1 / np.maximum(nearness, 1e-6)
        shows = (nearness > 1e-6) & (ahead < depth)
        for dx, dy in samples.tolist():
            shifted = rays + dx * slopes[0] + dy * slopes[1]
            u, v = cv2.split(cv2.perspectiveTransform(shifted, to_texture))
            hit = shows & (u >= 0) & (u <= columns) & (v >= 0) & (v <= rows)
            method = cv2.INTER_NEAREST if panel.printed else cv2.INTER_LINEAR
            found = cv2.remap(texture, u - 0.5, v - 0.5, method, borderMode=cv2.BORDER_REPLICATE)
            cv2.accumulate(found, colour, hit.view(np.uint8))
            cover += hit
        cover /= len(samples)
        cv2.multiply(scene, cv2.merge([1 - cover] * 3), scene)
        cv2.scaleAdd(colour, 1 / len(samples), scene, scene)
        np.copyto(depth, ahead, where=cover > 0.5)

    def _window(self, panel: Panel) -> tuple[slice, slice] | None:
        """Return the rows and columns of the picture that the panel can touch, if any."""
        u, v = np.meshgrid(*[np.linspace(0, 1, 9)] * 2)
        points = panel.corner + u.reshape(-1, 1) * panel.across + v.reshape(-1, 1) * panel.down
        pixels = self.camera.project(points)
        if np.isnan(pixels).all():
            return None
        if np.isnan(pixels).any():
            large = min(np.linalg.norm(panel.across), np.linalg.norm(panel.down)) > 0.5
            return self._blocks_facing(panel) if large or self.camera.sees(points).any() else None
        return window_around(pixels, self.camera.size, 6)

    def _blocks_facing(self, panel: Panel) -> tuple[slice, slice] | None:
        """Return `_window` for a panel that reaches out of sight, from the corners of blocks."""
        camera = self.camera
        columns, rows = (np.r_[: size - 1 : _BLOCK_PX, size - 1] for size in camera.size)
        to_panel = np.linalg.inv(self._frame(panel))
        rays = pixel_rays(camera)[np.ix_(rows, columns)]
        u, v, w = np.moveaxis(rays @ to_panel[:, :2].T + to_panel[:, 2], -1, 0)
        # A block misses the panel if all its corners lie beyond one and the same edge.
        within = np.array([u, v, w - u, w - v]) >= 0
        within = within[:, 1:] | within[:, :-1]
        down, across = np.nonzero((within[..., 1:] | within[..., :-1]).all(0))
        if not len(down):
            return None
        corners = np.column_stack([columns[across], rows[down]])
        return window_around(corners, camera.size, 2 * _BLOCK_PX)

    def _frame(self, panel: Panel) -> np.ndarray:
        """Return a panel's two sides and its corner as columns, in the camera's axes."""
        offset = panel.corner - self.camera.position
        return self.camera.rotation.T @ np.column_stack([panel.across, panel.down, offset])


def window_around(
    pixels: np.ndarray, size: tuple[int, int], margin: int
) -> tuple[slice, slice] | None:
    """Return the rows and columns that hold these pixels (point, xy), if any do."""
    left, top = np.clip(pixels.min(0) - margin, 0, size).astype(int)
    right, bottom = np.clip(pixels.max(0) + margin + 1, 0, size).astype(int)
    return np.s_[top:bottom, left:right] if right > left + 1 and bottom > top + 1 else None
