"""The usual mistakes in a rig, each as the correction that would undo it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

from rigs import Rig
from sessions.names import TrialId

MAX_SWAPS = 15
"""Every pair of six receivers. A larger rig's least agreeing links are tried first."""
CHANNELS_TRIED = {"5 GHz": (48, 149), "2.4 GHz": (6,)}
"""The two ends of the 5 GHz band differ by a tenth, which a walk's length can just show."""
MAX_NODE_SPREAD_M = 50.0

RigData = dict[str, Any]


@dataclass(frozen=True)
class Correction:
    mistake: str
    """A clause, such as "wifi/r1 and wifi/r2 look swapped"."""
    remedy: str
    edit: Callable[[RigData], None]

    def apply(self, rig: Rig) -> Rig:
        data = rig.model_dump(exclude_unset=True)
        self.edit(data)
        return Rig.model_validate(data)


def corrections(rig: Rig, trials: Sequence[TrialId], links: Sequence[str]) -> Iterator[Correction]:
    """Yield the corrections that are worth trying on some doubted walks.

    :param links: the names of the links in use, the most suspect first.
    """
    yield from _units(rig)
    yield from _directions(rig, trials)
    yield from _swaps(links)
    remedy = "Write the nodes' and the paths' positions with the same axes, as [x, y]."
    yield Correction("x and y look swapped between the nodes and the paths", remedy, _transpose)
    if rig.wifi:
        band = "5 GHz" if rig.wifi.carrier_hz < 3e9 else "2.4 GHz"
        for channel in CHANNELS_TRIED[band]:
            yield Correction(
                f"the walks fit the {band} band (about channel {channel}), "
                f"not channel {rig.wifi.channel}",
                "Set 'wifi.channel' in the rig to the channel that was used.",
                partial(_retune, channel),
            )


def _units(rig: Rig) -> Iterator[Correction]:
    data = rig.model_dump(exclude_unset=True)
    nodes = [value for node in _nodes(data) for value in node["position"]]
    points = [value for path in rig.paths.values() for point in path.points for value in point]
    large = {
        name: bool(values) and max(values) - min(values) > MAX_NODE_SPREAD_M
        for name, values in (("nodes", nodes), ("paths", points))
    }
    if subject := " and ".join(f"the {name}'" for name, is_large in large.items() if is_large):
        for unit, per_metre in (("centimetres", 100), ("millimetres", 1000)):
            yield Correction(
                f"{subject} positions look like {unit}",
                f"Divide them by {per_metre}: a rig is in metres.",
                partial(_rescale, 1 / per_metre, nodes=large["nodes"], paths=large["paths"]),
            )


def _directions(rig: Rig, trials: Sequence[TrialId]) -> Iterator[Correction]:
    walks = [(rig.paths[t.path], t.repetition) for t in trials if t.path and t.path in rig.paths]
    if any(path.is_forwards(repetition) for path, repetition in walks):
        remedy = "List the points of those paths from the marker where repetition 1 begins."
        yield Correction("the paths look written in reverse", remedy, _reverse)
    elif walks:
        remedy = "Give those paths 'one_way: true' in the rig."
        yield Correction("even repetitions look walked forwards", remedy, _make_one_way)


def _swaps(links: Sequence[str]) -> Iterator[Correction]:
    alike = [pair for pair in combinations(links, 2) if len({_section(name) for name in pair}) == 1]
    for pair in alike[:MAX_SWAPS]:
        first, second = sorted(pair)
        yield Correction(
            f"{first} and {second} look swapped",
            f"Exchange the positions of {first} and {second} in the rig.",
            partial(_swap, first, second),
        )


def _section(link: str) -> str:
    return link.partition("/")[0]


def _nodes(data: RigData) -> list[RigData]:
    """Return the transmitters and receivers of every section that has several receivers."""
    sections = [part for part in data.values() if isinstance(part, dict) and "receivers" in part]
    return [
        node for part in sections for node in (part["transmitter"], *part["receivers"].values())
    ]


def _swap(first: str, second: str, data: RigData) -> None:
    receivers = data[_section(first)]["receivers"]
    one, other = (receivers[name.partition("/")[2]] for name in (first, second))
    one["position"], other["position"] = other["position"], one["position"]


def _transpose(data: RigData) -> None:
    for node in _nodes(data):
        x, y, *height = node["position"]
        node["position"] = (y, x, *height)


def _retune(channel: int, data: RigData) -> None:
    data["wifi"] |= {"channel": channel, "bandwidth": "HT20"}


def _rescale(factor: float, data: RigData, *, nodes: bool, paths: bool) -> None:
    for node in _nodes(data) if nodes else ():
        node["position"] = [factor * value for value in node["position"]]
    for path in data["paths"].values() if paths else ():
        path["points"] = [(factor * x, factor * y) for x, y in path["points"]]


def _reverse(data: RigData) -> None:
    for path in data["paths"].values():
        path["points"] = path["points"][::-1]


def _make_one_way(data: RigData) -> None:
    for path in data["paths"].values():
        path["one_way"] = True
