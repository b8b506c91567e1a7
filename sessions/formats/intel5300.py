"""Logs of the Linux 802.11n CSI Tool for the Intel 5300.

A record is a big-endian 16-bit length, a code byte and a body. A CSI body is `HEADER` and then,
for each of 30 subcarriers, 3 unused bits and signed 8-bit I and Q values, packed least
significant bit first with the stream changing fastest.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rigs.errors import XgaitError

CSI_CODE = 0xBB
PREFIX_BYTES = 3
HEADER = np.dtype(
    [
        ("timestamp_low", "<u4"),
        ("bfee_count", "<u2"),
        ("spare", "<u2"),
        ("nrx", "u1"),
        ("ntx", "u1"),
        ("rssi", "u1", 3),
        ("noise", "i1"),
        ("agc", "u1"),
        ("antenna_sel", "u1"),
        ("payload_bytes", "<u2"),
        ("rate", "<u2"),
    ]
)
HEADER_BYTES = HEADER.itemsize
SUBCARRIERS_HT20 = np.r_[-28:0:2, -1:28:2, 28]
SUBCARRIERS_HT40 = np.arange(-58, 59, 4)
SUBCARRIER_SPACING_HZ = 312_500.0
RSSI_TO_DBM = -44
WEAK_ANTENNA_DB = 18.0
"""Below the best antenna. Fading alone seldom does as much."""
MAX_LOG_BYTES = 4 << 30

_SMALLEST_RECORD = 95
_PADDING = 8
_UNKNOWN_NOISE, _ASSUMED_NOISE_DBM = -127, -92


def _socket_table() -> np.ndarray:
    """[chains, antenna_sel] -> the socket of each chain; an impossible order is left as it is."""
    table = np.tile(np.arange(3, dtype=np.uint8), (4, 256, 1))
    for selection in range(256):
        order = [selection >> shift & 3 for shift in (0, 2, 4)]
        for chains in (1, 2, 3):
            if len(set(order[:chains]) - {3}) == chains:
                table[chains, selection, :chains] = order[:chains]
    return table


_SOCKETS = _socket_table()


@dataclass(frozen=True, eq=False)
class CsiLog:
    """The whole CSI records of a log. Values are unpacked only when asked for."""

    headers: np.ndarray
    """One `HEADER` for each record."""
    starts: np.ndarray
    """The byte offset of each record."""
    data: np.ndarray
    other_records: int
    damaged_spans: int
    damaged_bytes: int
    tail_bytes: int
    """The size of a record cut off by the end of the file."""

    def __len__(self) -> int:
        return len(self.starts)

    def select(self, which: np.ndarray | slice) -> Self:
        """Some of the records. Their `times` count from the first one kept."""
        return replace(self, headers=self.headers[which], starts=self.starts[which])

    @property
    def timestamp_low(self) -> np.ndarray:
        """The card's microsecond counter, which wraps every 72 minutes."""
        return self.headers["timestamp_low"]

    @property
    def nrx(self) -> np.ndarray:
        return self.headers["nrx"]

    @property
    def ntx(self) -> np.ndarray:
        return self.headers["ntx"]

    @property
    def rssi(self) -> np.ndarray:
        """(record, socket A, B or C); 0 where that antenna reported nothing."""
        return self.headers["rssi"]

    @property
    def agc(self) -> np.ndarray:
        return self.headers["agc"]

    @property
    def rate(self) -> np.ndarray:
        return self.headers["rate"]

    @cached_property
    def times(self) -> np.ndarray:
        """Seconds since the first record. Wraps are undone; a backward step stays one."""
        stamps = self.timestamp_low
        steps = np.diff(stamps, prepend=stamps[:1]).view(np.int32)
        return np.cumsum(steps, dtype=np.int64) * 1e-6

    @property
    def duration_s(self) -> float:
        return float(np.ptp(self.times)) if len(self) else 0.0

    @property
    def sockets(self) -> np.ndarray:
        """(record, chain): the antenna socket behind each of a record's first `nrx` chains."""
        index = self.nrx.astype(np.intp) << 8 | self.headers["antenna_sel"]
        return _SOCKETS.reshape(-1, 3).take(index, axis=0)

    @property
    def present(self) -> np.ndarray:
        """(record, socket): whether the record holds that antenna."""
        in_use = np.arange(3) < self.nrx[:, None]
        return ((self.sockets[:, :, None] == np.arange(3)) & in_use[:, :, None]).any(1)

    def iq(self, streams: int = 1) -> np.ndarray:
        """Raw int8 (record, stream, socket, subcarrier, I or Q); 0 where there is no value."""
        from sessions.formats.intel5300_kernels import unpack

        words = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=1)
        out = np.zeros((len(self), streams, 3, 30), np.uint16)
        chains, sent = self.nrx.copy(), self.ntx.copy()
        unpack(words, np.ascontiguousarray(self.starts), chains, sent, self.sockets, out)
        return out.view(np.int8).reshape(*out.shape, 2)

    def csi(self) -> np.ndarray:
        """Complex (record, subcarrier, socket A, B or C, stream); NaN where there is no value."""
        streams = int(self.ntx.max(initial=1))
        values = self.iq(streams).astype(np.float32).view(np.complex64)[..., 0]
        if (self.nrx < 3).any() or (self.ntx < streams).any():
            sent = np.arange(streams) < self.ntx[:, None]
            values[~(sent[:, :, None] & self.present[:, None])] = np.nan
        return values.transpose(0, 3, 2, 1)

    def power_dbm(self) -> np.ndarray:
        """Received power of each record, summed over its antennas."""
        power = np.where(self.rssi > 0, 10 ** (self.rssi / 10), 0).sum(1)
        return 10 * np.log10(np.maximum(power, 1e-12)) + RSSI_TO_DBM - self.agc

    def scale(self) -> np.ndarray:
        """What turns each record's raw values into units of the square root of SNR."""
        streams = int(self.ntx.max(initial=1))
        raw = self.iq(streams).reshape(len(self), 180 * streams).astype(np.float32)
        gain = 10 ** (self.power_dbm() / 10) / np.maximum(
            np.einsum("ij,ij->i", raw, raw) / 30, 1e-9
        )
        noise = self.headers["noise"]
        thermal = 10 ** (np.where(noise == _UNKNOWN_NOISE, _ASSUMED_NOISE_DBM, noise) / 10)
        quantisation = gain * self.nrx * self.ntx
        # The card shares its power among streams: 3 dB less for two, 4.5 dB for three.
        shared = np.array([1, 1, 2, 10**0.45])[self.ntx]
        return np.sqrt(gain / (thermal + quantisation) * shared)

    def scaled_csi(self) -> np.ndarray:
        """`csi` scaled as the CSI Tool's `get_scaled_csi` does."""
        return self.csi() * self.scale().astype(np.float32)[:, None, None, None]


def parse_csi(data: bytes) -> CsiLog:
    """Read log bytes, such as a live chunk. Whatever is not a record is counted, never refused."""
    return _scan(np.frombuffer(bytearray(data) + bytes(_PADDING), np.uint8))


def read_csi(file: str | Path) -> CsiLog:
    """Read a log. An empty file has no records; a file of another kind is refused."""
    file = Path(file)
    size = file.stat().st_size
    if size > MAX_LOG_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the 4 GiB limit for a log. Split it.")
    data = np.empty(size + _PADDING, np.uint8)
    with file.open("rb") as stream:
        log = _scan(data[: stream.readinto(data.data[:size]) + _PADDING])
    if log.damaged_bytes and not len(log):
        raise XgaitError(
            f"{file}: no Intel 5300 CSI record in its {size} bytes. At byte 0 it has "
            f"{data[: min(size, 3)].tobytes().hex(' ')} where a log has a length and the code bb. "
            "Check that the CSI Tool's log_to_file wrote it."
        )
    return log


def _scan(data: np.ndarray) -> CsiLog:
    from sessions.formats.intel5300_kernels import scan

    size = len(data) - _PADDING
    starts = np.empty(size // _SMALLEST_RECORD + 1, np.int64)
    headers = np.empty((len(starts), HEADER_BYTES), np.uint8)
    count, *leftovers = scan(data, size, starts, headers)
    return CsiLog(headers[:count].view(HEADER)[:, 0], starts[:count], data, *leftovers)


def encode_csi(
    csi: np.ndarray,
    timestamps_us: ArrayLike,
    *,
    bfee_count: ArrayLike = 0,
    rssi: ArrayLike = 40,
    noise: ArrayLike = _UNKNOWN_NOISE,
    agc: ArrayLike = 30,
    sockets: ArrayLike = (0, 1, 2),
    rate: ArrayLike = 0x101,
) -> bytes:
    """Records as the CSI Tool logs them. Join several results to mix shapes in one file.

    :param csi: complex (record, 30, chain, stream), rounded and clipped here to 8 bits. Chains
        are in the card's order: chain k is the antenna in socket `sockets[k]`.
    :param rssi: by socket, not by chain. Like every keyword, one value or one for each record.
    """
    count, _, chains, streams = csi.shape
    values = np.clip(np.rint(np.stack([csi.real, csi.imag], -1)), -128, 127).astype(np.int8)
    values = values.view(np.uint8).reshape(count, 30, 2 * chains * streams)
    bits = np.zeros((count, 30, 3 + 16 * chains * streams), np.uint8)
    bits[..., 3:] = np.unpackbits(values, axis=-1, bitorder="little")
    payload = np.packbits(bits.reshape(count, 30 * bits.shape[2]), axis=-1, bitorder="little")

    header = np.zeros(count, HEADER)
    header["timestamp_low"] = np.asarray(timestamps_us, np.int64) & 0xFFFFFFFF
    header["bfee_count"] = np.asarray(bfee_count, np.int64) & 0xFFFF
    header["nrx"], header["ntx"], header["payload_bytes"] = chains, streams, payload.shape[1]
    header["rssi"], header["noise"], header["agc"] = rssi, noise, agc
    header["antenna_sel"] = np.asarray(sockets, np.int64) @ [1, 4, 16]
    header["rate"] = np.asarray(rate, np.int64) & 0x3FFF
    prefix = [*(1 + HEADER_BYTES + payload.shape[1]).to_bytes(2), CSI_CODE]
    prefixes = np.tile(np.array(prefix, np.uint8), (count, 1))
    headers = header.view(np.uint8).reshape(count, HEADER_BYTES)
    return np.hstack([prefixes, headers, payload]).tobytes()
