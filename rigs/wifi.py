"""The `wifi` section of a rig: Intel 5300 nodes."""

from pydantic import Field, field_validator

from rigs.document import StrictModel
from rigs.geometry import SPEED_OF_LIGHT
from rigs.nodes import MAX_RECEIVERS, Name, Node


class WifiNode(Node):
    """A mini-PC with an Intel 5300."""


class WifiSetup(StrictModel):
    """One injecting transmitter and its receivers."""

    channel: int
    """Wi-Fi channel number: 1-14 or 32-177."""
    packet_rate: float = Field(gt=0, le=10_000)
    """Packets per second."""
    transmitter: WifiNode
    receivers: dict[Name, WifiNode] = Field(min_length=1, max_length=MAX_RECEIVERS)

    @field_validator("channel")
    @classmethod
    def _check_channel(cls, channel: int) -> int:
        if not (1 <= channel <= 14 or 32 <= channel <= 177):
            raise ValueError(f"{channel} is not a Wi-Fi channel number; use 1-14 or 32-177")
        return channel

    @property
    def carrier_hz(self) -> float:
        if self.channel == 14:
            return 2484e6
        return ((2407 if self.channel < 14 else 5000) + 5 * self.channel) * 1e6

    @property
    def wavelength(self) -> float:
        return SPEED_OF_LIGHT / self.carrier_hz
