"""Reading and writing logs of the Linux 802.11n CSI Tool for the Intel 5300."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rigs.errors import XgaitError
from rigs.sections.wifi import RATE_40_MHZ, RATE_REPORTED
from sessions.formats.card import Card
from sessions.formats.csi import CsiLog, Damage
from sessions.formats.intel5300_layout import CSI_CODE, HEADER, HEADER_BYTES, PREFIX_BYTES

SUBCARRIERS_HT20 = np.r_[-28:0:2, -1:28:2, 28]
SUBCARRIERS_HT40 = np.arange(-58, 59, 4)
SUBCARRIER_SPACING_HZ = 312_500.0
RSSI_TO_DBM = -44

_SMALLEST_RECORD = 95
_PADDING = 8
_UNKNOWN_NOISE = -127
_ASSUMED_NOISE_DBM = -92


def _socket_table() -> np.ndarray:
    """Return each chain's socket by (chains, antenna_sel). An impossible order means A, B, C."""
    table = np.tile(np.arange(3, dtype=np.uint8), (4, 256, 1))
    for selection in range(256):
        order = [selection >> shift & 3 for shift in (0, 2, 4)]
        for chains in (1, 2, 3):
            if len(set(order[:chains]) - {3}) == chains:
                table[chains, selection, :chains] = order[:chains]
    return table


_SOCKETS = _socket_table()


def chain_sockets(chains: np.ndarray, antenna_sel: np.ndarray) -> np.ndarray:
    """Return the antenna socket behind each of a record's chains, as (record, chain)."""
    return _SOCKETS.reshape(-1, 3).take(chains.astype(np.intp) << 8 | antenna_sel, axis=0)


@dataclass(eq=False)
class Intel5300Log(CsiLog):
    """The whole CSI records of a log. Values are unpacked only when asked for."""

    headers: np.ndarray
    """One `HEADER` for each record."""
    starts: np.ndarray
    """The byte offset of each record."""
    data: np.ndarray
    damage: Damage
    card: str = "intel5300"

    def __len__(self) -> int:
        return len(self.starts)

    def select(self, which: np.ndarray | slice) -> Self:
        return replace(self, headers=self.headers[which], starts=self.starts[which])

    @property
    def timestamp_low(self) -> np.ndarray:
        """The card's microsecond counter, which wraps every 72 minutes."""
        return self.headers["timestamp_low"]

    @property
    def nrx(self) -> np.ndarray:
        return self.headers["nrx"]

    @property
    def clock_start_s(self) -> float | None:
        return float(self.timestamp_low[0]) * 1e-6 if len(self) else None

    @property
    def ntx(self) -> np.ndarray:
        return self.headers["ntx"]

    @property
    def rssi(self) -> np.ndarray:
        """The levels as (record, socket A, B or C), 0 where that antenna reported nothing."""
        return self.headers["rssi"]

    @property
    def agc(self) -> np.ndarray:
        return self.headers["agc"]

    @property
    def rate(self) -> np.ndarray:
        return self.headers["rate"]

    @cached_property
    def times(self) -> np.ndarray:
        stamps = self.timestamp_low
        steps = np.diff(stamps, prepend=stamps[:1]).view(np.int32)
        return np.cumsum(steps, dtype=np.int64) * 1e-6

    @property
    def subcarrier_hz(self) -> np.ndarray:
        is_wide = np.count_nonzero(self.rate & RATE_40_MHZ) > len(self) / 2
        return (SUBCARRIERS_HT40 if is_wide else SUBCARRIERS_HT20) * SUBCARRIER_SPACING_HZ

    @property
    def sockets(self) -> np.ndarray:
        """The antenna socket behind each of a record's first `nrx` chains, as (record, chain)."""
        return chain_sockets(self.nrx, self.headers["antenna_sel"])

    @property
    def present(self) -> np.ndarray:
        if (self.nrx == 3).all():
            return np.ones((len(self), 3), bool)
        in_use = np.arange(3) < self.nrx[:, None]
        return ((self.sockets[:, :, None] == np.arange(3)) & in_use[:, :, None]).any(1)

    def iq(self, streams: int = 1) -> np.ndarray:
        """Return raw int8 (record, stream, socket, subcarrier, I or Q), 0 where there is none."""
        from sessions.formats.intel5300_kernels import unpack

        words = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=1)
        out = np.zeros((len(self), streams, 3, 30), np.uint16)
        starts = np.ascontiguousarray(self.starts)
        unpack(words, starts, self.nrx.copy(), self.ntx.copy(), self.sockets, out)
        return out.view(np.int8).reshape(*out.shape, 2)

    def csi(self) -> np.ndarray:
        streams = int(self.ntx.max(initial=1))
        values = self.iq(streams).astype(np.float32).view(np.complex64)[..., 0]
        if (self.nrx < 3).any() or (self.ntx < streams).any():
            sent = np.arange(streams) < self.ntx[:, None]
            values[~(sent[:, :, None] & self.present[:, None])] = np.nan
        return values.transpose(0, 3, 2, 1)

    def power_dbm(self) -> np.ndarray:
        """Return the received power of each record, summed over its antennas."""
        power = np.where(self.rssi > 0, 10 ** (self.rssi / 10), 0).sum(1)
        return 10 * np.log10(np.maximum(power, 1e-12)) + RSSI_TO_DBM - self.agc

    def scale(self) -> np.ndarray:
        """Return the factors of the CSI Tool's `get_scaled_csi`, which give the root of SNR."""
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

    @property
    def rate_words(self) -> np.ndarray:
        return self.rate

    def traffic_labels(self) -> list[np.ndarray]:
        """Return each record's width, since records name no sender."""
        return [(self.rate & RATE_40_MHZ) // RATE_40_MHZ]

    def dropped_records(self) -> int:
        counted = np.diff(self.headers["bfee_count"]).view(np.int16)
        return int(np.maximum(counted - 1, 0).sum())

    def card_facts(self) -> dict[str, Any]:
        return {"antenna_orders": len(np.unique(self.headers["antenna_sel"]))}


class Intel5300Card(Card):
    name = "intel5300"
    title = "Intel 5300"
    published_suffix = ".dat"

    def recognises(self, head: bytes) -> bool:
        """Follow the records' lengths from the first byte, until one is a CSI record."""
        at = 0
        while at + PREFIX_BYTES + HEADER_BYTES <= len(head):
            length = int.from_bytes(head[at : at + 2])
            if head[at + 2] == CSI_CODE:
                header = np.frombuffer(head, HEADER, 1, at + PREFIX_BYTES)[0]
                payload = int(header["payload_bytes"])
                is_known_shape = 1 <= header["nrx"] <= 3 and 1 <= header["ntx"] <= 3
                return bool(is_known_shape) and length == 1 + HEADER_BYTES + payload
            if not length:
                return False
            at += 2 + length
        return False

    def read(self, file: Path) -> Intel5300Log:
        size = file.stat().st_size
        data = np.empty(size + _PADDING, np.uint8)
        with file.open("rb") as stream:
            log = _scan(data[: stream.readinto(data.data[:size]) + _PADDING])
        if log.damage.skipped_bytes and not len(log):
            raise XgaitError(
                f"no Intel 5300 CSI record in its {size} bytes, and no other card's reader knows "
                f"it. At byte 0 it has {data[: min(size, 3)].tobytes().hex(' ')} where a log has a "
                "length and the code bb. Check that the CSI Tool's log_to_file wrote it, or "
                "install a reader for its card."
            )
        return log

    def publish(self, source: Path, target: Path) -> None:
        """Copy the CSI records alone. The others hold 802.11 frames, with addresses and payload."""
        log = self.read(source)
        ends = log.starts + PREFIX_BYTES + HEADER_BYTES + log.headers["payload_bytes"]
        with target.open("wb") as stream:
            for start, end in zip(log.starts.tolist(), ends.tolist(), strict=True):
                stream.write(log.data.data[start:end])


CARD = Intel5300Card()


def parse_csi(data: bytes) -> Intel5300Log:
    """Read log bytes, such as a live chunk. Whatever is not a record is counted, never refused."""
    return _scan(np.frombuffer(bytearray(data) + bytes(_PADDING), np.uint8))


def _scan(data: np.ndarray) -> Intel5300Log:
    from sessions.formats.intel5300_kernels import scan

    size = len(data) - _PADDING
    starts = np.empty(size // _SMALLEST_RECORD + 1, np.int64)
    headers = np.empty((len(starts), HEADER_BYTES), np.uint8)
    count, others, spans, skipped, tail = scan(data, size, starts, headers)
    damage = Damage(spans, skipped, tail, others)
    return Intel5300Log(headers[:count].view(HEADER)[:, 0], starts[:count], data, damage)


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
    """Return records as the CSI Tool logs them. Join several results to mix shapes in one file.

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
    header["nrx"] = chains
    header["ntx"] = streams
    header["payload_bytes"] = payload.shape[1]
    header["rssi"] = rssi
    header["noise"] = noise
    header["agc"] = agc
    header["antenna_sel"] = np.asarray(sockets, np.int64) @ [1, 4, 16]
    header["rate"] = np.asarray(rate, np.int64) & RATE_REPORTED
    prefix = [*(1 + HEADER_BYTES + payload.shape[1]).to_bytes(2), CSI_CODE]
    prefixes = np.tile(np.array(prefix, np.uint8), (count, 1))
    headers = header.view(np.uint8).reshape(count, HEADER_BYTES)
    return np.hstack([prefixes, headers, payload]).tobytes()
