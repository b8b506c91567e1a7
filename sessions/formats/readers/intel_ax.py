"""Logs of the Intel AX200 and AX210, as FeitCSI and IAX write them.

The card's record is `HEADER` and then pairs of int16, imaginary first, by antenna, stream and
tone. FeitCSI writes these end to end. IAX puts big-endian lengths before the record, the header
and the values.
"""

import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rigs.errors import XgaitError
from sessions.formats.card import Card
from sessions.formats.readers import binary, subcarriers
from sessions.formats.readers.constants import AX_HEADER_BYTES, FEITCSI, IAX, IMAGINARY_FIRST_16
from sessions.formats.readers.packed import (
    Layout,
    PackedLog,
    Records,
    chain_bits,
    sampled,
    values_at,
    without_empty_tones,
)
from sessions.formats.readers.subcarriers import either_side

HEADER = binary.header_type(
    AX_HEADER_BYTES,
    csi_bytes=(0, "<u4"),
    ticks=(8, "<u4"),
    antennas=(46, "u1"),
    streams=(47, "u1"),
    tones=(52, "<u4"),
    rssi=(60, "2<u4"),
    sender=(68, "6u1"),
    counter=(76, "u1"),
    microseconds=(88, "<u4"),
    rate=(92, "<u4"),
)
"""`rssi` is minus dBm. Bits 8-10 of `rate` are the frame format, and bits 11-13 the width."""
LEGACY, HT, VHT, HE = 1, 2, 3, 4
TICK_S = 3.125e-9

_VHT80_PILOTS = either_side([11, 39, 75, 103])
_HE80_PILOTS = either_side([24, 92, 158, 226, 266, 334, 400, 468])
_TONES_AND_PILOTS = {
    (False, 52): (subcarriers.LEGACY, either_side([7, 21])),
    (False, 56): (subcarriers.HT20, either_side([7, 21])),
    (False, 114): (subcarriers.HT40, either_side([11, 25, 53])),
    (False, 242): (subcarriers.VHT80, _VHT80_PILOTS),
    (False, 484): (subcarriers.VHT160, either_side(_VHT80_PILOTS + 128)),
    (True, 242): (subcarriers.HE20, either_side([22, 48, 90, 116])),
    (True, 484): (subcarriers.HE40, either_side([10, 36, 78, 104, 144, 170, 212, 238])),
    (True, 996): (subcarriers.HE80, _HE80_PILOTS),
    (True, 1992): (subcarriers.HE160, either_side(_HE80_PILOTS + 512)),
}
"""By whether the frame is 802.11ax, and by the number of tones."""
_PADDED_COUNTS = {498: 484, 2020: 1992}
"""At 160 MHz the card may leave filler between the two halves."""
_SHAPE = re.compile(rb"(?s)[\x01\x02][\x01\x02]....[^\0][\0-\x07]\0\0")
"""Bytes 46 to 55 of a header."""


def _layout_table() -> dict[tuple[bool, int], Layout]:
    table = {}
    for (is_he, count), (tones, pilots) in _TONES_AND_PILOTS.items():
        spacing = subcarriers.HE_SPACING_HZ if is_he else subcarriers.SPACING_HZ
        for stored in [count, *(padded for padded, n in _PADDED_COUNTS.items() if n == count)]:
            places = np.arange(count) + (stored - count) * (tones > 0)
            layout = Layout(tones, 32 * places, IMAGINARY_FIRST_16, None, spacing)
            table[is_he, stored] = layout.masking(np.isin(tones, pilots))
    return table


_LAYOUTS = _layout_table()
TONE_COUNTS = np.array(sorted({count for _, count in _LAYOUTS}))


def ax_layout(count: int, *, is_he: bool) -> Layout:
    """Return the layout of a record with one of `TONE_COUNTS`. Its pilots are masked."""
    return _LAYOUTS.get((is_he, count)) or _LAYOUTS[not is_he, count]


def parse_feitcsi(source: Path | bytes) -> PackedLog:
    """Read a file or a live chunk, whose last `damage.tail_bytes` begin the next record."""
    return _parse(binary.load(source), is_iax=False)


def parse_iax(source: Path | bytes) -> PackedLog:
    """Read a file or a live chunk, whose last `damage.tail_bytes` begin the next record."""
    return _parse(binary.load(source), is_iax=True)


def _parse(data: np.ndarray, *, is_iax: bool) -> PackedLog:
    bounds, damage = binary.whole_records(IAX if is_iax else FEITCSI, data)
    headers = binary.headers_at(data, bounds[:, 0] + (8 if is_iax else 0), HEADER)
    is_known = (headers["tones"][:, None] == TONE_COUNTS).any(1)
    if not is_known.all():
        damage = binary.with_skipped(damage, bounds[~is_known])
        bounds = bounds[is_known]
        headers = headers[is_known]
    stream_bits = 32 * headers["tones"].astype(np.int64)
    first_bits = chain_bits(
        8 * (bounds[:, 1] - headers["csi_bytes"]),
        headers["antennas"],
        headers["streams"],
        stream_bits * headers["streams"],
        stream_bits,
    )
    formats = headers["rate"] >> 8 & 7
    layout_ids, firsts = binary.numbered(headers["tones"], formats == HE)
    layouts = []
    for number, first in enumerate(firsts):
        layout = ax_layout(int(headers["tones"][first]), is_he=bool(formats[first] == HE))
        rows = sampled(np.flatnonzero(layout_ids == number))
        sample = values_at(data, first_bits[rows, 0, 0], layout.offsets, layout.coding)
        layouts.append(without_empty_tones(layout, sample))
    records = Records(
        first_bits=first_bits,
        layout_ids=layout_ids,
        seconds=_seconds(headers),
        senders=binary.address_numbers(headers["sender"]),
        frame_types=formats,
        rate_words=headers["rate"] & 0xF,
        power_dbm=_power_dbm(headers),
        bounds=bounds,
        headers=headers,
    )
    return PackedLog("iax" if is_iax else "feitcsi", data, records, layouts, damage)


def _seconds(headers: np.ndarray) -> np.ndarray:
    if headers["microseconds"].any():
        return binary.unwrapped_seconds(headers["microseconds"])
    # This counter wraps every 13.4 s, so a longer gap than half of that is misread.
    return binary.unwrapped_seconds(headers["ticks"], TICK_S)


def _power_dbm(headers: np.ndarray) -> np.ndarray:
    levels = headers["rssi"] & 0xFF
    milliwatts = np.where(levels > 0, 10 ** (levels / -10), 0).sum(1)
    return 10 * np.log10(np.where(milliwatts > 0, milliwatts, 1))


def encode_ax(
    csi: np.ndarray,
    timestamps_us: ArrayLike,
    *,
    frame_format: int = HT,
    senders: ArrayLike = binary.DEFAULT_SENDER,
    rssi_dbm: ArrayLike = -45,
    counters: ArrayLike = 0,
    is_iax: bool = False,
) -> bytes:
    """Return records as FeitCSI or IAX logs them, with zeros at the pilots as the card leaves.

    :param csi: complex (record, tone, antenna, stream) at `ax_layout(...).tones`, rounded here.
    :param rssi_dbm: one level, or (record, antenna). Other keywords take one for each record.
    """
    count, tones, antennas, streams = csi.shape
    layout = ax_layout(tones, is_he=frame_format == HE)
    values = (csi * (layout.offsets >= 0)[:, None, None]).transpose(0, 2, 3, 1)
    width = round(np.log2(np.ptp(layout.tones) * layout.spacing_hz / 20e6))
    stamps = np.asarray(timestamps_us, np.int64)
    headers = np.zeros(count, HEADER)
    headers["csi_bytes"] = 4 * tones * antennas * streams
    headers["ticks"] = stamps * round(1e-6 / TICK_S) & 0xFFFFFFFF
    headers["antennas"] = antennas
    headers["streams"] = streams
    headers["tones"] = tones
    headers["rssi"][:, :antennas] = np.clip(-np.rint(rssi_dbm), 1, 127)
    headers["sender"] = binary.address_bytes(senders)
    headers["counter"] = np.asarray(counters, np.int64) & 0xFF
    headers["microseconds"] = stamps & 0xFFFFFFFF
    headers["rate"] = frame_format << 8 | width << 11
    return _framed(headers, binary.integer_parts(values, 16, is_real_first=False), is_iax=is_iax)


def _framed(headers: np.ndarray, values: np.ndarray, *, is_iax: bool) -> bytes:
    if not is_iax:
        return binary.joined_rows(headers, values)
    sizes = headers["csi_bytes"].astype(">u4")
    prefixes = np.column_stack([sizes + AX_HEADER_BYTES + 8, np.full(len(sizes), AX_HEADER_BYTES)])
    return binary.joined_rows(prefixes.astype(">u4"), headers, sizes, values)


def _first_header(head: bytes) -> int | None:
    """Return the offset of the first header whose length agrees with its shape."""
    for match in _SHAPE.finditer(head, 46):
        at = match.start() - 46
        tones = int.from_bytes(head[at + 52 : at + 56], "little")
        size = int.from_bytes(head[at : at + 4], "little")
        if size == 4 * head[at + 46] * head[at + 47] * tones and tones in TONE_COUNTS:
            return at
    return None


class IntelAxCard(Card):
    published_suffix = ".csi"

    def __init__(self, name: str, title: str) -> None:
        self.name = name
        self.title = title
        self._is_iax = name == "iax"

    def recognises(self, head: bytes) -> bool:
        at = _first_header(head)
        if at is None:
            return False
        return self._is_iax == head[:at].endswith(AX_HEADER_BYTES.to_bytes(4))

    def read(self, file: Path) -> PackedLog:
        log = _parse(binary.load(file), is_iax=self._is_iax)
        if log.damage.skipped_bytes and not len(log):
            raise XgaitError(f"every {self.title} record in it is damaged. Restore it from a copy.")
        return log

    def publish(self, source: Path, target: Path) -> None:
        log = self.read(source)
        headers = binary.known_fields(log.headers)
        headers["sender"] = binary.address_bytes(binary.anonymous(log.records.senders))
        with target.open("wb") as stream:
            for row, end in enumerate(log.records.bounds[:, 1].tolist()):
                values = log.data[None, end - int(headers["csi_bytes"][row]) : end]
                stream.write(_framed(headers[row : row + 1], values, is_iax=self._is_iax))


FEITCSI_CARD = IntelAxCard("feitcsi", "FeitCSI")
IAX_CARD = IntelAxCard("iax", "IAX")
