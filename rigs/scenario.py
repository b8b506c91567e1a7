"""`senario_cfg.json`, the geometry file of the published XGait data set (spelt that way there)."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from rigs.document import Document, read_json_document
from rigs.rig import Rig
from rigs.sections.nodes import Point, Position

SCENARIO_FILE = "senario_cfg.json"

# The file holds positions only; these are the study's settings.
WIFI_SETTINGS = {"channel": 64, "packet_rate": 1000}
ACOUSTIC_SETTINGS = {"tone": 19_000, "sample_rate": 48_000}
NODE_HEIGHT_M = 0.8

_MULTI_DAY_SUFFIX = re.compile(r"[-_ ]?different[-_ ]?days$", re.IGNORECASE)
"""The download has the meeting room twice: `MeetingRoom` and `MeetingRoom-DifferentDays`."""
_ARC_POINTS = 25
_LARGEST_RADIANS = 7
"""An arc's angles have no unit. No walk turns through as little as seven degrees."""


class _Nodes(BaseModel):
    transmitter: Position = Field(alias="Tx_pos")
    receivers: list[Position] = Field(alias="Rx_pos", min_length=1)

    def section(self, settings: dict[str, int]) -> dict[str, object]:
        def node(position: tuple[float, ...]) -> dict[str, object]:
            return {"position": (*position, NODE_HEIGHT_M)[:3]}

        receivers = {f"r{k}": node(position) for k, position in enumerate(self.receivers, 1)}
        return {**settings, "transmitter": node(self.transmitter), "receivers": receivers}


class _Segment(BaseModel):
    start: Point
    end: Point


class _Trajectory(BaseModel):
    id: int
    type: Annotated[
        Literal["line", "multilines", "arc"], BeforeValidator(lambda v: str(v).strip().lower())
    ]
    start: Point | None = None
    end: Point | None = None
    segments: list[_Segment] | None = None
    center: Point | None = None
    radius: float | None = None
    start_angle: float | None = None
    end_angle: float | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        needed = {
            "line": ("start", "end"),
            "multilines": ("segments",),
            "arc": ("center", "radius", "start_angle", "end_angle"),
        }[self.type]
        if missing := [key for key in needed if getattr(self, key) in (None, [])]:
            raise ValueError(f"a trajectory of type '{self.type}' needs {', '.join(missing)}")
        return self

    def points(self) -> list[object]:
        if self.type == "line":
            return [self.start, self.end]
        if self.type == "multilines" and self.segments:
            return [self.segments[0].start, *(segment.end for segment in self.segments)]
        angles = np.linspace(self.start_angle or 0, self.end_angle or 0, _ARC_POINTS)
        if np.abs(angles).max() > _LARGEST_RADIANS:
            angles = np.radians(angles)
        rim = np.column_stack([np.cos(angles), np.sin(angles)]) * np.array(self.radius)
        return (rim + np.array(self.center)).round(4).tolist()


class _Scenario(BaseModel):
    wifi: _Nodes | None = None
    acoustic: _Nodes | None = None
    trajectories: list[_Trajectory]

    @model_validator(mode="before")
    @classmethod
    def _fold_case(cls, data: Any) -> Any:
        """Lower the keys' case, since `WiFi` would otherwise be ignored as an unknown key."""
        return {key.lower(): item for key, item in data.items()} if isinstance(data, dict) else data


def read_scenario(file: Path) -> Rig:
    """Return the rig that a `senario_cfg.json` describes. Its folder names the room."""
    document = read_json_document(file)
    scenario = document.validate(_Scenario)
    room = _MULTI_DAY_SUFFIX.sub("", file.resolve().parent.name)
    rig = {
        "format": 1,
        "name": room[:100] or "scenario",
        "wifi": scenario.wifi.section(WIFI_SETTINGS) if scenario.wifi else None,
        "acoustic": scenario.acoustic.section(ACOUSTIC_SETTINGS) if scenario.acoustic else None,
        "paths": {route.id: {"points": route.points()} for route in scenario.trajectories},
    }
    return Document(file, rig, {}).validate(Rig)
