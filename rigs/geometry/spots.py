"""Every named place in a rig: where it is, and the key in the file that says so."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rigs.modalities import PROFILES
from rigs.rig import Rig

NODE_SECTIONS = (*PROFILES, "camera", "devices")
_SHORT_NAMES = {"transmitter": "tx", "receiver": "rx"}


class Spot(NamedTuple):
    """A position in metres, and the key that holds it in the rig file."""

    key: tuple[str | int, ...]
    position: tuple[float, ...]


def find_nodes(data: Any, key: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """Yield each node's name, key and position from a rig's data, which need not be valid."""
    if not isinstance(data, dict):
        return
    for spelling, value in data.items():
        part = str(spelling).lower()
        if part == "position" and key and not isinstance(value, dict):
            name = key[0] if len(key) == 1 else f"{key[0]}/{_SHORT_NAMES.get(key[-1], key[-1])}"
            yield name, (*key, part), value
        elif key or part in NODE_SECTIONS:
            yield from find_nodes(value, (*key, part))


def node_spots(rig: Rig) -> dict[str, Spot]:
    """Return the nodes by name, such as `wifi/tx`, `acoustic/r2` or `camera`."""
    found = find_nodes(rig.model_dump(exclude_none=True))
    return {name: Spot(key, tuple(position)) for name, key, position in found}


def marker_spots(rig: Rig) -> dict[str, Spot]:
    """Return the floor markers by name, such as `paths/1/start` and `paths/1/end`."""
    return {
        f"paths/{number}/{end}": Spot(("paths", number, "points", index), path.points[index])
        for number, path in rig.paths.items()
        for end, index in (("start", 0), ("end", len(path.points) - 1))
    }


def tag_spots(rig: Rig) -> dict[int, tuple[float, ...]]:
    """Return where each tag is meant to be, for the tags whose entry says so."""
    if not rig.tags:
        return {}
    known = node_spots(rig) | marker_spots(rig)
    places = {}
    for number, tag in rig.tags.placed.items():
        marked = [known[name].position for name in tag.marks if name in known]
        if tag.position:
            places[number] = tag.position
        elif tag.near:
            places[number] = tag.near
        elif marked:
            places[number] = marked[0]
    return places


def walking_area(rig: Rig) -> np.ndarray:
    """Return points (point, xy) that span where people go: the paths, or else the nodes."""
    if rig.paths:
        return np.concatenate([path.route() for path in rig.paths.values()])
    nodes = [spot.position[:2] for name, spot in node_spots(rig).items() if name != "camera"]
    return np.array(nodes, float) if nodes else np.zeros((1, 2))


def walking_middle(rig: Rig) -> np.ndarray:
    """Return the centre (xy) of the walking area's bounding box."""
    points = walking_area(rig)
    return (points.min(0) + points.max(0)) / 2
