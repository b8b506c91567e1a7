"""An Intel 5300's log of a take."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from rigs import XgaitError
from sim.hardware.intel5300 import Intel5300, SimulatedPackets
from sim.renderers.base import BLOCK_S, Renderer


class WifiRenderer(Renderer):
    suffix = ".dat"

    def start(self) -> float:
        firsts = (packets.times[0] for packets in self._packets() if len(packets.times))
        return next(firsts, self.window.start)

    def write(self, file: Path) -> float:
        first = None
        with file.open("wb") as log:
            for packets in self._packets():
                log.write(packets.log)
                if first is None and len(packets.times):
                    first = packets.times[0]
        if first is None:
            raise XgaitError(
                f"{self.device} is too far from the transmitter to hear a packet. "
                "Check that the rig's positions are in metres."
            )
        return first

    def _packets(self) -> Iterator[SimulatedPackets]:
        card = Intel5300(self.take.world, self.receiver)
        edges = [*np.arange(self.window.start, self.window.stop, BLOCK_S), self.window.stop]
        for start, stop in pairwise(edges):
            yield card.receive(start, stop)
