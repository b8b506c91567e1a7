"""A rig's floor plan, drawn on matplotlib axes."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon, Rectangle

from rigs.geometry.polyline import at_shares
from rigs.geometry.spots import node_spots, tag_spots
from rigs.modalities import PROFILES
from rigs.rig import Rig
from rigs.sections.room import Room

COLOURS = {name: profile.colour for name, profile in PROFILES.items()} | {"camera": "#7b3294"}
LABELS = {name: profile.label for name, profile in PROFILES.items()} | {"camera": "Camera"}
INK = "#333333"


def draw_floor_plan(
    axes: Axes,
    rig: Rig,
    *,
    paths: Collection[int] | None = None,
    modalities: Collection[str] | None = None,
    labels: bool = True,
    tags: bool = False,
) -> None:
    """Draw the room, furniture, nodes and paths in metres, at equal scale on both axes.

    Transmitters are triangles and receivers circles. Each modality has one legend entry.

    :param paths: the path numbers to draw. Default: all.
    :param modalities: the sections whose nodes to draw, such as `wifi` or `camera`. Default: all.
    :param labels: whether to name nodes, paths and furniture.
    :param tags: whether to mark where the AprilTags go.
    """
    if rig.room:
        _draw_room(axes, rig.room, labels)
    for number, path in rig.paths.items():
        if paths is None or number in paths:
            route = path.route()
            axes.plot(*route.T, color="#777777", linewidth=1, linestyle=(0, (4, 2)), zorder=1.5)
            axes.plot(*route[[0, -1]].T, "+", color="#555555", markersize=5, zorder=1.5)
            if labels:
                _number_path(axes, route, number)
    _draw_nodes(axes, rig, modalities, labels)
    if tags:
        _draw_tags(axes, rig)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.autoscale_view()


def _draw_tags(axes: Axes, rig: Rig) -> None:
    for index, (number, place) in enumerate(tag_spots(rig).items()):
        axes.annotate(
            str(number), (place[0], place[1]), (0, -11), textcoords="offset points", fontsize=6,
            color="white", ha="center", va="center", zorder=5,
            bbox={"boxstyle": "square,pad=0.2", "facecolor": "black", "linewidth": 0},
        )  # fmt: skip
        axes.plot(*place[:2], "ks", markersize=3, label="Tag" if index == 0 else None, zorder=3)


def _draw_room(axes: Axes, room: Room, labels: bool) -> None:
    axes.add_patch(Polygon(room.outline, fill=False, edgecolor=INK, linewidth=1.8, zorder=1.4))
    for wall in room.walls:
        axes.plot(*np.transpose(wall.points), color=INK, linewidth=1.8, zorder=1.4)
    for piece in room.furniture:
        first, second = np.array(piece.corners)
        box = axes.add_patch(Rectangle(piece.corners[0], *(second - first)))
        box.set(facecolor="#e6e1d8", edgecolor="#a59f94", linewidth=0.7, zorder=1.3)
        if labels:
            width, depth = np.abs(second - first)
            x, y = (first + second) / 2
            axes.text(
                x, y, piece.name, fontsize=6, color="#6b665d", ha="center", va="center",
                rotation=90 if depth > 1.3 * width else 0, parse_math=False, zorder=1.3,
            )  # fmt: skip


def _number_path(axes: Axes, route: np.ndarray, number: int) -> None:
    # Paths share their ends and cross in the middle, so the number goes between the two.
    x, y = at_shares(route, 0.3)
    disc = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.85}
    axes.text(x, y, str(number), fontsize=7, color=INK, ha="center", va="center", bbox=disc)


def _draw_nodes(axes: Axes, rig: Rig, modalities: Collection[str] | None, labels: bool) -> None:
    """Draw the nodes. Where several share a place, later ones are smaller and labelled higher."""
    named: set[str] = set()
    stacked: dict[tuple[float, ...], int] = defaultdict(int)
    for name, spot in node_spots(rig).items():
        section, _, short = name.partition("/")
        if modalities is not None and section not in modalities:
            continue
        x, y = spot.position[:2]
        colour = COLOURS.get(section, INK)
        below = stacked[round(x, 1), round(y, 1)]
        stacked[round(x, 1), round(y, 1)] += 1
        marker = {"tx": "^", "": "D"}.get(short, "o")  # only the camera has no short name
        legend = None if section in named or short == "tx" else LABELS.get(section, section)
        axes.plot(
            x, y, marker, color=colour, markersize=4 if below else 7.5, markeredgecolor="white",
            markeredgewidth=0.7, label=legend, zorder=4,
        )  # fmt: skip
        if legend:
            named.add(section)
        if labels and short:
            axes.annotate(
                short, (x, y), (5, 3 + 8 * below), textcoords="offset points", fontsize=7,
                color=colour, fontweight="bold", parse_math=False, zorder=4,
            )  # fmt: skip
