"""A rig's room as surfaces and obstacles, and what their materials do to each kind of wave."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rigs import Rig, XgaitError, in_space
from rigs.geometry.links import SPEED_OF_LIGHT
from rigs.sections.room import Furniture, Room

MAX_SLABS = 200
MARGIN_M = 1.5
"""A rig without a room gets plaster walls this far outside its nodes and paths."""


@dataclass(frozen=True)
class Medium:
    """One kind of wave at one carrier. Coefficients are of amplitude."""

    wavelength: float
    speed: float
    reflection: dict[str, float]
    transmission: dict[str, float]
    body_reflection: float
    trunk_gain: float
    """A chest or back is flatter than an ellipsoid, unless the wave feels the folds of clothes."""
    absorption_db_per_m: float = 0.0

    @property
    def is_sound(self) -> bool:
        return self.speed != SPEED_OF_LIGHT


def radio_waves(wavelength: float) -> Medium:
    """Materials lose more, in decibels, as the frequency rises from 5.3 GHz."""
    reflection = {"concrete": 0.7, "plaster": 0.6, "glass": 0.8, "wood": 0.45, "fabric": 0.3}
    through = {"concrete": 0.15, "plaster": 0.6, "glass": 0.7, "wood": 0.45, "fabric": 0.55}
    exponent = (0.0564 / wavelength) ** 0.7
    through = {material: share**exponent for material, share in through.items()}
    reflection["metal"], through["metal"] = 0.95, 0.02
    return Medium(
        wavelength, SPEED_OF_LIGHT, reflection, through, body_reflection=0.7, trunk_gain=1.8
    )


def sound_waves(wavelength: float, speed: float) -> Medium:
    """Near 19 kHz nothing solid lets sound through, and air takes about half a decibel a metre."""
    reflection = {"concrete": 0.9, "plaster": 0.8, "glass": 0.95, "wood": 0.8, "metal": 0.95}
    through = dict.fromkeys(reflection, 0.01) | {"fabric": 0.03}
    absorption = 0.48 * (speed / wavelength / 19_000) ** 1.8
    return Medium(wavelength, speed, reflection | {"fabric": 0.3}, through, 0.4, 1.1, absorption)


@dataclass(frozen=True)
class Slabs:
    """Upright boxes that stand on the floor at any angle. A wall is one with no thickness."""

    centres: np.ndarray
    """(slab, xy)."""
    axes: np.ndarray
    """(slab, xy): unit vectors along the first half size."""
    half_sizes: np.ndarray
    heights: np.ndarray
    materials: tuple[str, ...]

    @property
    def normals(self) -> np.ndarray:
        return self.axes[:, ::-1] * (-1, 1)

    def coefficients(self, table: dict[str, float]) -> np.ndarray:
        return np.array([table[material] for material in self.materials])


class RoomSurfaces:
    """The room in one furniture layout. Slabs are the outer walls, partitions, then furniture."""

    def __init__(self, rig: Rig, layout: str | None) -> None:
        room = rig.room or _room_around(rig)
        self.height, self.layout = room.height, layout
        sides = [(*side, room.material) for side in pairwise([*room.outline, room.outline[0]])]
        sides = [side for side in sides if side[0] != side[1]]
        self.outer_walls = len(sides)
        for wall in room.walls:
            sides += [(a, b, wall.material) for a, b in pairwise(wall.points) if a != b]
        self.walls = len(sides)
        layouts = {name.lower(): furniture for name, furniture in rig.layouts.items()}
        furniture = layouts.get(str(layout).lower(), room.furniture)
        rows = [_wall(*side, room.height) for side in sides] + [_box(box) for box in furniture]
        if len(rows) > MAX_SLABS:
            raise XgaitError(
                f"Rig '{rig.name}' has {len(rows)} walls and pieces of furniture, and the "
                f"simulator takes {MAX_SLABS}. Merge the small ones."
            )
        centres, axes, sizes, heights, materials = zip(*rows, strict=True)
        self.slabs = Slabs(
            np.array(centres), np.array(axes), np.array(sizes), np.array(heights), materials
        )
        x, y = np.array(room.outline).T
        self.floor_area = max(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2, 1.0)

    def reverberation(self, medium: Medium) -> tuple[float, float]:
        """Power of all that has bounced twice or more, and how many metres it takes to fade by 1/e.

        The power is against the direct wave's at 1 m, from Sabine's theory of a diffuse field.
        """
        slabs = self.slabs
        faces = 4 * slabs.half_sizes.sum(1) * slabs.heights + 4 * slabs.half_sizes.prod(1)
        faces[: self.outer_walls] /= 2
        areas = np.r_[faces, self.floor_area, self.floor_area]
        floor_and_ceiling = medium.reflection["concrete"], medium.reflection["plaster"]
        kept = np.r_[slabs.coefficients(medium.reflection), floor_and_ceiling] ** 2
        free_path = 4 * self.floor_area * self.height / areas.sum()
        kept = areas @ kept / areas.sum() * 10 ** (-medium.absorption_db_per_m * free_path / 10)
        return 16 * np.pi / areas.sum() * kept**2 / (1 - kept), -free_path / np.log(kept)


def node_positions(rig: Rig) -> np.ndarray:
    """(node, xyz). A rig without links counts as one node at the origin."""
    return np.concatenate([link.ends for link in rig.links()] or [in_space(np.zeros((1, 2)))])


def places(rig: Rig) -> np.ndarray:
    """Where people go, (point, xy): the paths and spots, or failing those among the nodes."""
    points = [point for path in rig.paths.values() for point in path.points]
    points += [activity.position for activity in rig.activities.values() if activity.position]
    return np.array(points) if points else node_positions(rig)[:, :2].mean(0)[None] + 0.7


def focus(rig: Rig) -> np.ndarray:
    """The middle of where people go."""
    points = places(rig)
    return (points.min(0) + points.max(0)) / 2


def _room_around(rig: Rig) -> Room:
    nodes = node_positions(rig)
    points = np.vstack([nodes[:, :2], places(rig)])
    (left, near), (right, far) = points.min(0) - MARGIN_M, points.max(0) + MARGIN_M
    outline = (left, near), (right, near), (right, far), (left, far)
    return Room(outline=outline, height=max(2.8, nodes[:, 2].max() + 0.3))


def _wall(start: tuple, end: tuple, material: str, height: float) -> tuple:
    span = np.subtract(end, start)
    length = np.hypot(*span)
    return np.add(start, end) / 2, span / length, (length / 2, 0.0), height, material


def _box(box: Furniture) -> tuple:
    corners = np.array(box.corners)
    return corners.mean(0), (1.0, 0.0), np.ptp(corners, axis=0) / 2, box.height, box.material
