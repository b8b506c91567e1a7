"""Places nodes where the expected velocity error over the paths is least."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

import numpy as np

from rigs.design.accuracy import (
    LinkLegs,
    error_from,
    errors_on_paths,
    information,
    legs_to,
    path_points,
)
from rigs.design.obstacles import along_walls, obstacles_of
from rigs.errors import XgaitError, suggest
from rigs.geometry.links import at_height, in_space
from rigs.geometry.polyline import evenly, rectangle, thinned
from rigs.geometry.spots import Spot, node_spots, walking_area
from rigs.modalities import PROFILES
from rigs.rig import Rig

# The distances and weights are chosen.
WALL_GAP_M = 0.3
PATH_GAP_M = 0.6
"""The room that the walker needs to pass a node."""
OBSTACLE_GAP_M = 0.1
SPOT_STEP_M = 0.3
STAND_M = 0.25
"""The least distance between nodes of different modalities."""
NODE_GAP_M = 0.5
"""The least distance between receivers of one modality."""
BASELINE_M = 1.2
"""At a receiver that is nearer its transmitter, the direct wave drowns the echo."""
MAX_SPOTS = 400
MAX_POINTS = 120
MAX_NODES = 40
FUSED_WEIGHT = 3
"""With less, each modality gains alone at the cost of the fused track, which is the one used."""
CROWDING_COST = 10
SEARCH_BUDGET = 160
"""The number of starting layouts times the number of nodes."""
MAX_SWEEPS = 10


@dataclass(frozen=True, eq=False)
class _Node:
    """A node with the places where it may stand, and its legs to the paths from each."""

    spot: Spot
    modality: str
    sends: bool
    options: np.ndarray
    """The places, (option, xy). If the node may stay, the first is its present one."""
    legs: LinkLegs
    may_stay: bool


def suggest_positions(
    rig: Rig, allowed: np.ndarray, *, keep: Collection[str] = (), may_stay: bool = True
) -> list[Spot]:
    """Return new positions for the Wi-Fi and acoustic nodes, at their present heights.

    The fused error counts for three quarters, and those of the modalities alone for the rest.

    :param allowed: (spot, xy) where nodes may go.
    :param keep: names of nodes that stay where they are.
    :param may_stay: whether a node's present place is allowed too.
    """
    spots = node_spots(rig)
    for name in keep:
        if name not in spots:
            raise XgaitError(f"Rig '{rig.name}' has no node '{name}'. {suggest(name, spots)}")
    if len(allowed) > MAX_SPOTS:
        raise XgaitError(f"{len(allowed)} spots are over the limit of {MAX_SPOTS}. Give fewer.")
    points = thinned(_points(rig), MAX_POINTS)
    nodes = []
    for name, spot in spots.items():
        modality = name.partition("/")[0]
        if modality not in PROFILES or not PROFILES[modality].movable:
            continue
        present = np.array([spot.position[:2]])
        if name in keep:
            options = present
        elif may_stay:
            options = np.concatenate([present, allowed])
        else:
            options = allowed
        sends = spot.key[1] == "transmitter"
        positions = at_height(options, in_space(spot.position)[2])
        legs = legs_to(rig, modality, positions, points, transmitting=sends)
        nodes.append(_Node(spot, modality, sends, options, legs, may_stay or name in keep))
    if not 0 < len(nodes) <= MAX_NODES:
        raise XgaitError(
            f"Rig '{rig.name}' has {len(nodes)} Wi-Fi and acoustic nodes; 2 to {MAX_NODES} can be "
            "placed. Add or remove some."
        )
    places = [node.options[i] for node, i in zip(nodes, _best(nodes), strict=True)]
    return [
        Spot(node.spot.key, (*place.tolist(), *node.spot.position[2:]))
        for node, place in zip(nodes, places, strict=True)
    ]


def describe_moves(before: Rig, after: Rig) -> str:
    """Return each moved node's old and new place, then the expected error on the paths."""
    old, new = node_spots(before), node_spots(after)
    was, now = errors_on_paths(before), errors_on_paths(after)
    lines = [
        f"{name:14} {list(old[name].position)!s:20} -> {list(spot.position)}"
        for name, spot in new.items()
        if spot != old[name]
    ]
    lines.append("Expected velocity error on the paths:")
    for name in now:
        remark = " (worse)" if now[name] > was[name] + 5e-4 else ""
        lines.append(f"{name:14} {was[name]:.3f} -> {now[name]:.3f} m/s{remark}")
    return "\n".join(lines)


def usual_spots(rig: Rig, within: float | None = None) -> np.ndarray:
    """Return free places (spot, xy) along the walls, or `within` metres outside the paths."""
    obstacles = obstacles_of(rig.room)
    if within is not None:
        area = walking_area(rig)
        spots = evenly(rectangle(area.min(0) - within, area.max(0) + within), SPOT_STEP_M)
    elif rig.room:
        spots = along_walls(rig.room, SPOT_STEP_M, WALL_GAP_M)[0]
    else:
        raise XgaitError(
            f"Rig '{rig.name}' has no 'room', so no walls to place nodes along. Add its outline, "
            "or say where they may go with --within or --spot."
        )
    gaps = np.linalg.norm(spots[:, None] - thinned(_points(rig), 2000), axis=-1).min(1)
    usable = gaps >= min(PATH_GAP_M, within or PATH_GAP_M) - 1e-6
    # A node may stand on furniture, but not inside it.
    lowest = min((in_space(s.position)[2] for s in node_spots(rig).values()), default=0)
    for obstacle in obstacles:
        if obstacle.height > lowest:
            usable &= obstacle.allows(spots) & (obstacle.distance(spots) > OBSTACLE_GAP_M)
    return thinned(spots[usable], MAX_SPOTS // 2).round(2) + 0.0  # adding zero removes -0.0


def _points(rig: Rig) -> np.ndarray:
    if not rig.paths:
        raise XgaitError(f"Rig '{rig.name}' has no 'paths' to place nodes for. Add some.")
    return path_points(rig)


def _best(nodes: list[_Node]) -> list[int]:
    """Return each node's best option, searching from the present layout and from seeded others."""
    rng = np.random.default_rng(0)
    tries = []
    if all(len(node.options) for node in nodes):
        for start in range(max(SEARCH_BUDGET // len(nodes), 2)):
            choice = [int(rng.integers(len(node.options))) for node in nodes]
            if start == 0:
                choice = [0] * len(nodes)
            _descend(nodes, choice)
            crowding = sum(_crowding(nodes, choice, i)[option] for i, option in enumerate(choice))
            tries.append((crowding, _costs(nodes, choice, 0)[choice[0]], choice))
    uncrowded = [(cost, choice) for crowding, cost, choice in tries if crowding == 0]
    if not uncrowded:
        raise XgaitError(
            f"There is no room for {len(nodes)} nodes: receivers must stand {NODE_GAP_M} m apart, "
            f"{BASELINE_M} m from their transmitter and {PATH_GAP_M} m from the paths. Use fewer, "
            "or allow more places."
        )
    return min(uncrowded)[1]


def _descend(nodes: list[_Node], choice: list[int]) -> None:
    """Improve `choice` in place, moving one node at a time to its best option."""
    for _ in range(MAX_SWEEPS):
        before = list(choice)
        for i in range(len(nodes)):
            costs = _costs(nodes, choice, i) + CROWDING_COST * _crowding(nodes, choice, i)
            choice[i] = int(costs.argmin())
        if choice == before:
            return


def _costs(nodes: list[_Node], choice: list[int], moving: int) -> np.ndarray:
    """Return the weighted logarithm of the mean squared errors for each option of one node."""
    legs = [node.legs if i == moving else node.legs[choice[i]] for i, node in enumerate(nodes)]
    senders = {node.modality: legs[i] for i, node in enumerate(nodes) if node.sends}
    totals: dict[str, np.ndarray] = {}
    for i, node in enumerate(nodes):
        if not node.sends:
            link = information(node.modality, senders[node.modality], legs[i])
            totals[node.modality] = totals.get(node.modality, 0) + link

    def cost(each: np.ndarray) -> np.ndarray:
        return np.log((error_from(each) ** 2).mean(-1))

    alone = sum(map(cost, totals.values())) / len(totals)
    return FUSED_WEIGHT * cost(reduce(np.add, totals.values())) + alone


def _crowding(nodes: list[_Node], choice: list[int], moving: int) -> np.ndarray:
    """Return how many other nodes are too near each option of one node.

    Two nodes that both stay where they are never count.
    """
    node = nodes[moving]
    count = np.zeros(len(node.options), int)
    for i, other in enumerate(nodes):
        if i == moving:
            continue
        if node.modality != other.modality:
            least = STAND_M
        elif node.sends or other.sends:
            least = BASELINE_M
        else:
            least = NODE_GAP_M
        near = np.hypot(*(node.options - other.options[choice[i]]).T) < least
        if node.may_stay and other.may_stay and choice[i] == 0:
            near[0] = False
        count[near] += 1
    return count
