"""The value types of the `uhd` module that the FR3 driver uses, for machines without UHD."""

from dataclasses import dataclass, field
from enum import Enum
from types import SimpleNamespace
from typing import Any, Self


@dataclass(frozen=True)
class TimeSpec:
    seconds: float

    @classmethod
    def from_ticks(cls, ticks: int, rate: float) -> Self:
        return cls(ticks / rate)

    def to_ticks(self, rate: float) -> int:
        return round(self.seconds * rate)

    def get_real_secs(self) -> float:
        return self.seconds


@dataclass(slots=True)
class StreamCMD:
    mode: Any
    num_samps: int = 0
    stream_now: bool = True
    time_spec: Any = None


@dataclass(slots=True)
class TXMetadata:
    start_of_burst: bool = False
    end_of_burst: bool = False
    has_time_spec: bool = False
    time_spec: Any = None


@dataclass(slots=True)
class RXMetadata:
    error_code: Any = None
    out_of_sequence: bool = False
    has_time_spec: bool = False
    time_spec: Any = None


@dataclass(slots=True)
class TXAsyncMetadata:
    event_code: Any = None
    has_time_spec: bool = False
    time_spec: Any = None


TuneRequestPolicy = Enum("TuneRequestPolicy", "none auto manual")


@dataclass(slots=True)
class TuneRequest:
    target_freq: float
    dsp_freq_policy: TuneRequestPolicy = TuneRequestPolicy.auto


@dataclass(frozen=True)
class SensorValue:
    name: str
    value: bool
    true_word: str
    false_word: str

    def to_bool(self) -> bool:
        return self.value


@dataclass(slots=True)
class StreamArgs:
    cpu_format: str
    otw_format: str
    channels: list[int] = field(default_factory=list)


StreamMode = Enum("StreamMode", "start_cont stop_cont num_done num_more")
RXMetadataErrorCode = Enum(
    "RXMetadataErrorCode", "none timeout late broken_chain overflow alignment bad_packet"
)
TXMetadataEventCode = Enum(
    "TXMetadataEventCode",
    "burst_ack underflow seq_error time_error underflow_in_packet seq_error_in_packet",
)

_FROM_UHD = (
    TimeSpec,
    StreamCMD,
    TXMetadata,
    TuneRequest,
    TuneRequestPolicy,
    SensorValue,
    StreamMode,
    RXMetadataErrorCode,
    TXMetadataEventCode,
)


def uhd_module(real: Any = None) -> SimpleNamespace:
    """Return `uhd` without its `MultiUSRP`, with the real binding's types if that is given.

    The metadata that a device fills in is always ours, since Python cannot write to UHD's.
    """
    types = {t.__name__: getattr(real.types, t.__name__) if real else t for t in _FROM_UHD}
    return SimpleNamespace(
        types=SimpleNamespace(RXMetadata=RXMetadata, TXAsyncMetadata=TXAsyncMetadata, **types),
        usrp=SimpleNamespace(
            StreamArgs=real.usrp.StreamArgs if real else StreamArgs,
            SubdevSpec=real.usrp.SubdevSpec if real else str,
        ),
    )
