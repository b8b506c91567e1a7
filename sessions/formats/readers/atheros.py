"""Logs of the Atheros CSI Tool.

A record is `HEADER`, the CSI and the 802.11 frame, in the byte order of the machine that recorded
it. The CSI is pairs of 10-bit numbers, imaginary first, by tone, stream and antenna.
"""

import re
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sessions.formats.card import HEAD_BYTES, Card
from sessions.formats.readers import binary, subcarriers
from sessions.formats.readers.constants import (
    ATHEROS_BIG,
    ATHEROS_HEADER_BYTES,
    ATHEROS_LITTLE,
    IMAGINARY_FIRST_10,
    MAX_CHAINS,
)
from sessions.formats.readers.packed import Layout, PackedLog, Records, chain_bits

HEADER = binary.header_type(
    2 + ATHEROS_HEADER_BYTES,
    length=(0, "<u2"),
    microseconds=(2, "<u8"),
    csi_bytes=(10, "<u2"),
    megahertz=(12, "<u2"),
    error=(14, "u1"),
    noise=(15, "u1"),
    rate=(16, "u1"),
    width=(17, "u1"),
    tones=(18, "u1"),
    antennas=(19, "u1"),
    streams=(20, "u1"),
    rssi=(21, "u1"),
    chain_rssi=(22, "3u1"),
    payload_bytes=(25, "<u2"),
)
VALUE_BITS = 20
TONES = {56: subcarriers.HT20, 114: subcarriers.HT40}

_BIG_HEADER = HEADER.newbyteorder(">")
NOISE_FLOOR_DBM = -95
"""The driver's nominal floor, above which it gives `rssi` in decibels."""
_SHAPE = re.compile(rb"[\0\x01][\x38\x72][\x01-\x04][\x01-\x04]")
"""Bytes 17 to 20 of a header: the width, the tones, the antennas and the streams."""


def atheros_layout(tones: int, chains: int, carrier_hz: float | None) -> Layout:
    offsets = VALUE_BITS * chains * np.arange(tones)
    return Layout(TONES[tones], offsets, IMAGINARY_FIRST_10, carrier_hz)


def _order_at(head: bytes, at: int) -> str | None:
    """Return the byte order in which a record's lengths add up at this offset."""
    for order in ("little", "big"):
        length, csi, megahertz, payload = (
            int.from_bytes(head[at + field : at + field + 2], order) for field in (0, 10, 12, 25)
        )
        if length == ATHEROS_HEADER_BYTES + csi + payload and 2300 <= megahertz <= 6100:
            return order
    return None


def _byte_order(head: bytes) -> str | None:
    offsets = chain((0, 1), (match.start() - 17 for match in _SHAPE.finditer(head, 17)))
    return next(filter(None, (_order_at(head, at) for at in offsets)), None)


def parse_atheros(source: Path | bytes) -> PackedLog:
    """Read a log in either byte order. Records without CSI are counted as other records."""
    data = binary.load(source)
    head = data[:HEAD_BYTES].tobytes()
    is_big_endian = _byte_order(head) == "big"
    # Some versions of the tool begin with a byte that marks the order.
    has_marker = _order_at(head, 1) and not _order_at(head, 0)
    kind = ATHEROS_BIG if is_big_endian else ATHEROS_LITTLE
    bounds, damage = binary.whole_records(kind, data, 1 if has_marker else 0)
    header = _BIG_HEADER if is_big_endian else HEADER
    headers = binary.headers_at(data, bounds[:, 0], header)
    chains = headers["antennas"].astype(np.int64) * headers["streams"]
    is_whole = ((headers["tones"] == 56) | (headers["tones"] == 114)) & (chains > 0)
    is_whole &= np.maximum(headers["antennas"], headers["streams"]) <= MAX_CHAINS
    is_whole &= VALUE_BITS // 4 * chains * headers["tones"] // 2 <= headers["csi_bytes"]
    if not is_whole.all():
        has_csi = headers["csi_bytes"] > 0
        damage = binary.with_skipped(damage, bounds[has_csi & ~is_whole], (~has_csi).sum())
        bounds, headers, chains = bounds[is_whole], headers[is_whole], chains[is_whole]

    starts = bounds[:, 0] + HEADER.itemsize
    antennas = headers["antennas"].astype(np.int64)
    layout_ids, firsts = binary.numbered(headers["tones"], chains, headers["megahertz"])
    layouts = [
        atheros_layout(
            int(headers["tones"][row]), chains[row], 1e6 * int(headers["megahertz"][row]) or None
        )
        for row in firsts
    ]
    records = Records(
        first_bits=chain_bits(
            8 * starts, antennas, headers["streams"], VALUE_BITS, VALUE_BITS * antennas
        ),
        layout_ids=layout_ids,
        seconds=binary.unwrapped_seconds(headers["microseconds"]),
        senders=binary.frame_senders(data, starts + headers["csi_bytes"], bounds[:, 1]),
        frame_types=headers["width"],
        rate_words=headers["rate"],
        power_dbm=headers["rssi"].astype(float) + NOISE_FLOOR_DBM,
        bounds=bounds,
        headers=headers,
    )
    return PackedLog("atheros", data, records, layouts, damage)


def packed_values(csi: np.ndarray) -> np.ndarray:
    """Pack complex (record, tone, antenna, stream) into each record's bytes."""
    parts = binary.integer_parts(csi.transpose(0, 1, 3, 2), 10, is_real_first=False)
    bits = (parts[..., None] >> np.arange(10) & 1).astype(np.uint8)
    packed = np.packbits(bits.reshape(len(csi), VALUE_BITS * csi[:1].size), 1, bitorder="little")
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 4)))


def encode_atheros(
    csi: np.ndarray,
    timestamps_us: ArrayLike,
    *,
    megahertz: int = 2437,
    senders: ArrayLike = binary.DEFAULT_SENDER,
    rssi_dbm: ArrayLike = -45,
    is_big_endian: bool = False,
) -> bytes:
    """Return records as `recv_csi` logs them.

    :param csi: complex (record, 56 or 114, antenna, stream), rounded and clipped here to 10 bits.
    """
    count, tones, antennas, streams = csi.shape
    values = packed_values(csi)
    headers = np.zeros(count, _BIG_HEADER if is_big_endian else HEADER)
    headers["length"] = ATHEROS_HEADER_BYTES + values.shape[1] + binary.MAC_HEADER_BYTES
    headers["microseconds"] = np.asarray(timestamps_us, np.int64) & 0xFFFFFFFF
    headers["csi_bytes"] = values.shape[1]
    headers["megahertz"] = megahertz
    headers["rate"] = 0x80 + 8 * (streams - 1)
    headers["width"] = tones == 114
    headers["tones"] = tones
    headers["antennas"] = antennas
    headers["streams"] = streams
    headers["rssi"] = np.clip(np.rint(rssi_dbm) - NOISE_FLOOR_DBM, 0, 127)
    headers["chain_rssi"][:, :antennas] = headers["rssi"][:, None]
    headers["payload_bytes"] = binary.MAC_HEADER_BYTES
    return binary.joined_rows(headers, values, binary.mac_headers(senders, count))


class AtherosCard(Card):
    name = "atheros"
    title = "Atheros"
    published_suffix = ".dat"

    def recognises(self, head: bytes) -> bool:
        return _byte_order(head) is not None

    def read(self, file: Path) -> PackedLog:
        return parse_atheros(file)

    def publish(self, source: Path, target: Path) -> None:
        """Put an empty frame with a made-up sender in the place of each record's 802.11 frame."""
        log = self.read(source)
        headers = log.headers.astype(HEADER)
        # In a network this clock is the access point's time since boot, which would identify it.
        headers["microseconds"] = np.rint(log.times * 1e6).astype(np.int64) & 0xFFFFFFFF
        chains = headers["antennas"].astype(int) * headers["streams"]
        headers["csi_bytes"] = np.minimum(
            headers["csi_bytes"], (VALUE_BITS * chains * headers["tones"] + 31) // 32 * 4
        )
        headers["payload_bytes"] = binary.MAC_HEADER_BYTES
        headers["length"] = ATHEROS_HEADER_BYTES + headers["csi_bytes"] + binary.MAC_HEADER_BYTES
        frames = binary.mac_headers(binary.anonymous(log.records.senders), len(log))
        with target.open("wb") as stream:
            for row, start in enumerate((log.records.bounds[:, 0] + HEADER.itemsize).tolist()):
                values = log.data[None, start : start + int(headers["csi_bytes"][row])]
                one = slice(row, row + 1)
                stream.write(binary.joined_rows(headers[one], values, frames[one]))


CARD = AtherosCard()
