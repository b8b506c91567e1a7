"""CSI saved by `numpy.savez`, with the arrays named as the parameters of `CsiArray`."""

import re
import zipfile
from pathlib import Path

import numpy as np

from rigs.errors import XgaitError
from sessions.formats.card import Card
from sessions.formats.csi import CsiArray

MAX_UNPACKED_BYTES = 4 << 30

_REQUIRED = ("values", "times", "subcarrier_hz")
_OPTIONAL = ("usable", "carrier_hz", "senders", "frame_types", "gain_db", "power_dbm")
# A zip file gives the name of its first member 30 bytes in.
_BEGINNING = re.compile(rf"(?s)PK\x03\x04.{{26}}({'|'.join(_REQUIRED + _OPTIONAL)})\.npy".encode())


class NpzCard(Card):
    name = "array"
    title = "NumPy"

    def recognises(self, head: bytes) -> bool:
        return bool(_BEGINNING.match(head))

    def read(self, file: Path) -> CsiArray:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise XgaitError("unpacked, it is over the 4 GiB limit for a log. Split it.")
        with np.load(file) as stored:
            if missing := [name for name in _REQUIRED if name not in stored]:
                raise XgaitError(f"it has no array '{missing[0]}'. Save {', '.join(_REQUIRED)}.")
            arrays = {name: stored[name] for name in _REQUIRED + _OPTIONAL if name in stored}
        carrier_hz = float(arrays.pop("carrier_hz", 0))
        return CsiArray(**arrays, carrier_hz=carrier_hz or None, card=self.name)


CARD = NpzCard()
