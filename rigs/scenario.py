"""`senario_cfg.json`, the geometry file of the published XGait data set (spelt that way there)."""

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


class _Nodes(BaseModel):
    transmitter: Position = Field(alias="Tx_pos")
    receivers: list[Position] = Field(alias="Rx_pos", min_length=1)

    def section(self) -> dict[str, object]:
        def node(position: tuple[float, ...]) -> dict[str, object]:
            return {"position": (*position, NODE_HEIGHT_M)[:3]}

        receivers = {f"r{k}": node(position) for k, position in enumerate(self.receivers, 1)}
        return {"transmitter": node(self.transmitter), "receivers": receivers}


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
        angles = np.linspace(self.start_angle or 0, self.end_angle or 0, 25)
        # The format gives no unit, and no walk turns through as little as seven degrees.
        if np.abs(angles).max() > 7:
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
        """Unknown keys are passed over, so `WiFi` would otherwise vanish without a word."""
        return {key.lower(): item for key, item in data.items()} if isinstance(data, dict) else data


def read_scenario(file: Path) -> Rig:
    """The rig that a `senario_cfg.json` describes, named after its folder."""
    document = read_json_document(file)
    scenario = document.validate(_Scenario)
    rig = {
        "format": 1,
        "name": file.resolve().parent.name[:100] or "scenario",
        "wifi": scenario.wifi and WIFI_SETTINGS | scenario.wifi.section(),
        "acoustic": scenario.acoustic and ACOUSTIC_SETTINGS | scenario.acoustic.section(),
        "paths": {route.id: {"points": route.points()} for route in scenario.trajectories},
    }
    return Document(file, rig, {}).validate(Rig)
