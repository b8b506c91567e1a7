"""Every problem of a rig file at once, each with its line."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from rigs.design.filming import walker_in_picture
from rigs.design.obstacles import ON_WALL_M, Obstacle, box_of, obstacles_of
from rigs.document import Document, Key, read_document
from rigs.errors import XgaitError, suggest
from rigs.geometry.links import in_space, path_gradients
from rigs.geometry.polyline import evenly
from rigs.geometry.spots import Spot, find_nodes
from rigs.loading import load_rig
from rigs.rig import Rig
from rigs.sections.nodes import Position
from rigs.sections.room import Furniture, Room, WalkPath, Wall

FARTHEST_M = 40.0
"""No link reaches this far from the middle of a rig, so such a figure is in another unit."""
HIGHEST_M = 15.0
TOGETHER_M = 0.1
HALF_BODY_M = 0.2
LEAST_SENSITIVITY = 0.12
"""Metres of path per metre walked in the worst direction. Below it, errors grow eightfold."""

_Complaints = Iterator[tuple[Key, str]]


@dataclass(frozen=True)
class Problems:
    errors: list[str]
    warnings: list[str]


def check_rig(file: Path) -> Problems:
    """Schema and geometry together: the geometry is checked on whatever parts are well formed."""
    if file.suffix.lower() == ".json":
        document = Document(file, load_rig(file).model_dump(mode="json", exclude_none=True), {})
    else:
        document = read_document(file)
    errors, rig = [], None
    try:
        rig = document.validate(Rig)
    except XgaitError as refusal:
        errors = str(refusal).splitlines()
    layout = _Layout(document.data)

    def located(complaints: _Complaints) -> list[str]:
        return [f"{document.locate(key)}: {message}" for key, message in complaints]

    errors += located(layout.errors())
    warnings = located(layout.warnings()) + (located(_unfilmed(rig)) if rig and not errors else [])
    return Problems(sorted(errors, key=lambda error: _line_of(error, file)), warnings)


def _unfilmed(rig: Rig) -> _Complaints:
    if not rig.camera:
        return
    for number, path in rig.paths.items():
        seen = walker_in_picture(rig, rig.camera, evenly(path.route(), 0.05))
        if percent := int(np.ceil(100 * np.mean(~seen))):
            yield (
                ("paths", number),
                f"the camera may miss the walker's feet or trunk on {percent}% of this path, "
                "which would then have no truth. Move it back, or widen its view.",
            )


def _line_of(message: str, file: Path) -> int:
    number = message.removeprefix(f"{file}:").partition(":")[0]
    return int(number) if number.isdecimal() else 0


def _entries(data: Any, *key: str) -> dict[Any, Any]:
    """What is under a key, by lower-case name or by index. Empty if it is malformed."""
    for part in key:
        data = _entries(data).get(part)
    if isinstance(data, dict):
        return {str(name).lower(): value for name, value in data.items()}
    return dict(enumerate(data)) if isinstance(data, list) else {}


def _valid(kind: Any, values: dict[Any, Any]) -> dict[Any, Any]:
    adapter, good = TypeAdapter(kind), {}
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
        places = {
            (*section, name, field): _entries(entry).get(field)
            for section in (("tags", "placed"), ("activities",))
            for name, entry in _entries(data, *section).items()
            for field in ("position", "near")
        }
        self.spots = [*self.nodes.values(), *map(Spot._make, _valid(Position, places).items())]
        lists = [("room", "furniture"), *(("layouts", name) for name in _entries(data, "layouts"))]
        self.furniture: dict[Key, Furniture] = _valid(
            Furniture, {(*key, i): v for key in lists for i, v in _entries(data, *key).items()}
        )
        shell = {k: v for k, v in _entries(data, "room").items() if k in ("outline", "height")}
        walls = list(_valid(Wall, _entries(data, "room", "walls")).values())
        self.room: Room | None = _valid(Room, {0: shell | {"walls": walls}}).get(0)
        self.oversized = dict(self._other_units())
        # A room in the wrong unit would only repeat that mistake for everything in it.
        usable = self.room if ("room", "outline") not in self.oversized else None
        self.obstacles = obstacles_of(usable) + [
            box_of(piece)
            for key, piece in self.furniture.items()
            if key[0] == "room" and key not in self.oversized
        ]
        self.routes = {
            number: evenly(path.route(), 0.05)
            for number, path in self.paths.items()
            if ("paths", number, "points") not in self.oversized
        }

    def errors(self) -> _Complaints:
        yield from self.oversized.items()
        for key, position in self.spots:
            if key not in self.oversized and (problem := self._misplaced(position)):
                yield key, f"{list(position)} is {problem}."
        for number, route in self.routes.items():
            for obstacle in self.obstacles:
                if (blocked := _blocked(obstacle, route)).any():
                    way = "leaves the room" if obstacle.kind == "outline" else None
                    yield (
                        ("paths", number),
                        f"the path {way or f'runs through {obstacle.name}'} at "
                        f"{_point(route[blocked][0])}. Move one of them.",
                    )
        yield from self._unknown_marks()

    def warnings(self) -> _Complaints:
        for (first, a), (second, b) in combinations(self.nodes.items(), 2):
            if np.hypot(*np.subtract(a.position[:2], b.position[:2])) < TOGETHER_M:
                yield b.key, f"{second} stands with {first}. {_cost_of_sharing(first, second)}"
        for number, route in self.routes.items():
            for name, spot in self.nodes.items():
                gap = np.hypot(*(route - spot.position[:2]).T).min()
                if gap < HALF_BODY_M and in_space(spot.position)[2] < 2:
                    yield ("paths", number), f"the walker passes {gap:.2f} m from {name}."
            for obstacle in self.obstacles:
                gap = obstacle.distance(route).min()
                if gap < HALF_BODY_M and not _blocked(obstacle, route).any():
                    yield ("paths", number), f"the walker passes {gap:.2f} m from {obstacle.name}."
        if not self.oversized:
            yield from self._unresolved()

    def _other_units(self) -> _Complaints:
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
        point, height = np.array(position[:2]), (*position, None)[2]
        if height is not None and height < 0:
            return "below the floor. Heights count upwards from it"
        if height is not None and self.room and height > self.room.height:
            return f"above the ceiling at {self.room.height:g} m. Lower it or raise room.height"
        for obstacle in self.obstacles:
            depth, inside = float(obstacle.distance(point)), obstacle.encloses(point)
            if obstacle.kind == "outline" and not inside and depth > ON_WALL_M:
                return f"{depth:.2f} m outside the room. Move it or correct room.outline"
            under_top = height is not None and height < obstacle.height - ON_WALL_M
            if obstacle.kind == "furniture" and inside and depth > ON_WALL_M and under_top:
                return f"inside {obstacle.name}. Move it, or raise it to {obstacle.height:g} m"
        return None

    def _unknown_marks(self) -> _Complaints:
        ends = [f"paths/{n}/{e}" for n in _entries(self.data, "paths") for e in ("start", "end")]
        known = self.node_names + ends
        taken: dict[str, str] = {}
        for number, tag in _entries(self.data, "tags", "placed").items():
            marks = _entries(tag).get("marks")
            for name in [marks] if isinstance(marks, str) else _entries(marks).values():
                key, name = ("tags", "placed", number, "marks"), str(name).lower()
                if name not in known:
                    yield key, f"there is no '{name}'. {suggest(name, known)}"
                elif taken.setdefault(name, number) != number:
                    yield key, f"tag {taken[name]} marks {name} already. Keep one of them."

    def _unresolved(self) -> _Complaints:
        links: dict[str, list[np.ndarray]] = {}
        for name, spot in self.nodes.items():
            modality = name.partition("/")[0]
            if (source := self.nodes.get(f"{modality}/tx")) and source is not spot:
                ends = np.array([in_space(source.position), in_space(spot.position)])
                links.setdefault(modality, []).append(ends)
        every = [ends for each in links.values() for ends in each]
        if self.routes and len(every) < 2:
            yield ("paths",), "tracking needs two links or more, so walks are only recorded."
            return
        groups = {"the links": every}
        groups |= {f"the {m} links alone": e for m, e in links.items() if 1 < len(e) < len(every)}
        for number, route in self.routes.items():
            reported = np.zeros(len(route), bool)
            for label, group in groups.items():
                gradients = path_gradients(route, np.array(group))
                weak = np.linalg.svd(gradients, compute_uv=False)[:, 1] < LEAST_SENSITIVITY
                edges = np.flatnonzero(np.diff(np.r_[False, weak & ~reported, False]))
                stretches = [
                    f"from {_point(route[first])} to {_point(route[last - 1])}"
                    for first, last in edges.reshape(-1, 2)
                    if last - first > 4
                ]
                if stretches:
                    yield (
                        ("paths", number),
                        f"{label} cannot resolve 2-D velocity {' and '.join(stretches)}. "
                        "'xgait rig suggest' finds better places for the nodes.",
                    )
                reported |= weak & (group is every)


def _blocked(obstacle: Obstacle, route: np.ndarray) -> np.ndarray:
    if obstacle.kind == "walls":
        return obstacle.distance(route) <= 0.03
    return obstacle.encloses(route) != (obstacle.kind == "outline")


def _cost_of_sharing(first: str, second: str) -> str:
    if first.partition("/")[0] != second.partition("/")[0]:
        return "Both see the walker from one direction; apart, they would tell more."
    if "tx" in (first.partition("/")[2], second.partition("/")[2]):
        return "The link has no baseline, and the direct wave may drown the echo."
    return "Their links measure the same thing. Move one."


def _in_centimetres(value: float) -> str:
    return f"{value:g} looks like centimetres. Lengths are in metres: {value / 100:g}."


def _point(point: np.ndarray) -> str:
    return f"({point[0]:.1f}, {point[1]:.1f})"
