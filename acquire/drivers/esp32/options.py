"""What one receiving board's driver is told about its place in the rig."""

from pydantic import Field

from rigs import StrictModel


class Esp32Options(StrictModel):
    """A board's port is only ever read, and must be a terminal."""

    serial_port: str | None = None
    baud: int = Field(gt=0)
    channel: int | None = None
    """None takes whatever the board is on."""
    packet_rate: int | None = Field(default=None, gt=0)
    """None takes whatever arrives."""
