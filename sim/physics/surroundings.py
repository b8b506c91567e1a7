"""A rig's room as surfaces and obstacles, and what their materials do to each kind of wave.

The materials' coefficients and their dependence on frequency are chosen, not measured.
docs/reference/benchmarks.md gives the difficulty that results.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rigs import Rig, XgaitError, in_space
from rigs.geometry.links import SPEED_OF_LIGHT
from rigs.sections.room import Furniture, Room

MAX_SLABS = 200
MARGIN_M = 1.5
"""A rig without a room gets plaster walls this far outside its nodes and paths."""
FLOOR = "concrete"
CEILING = "plaster"

REFERENCE_WAVELENGTH_M = 0.0564
"""The radio coefficients hold at this wavelength, which is that of 5.3 GHz."""
WALL_LOSS_EXPONENT = 0.7
"""A material's loss in decibels grows as the frequency to this power."""

REFERENCE_TONE_HZ = 19_000
AIR_LOSS_DB_PER_M = 0.48
"""Air absorbs this much sound at the reference tone."""
AIR_LOSS_EXPONENT = 1.8
"""That absorption grows as the frequency to this power."""


@dataclass(frozen=True)
class Medium:
    """One kind of wave at one carrier. Coefficients are shares of amplitude, by material."""

    wavelength: float
    speed: float
    reflection: dict[str, float]
    transmission: dict[str, float]
    body_reflection: float
    trunk_gain: float
    """How much stronger the echo of a chest or back is than an ellipsoid's, as it is flatter."""
    reflection_phase: float
    """The radians that a wave gains when a wall reflects it."""
    echoes_lag: bool
    """Whether the wave is so slow that the body moves on while its echo travels."""
    absorption_db_per_m: float = 0.0


def radio_waves(wavelength: float) -> Medium:
    """Return the medium for radio of a wavelength in metres."""
    reflection = {"concrete": 0.7, "plaster": 0.6, "glass": 0.8, "wood": 0.45, "fabric": 0.3}
    through = {"concrete": 0.15, "plaster": 0.6, "glass": 0.7, "wood": 0.45, "fabric": 0.55}
    exponent = (REFERENCE_WAVELENGTH_M / wavelength) ** WALL_LOSS_EXPONENT
    through = {material: share**exponent for material, share in through.items()}
    return Medium(
        wavelength,
        SPEED_OF_LIGHT,
        reflection=reflection | {"metal": 0.95},
        transmission=through | {"metal": 0.02},
        body_reflection=0.7,
        trunk_gain=1.8,
        reflection_phase=np.pi,
        echoes_lag=False,
    )


def sound_waves(wavelength: float, speed: float) -> Medium:
    """Return the medium for sound near 19 kHz, which almost nothing solid lets through."""
    hard = {"concrete": 0.9, "plaster": 0.8, "glass": 0.95, "wood": 0.8, "metal": 0.95}
    relative_tone = speed / wavelength / REFERENCE_TONE_HZ
    return Medium(
        wavelength,
        speed,
        reflection=hard | {"fabric": 0.3},
        transmission=dict.fromkeys(hard, 0.01) | {"fabric": 0.03},
        body_reflection=0.4,
        trunk_gain=1.1,  # so short a wave is scattered by the folds of clothes
        reflection_phase=0.0,
        echoes_lag=True,
        absorption_db_per_m=AIR_LOSS_DB_PER_M * relative_tone**AIR_LOSS_EXPONENT,
    )


@dataclass(frozen=True)
class Slabs:
    """Upright boxes that stand on the floor at any angle. A wall is one with no thickness."""

    centres: np.ndarray
    """Each slab's centre on the floor plan, (slab, xy)."""
    axes: np.ndarray
    """Unit vectors along each slab's length, (slab, xy)."""
    half_sizes: np.ndarray
    """Half of each slab's length and thickness in metres, (slab, 2)."""
    heights: np.ndarray
    materials: tuple[str, ...]

    @property
    def normals(self) -> np.ndarray:
        return self.axes[:, ::-1] * (-1, 1)

    def coefficients(self, table: dict[str, float]) -> np.ndarray:
        """Return each slab's value from a table by material."""
        return np.array([table[material] for material in self.materials])


class RoomSurfaces:
    """The room in one furniture layout. Slabs are the outer walls, partitions, then furniture."""

    def __init__(self, rig: Rig, layout: str | None) -> None:
        room = room_of(rig)
        self.height = room.height
        self.layout = layout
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
        """Return the power of all that has bounced twice or more, and its 1/e decay in metres.

        The power is against the direct wave's at 1 m, from Sabine's theory of a diffuse field.
        """
        slabs = self.slabs
        faces = 4 * slabs.half_sizes.sum(1) * slabs.heights + 4 * slabs.half_sizes.prod(1)
        faces[: self.outer_walls] /= 2
        areas = np.r_[faces, self.floor_area, self.floor_area]
        floor_and_ceiling = medium.reflection[FLOOR], medium.reflection[CEILING]
        reflected = np.r_[slabs.coefficients(medium.reflection), floor_and_ceiling] ** 2
        free_path = 4 * self.floor_area * self.height / areas.sum()
        through_air = 10 ** (-medium.absorption_db_per_m * free_path / 10)
        kept = areas @ reflected / areas.sum() * through_air  # of the power, at each bounce
        power = 16 * np.pi / areas.sum() * kept**2 / (1 - kept)
        return power, -free_path / np.log(kept)


def node_positions(rig: Rig) -> np.ndarray:
    """Return both ends of every link, (node, xyz), or the origin for a rig without links."""
    if not rig.links():
        return in_space(np.zeros((1, 2)))
    return np.concatenate([link.ends for link in rig.links()])


def visited_points(rig: Rig) -> np.ndarray:
    """Return where people go, (point, xy): the paths and marked spots, or else near the nodes."""
    points = [point for path in rig.paths.values() for point in path.points]
    points += [activity.position for activity in rig.activities.values() if activity.position]
    if points:
        return np.array(points)
    # The offset keeps a person off the direct path of a lone link.
    return node_positions(rig)[:, :2].mean(0)[None] + 0.7


def visited_centre(rig: Rig) -> np.ndarray:
    """Return the middle (xy) of where people go."""
    points = visited_points(rig)
    return (points.min(0) + points.max(0)) / 2


def room_of(rig: Rig) -> Room:
    """Return the rig's room, or else a plain one around its nodes and paths."""
    if rig.room:
        return rig.room
    nodes = node_positions(rig)
    points = np.vstack([nodes[:, :2], visited_points(rig)])
    left, near = points.min(0) - MARGIN_M
    right, far = points.max(0) + MARGIN_M
    outline = (left, near), (right, near), (right, far), (left, far)
    return Room(outline=outline, height=max(2.8, nodes[:, 2].max() + 0.3))


def _wall(start: tuple, end: tuple, material: str, height: float) -> tuple:
    """Return a wall's value for each field of `Slabs`."""
    span = np.subtract(end, start)
    length = np.hypot(*span)
    return np.add(start, end) / 2, span / length, (length / 2, 0.0), height, material


def _box(box: Furniture) -> tuple:
    """Return a piece of furniture's value for each field of `Slabs`."""
    corners = np.array(box.corners)
    return corners.mean(0), (1.0, 0.0), np.ptp(corners, axis=0) / 2, box.height, box.material
