"""Every named place in a rig: where it is, and the key in the file that says so."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rigs.rig import Rig

NODE_SECTIONS = ("wifi", "acoustic", "fr3", "camera", "devices")
_SHORT_NAMES = {"transmitter": "tx", "receiver": "rx"}


class Spot(NamedTuple):
    key: tuple[str | int, ...]
    position: tuple[float, ...]


def find_nodes(data: Any, key: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """Name, key and position of each node in a rig's plain data, which need not be valid."""
    if not isinstance(data, dict):
        return
    for part, value in data.items():
        if (part := str(part).lower()) == "position" and key and not isinstance(value, dict):
            name = key[0] if len(key) == 1 else f"{key[0]}/{_SHORT_NAMES.get(key[-1], key[-1])}"
            yield name, (*key, part), value
        elif key or part in NODE_SECTIONS:
            yield from find_nodes(value, (*key, part))


def node_spots(rig: Rig) -> dict[str, Spot]:
    """By name, such as `wifi/tx`, `acoustic/r2` or `camera`."""
    found = find_nodes(rig.model_dump(exclude_none=True))
    return {name: Spot(key, tuple(position)) for name, key, position in found}


def marker_spots(rig: Rig) -> dict[str, Spot]:
    """The floor markers, by name: `paths/1/start`, `paths/1/end`, ..."""
    return {
        f"paths/{number}/{end}": Spot(("paths", number, "points", index), path.points[index])
        for number, path in rig.paths.items()
        for end, index in (("start", 0), ("end", len(path.points) - 1))
    }


def tag_spots(rig: Rig) -> dict[int, tuple[float, ...]]:
    """Where each tag is meant to be, for those whose entry says."""
    known = node_spots(rig) | marker_spots(rig)
    places = {
        number: tag.position
        or tag.near
        or next((known[name].position for name in tag.marks if name in known), None)
        for number, tag in (rig.tags.placed if rig.tags else {}).items()
    }
    return {number: place for number, place in places.items() if place}


def walking_area(rig: Rig) -> np.ndarray:
    """Points of the floor plan that span where people go: the paths, or else the nodes."""
    routes = [path.route() for path in rig.paths.values()]
    nodes = [spot.position[:2] for name, spot in node_spots(rig).items() if name != "camera"]
    return np.concatenate(routes) if routes else np.array(nodes or [(0.0, 0.0)], float)


def walking_middle(rig: Rig) -> np.ndarray:
    points = walking_area(rig)
    return (points.min(0) + points.max(0)) / 2
