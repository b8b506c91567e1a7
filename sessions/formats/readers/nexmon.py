"""Captures of Nexmon CSI, from the Raspberry Pi, the Nexus 5 and 6P, and the ASUS RT-AC86U.

The firmware sends one UDP packet for each antenna and stream of a frame. It holds the fields of
`PACKET` and then 64, 128 or 256 values of four bytes, in the order of an FFT.
"""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rigs.errors import XgaitError
from sessions.formats.card import Card
from sessions.formats.readers import binary, pcap
from sessions.formats.readers.constants import (
    FLOAT_BCM4358,
    FLOAT_BCM4366,
    MAX_CHAINS,
    PCAP_RECORD_BYTES,
    REAL_FIRST_16,
)
from sessions.formats.readers.nexmon_bands import nexmon_layout, occupied_bands
from sessions.formats.readers.packed import Layout, PackedLog, Records
from sessions.formats.readers.subcarriers import channel_hz

PACKET = binary.header_type(
    46,
    ip_version=(0, "u1"),
    protocol=(9, "u1"),
    udp_bytes=(24, ">u2"),
    magic=(28, "<u2"),
    rssi=(30, "i1"),
    frame_control=(31, "u1"),
    sender=(32, "6u1"),
    sequence=(38, "<u2"),
    chain=(40, "<u2"),
    chanspec=(42, "<u2"),
    chip=(44, "<u2"),
)
"""From the start of the IP header. Older firmware repeats `magic` in place of the next two."""
CHIPS = {
    0x0001: "bcm4339",
    0x0065: "bcm43455c0",
    0xA6DC: "bcm43455c0",
    0xDEAD: "bcm4358",
    0x0003: "bcm4358",
    0x006A: "bcm4366c0",
    0xE834: "bcm4366c0",
}

_CODINGS = {"bcm4358": FLOAT_BCM4358, "bcm4366c0": FLOAT_BCM4366}
_FLOAT_BITS = {FLOAT_BCM4358: (5, 8), FLOAT_BCM4366: (6, 11)}
"""The bits of the exponent and of each magnitude."""
_MAGIC = 0x1111
_OLD_RSSI = 0x11
_IPV4 = 0x45
_UDP = 17
_PORT = 5500
_IP_AND_UDP_BYTES = 28
_UDP_AND_FIELDS_BYTES = 26
_ETHERNET_HEADER = b"\xff" * 6 + b"NEXMON\x08\x00"


def _coding(chip: int) -> int:
    return _CODINGS.get(CHIPS.get(chip, ""), REAL_FIRST_16)


def parse_nexmon(source: Path | bytes) -> PackedLog:
    """Read a capture. A record is one frame, with all its antennas and streams."""
    data, bounds, link_type, damage = pcap.packets(binary.load(source))
    if link_type not in pcap.LINK_HEADER_BYTES:
        raise XgaitError(
            f"it is a capture of link type {link_type}, and Nexmon's CSI comes over Ethernet. "
            "Run tcpdump on wlan0, not on the monitor interface."
        )
    starts = bounds[:, 0] + PCAP_RECORD_BYTES + pcap.LINK_HEADER_BYTES[link_type]
    packets = binary.headers_at(data, starts, PACKET)
    is_csi = (packets["magic"] == _MAGIC) & (packets["protocol"] == _UDP)
    # Some packets carry a few bytes more than their values.
    bins = (packets["udp_bytes"].astype(np.int64) - _UDP_AND_FIELDS_BYTES) // 16 * 4
    is_whole = is_csi & ((bins == 64) | (bins == 128) | (bins == 256))
    is_whole &= starts + PACKET.itemsize + 4 * bins <= bounds[:, 1]
    if not is_whole.all():
        damage = binary.with_skipped(damage, bounds[is_csi & ~is_whole], (~is_csi).sum())
        bounds, starts, bins = bounds[is_whole], starts[is_whole], bins[is_whole]
        packets = binary.headers_at(data, starts, PACKET)

    stamps = binary.headers_at(data, bounds[:, 0], pcap.RECORD)
    whole_seconds = stamps["seconds"].astype(float)
    seconds = whole_seconds - whole_seconds[:1] + stamps["microseconds"] * 1e-6
    senders = binary.address_numbers(packets["sender"])
    first_bits, firsts = _frames(packets, senders, bins, seconds, 8 * (starts + PACKET.itemsize))
    facts = {"packets": len(packets)}
    packets = packets[firsts]
    has_status = packets["rssi"] != _OLD_RSSI
    layout_ids, layouts = _layouts(data, first_bits.max((1, 2)), packets, bins[firsts], has_status)
    records = Records(
        first_bits=first_bits,
        layout_ids=layout_ids,
        seconds=seconds[firsts],
        senders=senders[firsts],
        # Management, control and data frames differ in format, which the firmware does not give.
        frame_types=packets["frame_control"] >> 2 & 3,
        rate_words=np.zeros(len(packets), np.uint8),
        power_dbm=packets["rssi"] * has_status,
        bounds=bounds[firsts],
        headers=packets,
    )
    chip = {"chip": CHIPS.get(int(packets["chip"][0]), "unknown")} if len(packets) else {}
    return PackedLog("nexmon", data, records, layouts, damage, chip | facts)


def _frames(
    packets: np.ndarray,
    senders: np.ndarray,
    bins: np.ndarray,
    seconds: np.ndarray,
    bits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray | slice]:
    """Return where each (frame, antenna, stream) begins, and each frame's first packet."""
    from sessions.formats.readers.framing import nexmon_frames

    # Some builds for the ASUS write the field's two bytes the other way round.
    chains = (packets["chain"] | packets["chain"] >> 8).astype(np.int64) & 0x1B
    if (chains == chains[:1]).all():
        return bits[:, None, None], slice(None)
    frames = nexmon_frames(binary.combined(senders, packets["sequence"], bins), chains, seconds)
    antennas = np.unique(chains % MAX_CHAINS, return_inverse=True)[1]
    streams = np.unique(chains >> 3, return_inverse=True)[1]
    first_bits = np.full((frames.max() + 1, antennas.max() + 1, streams.max() + 1), -1)
    first_bits[frames, antennas, streams] = bits
    return first_bits, np.unique(frames, return_index=True)[1]


def _layouts(
    data: np.ndarray,
    first_bits: np.ndarray,
    packets: np.ndarray,
    bins: np.ndarray,
    has_status: np.ndarray,
) -> tuple[np.ndarray, list[Layout]]:
    layout_ids = np.zeros(len(packets), np.int64)
    layouts: list[Layout] = []
    settings, firsts = binary.numbered(bins, packets["chanspec"], packets["chip"], has_status)
    for setting, first in enumerate(firsts):
        rows = np.flatnonzero(settings == setting)
        width = int(bins[first])
        coding = _coding(int(packets["chip"][first]))
        bands = occupied_bands(data, first_bits[rows], width, coding)
        for occupied in np.flatnonzero(np.bincount(bands)).tolist():
            layout_ids[rows[bands == occupied]] = len(layouts)
            layout = nexmon_layout(
                data,
                first_bits[rows[bands == occupied]],
                bins=width,
                occupied=occupied,
                coding=coding,
                has_status=bool(has_status[first]),
                carrier_hz=channel_hz(int(packets["chanspec"][first]) & 0xFF),
            )
            layouts.append(layout)
    return layout_ids, layouts


def encode_nexmon(
    csi: np.ndarray,
    timestamps_us: ArrayLike,
    *,
    chip: str = "bcm43455c0",
    channel: int = 36,
    senders: ArrayLike = binary.DEFAULT_SENDER,
    rssi_dbm: ArrayLike = -45,
) -> bytes:
    """Return a pcap file as tcpdump writes it.

    :param csi: complex (frame, bin, antenna, stream) with 64, 128 or 256 bins, ascending from the
        most negative. The bcm4339 and bcm43455c0 round it to 16 bits.
    :param channel: the number of the channel at the centre of the band.
    """
    count, bins, antennas, streams = csi.shape
    chip_id = next(number for number, name in CHIPS.items() if name == chip)
    headers = np.zeros(count, PACKET)
    headers["rssi"] = np.rint(rssi_dbm)
    headers["frame_control"] = 0x88
    headers["sender"] = binary.address_bytes(senders)
    headers["sequence"] = np.arange(count) % 4096 << 4
    headers["chanspec"] = channel | (bins.bit_length() - 5) << 11 | (0xC000 if channel > 14 else 0)
    headers["chip"] = chip_id
    words = _packed(np.fft.ifftshift(csi, axes=1).transpose(0, 2, 3, 1), _coding(chip_id))
    stamps = np.asarray(timestamps_us, np.int64).tolist()
    return pcap.encode_pcap(
        (stamps[frame], _packet(headers, frame, antenna, stream, words[frame, antenna, stream]))
        for frame, antenna, stream in np.ndindex(count, antennas, streams)
    )


def _packed(values: np.ndarray, coding: int) -> np.ndarray:
    if coding not in _FLOAT_BITS:
        return binary.integer_parts(values, 16, is_real_first=True)
    exponent_bits, bits = _FLOAT_BITS[coding]
    largest = np.maximum(np.abs(values.real), np.abs(values.imag))
    limit = 1 << exponent_bits - 1
    exponents = np.clip(np.frexp(largest)[1].astype(np.int64) - bits, -limit, limit - 1)
    words = exponents & 2 * limit - 1
    for place, part in ((exponent_bits, values.imag), (exponent_bits + bits + 1, values.real)):
        magnitudes = np.minimum(np.rint(np.abs(part) / 2.0**exponents), (1 << bits) - 1)
        words |= (magnitudes.astype(np.int64) | (part < 0) << bits) << place
    return words.astype("<u4")


def _packet(headers: np.ndarray, row: int, antenna: int, stream: int, values: np.ndarray) -> bytes:
    header = binary.known_fields(headers[row : row + 1])
    header["magic"] = _MAGIC
    header["chain"] = antenna | stream << 3
    payload = header.tobytes()[_IP_AND_UDP_BYTES:] + values.tobytes()
    size = _IP_AND_UDP_BYTES + len(payload)
    ip = struct.pack(">BxHIBBH", _IPV4, size, 1 << 16, 1, _UDP, 0) + b"\x0a" * 4 + b"\xff" * 4
    udp = struct.pack(">4H", _PORT, _PORT, size - 20, 0)
    return _ETHERNET_HEADER + ip + udp + payload


class NexmonCard(Card):
    name = "nexmon"
    title = "Nexmon"
    published_suffix = ".pcap"

    def recognises(self, head: bytes) -> bool:
        return head.startswith(pcap.MAGICS)

    def read(self, file: Path) -> PackedLog:
        log = parse_nexmon(file)
        if not len(log) and log.damage.spans:
            raise XgaitError(
                "none of its CSI packets is whole. Capture with tcpdump's default length (-s 0)."
            )
        if not len(log) and log.damage.other_records:
            raise XgaitError(
                f"none of its {log.damage.other_records} packets holds Nexmon CSI. Check that "
                f"nexutil started the extractor, and capture UDP port {_PORT}."
            )
        return log

    def publish(self, source: Path, target: Path) -> None:
        """Write the CSI packets again, since a capture may hold any other traffic too."""
        log = self.read(source)
        headers = binary.known_fields(log.headers)
        headers["sender"] = binary.address_bytes(binary.anonymous(log.records.senders))
        stamps = np.rint((log.times - log.times.min(initial=0)) * 1e6).astype(np.int64).tolist()
        found = []
        for frame, antenna, stream in np.argwhere(log.records.first_bits >= 0).tolist():
            start = log.records.first_bits[frame, antenna, stream] // 8
            size = 4 * len(log.layouts[log.records.layout_ids[frame]].tones)
            values = log.data[start : start + size]
            found.append((stamps[frame], _packet(headers, frame, antenna, stream, values)))
        target.write_bytes(pcap.encode_pcap(found))


CARD = NexmonCard()
