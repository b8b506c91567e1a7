"""Plans where a camera and its tags go."""

import math
from collections.abc import Collection
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np

from rigs.design.accuracy import path_points
from rigs.design.obstacles import along_walls, box_of, is_free, is_obstructed, obstacles_of
from rigs.design.starter import rig_from_options
from rigs.document import Document
from rigs.errors import XgaitError
from rigs.geometry.links import at_height, in_space
from rigs.geometry.polyline import thinned
from rigs.geometry.spots import Spot, marker_spots, node_spots, walking_middle
from rigs.rig import Rig
from rigs.sections.camera import CameraSetup
from rigs.sections.room import Furniture, Room
from rigs.sections.tags import Tag, TagSetup

# All of these are chosen.
CAMERA_HEIGHTS_M = (1.0, 1.6, 2.2)
NEAREST_M = 1.8
"""Nearer than this, feet and trunk do not fit into one picture."""
FIELD_OF_VIEW = 70.0
"""In horizontal degrees."""
AIM_HEIGHT_M = 0.5
"""The camera looks at this height when the rig gives none."""
FEET_BELOW_AXIS_DEGREES = 20
MIN_TILT_DEGREES = 4
HEAD_REWARD_M = 2
"""Seeing the walker's head everywhere is worth standing this much farther away."""
TAG_SIZE_M = 0.25
WALL_TAGS = 6
WALL_TAG_HEIGHTS_M = (1.6, 0.5)
WALL_TAG_GAP_M = 0.5
MIN_TAG_COSINE = 0.4
"""A tag that is seen more obliquely than this is hard to decode."""
NODE_HALF_ANGLE = 0.05
"""A node on its stand hides a low tag within this many radians of it."""
TRUNK_M = 1.2
HEAD_M = 1.8
FOOT_REACH_M = 0.35
"""How far the feet reach from the point under the pelvis."""


def with_filming(rig: Rig, resolution: tuple[float, float] = (1920, 1080)) -> Rig:
    """Return the rig with a camera and tags added, where it has none."""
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
    return rig_from_options(data)


def replanned(rig: Rig, *, keep_camera: bool) -> Rig:
    """Return the rig with its camera and tags planned for the room as it is now.

    The camera keeps its lens and settings. Measured tags stay as they are, and so do those that
    still mark one place. The other tags' numbers are used again, since their sheets are printed.
    """
    if not (rig.room and rig.paths):
        raise XgaitError(f"Rig '{rig.name}' needs a 'room' and 'paths' for a camera. Add them.")
    if not rig.camera:
        return replanned(with_filming(rig), keep_camera=True)
    camera = rig.camera if keep_camera else _place_camera(rig, rig.room, rig.camera)
    old = rig.tags or TagSetup(size=TAG_SIZE_M, placed={0: Tag(near=(0, 0))})
    placed = {number: tag for number, tag in old.placed.items() if _still_holds(rig, tag)}
    marked = {name for tag in placed.values() for name in tag.marks}
    measured = [tag.position[:2] for tag in placed.values() if tag.position]
    wall_tags = [
        tag
        for tag in _wall_tags(rig, rig.room, camera, old.size)
        if all(math.dist(tag["near"][:2], other) > WALL_TAG_GAP_M for other in measured)
    ]
    numbers = (number for number in count() if number not in placed)
    for tag in [*wall_tags, *_marking_tags(rig, marked)]:
        placed[next(numbers)] = Tag.model_validate(tag)
    tags = old.model_copy(update={"placed": dict(sorted(placed.items()))})
    return rig_from_options(rig.model_dump(exclude_unset=True) | {"camera": camera, "tags": tags})


def _still_holds(rig: Rig, tag: Tag) -> bool:
    """Tell whether a tag is the user's own, or marks all that is in one place."""
    if not tag.marks:
        return tag.near is None
    return any(set(tag.marks) == set(t["marks"]) for t in _marking_tags(rig))


def aim_of(rig: Rig, camera: CameraSetup) -> np.ndarray:
    """Return the point (xyz) in the middle of the camera's picture."""
    target = camera.facing or walking_middle(rig)
    if len(target) == 2:
        return np.array([*target, AIM_HEIGHT_M], float)
    return np.array(target, float)


def in_picture(rig: Rig, camera: CameraSetup, points: np.ndarray, share: float = 1.0) -> np.ndarray:
    """Return which points (..., xyz) show, unobstructed, within a share of the picture's size."""
    position = in_space(camera.position)
    ahead = aim_of(rig, camera) - position
    right = np.cross(ahead, (0, 0, 1))
    axes = np.array([right, np.cross(ahead, right), ahead])
    local = (points - position) @ axes.T / np.linalg.norm(axes, axis=1).clip(1e-9)
    x, y, z = np.moveaxis(local, -1, 0)
    half_width = share * z * np.tan(np.radians(camera.field_of_view / 2))
    half_height = half_width * camera.resolution[1] / camera.resolution[0]
    framed = (np.abs(x) < half_width) & (np.abs(y) < half_height)
    return framed & ~is_obstructed(obstacles_of(rig.room), position, points)


def walker_in_picture(rig: Rig, camera: CameraSetup, points: np.ndarray) -> np.ndarray:
    """Return whether the feet and the trunk of someone at each point (point, xy) show."""
    feet = FOOT_REACH_M * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])
    body = np.vstack([feet, (0, 0, TRUNK_M)])
    shown = in_picture(rig, camera, at_height(points)[:, None] + body)
    return np.asarray(shown.all(1))


def _place_camera(rig: Rig, room: Room, lens: CameraSetup) -> CameraSetup:
    """Return the camera at the spot by a wall that sees most, preferring low and near ones."""
    points = thinned(path_points(rig), 150)
    feet = at_height(points)
    heads = at_height(points, HEAD_M)
    stands = [
        box_of(Furniture(name=name, corners=((x - 0.1, y - 0.1), (x + 0.1, y + 0.1)), height=1))
        for name, (_, (x, y, *_)) in _sensing_nodes(rig).items()
    ]
    obstacles = obstacles_of(room)
    spots, _ = along_walls(room, step=0.4, gap=0.3)
    options = []
    for spot, height in product(spots.round(2), CAMERA_HEIGHTS_M):
        in_the_way = [each for each in obstacles if each.height > height - 0.2]
        position = (*spot.tolist(), height)
        distances = np.hypot(*(points - spot).T)
        # In a small or furnished room no spot sees everything, so aim at what this one can.
        within = ~is_obstructed(obstacles, np.array(position), feet) & (distances > NEAREST_M)
        if within.any() and is_free(in_the_way, spot, 0.1) and is_free(stands, spot, 0.5):
            facing = _aim(position, points[within])
            camera = lens.model_copy(update={"position": position, "facing": facing})
            seen = walker_in_picture(rig, camera, points) & ~is_obstructed(
                stands, at_height(spot), feet
            )
            reach = distances.max() - HEAD_REWARD_M * in_picture(rig, camera, heads).mean()
            rank = (-seen.mean().round(2), height, reach)
            options.append((rank, camera))
    if not options:
        raise XgaitError(f"Rig '{rig.name}' has no free spot by a wall. Add its 'camera' by hand.")
    return min(options, key=lambda option: option[0])[1]


def _aim(position: tuple[float, ...], points: np.ndarray) -> tuple[float, ...]:
    """Return an aim midway between the outermost points, tilted down for the nearest feet."""
    height = position[2]
    offsets = (points - position[:2]) @ (1, 1j)  # as x + jy
    bearings = np.angle(offsets * np.conj(offsets.mean()))
    heading = np.exp(1j * (np.angle(offsets.mean()) + (bearings.min() + bearings.max()) / 2))
    nearest = max((offsets / heading).real.min() - FOOT_REACH_M, 0.3)
    tilt = np.arctan2(height, nearest) - np.radians(FEET_BELOW_AXIS_DEGREES)
    slope = np.tan(max(tilt, np.radians(MIN_TILT_DEGREES)))
    reach = min(np.abs(offsets).mean(), height / slope)
    aim = position + reach * np.array([heading.real, heading.imag, -slope])
    return tuple((aim.round(2) + 0.0).tolist())


def _wall_tags(
    rig: Rig, room: Room, camera: CameraSetup, size: float = TAG_SIZE_M
) -> list[dict[str, Any]]:
    """Return tags spread across the camera's view. They stay up, to reveal a bumped camera."""
    spots, normals = along_walls(room, step=0.2, gap=0.01)
    to_camera = np.array(camera.position[:2]) - spots
    head_on = (to_camera * normals).sum(1) > MIN_TAG_COSINE * np.hypot(*to_camera.T)
    bearings = _bearings(rig, camera, spots)
    nodes = np.array([spot.position[:2] for spot in _sensing_nodes(rig).values()])
    to_nearest_node = np.abs(bearings[:, None] - _bearings(rig, camera, nodes)).min(1)

    sheet = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size * 0.75
    along_wall = normals[:, None, ::-1] * (-1, 1)
    plan = spots[:, None] + sheet[:, :1] * along_wall
    usable = {}
    for height in WALL_TAG_HEIGHTS_M:
        corners = np.dstack([plan, np.broadcast_to(height + sheet[:, 1], plan.shape[:2])])
        usable[height] = head_on & in_picture(rig, camera, corners, share=0.92).all(1)
        if height <= TRUNK_M:
            usable[height] &= to_nearest_node >= NODE_HALF_ANGLE
    span = bearings[np.any(list(usable.values()), axis=0)]
    if not span.size:
        return []

    tags = []
    for index, wanted in enumerate(np.quantile(span, np.linspace(0, 1, WALL_TAGS))):
        # High and low tags alternate, unless the other height is 0.1 rad nearer the bearing.
        heights = np.roll(WALL_TAG_HEIGHTS_M, index)
        misses = [np.where(usable[h], np.abs(bearings - wanted), np.inf) for h in heights]
        costs = np.add(misses, [[0.0], [0.1]])
        row, best = np.unravel_index(costs.argmin(), costs.shape)
        if np.isfinite(costs[row, best]):
            usable[heights[row]] &= np.hypot(*(spots - spots[best]).T) > WALL_TAG_GAP_M
            tags.append({"near": (*spots[best].round(2).tolist(), float(heights[row]))})
    return tags


def _bearings(rig: Rig, camera: CameraSetup, points: np.ndarray) -> np.ndarray:
    """Return the angle in radians by which each point (point, xy) lies left of the camera's aim."""
    ahead = aim_of(rig, camera)[:2] - camera.position[:2]
    left = ahead[::-1] * (-1, 1)
    offsets = points - camera.position[:2]
    return np.arctan2(offsets @ left, offsets @ ahead)


def _marking_tags(rig: Rig, marked: Collection[str] = ()) -> list[dict[str, Any]]:
    """Return a tag for each node and each floor marker. Those in one place share a tag.

    :param marked: names that have a tag already.
    """
    nodes = _sensing_nodes(rig)
    upright: list[dict[str, Any]] = [{"marks": names} for names in _by_position(nodes)]
    flat = [{"mount": "floor", "marks": names} for names in _by_position(marker_spots(rig))]
    return [tag for tag in [*upright, *flat] if not set(tag["marks"]) & set(marked)]


def _sensing_nodes(rig: Rig) -> dict[str, Spot]:
    return {name: spot for name, spot in node_spots(rig).items() if name != "camera"}


def _by_position(spots: dict[str, Spot]) -> list[list[str]]:
    """Group the names of spots that have the same position."""
    groups: dict[tuple[float, ...], list[str]] = {}
    for name, spot in spots.items():
        groups.setdefault(spot.position, []).append(name)
    return list(groups.values())
