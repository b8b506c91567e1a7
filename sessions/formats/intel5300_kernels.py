"""The compiled loops of the Intel 5300 reader. They are apart so that writing needs no numba."""

import numpy as np

from rigs.compiling import compiled
from sessions.formats.intel5300_layout import CSI_CODE, HEADER_BYTES, PREFIX_BYTES


@compiled(forceinline=True)
def _csi_record_size(data: np.ndarray, at: int, size: int) -> int:
    """Return the size of the CSI record at this offset, or 0 unless its three lengths agree."""
    if at + PREFIX_BYTES + HEADER_BYTES > size or data[at + 2] != CSI_CODE:
        return 0
    antennas, streams = np.int64(data[at + 11]), np.int64(data[at + 12])
    payload = (30 * (16 * antennas * streams + 3) + 7) // 8
    declared = np.int64(data[at]) << 8 | data[at + 1]
    fits = 1 <= antennas <= 3 and 1 <= streams <= 3 and declared == 1 + HEADER_BYTES + payload
    return 2 + declared if fits and payload == np.int64(data[at + 20]) << 8 | data[at + 19] else 0


@compiled(nogil=True)
def scan(data: np.ndarray, size: int, starts: np.ndarray, headers: np.ndarray) -> tuple[int, ...]:
    """Fill in the offset and header of every whole CSI record.

    :returns: the numbers of CSI records, other records, damaged spans, damaged bytes, and bytes
        in a last record that is cut off.
    """
    count = others = spans = damaged = tail = at = unsearched = 0
    while at < size:
        length = _csi_record_size(data, at, size)
        if length and at + length <= size:
            starts[count] = at
            for byte in range(HEADER_BYTES):
                headers[count, byte] = data[at + PREFIX_BYTES + byte]
            count += 1
            unsearched = at + 1
            at += length
            continue
        # Lengths cannot be trusted here, so look for the next CSI header byte by byte. It may
        # begin inside the last record, which has then lost bytes.
        found = unsearched
        while found < size and not _csi_record_size(data, found, size):
            found += 1
        if found < at:
            count -= 1
            spans += 1
            damaged += found - starts[count]
        elif length:
            tail = size - at
            break
        else:
            chained = 0
            while at + PREFIX_BYTES <= found and data[at + 2] != CSI_CODE:
                length = 2 + (np.int64(data[at]) << 8 | data[at + 1])
                if length == 2 or at + length > found:
                    break
                at += length
                chained += 1
            if at == found or (found == size and count):
                others += chained
                tail = found - at
            else:
                spans += 1
                damaged += found - at
        at = unsearched = found
    return count, others, spans, damaged, tail


@compiled(nogil=True)
def unpack(
    words: np.ndarray,
    starts: np.ndarray,
    antennas: np.ndarray,
    streams: np.ndarray,
    sockets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Unpack into out[record, stream, socket, subcarrier], each a byte of I and a byte of Q.

    `words[i]` is the 64 bits that begin at byte i, so one load serves a whole subcarrier when
    there is a single stream.
    """
    for record in range(len(starts)):
        first = (starts[record] + PREFIX_BYTES + HEADER_BYTES) * 8 + 3
        chains, sent = np.int64(antennas[record]), np.int64(streams[record])
        stride = 3 + 16 * chains * sent
        if chains == 3 and sent == 1:
            a, b, c = sockets[record, 0], sockets[record, 1], sockets[record, 2]
            for subcarrier in range(30):
                bit = np.uint64(first + subcarrier * 51)
                word = words[bit >> np.uint64(3)] >> (bit & np.uint64(7))
                out[record, 0, a, subcarrier] = word
                out[record, 0, b, subcarrier] = word >> np.uint64(16)
                out[record, 0, c, subcarrier] = word >> np.uint64(32)
            continue
        for chain in range(chains):
            for stream in range(min(sent, out.shape[1])):
                for subcarrier in range(30):
                    bit = np.uint64(first + subcarrier * stride + 16 * (chain * sent + stream))
                    word = words[bit >> np.uint64(3)] >> (bit & np.uint64(7))
                    out[record, stream, sockets[record, chain], subcarrier] = word
