"""The `stances` section of a rig, for recordings whose names number the place and direction."""

from typing import Annotated

from pydantic import Field

from rigs.document import StrictModel
from rigs.sections.nodes import Point


class Stances(StrictModel):
    """What the labels `location` and `orientation` stand for, where no plan says."""

    locations: dict[int, Point] = {}
    """Each numbered spot on the floor plan."""
    orientations: dict[int, Annotated[float, Field(ge=-360, le=360)]] = {}
    """The way that the participant faces, in degrees anticlockwise from the x axis."""
