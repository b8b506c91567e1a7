"""Finds tags that could not be put up, or seen, where a rig says that they go."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from rigs.design.filming import in_picture
from rigs.design.obstacles import ON_WALL_M, Obstacle, obstacles_of
from rigs.document import Key
from rigs.geometry.links import at_height, in_space
from rigs.geometry.polyline import evenly, thinned
from rigs.geometry.spots import tag_spots, walking_middle
from rigs.rig import Rig

# These are chosen.
SAME_SPOT_M = 0.05
"""Tags that mark things are put up in turn if need be, so only the same place is refused."""
COVERING_M = 1.5
"""Furniture this near a tag that it hides from the camera is taken to stand in front of it."""
EYE_HEIGHT_M = 1.6
VIEWPOINTS = 40

Complaints = Iterator[tuple[Key, str]]


def crowded_tags(rig: Rig) -> Complaints:
    """Report each tag whose sheet would cover another's."""
    if not (tags := rig.tags):
        return
    for (first, a), (second, b) in combinations(_places(rig).items(), 2):
        one, other = tags.placed[first], tags.placed[second]
        least = (tags.side(first) + tags.side(second)) / 2
        if one.marks or other.marks:
            least = SAME_SPOT_M
        is_set_apart = len(a) != len(b) or one.offset != other.offset
        if not is_set_apart and (gap := math.dist(a, b)) < least:
            remedy = "Move one, or give them different heights."
            if one.marks and other.marks:
                remedy = "Let one tag mark both."
            yield _key(second), f"tag {first} is on the same spot, {gap:.2f} m away. {remedy}"


def covered_tags(rig: Rig) -> Complaints:
    """Report each tag that stands behind or under a piece of furniture."""
    obstacles = obstacles_of(rig.room)
    furniture = [each for each in obstacles if each.kind == "furniture"]
    walls = [each for each in obstacles if each.kind != "furniture"]
    for number, place in _fixed_tags(rig).items():
        is_on_wall = any(wall.distance(place[:2]) <= ON_WALL_M for wall in walls)
        for piece in furniture:
            if _covers(rig, piece, place, is_on_wall):
                where = "under" if place[2] == 0 else "behind"
                yield (
                    _key(number),
                    f"the tag is {where} {piece.name}, which is {piece.height:g} m high. Move or "
                    "raise it, or let 'xgait rig replan' place the tags again.",
                )
                break


def unfilmed_tags(rig: Rig) -> Complaints:
    """Report each tag that would be in the camera's picture but for something in between."""
    for number, place in _fixed_tags(rig).items():
        for obstacle in obstacles_of(rig.room):
            if _hides_from_camera(rig, obstacle, place):
                yield _key(number), f"{obstacle.name} hides the tag from the camera."
                break


def _covers(rig: Rig, piece: Obstacle, place: np.ndarray, is_on_wall: bool) -> bool:
    distance = piece.distance(place[:2])
    if place[2] >= piece.height - ON_WALL_M or distance > COVERING_M:
        return False
    if distance <= ON_WALL_M:
        # A tag may be stuck on the furniture's own side, unless that is against a wall.
        return is_on_wall
    if piece.encloses(place[:2]):
        return place[2] == 0  # The check of positions reports a tag that has a height.
    return _hides_from_camera(rig, piece, place) or not _is_seen(rig, piece, place)


def _is_seen(rig: Rig, piece: Obstacle, place: np.ndarray) -> bool:
    """Tell whether someone on the paths, or the camera, can see a place past the furniture."""
    routes = [evenly(path.route(), 0.5) for path in rig.paths.values()]
    floor = np.concatenate([*routes, [walking_middle(rig)]])
    eyes = at_height(thinned(floor, VIEWPOINTS), EYE_HEIGHT_M)
    if rig.camera:
        eyes = np.vstack([eyes, in_space(rig.camera.position)])
    return not piece.cuts(eyes, place).all()


def _hides_from_camera(rig: Rig, obstacle: Obstacle, place: np.ndarray) -> bool:
    if not rig.camera:
        return False
    camera = in_space(rig.camera.position)
    # The line stops short, so that what the tag is stuck on does not count.
    end = place + ON_WALL_M * (camera - place) / max(math.dist(camera, place), ON_WALL_M)
    is_framed = in_picture(rig.model_copy(update={"room": None}), rig.camera, place)
    return bool(is_framed and obstacle.cuts(camera, end))


def _places(rig: Rig) -> dict[int, tuple[float, ...]]:
    """Return each tag's place, with the height of one that lies on the floor."""
    placed = rig.tags.placed if rig.tags else {}
    return {
        number: (*place[:2], 0.0) if placed[number].mount == "floor" and len(place) == 2 else place
        for number, place in tag_spots(rig).items()
    }


def _fixed_tags(rig: Rig) -> dict[int, np.ndarray]:
    """Return the place (xyz) of each tag that marks nothing and whose height is known."""
    placed = rig.tags.placed if rig.tags else {}
    return {
        number: np.array(place)
        for number, place in _places(rig).items()
        if len(place) == 3 and not placed[number].marks
    }


def _key(number: int) -> Key:
    return ("tags", "placed", number)
