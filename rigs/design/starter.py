"""A first rig for a bare room."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from rigs.design.editing import moved_rig
from rigs.design.obstacles import crosses_itself, is_free, obstacles_of
from rigs.design.placement import suggest_positions, usual_spots
from rigs.document import Document
from rigs.errors import XgaitError
from rigs.rig import Rig
from rigs.scenario import ACOUSTIC_SETTINGS, NODE_HEIGHT_M, WIFI_SETTINGS
from rigs.sections.room import Room

# All of these are chosen.
SIDE_M = (3.0, 40.0)
"""The shortest and longest side of a room."""
PATH_MARGIN_M = 1.2
LARGEST_AREA_M = (4.5, 3.0)
"""Echoes from farther off are too weak, so paths stay within this however large the room."""
NODE_REACH_M = 0.9
"""How far outside the paths the nodes stand."""
CAMERA_SPACE_M = 1.5
"""The extra floor left at one end of the room, as a camera cannot see the feet just before it."""
MIN_PATH_M = 2.0
"""The camera's space never makes the walking area shorter than this."""
MAX_CORNERS = 100
SEARCH_CELLS = 80
"""The floor is searched for the paths' rectangle on a grid with this many cells a side."""

Outline = Sequence[tuple[float, float]]


def rectangular_outline(size: tuple[float, float]) -> Outline:
    """Return the corners of a room that reaches so many metres along x and y from the origin."""
    if not all(SIDE_M[0] <= side <= SIDE_M[1] for side in size):
        raise XgaitError(
            f"A room of {size[0]:g} x {size[1]:g} is outside {SIDE_M[0]:g} to {SIDE_M[1]:g} m a "
            "side. Give its size in metres, such as 8x5.5."
        )
    return [(0, 0), (size[0], 0), size, (0, size[1])]


def starter_rig(name: str, outline: Outline, *, wifi: int, microphones: int, camera: bool) -> Rig:
    """Return a rig with four straight paths and a loop, and the nodes placed around them.

    :param outline: the room's corners in order, in metres. The paths lie in the best rectangle
        along x and y that fits in it.
    :param wifi: how many Wi-Fi receivers, or 0 for none. Likewise `microphones`.
    :param camera: whether to leave one end of the room free for a camera.
    """
    outline = _checked_outline(outline)
    origin, size = _best_rectangle(outline)
    if not wifi and not microphones:
        raise XgaitError("A rig needs Wi-Fi receivers or microphones. Give at least one.")
    long_side, short_side = sorted(size, reverse=True)
    spare = 0.0
    if camera:
        spare = min(CAMERA_SPACE_M, max(long_side - 2 * PATH_MARGIN_M - MIN_PATH_M, 0))
    lengthways = _path_coordinates(long_side - spare, LARGEST_AREA_M[0])
    crossways = _path_coordinates(short_side, LARGEST_AREA_M[1])
    if size[0] >= size[1]:
        x0, x1, x2 = lengthways
        y0, y1, y2 = crossways
    else:
        x0, x1, x2 = crossways
        y0, y1, y2 = lengthways
    routes = [
        [(x0, y0), (x2, y2)],
        [(x0, y2), (x2, y0)],
        [(x0, y1), (x2, y1)],
        [(x1, y0), (x1, y2)],
        [(x0, y1), (x1, y0), (x2, y1), (x1, y2), (x0, y1)],
    ]
    routes = [(origin + route).round(2).tolist() for route in routes]

    def nodes(receivers: int) -> dict[str, object]:
        node = {"position": (0, 0, NODE_HEIGHT_M)}
        return {"transmitter": node, "receivers": {f"r{k + 1}": node for k in range(receivers)}}

    data = {
        "format": 1,
        "name": name,
        "room": {"outline": outline, "height": 2.8},
        "paths": {number: {"points": points} for number, points in enumerate(routes, 1)},
    }
    if wifi:
        data["wifi"] = WIFI_SETTINGS | nodes(wifi)
    if microphones:
        data["acoustic"] = ACOUSTIC_SETTINGS | nodes(microphones)
    rig = rig_from_options(data)
    return moved_rig(rig, suggest_positions(rig, usual_spots(rig, NODE_REACH_M), may_stay=False))


def _checked_outline(outline: Outline) -> Outline:
    """Return the corners without the first one repeated at the end."""
    if len(outline) > 1 and outline[0] == outline[-1]:
        outline = outline[:-1]
    if not 3 <= len(outline) <= MAX_CORNERS:
        raise XgaitError(
            f"An outline takes 3 to {MAX_CORNERS} corners, not {len(outline)}. "
            "Write them like '0,0 8,0 8,3 5,3 5,6 0,6'."
        )
    if (longest := np.ptp(outline, axis=0).max()) > SIDE_M[1]:
        raise XgaitError(f"The room is {longest:g} across, over {SIDE_M[1]:g} m. Give metres.")
    if crosses_itself(outline):
        raise XgaitError("The outline's walls cross. List the corners in order round the room.")
    return outline


def _best_rectangle(outline: Outline) -> tuple[np.ndarray, list[float]]:
    """Return the lowest corner and the size of the rectangle with most space for the paths."""
    corners = np.array(outline, float)
    xs, ys = (
        np.union1d(np.linspace(values.min(), values.max(), SEARCH_CELLS + 1), values)
        for values in corners.T
    )
    middles = np.dstack(np.meshgrid((xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2, indexing="ij"))
    is_floor = is_free(obstacles_of(Room(outline=outline)), middles, 0)
    blocked_before = np.vstack([np.zeros(len(ys) - 1), np.cumsum(~is_floor, axis=0)])
    options = []
    for left, right in combinations(range(len(xs)), 2):
        is_clear = blocked_before[right] == blocked_before[left]
        edges = np.flatnonzero(np.diff(np.r_[False, is_clear, False]))
        for bottom, top in edges.reshape(-1, 2):
            size = [round(xs[right] - xs[left], 6), round(ys[top] - ys[bottom], 6)]
            if min(size) >= SIDE_M[0]:
                usable = np.sort(size)[::-1] - 2 * PATH_MARGIN_M
                rank = (np.minimum(usable, LARGEST_AREA_M).prod(), size[0] * size[1])
                options.append((rank, np.array([xs[left], ys[bottom]]), size))
    if not options:
        raise XgaitError(
            f"No square of {SIDE_M[0]:g} m along x and y fits in that outline, so there is no "
            "space for paths. Give metres, and let x run along the longest wall."
        )
    _, origin, size = max(options, key=lambda option: option[0])
    return origin, size


def _path_coordinates(side: float, longest: float) -> list[float]:
    """Return the start, middle and end of the walking area along one side of the room."""
    half = min(side - 2 * PATH_MARGIN_M, longest) / 2
    return [round(side / 2 + step * half, 2) for step in (-1, 0, 1)]


def rig_from_options(data: dict) -> Rig:
    """Return a rig from values that came from options rather than from a file."""
    return Document(Path("The new rig"), data, {}).validate(Rig)
