"""The room as the camera sees it: floor, walls, furniture, nodes on stands, and tags."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from calibration.camera import Camera
from calibration.survey.apriltags import tag_pattern
from calibration.survey.poses import Pose
from rigs import Rig, in_space
from rigs.geometry.spots import node_spots, tag_spots, walking_middle
from sim.film.canvas import Canvas, Panel, plain
from sim.film.optics import vignetted
from sim.physics.surroundings import RoomSurfaces
from sim.seeds import generator
from sim.walker.body import UP

# The reflectances, which are BGR where there are three, and the sizes are chosen.
PAPER = 0.8
INK = 0.025
TILE_M = 0.6
HANGING_ERROR_DEGREES = 1.0

FLOOR = (0.2, 0.23, 0.25)
FINISHES = {
    "concrete": (0.36, 0.36, 0.35),
    "plaster": (0.52, 0.56, 0.57),
    "glass": (0.55, 0.48, 0.4),
    "wood": (0.09, 0.18, 0.3),
    "metal": (0.24, 0.22, 0.2),
    "fabric": (0.17, 0.09, 0.06),
}


def render_room(rig: Rig, camera: Camera, *, layout: str | None = None, surveying: bool) -> Canvas:
    """Draw the room without people.

    :param surveying: whether the tags on the nodes and on the floor are still out.
    """
    room = RoomSurfaces(rig, layout)
    canvas = Canvas(camera)
    for panel in (*_building(room), *_stands(rig), *_tag_sheets(rig, surveying)):
        canvas.draw(panel)
    canvas.scene = vignetted(canvas.scene, camera)
    return canvas


def tag_poses(rig: Rig) -> dict[int, Pose]:
    """Return the tags' true poses: at their places in the rig, and hung a little crooked."""
    if not rig.tags:
        return {}
    room = RoomSurfaces(rig, None)
    poses = {}
    for number, spot in tag_spots(rig).items():
        tag = rig.tags.placed[number]
        rng = generator("tag", number)
        wall = _wall_behind(room, np.array(spot[:2]))
        towards = np.r_[(tag.facing or walking_middle(rig)) - np.array(spot[:2]), 0] + 1e-9
        if wall is not None and not tag.facing and not tag.marks:
            towards = np.r_[wall, 0] * np.sign(wall @ towards[:2])
        towards /= np.linalg.norm(towards)
        crooked = rng.normal(0, HANGING_ERROR_DEGREES, 3)
        if tag.mount == "floor":
            axes = (np.cross(towards, UP), towards, UP)
            centre = np.array(spot) if len(spot) == 3 else np.array([*spot, 0.0])
            crooked[:2] = 0
        else:
            axes = (np.cross(UP, towards), UP, towards)
            centre = in_space(spot)
        rotation = np.column_stack(axes) @ Rotation.from_rotvec(crooked, degrees=True).as_matrix()
        if tag.marks:  # the spot is that of what it marks
            centre = centre - rotation @ tag.offset
        poses[number] = Pose(rotation, centre)
    return poses


def printed_panel(pose: Pose, white: np.ndarray, cell_m: float) -> Panel:
    """Return paper centred on a pose. `white` is (row, column), True where there is no ink."""
    right, up, out = pose.rotation.T
    across = right * white.shape[1] * cell_m
    down = -up * white.shape[0] * cell_m
    texture = np.repeat(INK + (PAPER - INK) * white[..., None], 3, 2).astype(np.float32)
    corner = pose.position - (across + down) / 2 + 0.0002 * out
    return Panel(corner, across, down, texture, printed=True)


def _wall_behind(room: RoomSurfaces, point: np.ndarray) -> np.ndarray | None:
    """Return the normal of the wall that a point (xy) touches, or None."""
    slabs = room.slabs
    offsets = point - slabs.centres
    beside = np.abs((offsets * slabs.axes).sum(1)) < slabs.half_sizes[:, 0]
    gaps = np.where(beside, np.abs((offsets * slabs.normals).sum(1)), np.inf)[: room.walls]
    return slabs.normals[gaps.argmin()] if gaps.min() < 0.1 else None


def _tag_sheets(rig: Rig, surveying: bool) -> Iterator[Panel]:
    for number, pose in tag_poses(rig).items():
        if rig.tags and (surveying or not rig.tags.placed[number].marks):
            cells, across = tag_pattern(rig.tags.family, number)
            yield printed_panel(pose, cells, rig.tags.side(number) / across)


def _building(room: RoomSurfaces) -> Iterator[Panel]:
    """Yield the floor, the walls and the furniture."""
    slabs = room.slabs
    reach = np.abs(slabs.axes[: room.walls]) * slabs.half_sizes[: room.walls, :1]
    low = (slabs.centres[: room.walls] - reach).min(0)
    high = (slabs.centres[: room.walls] + reach).max(0)
    width, depth = high - low
    floor = _mottled(FLOOR, width, depth, "floor", joints=True)
    yield Panel(np.r_[low, 0], np.array([width, 0, 0]), np.array([0, depth, 0]), floor)
    for i, material in enumerate(slabs.materials):
        half_length, half_thickness = slabs.half_sizes[i]
        along = np.r_[slabs.axes[i], 0] * 2 * half_length
        deep = np.r_[slabs.normals[i], 0] * 2 * half_thickness
        top = np.r_[slabs.centres[i], slabs.heights[i]] - (along + deep) / 2
        if i < room.walls:
            wall = _mottled(FINISHES[material], float(np.hypot(*along[:2])), room.height, i)
            wall[-round(0.08 / room.height * len(wall)) :] *= 0.35  # the skirting board
            shade = np.float32(0.85 + 0.15 * abs(slabs.axes[i, 0]))
            yield Panel(top, along, -UP * room.height, wall * shade)
        else:
            yield from _box(top, along, deep, slabs.heights[i], FINISHES[material])


def _stands(rig: Rig) -> Iterator[Panel]:
    """Yield a small case on a pole for each node, just behind where its tag would be."""
    for name, spot in node_spots(rig).items():
        if name != "camera":
            place = in_space(spot.position)
            back = np.r_[place[:2] - walking_middle(rig), 0] + 1e-9
            back /= np.linalg.norm(back)
            side = np.cross(back, UP)
            case = place + 0.02 * back - 0.08 * side + 0.05 * UP
            yield from _box(case, 0.16 * side, 0.12 * back, 0.1, (0.03, 0.03, 0.03))
            pole = place + 0.07 * back - 0.012 * side
            yield from _box(pole, 0.024 * side, 0.024 * back, place[2], (0.06, 0.06, 0.06))


def _box(
    top: np.ndarray, along: np.ndarray, deep: np.ndarray, height: float, colour: tuple[float, ...]
) -> Iterator[Panel]:
    """Yield a box's top and four sides, given a corner of the top and the top's two edges."""
    yield Panel(top, along, deep, plain(colour) * 1.2)
    for shade, edge, opposite in ((0.9, along, deep), (0.7, deep, along)):
        yield Panel(top, edge, -UP * height, plain(colour) * shade)
        yield Panel(top + opposite, edge, -UP * height, plain(colour) * shade)


def _mottled(
    colour: tuple[float, ...], width: float, depth: float, key: object, *, joints: bool = False
) -> np.ndarray:
    """Return a texture with patches at two scales, and for a floor the joints between tiles."""
    cell = max(0.015, max(width, depth) / 1000)
    size = (int(width / cell) + 2, int(depth / cell) + 2)
    rng = generator("surface", key)
    shade = np.ones(size[::-1], np.float32)
    for patch_m, strength in ((0.8, 0.06), (0.06, 0.07 if joints else 0.015)):
        coarse = rng.standard_normal(
            (int(depth / patch_m) + 2, int(width / patch_m) + 2), np.float32
        )
        shade += strength * cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    if joints:
        shade[:: round(TILE_M / cell)] *= 0.7
        shade[:, :: round(TILE_M / cell)] *= 0.7
    return shade[..., None] * np.array(colour, np.float32)
