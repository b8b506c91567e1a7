"""What one mini-PC is told about its place in the rig."""

import re
from collections.abc import Sequence
from typing import Literal

from rigs import StrictModel
from rigs.sections.wifi import Bandwidth, CardName, CsiTools

GUARD = "/usr/local/sbin/xgait-guard"
"""Where the mini-PC keeps `xgait-guard.sh`, through which sudo runs all but system programs."""


class WifiOptions(StrictModel):
    """Everything that one mini-PC needs to know of the rig."""

    card: CardName = "intel5300"
    role: Literal["transmitter", "receiver"]
    interface: str
    antennas: int
    channel: int
    channel_mhz: int
    bandwidth: Bandwidth
    rate_word: int
    packet_rate: int
    packet_bytes: int
    tools: CsiTools

    def fill(self, command: Sequence[str]) -> list[str]:
        """Return one of the rig's commands with its placeholders filled in, ready for sudo."""
        values = {
            "file": "/dev/stdin",
            "interface": self.interface,
            "channel": self.channel,
            "bandwidth": self.bandwidth,
            "rate_word": f"{self.rate_word:#x}",
            "packet_bytes": self.packet_bytes,
            "packet_rate": self.packet_rate,
            "delay_us": round(1e6 / self.packet_rate),
        }
        words = [
            re.sub(r"{(\w+)}", lambda m: str(values.get(m[1], m[0])), word) for word in command
        ]
        return [GUARD, *words] if self.tools.sudo else words
