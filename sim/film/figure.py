"""A person as shaded capsules and shoes, with their shadows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from calibration.camera import Camera
from calibration.pictures import GAMMA
from sim.film.canvas import Canvas, window_around
from sim.film.frames import Patch
from sim.film.optics import BLUR_REACH_PX, encode_scene
from sim.seeds import generator
from sim.walker.body import JOINTS, SEGMENTS, UP

SUPERSAMPLING = 2
SHADOW_SHRINK = 4
LAMP_SHADOW = 0.25
"""The share of the floor's light that each of the two lamps gives (chosen)."""
CONTACT_SHADOW = 0.3
"""The share of it that is lost beside a shoe (chosen)."""
CONTACT_HEIGHT_M = 0.16
"""Parts of the body that are lower than this darken the floor beside them."""

_SHIRTS = [
    (0.3, 0.08, 0.03),
    (0.04, 0.04, 0.4),
    (0.6, 0.6, 0.6),
    (0.03, 0.03, 0.03),
    (0.08, 0.25, 0.1),
]
_TROUSERS = [(0.14, 0.06, 0.03), (0.02, 0.02, 0.02), (0.06, 0.06, 0.06), (0.14, 0.27, 0.36)]
_SHOES = [(0.015, 0.015, 0.015), (0.65, 0.65, 0.65), (0.02, 0.05, 0.11), (0.16, 0.05, 0.03)]
_SKINS = [(0.22, 0.32, 0.52), (0.1, 0.17, 0.32), (0.03, 0.055, 0.11)]
_SHADES = ((1, 0.75), (0.75, 1), (0.35, 1.2))
"""The size and brightness of a segment's nested outlines, which light it from the front."""
_LINEAR_LIGHT = (np.linspace(0, 1, 256) ** GAMMA).astype(np.float32)
_RING = np.exp(2j * np.pi * np.arange(16) / 16)
_SHADOW_RING = np.column_stack([_RING.real, _RING.imag])[::2]


@dataclass(frozen=True, eq=False)
class PersonFigure:
    """How one person looks: the radius and the colour of each of the body's `SEGMENTS`."""

    radii: np.ndarray
    """In metres."""
    colours: np.ndarray

    @classmethod
    def dressed(cls, radii: np.ndarray, *keys: object) -> "PersonFigure":
        """Return a figure in the clothes that these keys pick."""
        rng = generator("clothes", *keys)
        shirt, trousers, shoes, skin = (rng.choice(c) for c in (_SHIRTS, _TROUSERS, _SHOES, _SKINS))
        by_part = {"head": skin, "forearm": skin, "foot": shoes}
        by_part |= dict.fromkeys(("hips", "thigh", "shank"), trousers)
        colours = [by_part.get(part.name.split("_")[-1], shirt) for part in SEGMENTS]
        return cls(radii, np.array(colours))

    def balls(self, joints: np.ndarray) -> np.ndarray:
        """Return (segment, ball, [x, y, z, radius]). Each segment is the hull of three balls."""
        balls = np.zeros((len(SEGMENTS), 3, 4))
        for each, part, radius in zip(balls, SEGMENTS, self.radii, strict=True):
            start, end = joints[part.start], joints[part.end]
            each[:] = (*start, radius), (*end, radius), (*end, radius)
            if part.name.endswith("foot"):
                each[2, :3] = joints[JOINTS.index(part.name.replace("foot", "ankle"))]
                each[:, 3] = part.radius  # the walker's soles are this far below heel and toe
                each[:, 2] = np.maximum(each[:, 2], part.radius)  # shoes bend at the floor
            elif part.name.endswith("shank"):
                each[1:, 3] *= 0.75
            elif part.name == "trunk":  # it ends at the shoulders
                each[1:, :3] -= (end - start) * 0.6 * radius / np.linalg.norm(end - start)
            elif part.name == "head":
                each[0, 3] *= 0.55
        return balls


def draw_people(
    empty: np.ndarray,
    room: Canvas,
    lamps: np.ndarray,
    people: list[tuple[PersonFigure, np.ndarray]],
) -> Patch | None:
    """Return the part of a room's picture that people change, if they change any.

    :param empty: the room's scene after `encode_scene`.
    :param people: each figure with its joints at some moments (moment, joint, xyz) of the exposure.
    """
    camera = room.camera
    bodies = [(figure, np.array([figure.balls(j) for j in joints])) for figure, joints in people]
    bodies.sort(key=lambda body: -_ahead(camera, body[1]).mean())
    shadows = [layer for _, balls in bodies for layer in _shadows(camera, lamps, balls[0])]
    outlines = [_outlines(camera, balls) for _, balls in bodies]
    window = _window_of([*outlines, *(s for _, s in shadows)], camera.size, camera.size[0] // 60)
    if not window:
        return None
    # Colour is stored for each block of 2 x 2 pixels.
    rows, columns = window
    window = (_even(rows), _even(columns))
    origin = np.array([window[1].start, window[0].start])
    light = _light_left(room, window, shadows, origin)

    # Shadows cover most of the window. They are soft, so the lens's blur does not change them,
    # and they can darken the encoded picture. Only the bodies need the scene in linear light.
    shade = cv2.resize(cv2.pow(light, 1 / GAMMA), empty[window].shape[1::-1])
    shade = cv2.bitwise_or(cv2.convertScaleAbs(shade, alpha=255), room.solid_mask[window])
    picture = cv2.multiply(empty[window], cv2.cvtColor(shade, cv2.COLOR_GRAY2BGR), scale=1 / 255)
    outlines = [outline - origin for outline in outlines]
    if close := _window_of(outlines, picture.shape[1::-1], 2 * BLUR_REACH_PX):
        linear_shade = cv2.cvtColor(cv2.LUT(shade[close], _LINEAR_LIGHT), cv2.COLOR_GRAY2BGR)
        scene = cv2.multiply(room.scene[window][close], linear_shade)
        depth = room.solid_depth[window][close]
        for (figure, balls), outline in zip(bodies, outlines, strict=True):
            _paint(scene, depth, camera, figure, balls, outline - (close[1].start, close[0].start))
        # At its border the blur lacks the neighbours, so there the shaded picture stays.
        if inner := _window_of(outlines, picture.shape[1::-1], BLUR_REACH_PX + 1):
            top, left = inner[0].start - close[0].start, inner[1].start - close[1].start
            height, width = picture[inner].shape[:2]
            picture[inner] = encode_scene(scene)[top : top + height, left : left + width]
    return Patch(window[0].start, window[1].start, picture)


def _even(span: slice) -> slice:
    return slice(span.start // 2 * 2, (span.stop + 1) // 2 * 2)


def _window_of(
    outlines: list[np.ndarray], size: tuple[int, ...], margin: int
) -> tuple[slice, slice] | None:
    """Return the rows and columns that hold all of these pixels that are before the camera."""
    points = np.concatenate([outline.reshape(-1, 2) for outline in outlines])
    points = points[np.isfinite(points[:, 0])]
    return window_around(points, (size[0], size[1]), margin) if len(points) else None


def _ahead(camera: Camera, balls: np.ndarray) -> np.ndarray:
    """Return each ball's distance ahead of the camera in metres."""
    return (balls[..., :3] - camera.position) @ camera.rotation[:, 2]


def _outlines(camera: Camera, balls: np.ndarray) -> np.ndarray:
    """Return pixels (..., point, xy) round the balls (..., ball, 4) of each segment."""
    rays = balls[..., :3] - camera.position
    distances = np.linalg.norm(rays, axis=-1, keepdims=True)
    across = np.cross(rays, UP)
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    rising = np.cross(across, rays / distances)
    # OpenCV fills every pixel that a polygon touches, which adds half of one all round.
    radii = balls[..., 3:] - distances / camera.focal[0] / SUPERSAMPLING / 2
    rim = across[..., None, :] * _RING.real[:, None] + rising[..., None, :] * _RING.imag[:, None]
    pixels = camera.project(balls[..., None, :3] + radii[..., None] * rim)
    return pixels.reshape(*balls.shape[:-2], -1, 2)


def _shadows(
    camera: Camera, lamps: np.ndarray, balls: np.ndarray
) -> list[tuple[float, np.ndarray]]:
    """Return each shadow's darkness and its outlines in pixels, (segment, point, xy)."""

    def discs(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
        rim = np.zeros((*centres.shape[:-1], len(_SHADOW_RING), 3))
        rim[..., :2] = centres[..., None, :] + radii[..., None] * _SHADOW_RING
        return camera.project(rim).reshape(len(rim), -1, 2)

    layers = []
    for lamp in lamps:
        spread = lamp[2] / np.maximum(lamp[2] - balls[..., 2:3], 0.5)
        centres = lamp[:2] + (balls[..., :2] - lamp[:2]) * spread
        layers.append((LAMP_SHADOW, discs(centres, balls[..., 3:] * spread)))
    low = balls[balls[..., 2].max(1) < CONTACT_HEIGHT_M]
    if len(low):
        layers.append((CONTACT_SHADOW, discs(low[..., :2], low[..., 3:] + 0.03)))
    return layers


def _light_left(
    room: Canvas, window: tuple[slice, slice], shadows: list, origin: np.ndarray
) -> np.ndarray:
    """Return the share of light that the shadows leave in a window, at a lower resolution."""
    depth = room.depth[window]
    small = np.ones(np.array(depth.shape) // SHADOW_SHRINK + 1, np.float32)
    scale = np.divide(small.shape, depth.shape)[::-1]
    for darkness, parts in shadows:
        mask = np.zeros(small.shape, np.uint8)
        _fill(mask, (parts - origin + 0.5) * scale - 0.5, [(1,)] * len(parts))
        small *= 1 - np.float32(darkness) * mask
    return cv2.GaussianBlur(small, (0, 0), room.camera.size[0] / 1920)


def _paint(
    scene: np.ndarray,
    depth: np.ndarray,
    camera: Camera,
    figure: PersonFigure,
    balls: np.ndarray,
    outlines: np.ndarray,
) -> None:
    """Blend one figure into the scene, averaged over the moments of the exposure."""
    window = _window_of([outlines], depth.shape[::-1], 2)
    if not window:
        return
    outlines = (outlines - (window[1].start, window[0].start) + 0.5) * SUPERSAMPLING - 0.5
    height, width = depth[window].shape
    layer = np.zeros((height, width, 4), np.float32)
    sizes, shades = np.array(_SHADES).T
    for moment, parts in zip(balls, outlines, strict=True):
        order = np.argsort(-_ahead(camera, moment).mean(1))
        rims = parts[order].reshape(len(order), 1, 3, -1, 2)
        middles = rims.mean(3, keepdims=True)
        nested = middles + sizes[:, None, None, None] * (rims - middles)
        colours = 255 * shades[:, None] * figure.colours[order, None]
        opaque = [(*colour, 255) for colour in colours.reshape(-1, 3).tolist()]
        fine = np.zeros((height * SUPERSAMPLING, width * SUPERSAMPLING, 4), np.uint8)
        _fill(fine, nested.reshape(len(opaque), -1, 2), opaque)
        seen = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
        cv2.accumulate(seen, layer)
    layer[depth[window] < _ahead(camera, balls).mean()] = 0
    full = 255 * len(balls)
    uncovered = cv2.cvtColor(1 - cv2.extractChannel(layer, 3) / full, cv2.COLOR_GRAY2BGR)
    colour = cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)
    scene[window] = cv2.scaleAdd(colour, 1 / full, cv2.multiply(scene[window], uncovered))


def _fill(image: np.ndarray, shapes: np.ndarray, colours: Sequence[tuple[float, ...]]) -> None:
    """Fill the convex hull of each of (shape, point, xy) in turn."""
    is_seen = np.isfinite(shapes).all((1, 2))
    fixed_point = (shapes[is_seen].clip(-3e4, 3e4) * 16).round().astype(np.int32)
    for points, colour in zip(fixed_point, compress(colours, is_seen), strict=True):
        cv2.fillConvexPoly(image, cv2.convexHull(points), colour, shift=4)
