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
from rigs.geometry.links import in_space
from rigs.geometry.polyline import evenly
from rigs.geometry.spots import Spot, node_spots, walking_area
from rigs.rig import Rig

WALL_GAP_M = 0.3
PATH_GAP_M = 0.6
"""Room for the walker to pass."""
SPOT_STEP_M = 0.3
STAND_M = 0.25
NODE_GAP_M = 0.5
BASELINE_M = 1.2
"""A receiver nearer its transmitter is deafened by the direct wave."""
MAX_SPOTS = 400
MAX_POINTS = 120
MAX_NODES = 40
FUSED_WEIGHT = 3
"""With less, each modality gains alone at the cost of the fused track, which is the one used."""
EFFORT = 160
"""Starts times nodes."""


@dataclass(frozen=True, eq=False)
class _Node:
    spot: Spot
    modality: str
    sends: bool
    options: np.ndarray
    """(option, xy). If it may stay, the first is its present place."""
    legs: LinkLegs
    may_stay: bool


def suggest_positions(
    rig: Rig, allowed: np.ndarray, *, keep: Collection[str] = (), may_stay: bool = True
) -> list[Spot]:
    """New positions for the Wi-Fi and acoustic nodes, at their present heights.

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
    points, nodes = _thinned(_points(rig), MAX_POINTS), []
    for name, spot in spots.items():
        if (modality := name.partition("/")[0]) in ("wifi", "acoustic"):
            present = np.array([spot.position[:2]])
            options = present if name in keep else np.r_[present[: int(may_stay)], allowed]
            places = np.c_[options, np.full(len(options), in_space(spot.position)[2])]
            sends = spot.key[1] == "transmitter"
            legs = legs_to(rig, modality, places, points, transmitting=sends)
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
    """Each node's old and new place, then the expected error on the paths."""
    old, new = node_spots(before), node_spots(after)
    was, now = errors_on_paths(before), errors_on_paths(after)
    lines = [
        f"{name:14} {list(old[name].position)!s:20} -> {list(spot.position)}"
        for name, spot in new.items()
        if spot != old[name]
    ]
    lines.append("Expected velocity error on the paths:")
    lines += [
        f"{name:14} {was[name]:.3f} -> {now[name]:.3f} m/s"
        + " (worse)" * (now[name] > was[name] + 5e-4)
        for name in now
    ]
    return "\n".join(lines)


def usual_spots(rig: Rig, within: float | None = None) -> np.ndarray:
    """Free places along the walls, or else on a rectangle so far outside the paths."""
    obstacles = obstacles_of(rig.room)
    if within is not None:
        area = walking_area(rig)
        (x0, y0), (x1, y1) = area.min(0) - within, area.max(0) + within
        spots = evenly(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]), SPOT_STEP_M)
    elif rig.room:
        spots = along_walls(rig.room, SPOT_STEP_M, WALL_GAP_M)[0]
    else:
        raise XgaitError(
            f"Rig '{rig.name}' has no 'room', so no walls to place nodes along. Add its outline, "
            "or say where they may go with --within or --spot."
        )
    gaps = np.linalg.norm(spots[:, None] - _thinned(_points(rig), 2000), axis=-1).min(1)
    usable = gaps >= min(PATH_GAP_M, within or PATH_GAP_M) - 1e-6
    # A node may stand on furniture, but not inside it.
    lowest = min((in_space(s.position)[2] for s in node_spots(rig).values()), default=0)
    for obstacle in obstacles:
        if obstacle.height > lowest:
            usable &= obstacle.encloses(spots) == (obstacle.kind == "outline")
            usable &= obstacle.distance(spots) > 0.1
    return _thinned(spots[usable], MAX_SPOTS // 2).round(2) + 0.0


def _thinned(points: np.ndarray, most: int) -> np.ndarray:
    return points[:: len(points) // most + 1]


def _points(rig: Rig) -> np.ndarray:
    if not rig.paths:
        raise XgaitError(f"Rig '{rig.name}' has no 'paths' to place nodes for. Add some.")
    return path_points(rig)


def _best(nodes: list[_Node]) -> list[int]:
    """Move one node at a time to its best option, from the present layout and seeded others."""
    rng, tries = np.random.default_rng(0), []
    for start in range(max(EFFORT // len(nodes), 2) * all(len(node.options) for node in nodes)):
        choice = [int(rng.integers(len(node.options))) * bool(start) for node in nodes]
        for _ in range(10):
            before = list(choice)
            for i in range(len(nodes)):
                choice[i] = int(
                    (_costs(nodes, choice, i) + 10 * _crowding(nodes, choice, i)).argmin()
                )
            if choice == before:
                break
        crowding = sum(_crowding(nodes, choice, i)[option] for i, option in enumerate(choice))
        tries.append((crowding, _costs(nodes, choice, 0)[choice[0]], choice))
    if not tries or min(tries)[0]:
        raise XgaitError(
            f"There is no room for {len(nodes)} nodes: receivers must stand {NODE_GAP_M} m apart, "
            f"{BASELINE_M} m from their transmitter and {PATH_GAP_M} m from the paths. Use fewer, "
            "or allow more places."
        )
    return min(tries)[2]


def _costs(nodes: list[_Node], choice: list[int], moving: int) -> np.ndarray:
    """For each option of one node, the logarithm of the squared errors."""
    legs = [node.legs if i == moving else node.legs[choice[i]] for i, node in enumerate(nodes)]
    senders = {node.modality: legs[i] for i, node in enumerate(nodes) if node.sends}
    known: dict[str, np.ndarray] = {}
    for i, node in enumerate(nodes):
        if not node.sends:
            link = information(node.modality, senders[node.modality], legs[i])
            known[node.modality] = known.get(node.modality, 0) + link

    def cost(each: np.ndarray) -> np.ndarray:
        return np.log((error_from(each) ** 2).mean(-1))

    alone = sum(map(cost, known.values())) / len(known)
    return FUSED_WEIGHT * cost(reduce(np.add, known.values())) + alone


def _crowding(nodes: list[_Node], choice: list[int], moving: int) -> np.ndarray:
    """For each option of one node, how many others are too near. Nodes that stay put never are."""
    node = nodes[moving]
    count = np.zeros(len(node.options), int)
    for i, other in enumerate(nodes):
        if i != moving:
            least = BASELINE_M if node.sends or other.sends else NODE_GAP_M
            least = least if node.modality == other.modality else STAND_M
            near = np.hypot(*(node.options - other.options[choice[i]]).T) < least
            near[0] &= not (node.may_stay and other.may_stay and choice[i] == 0)
            count += near
    return count
