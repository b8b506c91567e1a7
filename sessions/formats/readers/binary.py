"""What the readers share for getting at a log's bytes, headers, clocks and addresses."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sessions.formats.csi import Damage
from sessions.formats.readers.constants import PADDING

DEFAULT_SENDER = 0x1A_00_00_00_00_00
"""The address that the encoders write unless told otherwise. It is esp-csi's."""
MAC_HEADER_BYTES = 24

_SMALLEST_RECORD = 11
_LOCAL_ADDRESS = 0x02_00_00_00_00_00
_ODD_MULTIPLIER = 0x2545F4914F6CDD1D
_FRAMES_WITHOUT_SENDER = (0xC4, 0xD4)
"""The first bytes of clear-to-send and acknowledgement frames."""


def load(source: Path | bytes) -> np.ndarray:
    """Return the bytes of a file or a chunk, followed by `PADDING` zeros."""
    if not isinstance(source, Path):
        return np.frombuffer(bytearray(source) + bytes(PADDING), np.uint8)
    with source.open("rb", buffering=0) as stream:
        size = stream.seek(0, 2)
        stream.seek(0)
        data = np.empty(size + PADDING, np.uint8)
        filled = 0
        while filled < size and (count := stream.readinto(data.data[filled:size])):
            filled += count
    data[filled:] = 0
    return data[: filled + PADDING]


def whole_records(kind: int, data: np.ndarray, first: int = 0) -> tuple[np.ndarray, Damage]:
    """Return the (record, [start, end]) of a binary log, and what lies between the records."""
    from sessions.formats.readers.framing import scan

    size = len(data) - PADDING
    bounds = np.empty((size // _SMALLEST_RECORD + 1, 2), np.int64)
    count, spans, skipped, tail = scan(kind, data, first, size, bounds)
    return bounds[:count].copy(), Damage(spans, skipped, tail)


def with_skipped(damage: Damage, bounds: np.ndarray, others: int = 0) -> Damage:
    """Count these records as damaged too, and `others` as intact ones that hold no CSI."""
    return replace(
        damage,
        spans=damage.spans + len(bounds),
        skipped_bytes=damage.skipped_bytes + int((bounds[:, 1] - bounds[:, 0]).sum()),
        other_records=damage.other_records + int(others),
    )


def header_type(size: int, **fields: tuple[int, DTypeLike]) -> np.dtype:
    """Return the type of a header from each field's offset and type."""
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


def headers_at(data: np.ndarray, offsets: np.ndarray, header: np.dtype) -> np.ndarray:
    """Return a copy of the header at each offset."""
    count = len(data) - header.itemsize + 1
    return np.ndarray(count, f"V{header.itemsize}", data, strides=1)[offsets].view(header)


def known_fields(headers: np.ndarray) -> np.ndarray:
    """Return a copy with zeros between the fields, where an address could hide."""
    copy = np.zeros(len(headers), headers.dtype)
    for name in headers.dtype.names or ():
        copy[name] = headers[name]
    return copy


def joined_rows(*parts: np.ndarray) -> bytes:
    """Return each record's parts end to end. Every part has records on its first axis."""
    if not len(parts[0]):
        return b""
    rows = [np.ascontiguousarray(part).reshape(len(part), -1).view(np.uint8) for part in parts]
    return np.hstack(rows).tobytes()


def combined(*columns: np.ndarray) -> np.ndarray:
    """Return one integer for each row, which differs wherever the rows do."""
    key = columns[0].astype(np.int64)
    for column in columns[1:]:
        key *= _ODD_MULTIPLIER
        key += column.astype(np.int64, copy=False)
    return key


def numbered(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of some columns, and return also the first row of each kind."""
    key = combined(*columns)
    if (key == key[:1]).all():
        return np.zeros(len(key), np.int64), np.zeros(min(len(key), 1), np.int64)
    _, firsts, numbers = np.unique(key, return_index=True, return_inverse=True)
    return numbers, firsts


def unwrapped_seconds(ticks: np.ndarray, tick_s: float = 1e-6) -> np.ndarray:
    """Return seconds since the first reading of a counter that wraps at 32 bits."""
    low = ticks.astype(np.uint32)
    seconds = np.zeros(len(low))
    seconds[1:] = np.cumsum((low[1:] - low[:-1]).view(np.int32), dtype=np.int64) * tick_s
    return seconds


def address_numbers(addresses: np.ndarray) -> np.ndarray:
    """Turn (record, 6) bytes into integers that read like the address in hexadecimal."""
    wide = np.zeros((len(addresses), 8), np.uint8)
    wide[:, 2:] = addresses
    return wide.view(">i8")[:, 0].astype(np.int64)


def address_bytes(senders: ArrayLike) -> np.ndarray:
    """Turn integers into (record, 6) bytes."""
    return np.array(senders, ">i8", ndmin=1)[:, None].view(np.uint8)[:, 2:]


def anonymous(senders: np.ndarray) -> np.ndarray:
    """Give each sender a made-up address, counted in order of first appearance."""
    numbers, firsts = numbered(senders)
    return _LOCAL_ADDRESS + 1 + firsts.argsort().argsort()[numbers]


_MAC_HEADER = header_type(MAC_HEADER_BYTES, control=(0, "u1"), sender=(10, "6u1"))


def frame_senders(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the sender of each 802.11 frame, or 0 if it names none."""
    headers = headers_at(data, starts, _MAC_HEADER)
    names_sender = ends - starts >= 16
    for control in _FRAMES_WITHOUT_SENDER:
        names_sender &= headers["control"] != control
    return address_numbers(headers["sender"]) * names_sender


def mac_headers(senders: ArrayLike, count: int) -> np.ndarray:
    """Return the headers of 802.11 data frames that hold nothing but their senders."""
    headers = np.zeros(count, _MAC_HEADER)
    headers["control"] = 0x08
    headers["sender"] = address_bytes(senders)
    return headers


def integer_parts(values: np.ndarray, bits: int, *, is_real_first: bool) -> np.ndarray:
    """Round and clip complex values to int16 (..., 2) as a card with this many bits would."""
    parts = [values.real, values.imag] if is_real_first else [values.imag, values.real]
    limit = 1 << bits - 1
    return np.clip(np.rint(np.stack(parts, -1)), -limit, limit - 1).astype("<i2")
