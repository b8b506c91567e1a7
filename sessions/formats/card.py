"""What xgait needs to know about a Wi-Fi card in order to use its logs."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from sessions.formats.csi import CsiLog

HEAD_BYTES = 1 << 16
"""A card sees this much of a file's beginning when it is asked to recognise it."""


class Card(ABC):
    """The reader of one card's logs."""

    name: str
    """One lower-case word, which `xgait inspect` gives as `card`."""
    title: str
    """The card's name in a sentence."""
    published_suffix = ".npz"
    """The ending of the files that `publish` writes."""

    @abstractmethod
    def recognises(self, head: bytes) -> bool:
        """Return whether a file that begins with these bytes is one of this card's logs."""

    @abstractmethod
    def read(self, file: Path) -> CsiLog:
        """Read a log. Skip damage and count it, and raise `XgaitError` if nothing can be read."""

    def publish(self, source: Path, target: Path) -> None:
        """Write a copy that holds the CSI, and no address, payload or time of day.

        By default the copy holds plain arrays, which xgait reads without this card's reader.
        """
        log = self.read(source)
        arrays = {
            "values": log.csi(),
            "times": log.times,
            "subcarrier_hz": log.subcarrier_hz,
            "usable": log.usable_subcarriers,
            "senders": log.traffic_labels()[-1],
            "gain_db": -20 * np.log10(log.scale()),
            "power_dbm": log.power_dbm(),
        }
        if log.carrier_hz:
            arrays["carrier_hz"] = np.array(log.carrier_hz)
        with target.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **arrays)
