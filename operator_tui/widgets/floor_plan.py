"""The room from above, with a trial's route and the track that was measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from operator_tui.widgets.braille import BrailleCanvas
from operator_tui.widgets.drawing import Drawing, Line
from operator_tui.wording import ACCENT, CAUTION, FAINT, GOOD, plain
from rigs import Rig
from rigs.geometry.polyline import at_shares
from rigs.geometry.spots import node_spots, walking_area, walking_middle
from sessions.factors import LOCATION, NO_STANCE, Stance, stance_of
from sessions.names import TrialId
from sessions.plan import NOBODY, Plan

WALL = "#566074"
FURNITURE = "#8a7350"
START_STYLE = f"bold #10141c on {GOOD}"
LETTERS = {"wifi": "w", "acoustic": "a", "fr3": "r", "camera": "C"}
ARROWS = "→↗↑↖←↙↓↘"
FACING_DOTS = 7
"""The length of the arrow that shows which way to face."""
DETAILED_FROM_CELLS = 40
"""From this width on there is space for the outer walls and the nodes' names."""


@dataclass(frozen=True)
class DrawnWalk:
    """What to draw in the room."""

    trial: TrialId
    layout: str | None = None
    track: tuple[tuple[float, float], ...] = ()
    stance: Stance = NO_STANCE
    locations: tuple[tuple[float, float], ...] = ()
    """All the plan's locations."""

    @classmethod
    def of(
        cls,
        plan: Plan,
        trial: TrialId,
        labels: Mapping[str, str],
        track: tuple[tuple[float, float], ...] = (),
    ) -> Self:
        """Return what to draw of a trial with these labels."""
        locations = tuple(filter(None, plan.factors.get(LOCATION, {}).values()))
        stance = NO_STANCE if labels.get("user") == NOBODY else stance_of(plan.factors, labels)
        return cls(trial, labels.get("layout"), track, stance, locations)


class FloorPlan(Drawing):
    """S is the start and E the end. Under a track, the intended route is dotted."""

    walk: DrawnWalk | None = None
    _rig: Rig | None = None
    _walking_bounds: tuple[np.ndarray, ...] = ()

    def show(self, rig: Rig, walk: DrawnWalk | None) -> None:
        if rig is not self._rig or walk != self.walk:
            if rig is not self._rig:
                area = walking_area(rig)
                self._walking_bounds = (area.min(0), area.max(0))
            self._rig = rig
            self.walk = walk
            self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        if not (rig := self._rig):
            return []
        canvas = BrailleCanvas(width, height)
        is_detailed = width >= DETAILED_FROM_CELLS
        spots = node_spots(rig)
        corners = [*self._walking_bounds, *(spot.position[:2] for spot in spots.values())]
        corners += rig.room.outline if rig.room and is_detailed else ()
        corners += self.walk.locations if self.walk else ()
        project = _Projection(np.array(corners), width, height)
        if rig.room:
            canvas.line(project([*rig.room.outline, rig.room.outline[0]]), WALL)
            for wall in rig.room.walls:
                canvas.line(project(wall.points), WALL)
            layout = self.walk.layout if self.walk else None
            for piece in rig.layouts.get(layout or "", rig.room.furniture):
                (a, b), (c, d) = piece.corners
                canvas.line(project([(a, b), (c, b), (c, d), (a, d), (a, b)]), FURNITURE)
        marks: dict[tuple[float, ...], str] = {}
        for name, spot in spots.items():
            modality, _, node = name.partition("/")
            letter = LETTERS.get(modality, "+")
            mark = letter
            if node == "tx":
                mark = letter.upper()
            elif is_detailed:
                mark = letter + node.removeprefix("r")
            shared = marks.get(spot.position[:2], "")
            marks[spot.position[:2]] = shared + (mark if mark.isascii() else letter)
        for position, mark in marks.items():
            canvas.write(project(position), mark[:6], FAINT)
        if self.walk:
            _draw_walk(canvas, project, rig, self.walk)
        lines: list[Line] = [*canvas.lines()]
        # The name would hide a location in the last row, and the title has it too.
        if self.walk and (activity := self.walk.trial.activity) and not self.walk.locations:
            lines[-1] = plain(activity.center(width), f"bold {ACCENT}")
        return lines


class _Projection:
    """Converts metres to dots, at one scale both ways and with y upwards."""

    def __init__(self, points: np.ndarray, width: int, height: int) -> None:
        low, high = points.min(0), points.max(0)
        self._middle = (low + high) / 2
        self._centre = np.array([2 * width - 1, 4 * height - 1]) / 2
        self._scale = np.min(2 * self._centre / np.maximum(high - low, 1)) * np.array([1, -1])

    def __call__(self, points: object) -> np.ndarray:
        return self._centre + (np.asarray(points, float) - self._middle) * self._scale


def _draw_track(canvas: BrailleCanvas, project: _Projection, walk: DrawnWalk) -> None:
    if walk.track:
        track = project(walk.track)
        canvas.line(track, f"bold {CAUTION}")
        canvas.write(track[-1], "●", CAUTION)


def _arrow(radians: float) -> str:
    return ARROWS[round(radians / (np.pi / 4)) % len(ARROWS)]


def _draw_stance(
    canvas: BrailleCanvas, project: _Projection, rig: Rig, walk: DrawnWalk, activity: str
) -> None:
    """Mark the plan's locations, and S with an arrow for the way to face."""
    for location in walk.locations:
        canvas.write(project(location), "○", FAINT)
    spot = walk.stance.position or rig.activity(activity).position
    if walk.stance.heading_degrees is not None:
        heading = np.radians(walk.stance.heading_degrees)
        start = project(spot or walking_middle(rig))
        tip = start + FACING_DOTS * np.array([np.cos(heading), -np.sin(heading)])
        canvas.line(np.array([start, tip]), ACCENT, cover=True)
        canvas.write(tip, _arrow(heading), f"bold {ACCENT}")
    if spot:
        canvas.write(project(spot), "S", START_STYLE)


def _draw_walk(canvas: BrailleCanvas, project: _Projection, rig: Rig, walk: DrawnWalk) -> None:
    trial = walk.trial
    if trial.activity:
        _draw_stance(canvas, project, rig, walk, trial.activity)
    if trial.path is None or trial.path not in rig.paths:
        _draw_track(canvas, project, walk)
        return
    route = project(rig.path(trial.path).route(trial.repetition))
    canvas.line(route, ACCENT, every=3 if walk.track else 0.7, cover=True)
    if walk.track:
        _draw_track(canvas, project, walk)
    else:
        here, ahead = at_shares(route, [0.35, 0.37])
        turn = np.arctan2(here[1] - ahead[1], ahead[0] - here[0])
        canvas.write(here, _arrow(turn), f"bold {ACCENT}")
    canvas.write(route[-1], "E", f"bold {ACCENT}")
    canvas.write(route[0], "S", START_STYLE)
