"""Places nodes where the expected velocity error over the paths is least."""

from collections.abc import Collection, Sequence

import numpy as np

from rigs.design.accuracy import error_from, errors_on_paths, information, legs_to, path_points
from rigs.design.obstacles import along_walls, evenly, obstacles_of
from rigs.errors import XgaitError, suggest
from rigs.geometry import in_space
from rigs.rig import Rig
from rigs.spots import Spot, node_spots, walking_area

WALL_GAP_M = 0.3
PATH_GAP_M = 0.6
"""Room for the walker to pass."""
SPOT_STEP_M = 0.3
NODE_GAP_M = 0.5
BASELINE_M = 1.2
"""A receiver nearer its transmitter is deafened by the direct wave."""
MAX_SPOTS = 400
MAX_POINTS = 250
STARTS = 12


def suggest_positions(
    rig: Rig,
    *,
    spots: Sequence[tuple[float, float]] = (),
    within: float | None = None,
    keep: Collection[str] = (),
) -> list[Spot]:
    """New positions for the Wi-Fi and acoustic nodes, at their present heights.

    Each modality is placed to do well by itself, so that its own features and tracks are good too.

    :param spots: the only places allowed. Default: along the walls.
    :param within: instead of the walls, allow a rectangle this far outside the paths.
    :param keep: names of nodes that stay where they are.
    """
    nodes = node_spots(rig)
    if not rig.paths or not (rig.wifi or rig.acoustic):
        raise XgaitError(f"Rig '{rig.name}' needs 'paths' and a 'wifi' or 'acoustic' section.")
    for name in keep:
        if name not in nodes:
            raise XgaitError(f"Rig '{rig.name}' has no node '{name}'. {suggest(name, nodes)}")
    points = _thinned(path_points(rig), MAX_POINTS)
    allowed = np.array(spots, float) if spots else _usual_spots(rig, within)
    moved = []
    for modality in ("wifi", "acoustic"):
        names = sorted(
            (name for name in nodes if name.startswith(f"{modality}/")),
            key=lambda name: nodes[name].key[1] != "transmitter",
        )
        if not set(names) - set(keep):
            continue
        current = [nodes[name].position for name in names]
        fixed = [name in keep for name in names]
        chosen = _Search(rig, modality, current, fixed, allowed, points).best()
        moved += [
            Spot(nodes[name].key, (*place.round(2).tolist(), *nodes[name].position[2:]))
            for name, place in zip(names, chosen, strict=True)
            if name not in keep
        ]
    return moved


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
        + " (worse: the present places are better than those allowed)" * (now[name] > was[name])
        for name in now
    ]
    return "\n".join(lines)


def _usual_spots(rig: Rig, within: float | None) -> np.ndarray:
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
    gaps = np.linalg.norm(spots[:, None] - _thinned(path_points(rig), 2000), axis=-1).min(1)
    usable = gaps >= min(PATH_GAP_M, within or PATH_GAP_M) - 1e-6
    # A node may stand on furniture, but not inside it.
    lowest = min(in_space(spot.position)[2] for spot in node_spots(rig).values())
    for obstacle in obstacles:
        if obstacle.height > lowest:
            usable &= obstacle.encloses(spots) == (obstacle.kind == "outline")
            usable &= obstacle.distance(spots) > 0.1
    return _thinned(spots[usable], MAX_SPOTS)


def _thinned(points: np.ndarray, most: int) -> np.ndarray:
    return points[:: len(points) // most + 1]


class _Search:
    """Moves one node at a time to its best spot, from several seeded starts. Node 0 transmits."""

    def __init__(
        self,
        rig: Rig,
        modality: str,
        current: list[tuple[float, ...]],
        fixed: list[bool],
        allowed: np.ndarray,
        points: np.ndarray,
    ) -> None:
        self.modality = modality
        self.options = [
            np.array([place[:2]]) if stays else allowed.reshape(-1, 2)
            for place, stays in zip(current, fixed, strict=True)
        ]
        self.legs = [
            legs_to(
                rig, modality, np.c_[spots, np.full(len(spots), in_space(place)[2])], points,
                transmitting=node == 0,
            )
            for node, (spots, place) in enumerate(zip(self.options, current, strict=True))
        ]  # fmt: skip
        self.fixed = fixed

    def best(self) -> np.ndarray:
        rng = np.random.default_rng(0)
        starts = STARTS if all(map(len, self.options)) else 0
        tries = [self._descend([rng.integers(len(o)) for o in self.options]) for _ in range(starts)]
        crowding, _, choice = min(tries, default=(1, 0, []))
        if crowding:
            raise XgaitError(
                f"There is no room for {len(self.options)} {self.modality} nodes: receivers must "
                f"stand {NODE_GAP_M} m apart, {BASELINE_M} m from their transmitter and "
                f"{PATH_GAP_M} m from the paths. Allow more places with --spot or --within."
            )
        return np.array([options[i] for options, i in zip(self.options, choice, strict=True)])

    def _descend(self, choice: list[int]) -> tuple[int, float, list[int]]:
        for _ in range(10):
            before = list(choice)
            for node in range(len(choice)):
                costs = self._errors(choice, node) + 10 * self._crowding(choice, node)
                choice[node] = int(costs.argmin())
            if choice == before:
                break
        crowding = sum(self._crowding(choice, node)[i] for node, i in enumerate(choice))
        return crowding, self._errors(choice, 0)[choice[0]], choice

    def _errors(self, choice: list[int], node: int) -> np.ndarray:
        """The mean square error for each of one node's options."""
        legs = [self.legs[n] if n == node else self.legs[n][i] for n, i in enumerate(choice)]
        # The moving node comes last, so that the others add up as small arrays.
        receivers = sorted(legs[1:], key=lambda each: each.losses.ndim)
        known = sum(information(self.modality, legs[0], back) for back in receivers)
        return (error_from(np.asarray(known)) ** 2).mean(-1)

    def _crowding(self, choice: list[int], node: int) -> np.ndarray:
        """For each of one node's options, how many other nodes are too near."""
        count = np.zeros(len(self.options[node]), int)
        for other, i in enumerate(choice):
            if other != node and not (self.fixed[node] and self.fixed[other]):
                gaps = np.linalg.norm(self.options[node] - self.options[other][i], axis=1)
                count += gaps < (NODE_GAP_M if node and other else BASELINE_M)
        return count
