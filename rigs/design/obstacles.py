"""Floor-plan geometry: what lies inside a room, and what stands between two points."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.path import Path

from rigs.geometry.polyline import evenly
from rigs.sections.room import Furniture, Room

ON_WALL_M = 0.05
"""A node this far outside the outline counts as mounted on it."""


@dataclass(frozen=True, eq=False)
class Obstacle:
    kind: str
    """`outline`, `walls` or `furniture`, as in the rig."""
    name: str
    sides: np.ndarray
    """(side, end, xy)."""
    height: float

    def distance(self, points: np.ndarray) -> np.ndarray:
        """From (..., xy) to the nearest side."""
        starts, spans = self.sides[:, 0], self.sides[:, 1] - self.sides[:, 0]
        offsets = points[..., None, :] - starts
        along = ((offsets * spans).sum(-1) / np.maximum((spans**2).sum(-1), 1e-12)).clip(0, 1)
        return np.linalg.norm(offsets - along[..., None] * spans, axis=-1).min(-1)

    def encloses(self, points: np.ndarray) -> np.ndarray:
        if self.kind == "walls":
            return np.zeros(points.shape[:-1], bool)
        inside = Path(self.sides[:, 0]).contains_points(points.reshape(-1, 2))
        return inside.reshape(points.shape[:-1])

    def cuts(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether it stands in the way of lines between points (..., xyz), which broadcast."""
        rays, spans = (ends - starts)[..., None, :], self.sides[:, 1] - self.sides[:, 0]
        offsets = self.sides[:, 0] - starts[..., None, :2]
        turn = _cross(rays, spans)
        turn = np.where(turn == 0, np.nan, turn)
        on_ray, on_side = _cross(offsets, spans) / turn, _cross(offsets, rays) / turn
        # A node that is mounted on a wall is not behind it.
        clear = ON_WALL_M / np.maximum(np.linalg.norm(rays, axis=-1), ON_WALL_M)
        low = starts[..., None, 2] + on_ray * rays[..., 2] < self.height
        return (low & (on_ray > clear) & (on_ray <= 1) & (on_side >= 0) & (on_side <= 1)).any(-1)


def obstacles_of(room: Room | None) -> list[Obstacle]:
    """The outline first, then the partitions, then the furniture."""
    if not room:
        return []
    return [
        Obstacle("outline", "the outer wall", _sides([*room.outline, room.outline[0]]), np.inf),
        *(Obstacle("walls", "a partition", _sides(wall.points), np.inf) for wall in room.walls),
        *map(box_of, room.furniture),
    ]


def box_of(piece: Furniture) -> Obstacle:
    (x0, y0), (x1, y1) = piece.corners
    ring = [(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)]
    return Obstacle("furniture", f"'{piece.name}'", _sides(ring), piece.height)


def hidden(obstacles: list[Obstacle], starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    blocked = np.zeros(np.broadcast_shapes(starts.shape, ends.shape)[:-1], bool)
    for obstacle in obstacles:
        blocked |= obstacle.cuts(starts, ends)
    return blocked


def free(obstacles: list[Obstacle], points: np.ndarray, clearance: float) -> np.ndarray:
    """Whether points (..., xy) are on open floor, this far from everything."""
    allowed = np.ones(points.shape[:-1], bool)
    for obstacle in obstacles:
        allowed &= obstacle.encloses(points) == (obstacle.kind == "outline")
        allowed &= obstacle.distance(points) >= clearance - 1e-9
    return allowed


def along_walls(room: Room, step: float, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Points on open floor a gap from the walls, and the direction away from the wall at each."""
    obstacles = obstacles_of(room)
    points, normals = [], []
    for start, end in np.concatenate([o.sides for o in obstacles if o.kind != "furniture"]):
        if (length := np.hypot(*(end - start))) > 2 * gap:
            along = (end - start) / length
            row = evenly(np.array([start + gap * along, end - gap * along]), step, 100)
            for normal in (along[::-1] * (-1, 1), along[::-1] * (1, -1)):
                points.append(row + gap * normal)
                normals.append(np.broadcast_to(normal, row.shape))
    spots, away = np.concatenate(points), np.concatenate(normals)
    allowed = free([o for o in obstacles if o.kind != "furniture"], spots, gap)
    return spots[allowed], away[allowed]


def _sides(points: list | tuple) -> np.ndarray:
    return np.array(list(pairwise(points)), float)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
