"""The room from above, with a trial's route and the track that was measured."""

from dataclasses import dataclass

import numpy as np
from rich.segment import Segment
from rich.text import Text

from operator_tui.widgets.dots import Dots
from operator_tui.widgets.sketch import Sketch
from operator_tui.wording import ACCENT, CAUTION, FAINT, GOOD, plain
from rigs import Rig
from rigs.geometry.polyline import at_shares
from rigs.geometry.spots import node_spots, walking_area
from sessions.names import TrialId

WALL, FURNITURE = "#566074", "#8a7350"
LETTERS = {"wifi": "w", "acoustic": "a", "fr3": "r", "camera": "C"}
ARROWS = "→↗↑↖←↙↓↘"
ROOMY = 40
"""Cells across from which there is space for the outer walls and the nodes' names."""


@dataclass(frozen=True)
class DrawnWalk:
    """What to draw in the room."""

    trial: TrialId
    layout: str | None = None
    track: tuple[tuple[float, float], ...] = ()


class FloorPlan(Sketch):
    """S is the start and E the end. Under a track, the intended route is dotted."""

    walk: DrawnWalk | None = None
    _rig: Rig | None = None

    def show(self, rig: Rig, walk: DrawnWalk | None) -> None:
        if rig is not self._rig or walk != self.walk:
            self._rig, self.walk = rig, walk
            self.redraw()

    def draw(self, width: int, height: int) -> list[Text | list[Segment]]:
        if not (rig := self._rig):
            return []
        dots, roomy, spots = Dots(width, height), width >= ROOMY, node_spots(rig)
        corners = [*walking_area(rig), *(spot.position[:2] for spot in spots.values())]
        corners += rig.room.outline if rig.room and roomy else ()
        place = _Projection(np.array(corners), width, height)
        if rig.room:
            dots.line(place([*rig.room.outline, rig.room.outline[0]]), WALL)
            for wall in rig.room.walls:
                dots.line(place(wall.points), WALL)
            layout = self.walk.layout if self.walk else None
            for piece in rig.layouts.get(layout or "", rig.room.furniture):
                (a, b), (c, d) = piece.corners
                dots.line(place([(a, b), (c, b), (c, d), (a, d), (a, b)]), FURNITURE)
        marks: dict[tuple[float, ...], str] = {}
        for name, spot in spots.items():
            modality, _, node = name.partition("/")
            letter = LETTERS.get(modality, "+")
            mark = letter.upper() if node == "tx" else letter + node.removeprefix("r") * roomy
            shared = marks.get(spot.position[:2], "")
            marks[spot.position[:2]] = shared + (mark if mark.isascii() else letter)
        for position, mark in marks.items():
            dots.write(place(position), mark[:6], FAINT)
        if self.walk:
            _draw_walk(dots, place, rig, self.walk)
        lines: list[Text | list[Segment]] = [*dots.lines()]
        if self.walk and (activity := self.walk.trial.activity):
            lines[-1] = plain(activity.center(width), f"bold {ACCENT}")
        return lines


class _Projection:
    """Metres to dots, at one scale both ways, with y upwards."""

    def __init__(self, points: np.ndarray, width: int, height: int) -> None:
        low, high = points.min(0), points.max(0)
        self._middle, self._centre = (low + high) / 2, np.array([2 * width - 1, 4 * height - 1]) / 2
        self._scale = np.min(2 * self._centre / np.maximum(high - low, 1)) * np.array([1, -1])

    def __call__(self, points: object) -> np.ndarray:
        return self._centre + (np.asarray(points, float) - self._middle) * self._scale


def _draw_walk(dots: Dots, place: _Projection, rig: Rig, walk: DrawnWalk) -> None:
    trial = walk.trial
    if trial.activity and (spot := rig.activity(trial.activity).position):
        dots.write(place(spot), "S", f"bold #10141c on {GOOD}")
    if trial.path is None or trial.path not in rig.paths:
        return
    route = place(rig.path(trial.path).route(trial.repetition))
    dots.line(route, ACCENT, every=3 if walk.track else 0.7, cover=True)
    if walk.track:
        dots.line(track := place(walk.track), f"bold {CAUTION}")
        dots.write(track[-1], "●", CAUTION)
    else:
        here, ahead = at_shares(route, [0.35, 0.37])
        turn = np.arctan2(here[1] - ahead[1], ahead[0] - here[0])
        dots.write(here, ARROWS[round(turn / (np.pi / 4)) % 8], f"bold {ACCENT}")
    dots.write(route[-1], "E", f"bold {ACCENT}")
    dots.write(route[0], "S", f"bold #10141c on {GOOD}")
