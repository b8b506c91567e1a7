"""The compiled search for the whole records of a binary log, past any damage."""

import numpy as np

from rigs.compiling import compiled
from sessions.formats.readers.constants import (
    ATHEROS_BIG,
    ATHEROS_HEADER_BYTES,
    AX_HEADER_BYTES,
    FEITCSI,
    IAX,
    MAX_CHAINS,
    PCAP,
    PCAP_RECORD_BYTES,
    PICOSCENES,
    PICOSCENES_MAGIC,
    PICOSCENES_PREFIX_BYTES,
    SEGMENT_NAMES,
)

_LARGEST_RECORD = 1 << 20
_LARGEST_PACKET = 1 << 18
_SMALLEST_PACKET = 14
_MOST_TONES = 2048
_LONGEST_HEADER = 60
"""A record's size is known from this many of its bytes, whatever the format."""
_RECENT_FRAMES = 32
_FRAME_SPREAD_S = 0.05
"""Nexmon's packets of one frame have been seen 12 ms apart."""


@compiled(forceinline=True)
def _little(data: np.ndarray, at: int, size: int) -> np.int64:
    value = np.int64(0)
    for byte in range(size):
        value |= np.int64(data[at + byte]) << 8 * byte
    return value


@compiled(forceinline=True)
def _big(data: np.ndarray, at: int, size: int) -> np.int64:
    value = np.int64(0)
    for byte in range(size):
        value = value << 8 | np.int64(data[at + byte])
    return value


@compiled(nogil=True)
def _pcap_size(data: np.ndarray, at: int, is_searching: bool) -> int:
    stored = _little(data, at + 8, 4)
    sent = _little(data, at + 12, 4)
    if _little(data, at + 4, 4) >= 1_000_000:
        return 0
    if not _SMALLEST_PACKET <= stored <= sent <= _LARGEST_PACKET:
        return 0
    # Small numbers in CSI can pass for lengths, but hardly for two that are equal.
    if is_searching and (stored != sent or stored < 256):
        return 0
    return PCAP_RECORD_BYTES + stored


@compiled(nogil=True)
def _ax_size(data: np.ndarray, at: int) -> int:
    antennas = np.int64(data[at + 46])
    streams = np.int64(data[at + 47])
    tones = _little(data, at + 52, 4)
    if not (1 <= antennas <= 2 and 1 <= streams <= 2 and 1 <= tones <= _MOST_TONES):
        return 0
    size = 4 * antennas * streams * tones
    return AX_HEADER_BYTES + size if size == _little(data, at, 4) else 0


@compiled(nogil=True)
def _iax_size(data: np.ndarray, at: int) -> int:
    if _big(data, at + 4, 4) != AX_HEADER_BYTES:
        return 0
    size = _ax_size(data, at + 8)
    return size + 12 if size else 0


@compiled(nogil=True)
def _picoscenes_size(data: np.ndarray, at: int) -> int:
    size = 4 + _little(data, at, 4)
    has_magic = _little(data, at + 4, 4) == PICOSCENES_MAGIC
    return size if has_magic and PICOSCENES_PREFIX_BYTES <= size <= _LARGEST_RECORD else 0


@compiled(nogil=True)
def _atheros_size(data: np.ndarray, at: int, is_big_endian: bool, is_searching: bool) -> int:
    if is_big_endian:
        length, csi, payload = _big(data, at, 2), _big(data, at + 10, 2), _big(data, at + 25, 2)
    else:
        length = _little(data, at, 2)
        csi = _little(data, at + 10, 2)
        payload = _little(data, at + 25, 2)
    if length != ATHEROS_HEADER_BYTES + csi + payload:
        return 0
    tones = np.int64(data[at + 18])
    if is_searching and not (csi and tones in (56, 114) and 1 <= data[at + 19] <= MAX_CHAINS):
        return 0
    return 2 + length


@compiled(forceinline=True)
def _record_size(kind: int, data: np.ndarray, at: int, is_searching: bool) -> int:
    """Return the size of the record at this offset, or 0 if its header is impossible."""
    if kind == PCAP:
        return _pcap_size(data, at, is_searching)
    if kind == FEITCSI:
        return _ax_size(data, at)
    if kind == IAX:
        return _iax_size(data, at)
    if kind == PICOSCENES:
        return _picoscenes_size(data, at)
    return _atheros_size(data, at, kind == ATHEROS_BIG, is_searching)


@compiled(nogil=True)
def scan(kind: int, data: np.ndarray, at: int, size: int, bounds: np.ndarray) -> tuple[int, ...]:
    """Fill in the start and end of every whole record, from offset `at`.

    :returns: the numbers of records, damaged spans, damaged bytes, and bytes in a last record
        that is cut off.
    """
    count = spans = damaged = tail = 0
    unsearched = at
    damaged_to = -1
    while at < size:
        length = _record_size(kind, data, at, False)
        if length and at + length <= size:
            bounds[count, 0] = at
            bounds[count, 1] = at + length
            count += 1
            unsearched = at + 1
            at += length
            continue
        # The next header may begin inside the last record, which has then lost bytes.
        found = unsearched
        while found < size and (found == at or not _record_size(kind, data, found, True)):
            found += 1
        if found < at:
            count -= 1
            at = bounds[count, 0]
        elif found == size and (length or size - at < _LONGEST_HEADER):
            tail = size - at
            break
        # What looked like a header in damaged bytes does not begin a second span.
        spans += at != damaged_to
        damaged += found - at
        at = unsearched = damaged_to = found
    return count, spans, damaged, tail


@compiled(nogil=True)
def picoscenes_segments(data: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each frame's wanted segments.

    :returns: (frame, segment, [start of body, size of body, version]), with zeros for an absent
        segment, and the offset of each 802.11 header, or -1 if the segments overrun the frame.
    """
    found = np.zeros((len(bounds), len(SEGMENT_NAMES), 3), np.int64)
    frames = np.empty(len(bounds), np.int64)
    for frame in range(len(bounds)):
        at = bounds[frame, 0] + PICOSCENES_PREFIX_BYTES
        for _ in range(data[at - 1]):
            end = at + 4 + _little(data, at, 4)
            letters = np.int64(data[at + 4])
            body = at + 7 + letters
            if not body <= end <= bounds[frame, 1]:
                at = -1
                break
            for segment in range(len(SEGMENT_NAMES)):
                matches = True
                for place in range(SEGMENT_NAMES.shape[1]):
                    letter = data[at + 5 + place] if place < letters else 0
                    if letter != SEGMENT_NAMES[segment, place]:
                        matches = False
                        break
                if matches:
                    found[frame, segment, 0] = body
                    found[frame, segment, 1] = end - body
                    found[frame, segment, 2] = _little(data, body - 2, 2)
            at = end
        frames[frame] = at
    return found, frames


@compiled(nogil=True)
def nexmon_frames(keys: np.ndarray, chains: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Number the frame of each packet, which is a recent one with its key and without its chain."""
    frames = np.empty(len(keys), np.int64)
    firsts = np.empty(len(keys), np.int64)
    filled = np.zeros(len(keys), np.int64)
    count = 0
    for packet in range(len(keys)):
        frame = count
        for earlier in range(count - 1, max(count - _RECENT_FRAMES, 0) - 1, -1):
            if keys[firsts[earlier]] == keys[packet]:
                is_recent = abs(times[packet] - times[firsts[earlier]]) < _FRAME_SPREAD_S
                if is_recent and not filled[earlier] >> chains[packet] & 1:
                    frame = earlier
                break
        if frame == count:
            firsts[frame] = packet
            count += 1
        filled[frame] |= 1 << chains[packet]
        frames[packet] = frame
    return frames
