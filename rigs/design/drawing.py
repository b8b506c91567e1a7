"""Draws the floor plan over a map of the expected velocity error."""

from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from rigs.design.accuracy import errors_on_paths, velocity_errors
from rigs.design.filming import aim_of
from rigs.design.obstacles import obstacles_of
from rigs.errors import XgaitError
from rigs.geometry.floor_plan import COLOURS, LABELS, draw_floor_plan
from rigs.geometry.links import in_space
from rigs.geometry.spots import node_spots, walking_area
from rigs.rig import Rig
from rigs.sections.camera import CameraSetup

LEVELS = (0, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1.0, 1.5)
GRID_POINTS = 110
VIEW_RAYS = 400
FORMATS = (".png", ".svg", ".pdf")


def draw_rig(rig: Rig, file: Path) -> bytes:
    """Return a picture of the layout and of each modality's error, in the file name's format."""
    if file.suffix.lower() not in FORMATS:
        raise XgaitError(f"{file}: end the name with one of {', '.join(FORMATS)}.")
    places: list = [walking_area(rig), *([spot.position[:2]] for spot in node_spots(rig).values())]
    corners = np.concatenate([*places, rig.room.outline] if rig.room else places)
    margin = 0.3 if rig.room else 1.0
    low = corners.min(0) - margin
    high = corners.max(0) + margin
    grid = np.meshgrid(*np.linspace(low, high, GRID_POINTS).T)
    maps = velocity_errors(rig, np.dstack(grid).reshape(-1, 2))
    on_paths = errors_on_paths(rig)

    rows = len(maps) // 2 + 1
    columns = 2 if maps else 1
    width, depth = high - low
    panel = 5.2 * float(np.clip(depth / width, 0.35, 1.3)) + 0.7  # its height in inches
    figure = Figure(figsize=(5.8 * columns + 0.8, panel * rows + 0.7), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    figure.suptitle(rig.name, fontweight="bold", parse_math=False)
    draw_floor_plan(panels[0], rig, tags=True)
    panels[0].set_title("Layout (triangles transmit)", fontsize=10)
    _draw_camera_view(panels[0], rig, reach=width + depth)
    for axes, (name, errors) in zip(panels[1:], maps.items(), strict=False):
        filled = axes.contourf(
            *grid, errors.reshape(grid[0].shape), LEVELS, cmap="YlOrBr", alpha=0.75,
            norm=BoundaryNorm(LEVELS, 200), zorder=0,
        )  # fmt: skip
        _clip(filled, rig)
        draw_floor_plan(axes, rig, modalities=maps if name == "fused" else [name])
        mean = f": {on_paths[name]:.2f} m/s on the paths" if on_paths else ""
        axes.set_title(LABELS.get(name, "Fused") + mean, fontsize=10)
    if maps:
        figure.colorbar(
            filled,
            ax=panels,
            shrink=0.6,
            ticks=LEVELS,
            format="%g",
            label="Expected velocity error (m/s)",
        )
    for index, axes in enumerate(panels):
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), visible=index <= len(maps))
    handles, labels = panels[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=6, frameon=False)
    picture = BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # Publishers reject Type 3 fonts.
        figure.savefig(picture, format=file.suffix.lower()[1:], dpi=130)
    return picture.getvalue()


def camera_view(rig: Rig, camera: CameraSetup, reach: float) -> np.ndarray:
    """Return the outline (point, xy) of what the camera sees at its own height.

    The view ends at walls, at furniture that is taller than the camera, or after `reach` metres.
    """
    position = in_space(camera.position)
    ahead = aim_of(rig, camera) - position
    spread = np.radians(camera.field_of_view) * np.linspace(-0.5, 0.5, VIEW_RAYS)
    angles = np.arctan2(ahead[1], ahead[0]) + spread
    rays = reach * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(VIEW_RAYS)])
    shares = np.ones(VIEW_RAYS)
    for obstacle in obstacles_of(rig.room):
        shares = np.minimum(shares, obstacle.first_hit(position, position + rays))
    return np.vstack([position, position + shares[:, None] * rays])[:, :2]


def _draw_camera_view(axes: Axes, rig: Rig, reach: float) -> None:
    if rig.camera:
        view = camera_view(rig, rig.camera, reach)
        _clip(axes.add_patch(Polygon(view, color=COLOURS["camera"], alpha=0.1, linewidth=0)), rig)


def _clip(artist: Artist, rig: Rig) -> None:
    """Hide the part of a drawing that lies outside the room."""
    if rig.room and artist.axes:
        artist.set_clip_path(Polygon(rig.room.outline, transform=artist.axes.transData))
