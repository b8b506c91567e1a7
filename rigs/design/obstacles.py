"""Floor-plan geometry: what lies inside a room, and what stands between two points."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.path import Path

from rigs.geometry.polyline import evenly, rectangle
from rigs.sections.room import Furniture, Room

ON_WALL_M = 0.05
"""A node that is no farther than this from a wall counts as mounted on it (chosen)."""


@dataclass(frozen=True, eq=False)
class Obstacle:
    """The outer wall, a partition or a piece of furniture, as upright sides."""

    kind: str
    """`outline`, `walls` or `furniture`, as in the rig."""
    name: str
    sides: np.ndarray
    """The ends of each side on the floor plan, (side, end, xy)."""
    height: float

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Return the distance in metres from points (..., xy) to the nearest side."""
        starts = self.sides[:, 0]
        spans = self.sides[:, 1] - starts
        offsets = points[..., None, :] - starts
        along = ((offsets * spans).sum(-1) / np.maximum((spans**2).sum(-1), 1e-12)).clip(0, 1)
        return np.linalg.norm(offsets - along[..., None] * spans, axis=-1).min(-1)

    def encloses(self, points: np.ndarray) -> np.ndarray:
        """Return which points (..., xy) lie inside. A partition has no inside."""
        if self.kind == "walls":
            return np.zeros(points.shape[:-1], bool)
        inside = Path(self.sides[:, 0]).contains_points(points.reshape(-1, 2))
        return inside.reshape(points.shape[:-1])

    def allows(self, points: np.ndarray) -> np.ndarray:
        """Return which points (..., xy) are on the open side: in the room, or out of furniture."""
        inside = self.encloses(points)
        return inside if self.kind == "outline" else ~inside

    def cuts(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return which lines it blocks. The lines' starts and ends (..., xyz) broadcast."""
        return np.asarray(np.isfinite(self.first_hit(starts, ends)))

    def first_hit(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the share of each line's length at which it is blocked, or infinity."""
        rays = (ends - starts)[..., None, :]
        spans = self.sides[:, 1] - self.sides[:, 0]
        offsets = self.sides[:, 0] - starts[..., None, :2]
        determinant = _cross(rays, spans)
        determinant = np.where(determinant == 0, np.nan, determinant)
        # Where each line crosses each side, as shares of their lengths.
        on_ray = _cross(offsets, spans) / determinant
        on_side = _cross(offsets, rays) / determinant
        # A node that is mounted on a wall is not behind it.
        clear = ON_WALL_M / np.maximum(np.linalg.norm(rays, axis=-1), ON_WALL_M)
        crosses = (on_ray > clear) & (on_ray <= 1) & (on_side >= 0) & (on_side <= 1)
        below_top = starts[..., None, 2] + on_ray * rays[..., 2] < self.height
        return np.where(crosses & below_top, on_ray, np.inf).min(-1)


def obstacles_of(room: Room | None) -> list[Obstacle]:
    """Return the outline first, then the partitions, then the furniture."""
    if not room:
        return []
    return [
        Obstacle("outline", "the outer wall", _sides([*room.outline, room.outline[0]]), np.inf),
        *(Obstacle("walls", "a partition", _sides(wall.points), np.inf) for wall in room.walls),
        *map(box_of, room.furniture),
    ]


def box_of(piece: Furniture) -> Obstacle:
    sides = _sides(rectangle(*piece.corners))
    return Obstacle("furniture", f"'{piece.name}'", sides, piece.height)


def is_obstructed(obstacles: list[Obstacle], starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return which lines from starts to ends (..., xyz) any of the obstacles blocks."""
    blocked = np.zeros(np.broadcast_shapes(starts.shape, ends.shape)[:-1], bool)
    for obstacle in obstacles:
        blocked |= obstacle.cuts(starts, ends)
    return blocked


def crosses_itself(outline: Sequence[Sequence[float]]) -> bool:
    """Tell whether two walls of an outline cross, as when its corners are not in order."""
    sides = _sides([*outline, outline[0]])
    spans = sides[:, 1] - sides[:, 0]
    # By wall and other wall: on which side of the first each end of the second lies.
    turns = _cross(spans[:, None, None], sides[None] - sides[:, None, None, 0])
    straddles = turns[..., 0] * turns[..., 1] < -1e-12
    return bool((straddles & straddles.T).any())


def is_free(obstacles: list[Obstacle], points: np.ndarray, clearance: float) -> np.ndarray:
    """Return which points (..., xy) are on open floor, `clearance` metres from everything."""
    allowed = np.ones(points.shape[:-1], bool)
    for obstacle in obstacles:
        allowed &= obstacle.allows(points)
        allowed &= obstacle.distance(points) >= clearance - 1e-9
    return allowed


def along_walls(room: Room, step: float, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Return points `gap` metres from the walls and `step` apart, and the wall's normal at each.

    Both arrays are (point, xy).
    """
    walls = [each for each in obstacles_of(room) if each.kind != "furniture"]
    points = []
    normals = []
    for start, end in np.concatenate([wall.sides for wall in walls]):
        if (length := np.hypot(*(end - start))) > 2 * gap:
            along = (end - start) / length
            row = evenly(np.array([start + gap * along, end - gap * along]), step, 100)
            for normal in (along[::-1] * (-1, 1), along[::-1] * (1, -1)):
                points.append(row + gap * normal)
                normals.append(np.broadcast_to(normal, row.shape))
    spots = np.concatenate(points)
    allowed = is_free(walls, spots, gap)
    return spots[allowed], np.concatenate(normals)[allowed]


def _sides(points: Sequence | np.ndarray) -> np.ndarray:
    return np.array(list(pairwise(points)), float)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
