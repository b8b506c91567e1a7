"""A first rig for a bare rectangular room."""

from pathlib import Path

from rigs.design.editing import moved_rig
from rigs.design.placement import suggest_positions, usual_spots
from rigs.document import Document
from rigs.errors import XgaitError
from rigs.rig import Rig
from rigs.scenario import ACOUSTIC_SETTINGS, NODE_HEIGHT_M, WIFI_SETTINGS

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


def starter_rig(
    name: str, size: tuple[float, float], *, wifi: int, microphones: int, camera: bool
) -> Rig:
    """Return a rig with four straight paths and a loop, and the nodes placed around them.

    :param size: the room along x and y, in metres. Its corner is the origin.
    :param wifi: how many Wi-Fi receivers, or 0 for none. Likewise `microphones`.
    :param camera: whether to leave one end of the room free for a camera.
    """
    if not all(SIDE_M[0] <= side <= SIDE_M[1] for side in size):
        raise XgaitError(
            f"A room of {size[0]:g} x {size[1]:g} is outside {SIDE_M[0]:g} to {SIDE_M[1]:g} m a "
            "side. Give its size in metres, such as 8x5.5."
        )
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

    def nodes(receivers: int) -> dict[str, object]:
        node = {"position": (0, 0, NODE_HEIGHT_M)}
        return {"transmitter": node, "receivers": {f"r{k + 1}": node for k in range(receivers)}}

    data = {
        "format": 1,
        "name": name,
        "room": {"outline": [(0, 0), (size[0], 0), size, (0, size[1])], "height": 2.8},
        "paths": {number: {"points": points} for number, points in enumerate(routes, 1)},
    }
    if wifi:
        data["wifi"] = WIFI_SETTINGS | nodes(wifi)
    if microphones:
        data["acoustic"] = ACOUSTIC_SETTINGS | nodes(microphones)
    rig = rig_from_options(data)
    return moved_rig(rig, suggest_positions(rig, usual_spots(rig, NODE_REACH_M), may_stay=False))


def _path_coordinates(side: float, longest: float) -> list[float]:
    """Return the start, middle and end of the walking area along one side of the room."""
    half = min(side - 2 * PATH_MARGIN_M, longest) / 2
    return [round(side / 2 + step * half, 2) for step in (-1, 0, 1)]


def rig_from_options(data: dict) -> Rig:
    """Return a rig from values that came from options rather than from a file."""
    return Document(Path("The new rig"), data, {}).validate(Rig)
