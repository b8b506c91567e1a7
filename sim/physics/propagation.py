"""How a wave gets between a node and any point of a room.

A node is replaced by sources: itself, its mirror images in floor, ceiling and walls, the furniture
that scatters its wave, and a few directions that stand for the reverberant field. Propagation is
reciprocal, so the same sources describe a receiver.
"""

from dataclasses import dataclass

import numpy as np

from rigs.geometry.links import at_height
from sim.physics.surroundings import CEILING, FLOOR, Medium, RoomSurfaces
from sim.walker.body import UP

DIFFUSE_SOURCES = 5
MAX_SOURCES = 13
NEAREST_M = 0.3
"""Spreading stops here, as neither a body nor an antenna is a point (chosen)."""
DIPOLE_PEAK = 1.05
"""A dipole's power is this less the squared sine of the elevation, so its null is not total."""
DIPOLE_MEAN_POWER = 0.72
"""That power averaged over the sphere, which is 1.05 - 1/3."""
DIFFUSE_DETOUR_M = 2
"""The reverberant field has travelled at least this far before it leaves a source (chosen)."""


@dataclass(frozen=True)
class Transducer:
    """An antenna array, a speaker or a microphone."""

    position: np.ndarray
    aim: np.ndarray
    """A level unit vector. The antennas stand in a row at right angles to it."""
    antennas_m: tuple[float, ...] = (0.0,)
    """Each antenna's distance along that row."""
    sharpness: float = 0.0
    """The pattern is ((1 + cos angle) / 2) to this power, above `back_gain`."""
    back_gain: float = 1.0
    dipole: bool = False

    def gain(self, directions: np.ndarray, aims: np.ndarray) -> np.ndarray:
        """Return the amplitude towards unit vectors, for an image that is aimed along `aims`."""
        gain = self._pattern((directions * aims).sum(-1))
        if self.dipole:
            return gain * np.sqrt(DIPOLE_PEAK - directions[..., 2] ** 2)
        return gain

    @property
    def mean_power(self) -> float:
        """The pattern's power averaged over the sphere."""
        angles = np.arccos(np.linspace(-0.995, 0.995, 200))
        power = float(np.mean(self._pattern(np.cos(angles)) ** 2))
        return power * DIPOLE_MEAN_POWER if self.dipole else power

    def _pattern(self, cosines: np.ndarray) -> np.ndarray:
        front = np.abs((1 + cosines) / 2) ** self.sharpness
        return self.back_gain + (1 - self.back_gain) * front


_SOURCE = np.dtype(
    [
        ("position", float, 3),
        ("aim", float, 3),
        ("row", float, 3),  # the direction of the antenna row, mirrored with the node
        ("departure", float, 3),  # zero for an image; otherwise the fixed direction from the node
        ("gain", float),
        ("lead_m", float),  # path that the wave has travelled before it leaves the source
        ("phase", float),
        ("slab", int),  # the wall or furniture that the wave comes off, or -1
        ("diffuse", bool),
    ]
)


class NodeSources:
    """The sources that stand for one node: the node itself first, then the strongest others.

    :param probes: the points (point, xyz) at which the sources' strengths are compared.
    """

    def __init__(
        self,
        transducer: Transducer,
        room: RoomSurfaces,
        medium: Medium,
        probes: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.transducer = transducer
        self.room = room
        self.medium = medium
        self.table = np.concatenate([self._images(), self._furniture(rng), self._diffuse(rng)])
        rays = probes[:, None] - self.table["position"]
        power = (self.strength(rays) * self.clearance(probes)) ** 2
        rank = np.where(self.table["diffuse"], np.inf, power.mean(0))
        rank[0] = np.inf
        self.table = self.table[np.sort(np.argsort(-rank, kind="stable")[:MAX_SOURCES])]

    @property
    def is_image(self) -> np.ndarray:
        """Which sources are the node or its mirror images, and so share its pattern."""
        return abs(self.table["departure"]).sum(1) == 0

    def strength(self, rays: np.ndarray) -> np.ndarray:
        """Return the unobstructed amplitude at the ends of rays (..., source, xyz).

        It is 1 at one metre from the node, on its axis.
        """
        table = self.table
        distance = np.sqrt(np.einsum("...i,...i", rays, rays) + 1e-12)
        pattern = self.transducer.gain(rays / distance[..., None], table["aim"])
        loss = 10 ** (-self.medium.absorption_db_per_m / 20 * distance)
        spreading = loss / np.hypot(distance, NEAREST_M) * np.where(self.is_image, pattern, 1)
        return table["gain"] * np.where(table["diffuse"], 1, spreading)

    def steering(self, directions: np.ndarray) -> np.ndarray:
        """Return phases (..., source, antenna) towards unit vectors (..., source, xyz)."""
        leaving = np.where(self.is_image[:, None], directions, self.table["departure"])
        slant = (leaving * self.table["row"]).sum(-1)[..., None]
        return 2 * np.pi / self.medium.wavelength * slant * np.array(self.transducer.antennas_m)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """Return the share (..., source) of each source's amplitude that reaches points (..., xyz).

        A wall's image radiates only through that wall. Partitions and furniture cast shadows, whose
        edges are as soft as the wavelength makes them.
        """
        room = self.room
        table = self.table
        depth = _fresnel_depth(table["position"], points[..., None, :], room, self.medium)
        slabs = np.arange(len(room.slabs.heights))
        own = table["slab"][:, None] == slabs
        through = room.slabs.coefficients(self.medium.transmission)
        through[: room.outer_walls] = 1
        # Knife-edge diffraction: half the amplitude at the edge, and 1 / (4.4 depth) far behind it.
        round_edge = 0.5 - np.where(depth > 0, np.arctan(1.4 * depth) / np.pi, np.tanh(depth) / 2)
        window = np.where(self.is_image[:, None], 0.5 + np.tanh(2 * depth) / 2, 1)
        share = np.where(own, window, through + (1 - through) * round_edge).prod(-1)
        return np.where(table["diffuse"], 1, share)

    def _blank(self, count: int) -> np.ndarray:
        """Return sources that are copies of the node, for the caller to change."""
        table = np.zeros(count, _SOURCE)
        table["position"] = self.transducer.position
        table["aim"] = self.transducer.aim
        table["row"] = np.cross(UP, self.transducer.aim)
        table["slab"] = -1
        return table

    def _images(self) -> np.ndarray:
        """Return the node, then its images in the floor, the ceiling and each wall."""
        room = self.room
        reflection = self.medium.reflection
        walls = room.walls
        table = self._blank(3 + walls)
        normals = np.vstack([np.zeros(3), UP, UP, at_height(room.slabs.normals[:walls])])
        on_plane = np.vstack(
            [np.zeros((2, 3)), room.height * UP, at_height(room.slabs.centres[:walls])]
        )
        for field, origin in [("position", on_plane), ("aim", 0), ("row", 0)]:
            table[field] -= 2 * normals * ((table[field] - origin) * normals).sum(1, keepdims=True)
        wall_gains = room.slabs.coefficients(reflection)[:walls]
        table["gain"] = np.r_[1, reflection[FLOOR], reflection[CEILING], wall_gains]
        table["slab"][3:] = np.arange(walls)
        table["phase"][1:] = self.medium.reflection_phase
        return table

    def _furniture(self, rng: np.random.Generator) -> np.ndarray:
        """Return one scattering source for each piece of furniture."""
        slabs = self.room.slabs
        first = self.room.walls
        table = self._blank(len(slabs.heights) - first)
        sizes = slabs.half_sizes[first:]
        heights = slabs.heights[first:]
        spots = slabs.centres[first:] + sizes * rng.uniform(-0.7, 0.7, sizes.shape)
        self._move_to(table, np.column_stack([spots, 0.7 * heights]), rng)
        # Each piece scatters what falls on its upright faces into the half space before them.
        cross_section = 2 * (4 / np.pi) * sizes.sum(1) * heights
        table["gain"] = (
            slabs.coefficients(self.medium.reflection)[first:]
            * np.sqrt(cross_section / (4 * np.pi))
            * self.transducer.gain(table["departure"], self.transducer.aim)
            * 10 ** (-self.medium.absorption_db_per_m / 20 * table["lead_m"])
            / np.hypot(table["lead_m"], np.sqrt(cross_section))
        )
        table["slab"] = np.arange(first, len(slabs.heights))
        return table

    def _diffuse(self, rng: np.random.Generator) -> np.ndarray:
        """Return sources all round the room that share the power of its reverberant field."""
        room = self.room
        table = self._blank(DIFFUSE_SOURCES)
        angles = 2 * np.pi * (np.arange(len(table)) + rng.random(len(table))) / len(table)
        around = np.column_stack([np.cos(angles), np.sin(angles)]) * np.sqrt(room.floor_area)
        middle = room.slabs.centres[: room.outer_walls].mean(0)
        heights = rng.uniform(-0.5, 1.5, len(table)) * room.height
        self._move_to(table, np.column_stack([middle + around, heights]), rng)
        power, decay_m = room.reverberation(self.medium)
        table["gain"] = np.sqrt(power * self.transducer.mean_power / len(table))
        table["lead_m"] = rng.exponential(decay_m, len(table)) + DIFFUSE_DETOUR_M
        table["diffuse"] = True
        return table

    def _move_to(self, table: np.ndarray, spots: np.ndarray, rng: np.random.Generator) -> None:
        """Put sources at spots (source, xyz) that the node's wave reaches, with random phases."""
        rays = spots - self.transducer.position + 1e-6
        table["position"] = spots
        table["lead_m"] = np.linalg.norm(rays, axis=1)
        table["departure"] = rays / table["lead_m"][:, None]
        table["phase"] = rng.uniform(0, 2 * np.pi, len(table))


def _fresnel_depth(
    starts: np.ndarray, ends: np.ndarray, room: RoomSurfaces, medium: Medium
) -> np.ndarray:
    """Return how far each ray cuts into each slab, as the knife-edge parameter, (..., slab).

    It is negative for a ray that passes clear. The depth is the least overlap along the axes that
    could separate a line from a box.
    """
    slabs = room.slabs
    ray = (ends - starts).astype(np.float32)
    middle = ((ends + starts) / 2).astype(np.float32)
    axes = slabs.axes.T.astype(np.float32)
    normals = slabs.normals.T.astype(np.float32)
    # From here on, x and y are along each slab's own axes.
    half_x, half_y = slabs.half_sizes.T.astype(np.float32)
    ray_x, ray_y = ray[..., :2] @ axes, ray[..., :2] @ normals
    to_x = (slabs.centres * slabs.axes).sum(1, dtype=np.float32) - middle[..., :2] @ axes
    to_y = (slabs.centres * slabs.normals).sum(1, dtype=np.float32) - middle[..., :2] @ normals
    length = np.sqrt(ray[..., :1] ** 2 + ray[..., 1:2] ** 2 + np.float32(1e-6))
    # The slab is nearest to the ray at this share of its length from its middle.
    share = np.clip((to_x * ray_x + to_y * ray_y) / length**2, -0.45, 0.45)
    # Rays from the images in floor and ceiling are folded back into the room.
    height = room.height - abs(room.height - abs(middle[..., 2:] + share * ray[..., 2:]))
    tops = np.where(slabs.heights < room.height, slabs.heights, 1e3).astype(np.float32)
    beside = (half_x * abs(ray_y) + half_y * abs(ray_x) - abs(to_x * ray_y - to_y * ray_x)) / length
    depth = np.minimum(beside, tops - height)
    depth = np.minimum(depth, 3 * (half_x + abs(ray_x) / 2 - abs(to_x)))
    depth = np.minimum(depth, 3 * (half_y + abs(ray_y) / 2 - abs(to_y)))
    return depth * np.sqrt(2 / medium.wavelength / (length * (0.25 - share**2)))
