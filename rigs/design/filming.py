"""Plans where a camera and its tags go."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rigs.design.accuracy import path_points
from rigs.design.obstacles import along_walls, box_of, free, hidden, obstacles_of
from rigs.design.starter import revised
from rigs.document import Document
from rigs.errors import XgaitError
from rigs.geometry.links import in_space
from rigs.geometry.spots import marker_spots, node_spots, walking_middle
from rigs.rig import Rig
from rigs.sections.camera import CameraSetup
from rigs.sections.room import Furniture, Room

CAMERA_HEIGHTS_M = (1.0, 1.6, 2.2)
NEAREST_M = 1.8
"""Nearer than this, feet and trunk do not fit into one picture."""
FIELD_OF_VIEW = 70.0
TAG_SIZE_M = 0.25
WALL_TAGS = 6
WALL_TAG_HEIGHTS_M = (1.6, 0.5)
TRUNK_M, HEAD_M = 1.2, 1.8
BODY_M = 0.35
"""Floor round the pelvis that the feet reach."""


def with_filming(rig: Rig, resolution: tuple[float, float] = (1920, 1080)) -> Rig:
    """The rig with a camera and tags, where it has none."""
    if not (rig.room and rig.paths):
        raise XgaitError(
            f"Rig '{rig.name}' needs a 'room' and 'paths' before a camera can be placed. "
            "Write it without --camera, add them, then use --from with that file."
        )
    unplaced = {"position": (0, 0), "field_of_view": FIELD_OF_VIEW, "resolution": resolution}
    lens = Document(Path("The camera"), unplaced, {}).validate(CameraSetup)
    camera = rig.camera or _place_camera(rig, rig.room, lens)
    data = rig.model_dump(exclude_unset=True) | {"camera": camera}
    if not rig.tags:
        tags = [*_wall_tags(rig, rig.room, camera), *_marking_tags(rig)]
        data["tags"] = {"family": "tag36h11", "size": TAG_SIZE_M, "placed": dict(enumerate(tags))}
    return revised(data)


def aim_of(rig: Rig, camera: CameraSetup) -> np.ndarray:
    """The point (xyz) in the middle of the camera's picture."""
    return np.array((*(camera.facing or walking_middle(rig)), 0.5)[:3], float)


def in_picture(rig: Rig, camera: CameraSetup, points: np.ndarray, share: float = 1.0) -> np.ndarray:
    """Whether points (..., xyz) show, unobstructed, within a share of the picture's width."""
    position = in_space(camera.position)
    ahead = aim_of(rig, camera) - position
    right = np.cross(ahead, (0, 0, 1))
    axes = np.array([right, np.cross(ahead, right), ahead])
    x, y, z = np.moveaxis(
        (points - position) @ axes.T / np.linalg.norm(axes, axis=1).clip(1e-9), -1, 0
    )
    half = share * z * np.tan(np.radians(camera.field_of_view / 2))
    framed = (np.abs(x) < half) & (np.abs(y) < half * camera.resolution[1] / camera.resolution[0])
    return framed & ~hidden(obstacles_of(rig.room), position, points)


def walker_in_picture(rig: Rig, camera: CameraSetup, points: np.ndarray) -> np.ndarray:
    """Whether the feet and the trunk of someone at each point (point, xy) show."""
    body = [(BODY_M, 0, 0), (0, BODY_M, 0), (-BODY_M, 0, 0), (0, -BODY_M, 0), (0, 0, TRUNK_M)]
    shown = in_picture(rig, camera, np.pad(points, ((0, 0), (0, 1)))[:, None] + body)
    return np.asarray(shown.all(1))


def _place_camera(rig: Rig, room: Room, lens: CameraSetup) -> CameraSetup:
    """The lowest and nearest spot by a wall that sees the walker, head and all if it can."""
    points = path_points(rig)
    points = points[:: len(points) // 150 + 1]
    feet, heads = (np.c_[points, np.full(len(points), height)] for height in (0, HEAD_M))
    stands = [
        box_of(Furniture(name=name, corners=((x - 0.1, y - 0.1), (x + 0.1, y + 0.1)), height=1))
        for name, (_, (x, y, *_)) in node_spots(rig).items()
    ]
    obstacles, options = obstacles_of(room), []
    for spot, height in product(along_walls(room, 0.4, 0.3)[0].round(2), CAMERA_HEIGHTS_M):
        in_the_way = [each for each in obstacles if each.height > height - 0.2]
        position = (*spot.tolist(), height)
        # In a small or furnished room no spot sees everything, so aim at what this one can.
        within = ~hidden(obstacles, np.array(position), feet)
        within &= np.hypot(*(points - spot).T) > NEAREST_M
        if within.any() and free(in_the_way, spot, 0.1) and free(stands, spot, 0.5):
            facing = _aim(position, points[within])
            camera = lens.model_copy(update={"position": position, "facing": facing})
            seen = walker_in_picture(rig, camera, points) & ~hidden(stands, np.r_[spot, 0], feet)
            reach = np.hypot(*(points - spot).T).max() - 2 * in_picture(rig, camera, heads).mean()
            options.append(((-seen.mean().round(2), height, reach), camera))
    if not options:
        raise XgaitError(f"Rig '{rig.name}' has no free spot by a wall. Add its 'camera' by hand.")
    return min(options, key=lambda option: option[0])[1]


def _aim(position: tuple[float, ...], points: np.ndarray) -> tuple[float, ...]:
    """Midway between the outermost points, and tilted down just enough for the nearest feet."""
    offsets, height = (points - position[:2]) @ (1, 1j), position[2]
    bearings = np.angle(offsets * np.conj(offsets.mean()))
    heading = np.exp(1j * (np.angle(offsets.mean()) + (bearings.min() + bearings.max()) / 2))
    nearest = max((offsets / heading).real.min() - BODY_M, 0.3)
    slope = np.tan(max(np.arctan2(height, nearest) - np.radians(20), np.radians(4)))
    reach = min(np.abs(offsets).mean(), height / slope)
    aim = position + reach * np.array([heading.real, heading.imag, -slope])
    return tuple((aim.round(2) + 0.0).tolist())


def _wall_tags(rig: Rig, room: Room, camera: CameraSetup) -> list[dict[str, Any]]:
    """Spread across the camera's view, to stay up and reveal a bump."""
    spots, normals = along_walls(room, 0.2, 0.01)
    offsets = np.array(camera.position[:2]) - spots
    head_on = (offsets * normals).sum(1) > 0.4 * np.hypot(*offsets.T)
    ahead = aim_of(rig, camera)[:2] - camera.position[:2]
    bearings = np.arctan2(offsets @ (ahead[::-1] * (1, -1)), -offsets @ ahead)
    nodes = np.array([spot.position[:2] for spot in node_spots(rig).values()]) - camera.position[:2]
    node_bearings = np.arctan2(-nodes @ (ahead[::-1] * (1, -1)), nodes @ ahead)
    behind_node = np.abs(bearings[:, None] - node_bearings).min(1) < 0.05
    sheet = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * TAG_SIZE_M * 0.75
    usable = {}
    for height in WALL_TAG_HEIGHTS_M:
        plan = spots[:, None] + sheet[:, :1] * (normals[:, None, ::-1] * (-1, 1))
        corners = np.dstack([plan, np.broadcast_to(height + sheet[:, 1], plan.shape[:2])])
        usable[height] = head_on & in_picture(rig, camera, corners, 0.92).all(1)
        usable[height] &= ~behind_node | (height > 1.2)
    tags = []
    span = bearings[np.any(list(usable.values()), axis=0)]
    for index, wanted in enumerate(
        np.quantile(span, np.linspace(0, 1, WALL_TAGS)) if span.size else ()
    ):
        heights = np.roll(WALL_TAG_HEIGHTS_M, index)
        misses = [np.where(usable[h], np.abs(bearings - wanted), np.inf) for h in heights]
        row, best = np.unravel_index(np.argmin(np.add(misses, [[0.0], [0.1]])), (2, len(spots)))
        if np.isfinite(misses[row][best]):
            usable[heights[row]] &= np.hypot(*(spots - spots[best]).T) > 0.5
            tags.append({"near": (*spots[best].round(2).tolist(), float(heights[row]))})
    return tags


def _marking_tags(rig: Rig) -> list[dict[str, Any]]:
    """One on each node and on each floor marker. Those that share a place share a tag."""
    nodes = {name: spot for name, spot in node_spots(rig).items() if name != "camera"}
    tags: dict[tuple, dict[str, Any]] = {}
    for extra, spots in (({}, nodes), ({"mount": "floor"}, marker_spots(rig))):
        for name, spot in spots.items():
            tags.setdefault((*extra, *spot.position), extra | {"marks": []})["marks"].append(name)
    return list(tags.values())
