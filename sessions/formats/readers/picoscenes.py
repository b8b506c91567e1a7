"""Logs of PicoScenes, from the Intel AX200, AX210 and 5300, and the QCA9300.

A frame is a length, a magic number, some named segments and the 802.11 frame. The segment `CSI`
holds the card's own bytes, `RxSBasic` the time and level, and `MVMExtra` an AX card's header.
"""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rigs.errors import XgaitError
from sessions.formats import intel5300
from sessions.formats.card import Card
from sessions.formats.intel5300_layout import HEADER_BYTES, PREFIX_BYTES
from sessions.formats.readers import atheros, binary, intel_ax
from sessions.formats.readers.constants import (
    MAX_CHAINS,
    PICOSCENES,
    PICOSCENES_MAGIC,
    REAL_FIRST_8,
)
from sessions.formats.readers.packed import Layout, PackedLog, Records, chain_bits

IWL5300, QCA9300, AX200, AX210 = 0x5300, 0x9300, 0x2000, 0x2100
DEVICES = {IWL5300: "Intel 5300", QCA9300: "QCA9300", AX200: "AX200", AX210: "AX210"}

_VERSION_4 = [
    *[("device", "<u2"), ("firmware", "u1"), ("format", "i1"), ("megahertz", "<u2")],
    *[("carrier_hz", "<u8"), ("sample_rate", "<u8"), ("spacing_hz", "<u4"), ("tones", "<u2")],
    *[("streams", "u1"), ("antennas", "u1"), ("extra_streams", "u1"), ("count", "<u2")],
    *[("antenna_order", "u1"), ("tone_offset", "<i2"), ("csi_bytes", "<u4")],
]
HEADER = np.dtype(_VERSION_4)
"""The beginning of the `CSI` segment. Every version is read into this one."""
_HEADERS = {
    1: np.dtype([f for f in _VERSION_4 if f[0] not in ("firmware", "count", "tone_offset")]),
    2: np.dtype([f for f in _VERSION_4 if f[0] not in ("firmware", "count")]),
    3: np.dtype([f for f in _VERSION_4 if f[0] != "firmware"]),
    4: HEADER,
    5: np.dtype([*_VERSION_4[:5], ("carrier_2_hz", "<u8"), ("is_merged", "u1"), *_VERSION_4[5:]]),
}
_BASIC = binary.header_type(18, microseconds=(2, "<u8"), host_nanoseconds=(10, "<u8"))
_BASIC_VERSION_3 = struct.Struct("<HQHHHBHHBBBBBBbbbbb")
_RSSI_OFFSETS = {1: 22, 2: 24, 3: 28, 4: 36}
"""Where each version of `RxSBasic` has the level."""
_HE_FORMAT = 3
_IWL5300_FLOOR_DBM = -92
_MAGIC = PICOSCENES_MAGIC.to_bytes(4, "little")
_START, _SIZE, _VERSION = range(3)


def parse_picoscenes(source: Path | bytes) -> PackedLog:
    """Read a log. Frames of other devices or of unknown versions are counted as other records."""
    from sessions.formats.readers.framing import picoscenes_segments

    data = binary.load(source)
    bounds, damage = binary.whole_records(PICOSCENES, data)
    segments, frames = picoscenes_segments(data, bounds)
    headers, starts = _csi_headers(data, segments[:, 2])
    shape = ("device", "format", "megahertz", "carrier_hz", "tone_offset", "tones", "antennas")
    kinds, firsts = binary.numbered(_streams(headers), *(headers[name] for name in shape))
    found = [_layout(headers[row]) for row in firsts]
    layouts = [layout for layout, _ in found if layout]
    needed = np.array([size for _, size in found], np.int64)[kinds]
    is_known = needed > 0
    is_broken = (frames < 0) | (is_known & (starts + needed > segments[:, 2, :2].sum(1)))
    keep = is_known & ~is_broken
    damage = binary.with_skipped(damage, bounds[is_broken], (~is_known & ~is_broken).sum())
    layout_ids = (np.cumsum([size > 0 for _, size in found], dtype=np.int64) - 1)[kinds[keep]]
    bounds, segments, headers = bounds[keep], segments[keep], headers[keep]
    records = Records(
        first_bits=_first_bits(8 * starts[keep], headers),
        layout_ids=layout_ids,
        seconds=_seconds(data, segments),
        senders=binary.frame_senders(data, frames[keep], bounds[:, 1]),
        frame_types=headers["format"],
        rate_words=np.zeros(len(headers), np.uint8),
        power_dbm=_power_dbm(data, segments[:, 0], headers["device"]),
        bounds=bounds,
        headers=headers,
    )
    facts = {"chip": DEVICES[int(headers["device"][0])]} if len(headers) else {}
    return PackedLog("picoscenes", data, records, layouts, damage, facts)


def _csi_headers(data: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's `HEADER`, which is zero if it has none, and the offset of its values."""
    headers = np.zeros(len(segments), HEADER)
    starts = segments[:, _START].copy()
    for version, header in _HEADERS.items():
        rows = np.flatnonzero(segments[:, _VERSION] == version)
        if len(rows):
            stored = binary.headers_at(data, starts[rows], header)
            for name in set(HEADER.names or ()) & set(header.names or ()):
                headers[name][rows] = stored[name]
            starts[rows] += header.itemsize
    return headers, starts


def _streams(headers: np.ndarray) -> np.ndarray:
    """Return the streams that are stored, which include those sent only for sounding."""
    return headers["streams"].astype(np.int64) + headers["extra_streams"]


def _layout(header: np.ndarray) -> tuple[Layout | None, int]:
    """Return a frame's layout and the bytes that its values take, or 0 if it is unknown."""
    device, tones, antennas = (int(header[name]) for name in ("device", "tones", "antennas"))
    streams = int(_streams(header))
    chains = antennas * streams
    if not chains or max(antennas, streams) > MAX_CHAINS:
        return None, 0
    if device in (AX200, AX210) and tones in intel_ax.TONE_COUNTS:
        layout = intel_ax.ax_layout(tones, is_he=bool(header["format"] >= _HE_FORMAT))
        bits = 32 * chains * tones
    elif device == QCA9300 and tones in atheros.TONES:
        layout = atheros.atheros_layout(tones, chains, None)
        bits = atheros.VALUE_BITS * chains * tones
    elif device == IWL5300 and tones == 30 and antennas <= 3:
        is_wide = header["megahertz"] == 40
        numbers = intel5300.SUBCARRIERS_HT40 if is_wide else intel5300.SUBCARRIERS_HT20
        layout = Layout(numbers, (3 + 16 * chains) * np.arange(30) + 3, REAL_FIRST_8)
        bits = 30 * (3 + 16 * chains)
    else:
        return None, 0
    shifted = layout.tones + int(header["tone_offset"])
    carrier = float(header["carrier_hz"]) or None
    return layout._replace(tones=shifted, carrier_hz=carrier), (bits + 7) // 8


def _first_bits(bits: np.ndarray, headers: np.ndarray) -> np.ndarray:
    antennas = headers["antennas"].astype(np.int64)
    streams = _streams(headers)
    devices = [headers["device"] == QCA9300, headers["device"] == IWL5300]
    tone_bits = 32 * headers["tones"].astype(np.int64)
    antenna_bits = np.select(devices, [atheros.VALUE_BITS, 16 * streams], tone_bits * streams)
    stream_bits = np.select(devices, [atheros.VALUE_BITS * antennas, 16], tone_bits)
    chains = chain_bits(bits, antennas, streams, antenna_bits, stream_bits)
    rows = np.flatnonzero(devices[1])
    if not len(rows):
        return chains
    # The 5300 reorders its chains from packet to packet, so put each at its socket.
    by_socket = np.full((len(chains), max(chains.shape[1], 3), chains.shape[2]), -1)
    by_socket[~devices[1], : chains.shape[1]] = chains[~devices[1]]
    sockets = intel5300.chain_sockets(antennas[rows], headers["antenna_order"][rows])
    for chain in range(min(chains.shape[1], 3)):
        in_use = chain < antennas[rows]
        by_socket[rows[in_use], sockets[in_use, chain]] = chains[rows[in_use], chain]
    return by_socket


def _seconds(data: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Take the clock that most frames have, since each is missing from some versions' files."""
    basic, extra = segments[:, 0], segments[:, 1]
    times = binary.headers_at(data, basic[:, _START], _BASIC)
    card = binary.headers_at(data, extra[:, _START] + 2, intel_ax.HEADER)["microseconds"]
    clocks = [
        times["microseconds"] * (basic[:, _SIZE] >= 10),
        card * (extra[:, _SIZE] >= 2 + intel_ax.HEADER.itemsize),
        times["host_nanoseconds"] // 1000 * (basic[:, _VERSION] >= 4),
    ]
    # The host's clock has the jitter of its scheduler, so a card's clock is given some allowance.
    scores = np.count_nonzero(clocks, axis=1) * np.array([1, 1, 0.9])
    clock = clocks[scores.argmax()]
    rows = np.flatnonzero(clock)
    if not len(rows):
        return np.zeros(len(clock))
    return np.interp(np.arange(len(clock)), rows, binary.unwrapped_seconds(clock[rows]))


def _power_dbm(data: np.ndarray, basic: np.ndarray, devices: np.ndarray) -> np.ndarray:
    power = np.zeros(len(basic))
    for version, offset in _RSSI_OFFSETS.items():
        rows = (basic[:, _VERSION] == version) & (basic[:, _SIZE] > offset)
        power[rows] = data[basic[rows, _START] + offset].view(np.int8)
    # The older cards give decibels above a floor, which the AX cards' dBm never are.
    floors = np.where(devices == QCA9300, atheros.NOISE_FLOOR_DBM, _IWL5300_FLOOR_DBM)
    return np.where(power > 0, power + floors, power)


def encode_picoscenes(
    csi: np.ndarray,
    timestamps_us: ArrayLike,
    *,
    device: int = AX210,
    carrier_hz: float = 5.18e9,
    senders: ArrayLike = binary.DEFAULT_SENDER,
    rssi_dbm: ArrayLike = -45,
) -> bytes:
    """Return 20 MHz 802.11n frames as PicoScenes logs them.

    :param csi: complex (frame, tone, antenna, stream), with 30 tones for the 5300 and else 56.
    """
    count, tones, antennas, streams = csi.shape
    if device == QCA9300:
        values = atheros.packed_values(csi)
    elif device == IWL5300:
        records = np.frombuffer(intel5300.encode_csi(csi, np.zeros(count)), np.uint8)
        values = records.reshape(count, -1)[:, PREFIX_BYTES + HEADER_BYTES :]
    else:
        values = binary.integer_parts(csi.transpose(0, 2, 3, 1), 16, is_real_first=False)
    header = np.zeros(1, HEADER)
    header["device"] = device
    header["format"] = 1
    header["megahertz"] = 20
    header["carrier_hz"] = carrier_hz
    header["sample_rate"] = 20_000_000
    header["spacing_hz"] = 312_500
    header["tones"] = tones
    header["streams"] = streams
    header["antennas"] = antennas
    header["count"] = 1
    header["antenna_order"] = 0b100100
    stamps = (np.asarray(timestamps_us, np.int64) & 0xFFFFFFFF).tolist()
    levels = np.broadcast_to(rssi_dbm, count)
    frames = binary.mac_headers(senders, count)
    return b"".join(
        _frame(header, values[row].tobytes(), stamps[row], levels[row], frames[row : row + 1])
        for row in range(count)
    )


def _frame(header: np.ndarray, values: bytes, stamp: int, dbm: float, mac: np.ndarray) -> bytes:
    header = header.copy()
    header["csi_bytes"] = len(values)
    one = header[0]
    megahertz = int(one["carrier_hz"]) // 1_000_000 & 0xFFFF
    level = int(np.clip(np.rint(dbm), -127, 0))
    basic = _BASIC_VERSION_3.pack(
        *(one["device"], stamp, megahertz, megahertz, one["megahertz"], int(one["format"]) & 0xFF),
        *(one["megahertz"], 800, 0, one["streams"], one["extra_streams"], one["antennas"], 1, 0),
        *(-128, level, level, level, level),
    )
    body = _segment(b"RxSBasic", 3, basic) + _segment(b"CSI", 4, header.tobytes() + values)
    body = _MAGIC + struct.pack("<HB", 1, 2) + body + mac.tobytes()
    return struct.pack("<I", len(body)) + body


def _segment(name: bytes, version: int, body: bytes) -> bytes:
    rest = bytes([len(name) + 1]) + name + b"\0" + struct.pack("<H", version) + body
    return struct.pack("<I", len(rest)) + rest


class PicoScenesCard(Card):
    name = "picoscenes"
    title = "PicoScenes"
    published_suffix = ".csi"

    def recognises(self, head: bytes) -> bool:
        return head[4:8] == _MAGIC or (_MAGIC in head and b"RxSBasic" in head)

    def read(self, file: Path) -> PackedLog:
        log = parse_picoscenes(file)
        if not len(log) and log.damage.other_records:
            raise XgaitError(
                f"none of its {log.damage.other_records} frames has CSI that xgait can read, which "
                f"is versions 1 to {max(_HEADERS)} from these: {', '.join(DEVICES.values())}. "
                "Parse it with the PicoScenes toolbox, and save the values as a CsiArray."
            )
        return log

    def publish(self, source: Path, target: Path) -> None:
        """Keep the CSI, the time and the level. Other segments hold the receiver's address."""
        log = self.read(source)
        # A time of 0 would read as missing.
        stamps = np.rint((log.times - log.times.min(initial=0)) * 1e6).astype(np.int64) + 1
        frames = binary.mac_headers(binary.anonymous(log.records.senders), len(log))
        sizes = [_layout(header)[1] for header in log.headers]
        bits = log.records.first_bits
        starts = np.where(bits < 0, np.iinfo(np.int64).max, bits).min((1, 2)) // 8
        with target.open("wb") as stream:
            for row, dbm in enumerate(log.records.power_dbm):
                values = log.data[starts[row] : starts[row] + sizes[row]].tobytes()
                one = slice(row, row + 1)
                stream.write(_frame(log.headers[one], values, stamps[row], dbm, frames[one]))


CARD = PicoScenesCard()
