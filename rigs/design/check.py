"""Finds every problem of a rig file in one pass, and gives each its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from rigs.design.filming import walker_in_picture
from rigs.design.obstacles import ON_WALL_M, Obstacle, box_of, crosses_itself, obstacles_of
from rigs.design.tag_check import covered_tags, crowded_tags, unfilmed_tags
from rigs.document import Document, Key
from rigs.errors import XgaitError, suggest
from rigs.geometry.links import in_space, path_gradients
from rigs.geometry.polyline import evenly
from rigs.geometry.spots import Spot, find_nodes
from rigs.loading import load_rig, read_rig_document
from rigs.rig import Rig
from rigs.sections.nodes import Position
from rigs.sections.room import Furniture, Room, WalkPath, Wall

# These limits are chosen.
FARTHEST_M = 40.0
"""No link reaches this far from the middle of a rig, so such a figure is in another unit."""
HIGHEST_M = 15.0
"""A greater height is taken to be in another unit."""
TOGETHER_M = 0.1
"""Nodes that are nearer each other than this count as standing in one place."""
HALF_BODY_M = 0.2
OVERHEAD_M = 2.0
"""The walker passes under a node that is this high."""
ROUTE_STEP_M = 0.05
HALF_WALL_M = 0.03
"""Over half of `ROUTE_STEP_M`, so that a route cannot cross a partition between two points."""
LEAST_SENSITIVITY = 0.12
"""Metres of path per metre walked in the worst direction. Below it, errors grow eightfold."""
MIN_WEAK_POINTS = 5
"""A stretch of route with fewer points is too short to warn about."""

_NUMBERED_PORT = re.compile(r"/dev/tty(USB|ACM)\d+")

_Complaints = Iterator[tuple[Key, str]]


@dataclass(frozen=True)
class RigProblems:
    """The messages from checking a rig. Each names its file, line and key."""

    errors: list[str]
    warnings: list[str]


def check_rig(file: Path) -> RigProblems:
    """Check the schema, and the geometry of whatever parts of the file are well formed."""
    if file.suffix.lower() == ".json":
        document = Document(file, load_rig(file).model_dump(mode="json", exclude_none=True), {})
    else:
        document = read_rig_document(file)
    errors = []
    rig = None
    try:
        rig = document.validate(Rig)
    except XgaitError as refusal:
        errors = str(refusal).splitlines()
    layout = _Layout(document.data)

    def located(complaints: _Complaints) -> list[str]:
        return [f"{document.locate(key)}: {message}" for key, message in complaints]

    errors += located(layout.errors())
    warnings = located(layout.warnings())
    if rig:
        errors += located(crowded_tags(rig))
        warnings += located(_swappable_ports(rig))
    if rig and not layout.oversized:
        errors += located(covered_tags(rig))
    if rig and not errors:
        warnings += located(_unfilmed(rig))
        warnings += located(unfilmed_tags(rig))
    return RigProblems(sorted(errors, key=lambda error: _line_of(error, file)), warnings)


def _unfilmed(rig: Rig) -> _Complaints:
    """Report the paths on which the camera does not see the whole walker."""
    if not rig.camera:
        return
    for number, path in rig.paths.items():
        seen = walker_in_picture(rig, rig.camera, evenly(path.route(), ROUTE_STEP_M))
        if percent := int(np.ceil(100 * np.mean(~seen))):
            yield (
                ("paths", number),
                f"the camera may miss the walker's feet or trunk on {percent}% of this path, "
                "which would then have no truth. Move it back, or widen its view.",
            )


def _swappable_ports(rig: Rig) -> _Complaints:
    """Report the boards that would trade names, unnoticed, when plugged in in another order."""
    numbered: dict[str | None, list[str]] = {}
    for name, node in (rig.wifi.receivers if rig.wifi else {}).items():
        if _NUMBERED_PORT.fullmatch(node.serial_port or ""):
            numbered.setdefault(node.host, []).append(name)
    for names in numbered.values():
        if len(names) > 1:
            yield (
                ("wifi", "receivers", names[0], "serial_port"),
                f"{' and '.join(names)} swap ports if they are plugged in in another order, and "
                "their tracks would be wrong. Name each by its entry in /dev/serial/by-path/.",
            )


def _line_of(message: str, file: Path) -> int:
    number = message.removeprefix(f"{file}:").partition(":")[0]
    return int(number) if number.isdecimal() else 0


def _entries(data: Any, *key: str) -> dict[Any, Any]:
    """Return the entries under a key by lower-case name or index, or none if it is malformed."""
    for part in key:
        data = _entries(data).get(part)
    if isinstance(data, dict):
        return {str(name).lower(): value for name, value in data.items()}
    return dict(enumerate(data)) if isinstance(data, list) else {}


def _valid(kind: Any, values: dict[Any, Any]) -> dict[Any, Any]:
    """Return the values that are valid for a type, each converted to it."""
    adapter = TypeAdapter(kind)
    good = {}
    for name, value in values.items():
        try:
            good[name] = adapter.validate_python(value)
        except ValidationError:
            continue  # the schema has reported it
    return good


class _Layout:
    """The well-formed geometry of a rig that may be invalid as a whole."""

    def __init__(self, data: Any) -> None:
        self.data = data
        found = {(name, key): value for name, key, value in find_nodes(data)}
        self.nodes = {name: Spot(key, at) for (name, key), at in _valid(Position, found).items()}
        self.node_names = [name for name, _ in found]
        self.paths: dict[Any, WalkPath] = _valid(WalkPath, _entries(data, "paths"))
        self.spots = [*self.nodes.values(), *_tag_and_activity_spots(data)]
        self.furniture = _valid_furniture(data)
        self.room = _unfurnished_room(data)
        self.oversized = dict(self._other_units())
        # A room in the wrong unit would only repeat that mistake for everything in it.
        usable = self.room if ("room", "outline") not in self.oversized else None
        self.obstacles = obstacles_of(usable) + [
            box_of(piece)
            for key, piece in self.furniture.items()
            if key[0] == "room" and key not in self.oversized
        ]
        self.routes = {
            number: evenly(path.route(), ROUTE_STEP_M)
            for number, path in self.paths.items()
            if ("paths", number, "points") not in self.oversized
        }

    def errors(self) -> _Complaints:
        """Report what is impossible, such as a node outside the room."""
        yield from self.oversized.items()
        if self.room and crosses_itself(self.room.outline):
            yield ("room", "outline"), "its walls cross. List the corners in order round the room."
            return  # Such a room has no inside.
        for key, position in self.spots:
            if key not in self.oversized and (problem := self._misplaced(position)):
                yield key, f"{list(position)} is {problem}."
        for number, route in self.routes.items():
            for obstacle in self.obstacles:
                blocked = _blocked(obstacle, route)
                if not blocked.any():
                    continue
                if obstacle.kind == "outline":
                    fault = "leaves the room"
                else:
                    fault = f"runs through {obstacle.name}"
                where = _point(route[blocked][0])
                yield ("paths", number), f"the path {fault} at {where}. Move one of them."
        yield from self._unknown_marks()

    def warnings(self) -> _Complaints:
        """Report what is possible but would measure badly."""
        for (first, a), (second, b) in combinations(self.nodes.items(), 2):
            if np.hypot(*np.subtract(a.position[:2], b.position[:2])) < TOGETHER_M:
                yield b.key, f"{second} stands with {first}. {_cost_of_sharing(first, second)}"
        for number, route in self.routes.items():
            for name, spot in self.nodes.items():
                gap = np.hypot(*(route - spot.position[:2]).T).min()
                if gap < HALF_BODY_M and in_space(spot.position)[2] < OVERHEAD_M:
                    yield ("paths", number), f"the walker passes {gap:.2f} m from {name}."
            for obstacle in self.obstacles:
                gap = obstacle.distance(route).min()
                if gap < HALF_BODY_M and not _blocked(obstacle, route).any():
                    yield ("paths", number), f"the walker passes {gap:.2f} m from {obstacle.name}."
        if not self.oversized:
            yield from self._unresolved()

    def _other_units(self) -> _Complaints:
        """Report the lengths that are too large to be metres."""
        shapes: dict[Key, Any] = {key: [position] for key, position in self.spots}
        shapes |= {("paths", n, "points"): path.points for n, path in self.paths.items()}
        shapes |= {
            key: [(*corner, piece.height) for corner in piece.corners]
            for key, piece in self.furniture.items()
        }
        if self.room:
            shapes["room", "outline"] = self.room.outline
            if (height := self.room.height) > HIGHEST_M:
                yield ("room", "height"), _in_centimetres(height)
        if not shapes:
            return
        middle = np.median([np.mean(points, axis=0)[:2] for points in shapes.values()], axis=0)
        for key, points in shapes.items():
            values = np.array(points)
            far = np.hypot(*(values[:, :2] - middle).T).max() > FARTHEST_M
            if far or (values[:, 2:] > HIGHEST_M).any():
                yield key, _in_centimetres(values.flat[np.abs(values).argmax()])

    def _misplaced(self, position: tuple[float, ...]) -> str | None:
        """Return what is wrong with a position in this room, or None."""
        point = np.array(position[:2])
        height = position[2] if len(position) == 3 else None
        if height is not None and height < 0:
            return "below the floor. Heights count upwards from it"
        if height is not None and self.room and height > self.room.height:
            return f"above the ceiling at {self.room.height:g} m. Lower it or raise room.height"
        for obstacle in self.obstacles:
            depth = float(obstacle.distance(point))
            inside = obstacle.encloses(point)
            if obstacle.kind == "outline" and not inside and depth > ON_WALL_M:
                return f"{depth:.2f} m outside the room. Move it or correct room.outline"
            under_top = height is not None and height < obstacle.height - ON_WALL_M
            if obstacle.kind == "furniture" and inside and depth > ON_WALL_M and under_top:
                return f"inside {obstacle.name}. Move it, or raise it to {obstacle.height:g} m"
        return None

    def _unknown_marks(self) -> _Complaints:
        """Report the tags that mark nothing, or that mark what another tag does."""
        ends = [f"paths/{n}/{e}" for n in _entries(self.data, "paths") for e in ("start", "end")]
        known = self.node_names + ends
        taken: dict[str, str] = {}
        for number, tag in _entries(self.data, "tags", "placed").items():
            marks = _entries(tag).get("marks")
            names = [marks] if isinstance(marks, str) else _entries(marks).values()
            key = ("tags", "placed", number, "marks")
            for name in (str(each).lower() for each in names):
                if name not in known:
                    yield key, f"there is no '{name}'. {suggest(name, known)}"
                elif taken.setdefault(name, number) != number:
                    yield key, f"tag {taken[name]} marks {name} already. Keep one of them."

    def _unresolved(self) -> _Complaints:
        """Report the stretches of path on which the links cannot resolve 2-D velocity."""
        links: dict[str, list[np.ndarray]] = {}
        for name, spot in self.nodes.items():
            modality = name.partition("/")[0]
            transmitter = self.nodes.get(f"{modality}/tx")
            if transmitter and transmitter is not spot:
                ends = np.array([in_space(transmitter.position), in_space(spot.position)])
                links.setdefault(modality, []).append(ends)
        every = [ends for each in links.values() for ends in each]
        if self.routes and len(every) < 2:
            yield ("paths",), "tracking needs two links or more, so walks are only recorded."
            return
        groups = {"the links": every}
        for modality, group in links.items():
            if 1 < len(group) < len(every):
                groups[f"the {modality} links alone"] = group
        for number, route in self.routes.items():
            reported = np.zeros(len(route), bool)
            for label, group in groups.items():
                gradients = path_gradients(route, np.array(group))
                weak = np.linalg.svd(gradients, compute_uv=False)[:, 1] < LEAST_SENSITIVITY
                edges = np.flatnonzero(np.diff(np.r_[False, weak & ~reported, False]))
                stretches = [
                    f"from {_point(route[first])} to {_point(route[last - 1])}"
                    for first, last in edges.reshape(-1, 2)
                    if last - first >= MIN_WEAK_POINTS
                ]
                if stretches:
                    yield (
                        ("paths", number),
                        f"{label} cannot resolve 2-D velocity {' and '.join(stretches)}. "
                        "'xgait rig suggest' finds better places for the nodes.",
                    )
                if group is every:  # where all links fail, those of one modality do too
                    reported = weak


def _tag_and_activity_spots(data: Any) -> list[Spot]:
    places = {
        (*section, name, field): _entries(entry).get(field)
        for section in (("tags", "placed"), ("activities",))
        for name, entry in _entries(data, *section).items()
        for field in ("position", "near")
    }
    return [Spot(key, position) for key, position in _valid(Position, places).items()]


def _valid_furniture(data: Any) -> dict[Key, Furniture]:
    """Return the well-formed furniture of the room and of every layout, by key."""
    lists = [("room", "furniture"), *(("layouts", name) for name in _entries(data, "layouts"))]
    pieces = {
        (*key, index): piece for key in lists for index, piece in _entries(data, *key).items()
    }
    return _valid(Furniture, pieces)


def _unfurnished_room(data: Any) -> Room | None:
    """Return the room with its well-formed partitions, or None if its outline is malformed."""
    given = _entries(data, "room")
    room = {key: given[key] for key in ("outline", "height") if key in given}
    room["walls"] = list(_valid(Wall, _entries(data, "room", "walls")).values())
    return _valid(Room, {"room": room}).get("room")


def _blocked(obstacle: Obstacle, route: np.ndarray) -> np.ndarray:
    """Return which points of a route (point, xy) the obstacle makes impassable."""
    if obstacle.kind == "walls":
        return obstacle.distance(route) <= HALF_WALL_M
    return ~obstacle.allows(route)


def _cost_of_sharing(first: str, second: str) -> str:
    """Return what is lost when two named nodes stand in one place."""
    if first.partition("/")[0] != second.partition("/")[0]:
        return "Both see the walker from one direction; apart, they would tell more."
    if "tx" in (first.partition("/")[2], second.partition("/")[2]):
        return "The link has no baseline, and the direct wave may drown the echo."
    return "Their links measure the same thing. Move one."


def _in_centimetres(value: float) -> str:
    return f"{value:g} looks like centimetres. Lengths are in metres: {value / 100:g}."


def _point(point: np.ndarray) -> str:
    return f"({point[0]:.1f}, {point[1]:.1f})"
