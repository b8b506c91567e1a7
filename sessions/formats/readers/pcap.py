"""Packet captures, as far as the Nexmon reader needs them."""

import io
import struct
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rigs.errors import XgaitError
from sessions.formats.csi import Damage
from sessions.formats.readers import binary
from sessions.formats.readers.constants import PADDING, PCAP

ETHERNET = 1
LINK_HEADER_BYTES = {ETHERNET: 14, 12: 0, 101: 0, 113: 16, 228: 0, 276: 20}
"""By link type: Ethernet, bare IP, and the two that `tcpdump -i any` writes."""
RECORD = binary.header_type(16, seconds=(0, "<u4"), microseconds=(4, "<u4"))

_FILE_HEADER_BYTES = 24
_USUAL_MAGIC = b"\xd4\xc3\xb2\xa1"
"""Little-endian with microseconds, which is what tcpdump writes on every Nexmon device."""
MAGICS = (_USUAL_MAGIC, b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\x3c\x4d", b"\n\r\r\n")


def packets(data: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, Damage]:
    """Return a capture in the usual form, its records' bounds, its link type, and the damage.

    dpkt reads pcapng and the other forms of pcap. The usual form is searched as other cards' logs
    are, because a library stops at the first damaged byte.
    """
    unread = 0
    if data[:4].tobytes() != _USUAL_MAGIC:
        usual, unread = _usual_form(data[:-PADDING].tobytes())
        data = binary.load(usual)
    link_type = int.from_bytes(data[20:22].tobytes(), "little")
    bounds, damage = binary.whole_records(PCAP, data, _FILE_HEADER_BYTES)
    return data, bounds, link_type, replace(damage, tail_bytes=damage.tail_bytes + unread)


def _usual_form(capture: bytes) -> tuple[bytes, int]:
    """Return the packets that dpkt can read, and the number of bytes after them."""
    import dpkt

    failures = (dpkt.Error, ValueError, struct.error, OverflowError)
    stream = io.BytesIO(capture)
    try:
        reader = dpkt.pcap.UniversalReader(stream)
    except failures:
        raise XgaitError("its capture header is damaged. Restore it from a copy.") from None
    found = []
    read_to = stream.tell()
    try:
        for seconds, packet in reader:
            found.append((round(seconds * 1_000_000), packet))
            read_to = stream.tell()
    except failures:
        return encode_pcap(found, reader.datalink()), len(capture) - read_to
    return encode_pcap(found, reader.datalink()), 0


def encode_pcap(found: Iterable[tuple[int, bytes]], link_type: int = ETHERNET) -> bytes:
    """Return a capture in the usual form from each packet's microseconds and bytes."""
    parts = [_USUAL_MAGIC, struct.pack("<HHiIII", 2, 4, 0, 0, 1 << 18, link_type)]
    for microseconds, packet in found:
        seconds, fraction = divmod(microseconds, 1_000_000)
        parts.append(struct.pack("<4I", seconds & 0xFFFFFFFF, fraction, len(packet), len(packet)))
        parts.append(packet)
    return b"".join(parts)
