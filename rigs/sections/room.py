"""The `room` and `paths` sections of a rig."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from rigs.document import StrictModel
from rigs.geometry.polyline import distances_along, length_of
from rigs.sections.nodes import Point

Material = Annotated[
    Literal["concrete", "plaster", "glass", "wood", "metal", "fabric"],
    BeforeValidator(lambda name: str(name).lower()),
]

CURVE_STEP_M = 0.05
MAX_PATH_M = 10_000


class Wall(StrictModel):
    """A partition inside the room, from floor to ceiling."""

    points: tuple[Point, ...] = Field(min_length=2)
    material: Material = "plaster"


class Furniture(StrictModel):
    """A box standing on the floor."""

    name: str
    corners: tuple[Point, Point]
    """Two opposite corners on the floor plan."""
    height: float = Field(gt=0)
    material: Material = "wood"


class Room(StrictModel):
    """What surrounds the links. Tracking uses only the outline, to rule out mirror images."""

    outline: tuple[Point, ...] = Field(min_length=3)
    """The corners of the outer walls, in order."""
    height: float = Field(default=2.8, gt=0)
    material: Material = "plaster"
    walls: tuple[Wall, ...] = ()
    furniture: tuple[Furniture, ...] = ()


class WalkPath(StrictModel):
    """A route between two floor markers. Odd repetitions walk it forwards, even ones backwards."""

    points: tuple[Point, ...] = Field(min_length=2)
    curved: bool = False
    """Walk a smooth curve through the points instead of straight legs."""
    one_way: bool = False
    """Every repetition walks it forwards, even ones too."""

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if len(set(self.points)) == 1:
            raise ValueError(f"every point is {list(self.points[0])}; give two different points")
        if (length := length_of(self.points)) > MAX_PATH_M:
            raise ValueError(f"{length:.0f} m is over the limit of {MAX_PATH_M}; write metres")
        return self

    @property
    def length(self) -> float:
        return length_of(self.route())

    def is_forwards(self, repetition: int) -> bool:
        """Return whether a repetition follows the points in their order."""
        return self.one_way or repetition % 2 == 1

    def start(self, repetition: int) -> tuple[float, float]:
        """Return the marker at which a repetition starts."""
        return self.points[0] if self.is_forwards(repetition) else self.points[-1]

    def end(self, repetition: int) -> tuple[float, float]:
        """Return the marker at which a repetition ends."""
        return self.points[-1] if self.is_forwards(repetition) else self.points[0]

    def route(self, repetition: int = 1) -> np.ndarray:
        """Return the intended route as a polyline in walking order, (point, xy)."""
        points = np.array(self.points)
        along, distinct = np.unique(distances_along(points), return_index=True)
        points = points[distinct]
        if self.curved:
            from scipy.interpolate import CubicSpline

            steps = np.linspace(0, along[-1], int(along[-1] / CURVE_STEP_M) + 2)
            points = CubicSpline(along, points)(steps)
        return points if self.is_forwards(repetition) else points[::-1]
