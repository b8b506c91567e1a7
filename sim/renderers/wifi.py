"""A Wi-Fi card's log of a take."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from rigs import XgaitError
from sim.hardware.wifi_card import SimulatedPackets
from sim.hardware.wifi_cards import card_type
from sim.renderers.base import BLOCK_S, Renderer, TakeSetting


class WifiRenderer(Renderer):
    def __init__(self, take: TakeSetting, device: str) -> None:
        super().__init__(take, device)
        self._card_type = card_type(take.world.rig)
        self.suffix = self._card_type.suffix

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
        card = self._card_type(self.take.world, self.receiver)
        edges = [*np.arange(self.window.start, self.window.stop, BLOCK_S), self.window.stop]
        for start, stop in pairwise(edges):
            yield card.receive(start, stop)
