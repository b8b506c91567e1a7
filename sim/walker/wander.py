"""Where someone goes when asked to walk about freely, and where they stop for a moment."""

import numpy as np

from rigs import Rig, XgaitError
from rigs.geometry.polyline import evenly
from rigs.geometry.spots import walking_area
from sim.physics.surroundings import node_positions, room_of

# These are chosen.
CLEARANCE_M = 0.35
"""A walker keeps this far from walls, furniture and nodes."""
MIN_SIDE_M = 2.5
"""An area that is narrower than this, as when all nodes stand in a row, is widened."""
MIN_LEG_M = 1.5
MAX_TURN = np.radians(135)
STOP_CHANCE = 0.25
"""The share of the turning points at which the walker stops."""
STOP_S = (1.0, 6.0)

_CANDIDATES = 40


def wander(rig: Rig, length: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return a route of at least `length` metres over open floor, and the stops on the way.

    :returns: the turning points, (point, xy), and the stops, (stop, 2), each as a share of the
        route's length and a duration in seconds.
    """
    from rigs.design.obstacles import is_free, obstacles_of  # matplotlib is slow to import

    obstacles = obstacles_of(room_of(rig))
    nodes = node_positions(rig)[:, :2]

    def is_open(points: np.ndarray) -> np.ndarray:
        to_nodes = np.linalg.norm(points[:, None] - nodes, axis=-1).min(1)
        return is_free(obstacles, points, CLEARANCE_M) & (to_nodes > CLEARANCE_M)

    area = walking_area(rig)
    low = area.min(0)
    spots = rng.uniform(low, np.maximum(area.max(0), low + MIN_SIDE_M), (2000, 2))
    spots = spots[is_open(spots)]
    points = list(spots[:1])
    along = [0.0]
    while along[-1] < length:
        candidates = rng.permutation(spots)[:_CANDIDATES]
        reachable = (
            spot
            for spot in _in_order_of_ease(candidates, points)
            if is_open(evenly(np.array([points[-1], spot]), CLEARANCE_M / 2)).all()
        )
        if (spot := next(reachable, None)) is None:
            raise XgaitError(
                f"Rig '{rig.name}' has no open floor for a free walk among its nodes and paths. "
                "Check the room's outline and furniture, or add a path that spans the area."
            )
        along.append(along[-1] + float(np.hypot(*(spot - points[-1]))))
        points.append(spot)
    shares = np.array(along[1:-1]) / along[-1]
    stops = np.column_stack([shares, rng.uniform(*STOP_S, len(shares))])
    return np.array(points), stops[rng.random(len(stops)) < STOP_CHANCE]


def _in_order_of_ease(candidates: np.ndarray, points: list[np.ndarray]) -> np.ndarray:
    """Put first the next points that need neither a short leg nor a sharp turn."""
    if not points:
        return candidates
    legs = candidates - points[-1]
    lengths = np.hypot(*legs.T)
    awkwardness = 2 * (lengths < MIN_LEG_M)
    if len(points) > 1:
        last = points[-1] - points[-2]
        awkwardness += legs @ last < np.cos(MAX_TURN) * lengths * np.hypot(*last)
    order = np.argsort(awkwardness, kind="stable")
    return candidates[order[lengths[order] > 0]]
