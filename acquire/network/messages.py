"""What a coordinator and an agent say to each other: one JSON frame, then any raw frames."""

import io
from functools import cache
from importlib.metadata import version
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from acquire.device import Cue, Suffix, TakeId
from acquire.kinds import DeviceSpec
from rigs import StrictModel
from sessions.live import Signal

PROTOCOL = 1
MAX_REQUEST_BYTES = 1 << 20
MAX_FETCH_BYTES = 1 << 24
RECORDING_STATUS = 3
"""The exit status of a node's stop script when the agent is in use and goes on running."""

Call = Literal[
    "open", "close", "read_clock", "status", "preview", "arm", "cue", "stop", "retrieve", "held",
    "fetch", "release", "shut_down",
]  # fmt: skip


@cache
def own_version() -> str:
    """Return the version that both sides must share, since any release may change options."""
    return f"xgait {version('xgait')} (protocol {PROTOCOL})"


class Envelope(BaseModel):
    """The part of a request that every release must be able to read."""

    version: str = Field(max_length=100)
    id: str = Field(max_length=100)
    """The same when a request is repeated."""
    call: str


class Request(StrictModel):
    """One call of the device protocol."""

    version: str
    id: str
    call: Call
    owner: str = Field(max_length=100)
    device: str = ""
    spec: DeviceSpec | None = None
    take: TakeId = "none"
    cue: Cue = "start"
    time: float | None = None
    suffix: Suffix = ".none"
    offset: int = Field(default=0, ge=0)
    size: int = Field(default=0, ge=0, le=MAX_FETCH_BYTES)


class Reply(BaseModel):
    """The answer, which every release must be able to read too."""

    id: str
    working: bool = False
    """The request is under way. It is the heartbeat of a slow call."""
    value: JsonValue = None
    problem: str | None = None
    remedy: str | None = None
    traceback: str | None = None
    """Of an error that the driver did not expect, for the coordinator's log."""


def pack_signal(signal: Signal) -> tuple[JsonValue, list[bytes]]:
    frames = []
    for array in (signal.samples, signal.offsets):
        if array is not None:
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            frames.append(buffer.getvalue())
    return [float(signal.start), float(signal.rate)], frames


def unpack_signal(header: list[float], frames: list[bytes]) -> Signal:
    start, rate = header
    arrays = (np.load(io.BytesIO(frame), allow_pickle=False) for frame in frames)
    return Signal(start, rate, *arrays)
