"""The text that an ESP32 prints under ESP32-CSI-Tool, esp-csi or esp-radar, one packet a line."""

import base64
import codecs
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rigs.errors import XgaitError
from sessions.formats.card import Card
from sessions.formats.csi import Damage
from sessions.formats.readers import binary
from sessions.formats.readers.constants import PADDING
from sessions.formats.readers.esp32_columns import (
    FIELDS,
    HEADER,
    UNSTATED,
    VARIANTS,
    columns_for,
    header_columns,
    named_fields,
)
from sessions.formats.readers.esp32_layouts import (
    BELOW,
    NO_SECONDARY,
    NUMBER_COUNTS,
    esp32_layout,
)
from sessions.formats.readers.packed import Layout, PackedLog, Records

_LINE = re.compile(
    rb'(?::[0-9A-Fa-f]{2}){5}"?[,;\t][-\w.,;\t":/ ]{2,400}?(?:\[ ?-?\d|[A-Za-z0-9+/]{100})'
)
_HEADER_LINE = re.compile(rb'(?im)^\W{0,4}type\b[\w,;\t" ]*\bmac\W{1,4}rssi\b')
_BARE_LIST = re.compile(rb"\[(?:-?\d+[,; ]{1,2}){50}")
_BASE64 = re.compile(rb'(?<=[,;\t])"?((?:[A-Za-z0-9+/]{4}){25,}(?:[A-Za-z0-9+/=]{4})?)"?(?=[\r\n])')
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
"""PowerShell's `>` saves what a serial monitor prints as UTF-16."""
_TOOL_NUMBERS = 128
"""ESP32-CSI-Tool can be built to print only this many, whatever `len` says."""
_LONGEST_HEADER = 1000
_FRAME_FIELDS = ("sig_mode", "bandwidth", "stbc", "ant")


def parse_esp32(source: Path | bytes) -> PackedLog:
    """Read a file or a live chunk, whose last `damage.tail_bytes` begin the next line.

    `headers["counter"]` is the sender's count of packets, and `headers["local_timestamp"]` the
    board's own microseconds. Lines of other text are counted in `damage.other_records`.
    """
    text = binary.load(source)
    if text[:2].tobytes() in _UTF16_MARKS:
        text = binary.load(_narrow(text[:-PADDING].tobytes()))
    log = _parse(text)
    if log.damage.spans > len(log):
        expanded, lines = _BASE64.subn(_listed, text[:-PADDING].tobytes())
        if lines:
            return _parse(binary.load(expanded))
    return log


def _narrow(text: bytes) -> bytes:
    return text.decode("utf-16", "replace").encode()


def _listed(match: re.Match[bytes]) -> bytes:
    packed = match[1].rstrip(b"=").replace(b"=", b"A")
    packed = packed[: len(packed) - (len(packed) % 4 == 1)]
    return str(np.frombuffer(base64.b64decode(packed + b"=="), np.int8).tolist()).encode()


def _parse(text: np.ndarray) -> PackedLog:
    from sessions.formats.readers import esp32_scan as scanning

    size = len(text) - PADDING
    bounds = scanning.line_bounds(text, size)
    lines = np.empty((len(bounds), 6), np.int64)
    fields = np.empty((min(len(bounds), size // 18) + 1, scanning.MAX_FIELDS))
    numbers = np.zeros(size // 2 + PADDING, "<i2")
    total = scanning.scan(text, bounds, lines, fields, numbers)
    data = numbers[: total + PADDING].view(np.uint8)

    counts = lines[:, scanning.NUMBERS]
    is_text = counts == scanning.TEXT
    addressed = np.flatnonzero(lines[:, scanning.SENDER] >= 0)
    headers, is_whole = _headers(
        fields[: len(addressed)],
        scanning.FIELDS_BEFORE,
        lines[addressed, scanning.FIELDS_AFTER],
        counts[addressed],
        _header_lines(text, bounds[is_text]),
    )
    rows = addressed[is_whole]
    headers = headers[is_whole].view(HEADER)[:, 0]
    headers["len"] = counts[rows]
    first_bits = 16 * lines[rows, scanning.FIRST_NUMBER]
    layout_ids, layouts = _layouts(data, first_bits, counts[rows], headers)
    records = Records(
        first_bits=first_bits[:, None, None],
        layout_ids=layout_ids,
        seconds=binary.unwrapped_seconds(headers["local_timestamp"]),
        senders=lines[rows, scanning.SENDER],
        frame_types=binary.combined(*(headers[name] for name in _FRAME_FIELDS)),
        rate_words=np.maximum(headers["mcs"], 0) & 0xFF,
        power_dbm=np.where(headers["rssi"] == UNSTATED, 0, headers["rssi"]),
        bounds=bounds[rows],
        headers=headers,
    )
    return PackedLog("esp32", data, records, layouts, _damage(bounds, size, rows, is_text))


def _header_lines(text: np.ndarray, bounds: np.ndarray) -> list[str]:
    lines = (text[start:end].tobytes() for start, end in bounds if end - start < _LONGEST_HEADER)
    return sorted({line.decode("utf-8-sig", "replace") for line in lines if b"mac" in line.lower()})


def _headers(
    fields: np.ndarray,
    address_at: int,
    fields_after: np.ndarray,
    counts: np.ndarray,
    header_lines: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the named fields of each line that has an address, and whether it is whole."""
    stated = [columns for line in header_lines if (columns := header_columns(line))]
    table = np.full((len(fields), len(FIELDS)), UNSTATED)
    is_whole = np.zeros(len(fields), bool)
    has_known_count = np.isin(counts, NUMBER_COUNTS)
    lines_with = np.bincount(fields_after[has_known_count])
    for after in np.flatnonzero(lines_with).tolist():
        rows = np.flatnonzero(has_known_count & (fields_after == after))
        is_usual = after == lines_with.argmax()
        columns = columns_for(after, stated, is_usual=is_usual)
        # Unusual lines that no header announces have lost fields, even if another firmware's fit.
        if columns and (is_usual or columns in stated):
            table[rows], is_whole[rows] = named_fields(fields[rows], address_at, columns)
            lengths = table[rows].view(HEADER)["len"][:, 0]
            # A line that lost bytes can be left with another frame's count.
            agrees = (counts[rows] == lengths) | (counts[rows] == _TOOL_NUMBERS) & (lengths > 128)
            is_commonest = counts[rows] == np.bincount(counts[rows]).argmax()
            is_whole[rows] &= agrees | (is_commonest & is_usual)
    return table, is_whole


def _layouts(
    data: np.ndarray, first_bits: np.ndarray, counts: np.ndarray, headers: np.ndarray
) -> tuple[np.ndarray, list[Layout]]:
    kinds = ("channel", "secondary_channel", "sig_mode", "bandwidth", "stbc", "first_word")
    layout_ids, firsts = binary.numbered(counts, *(headers[name] for name in kinds))
    layouts = []
    for number, first in enumerate(firsts):
        header = headers[first]
        secondary = int(header["secondary_channel"])
        layout = esp32_layout(
            data,
            first_bits[layout_ids == number],
            count=int(counts[first]),
            channel=int(header["channel"]),
            secondary=None if secondary == UNSTATED else secondary,
            is_wide=bool(header["bandwidth"] == 1),
            has_junk=bool(header["first_word"] == 1),
        )
        layouts.append(layout)
    return layout_ids, layouts


def _damage(bounds: np.ndarray, size: int, whole: np.ndarray, is_text: np.ndarray) -> Damage:
    is_skipped = np.ones(len(bounds), bool)
    is_skipped[whole] = False
    tail = 0
    if len(bounds) and is_skipped[-1] and bounds[-1, 1] == size:
        tail = int(size - bounds[-1, 0])
        is_skipped[-1] = False
    skipped = binary.with_skipped(
        Damage(), bounds[is_skipped & ~is_text], sum(is_skipped & is_text)
    )
    return replace(skipped, tail_bytes=tail)


def encode_esp32(
    csi: np.ndarray,
    timestamps_us: ArrayLike,
    *,
    variant: str = "esp-csi",
    channel: int = 11,
    senders: ArrayLike = binary.DEFAULT_SENDER,
    rssi_dbm: ArrayLike = -45,
    counters: ArrayLike = 0,
) -> bytes:
    """Return lines as a board prints them, without the header in `VARIANTS[variant]`.

    :param csi: complex (packet, bin), rounded and clipped here to 8 bits. It has 64 bins, or 128
        for 40 MHz, ascending from the most negative, and zeros at the nulls.
    :param senders: like `rssi_dbm` and `counters`, one value or one for each packet.
    """
    is_wide = csi.shape[1] == 128
    if variant == "esp-radar":
        csi = csi[:, np.r_[1:27, -26:0] + csi.shape[1] // 2]
    elif variant != "esp-csi-c6":
        csi = np.fft.ifftshift(csi, axes=1)
    numbers = binary.integer_parts(csi, 8, is_real_first=False).reshape(len(csi), 2 * csi.shape[1])
    headers = np.zeros(len(csi), HEADER)
    headers["counter"] = counters
    stamps = np.asarray(timestamps_us, np.int64)
    headers["local_timestamp"] = stamps.astype(np.uint32 if variant == "tool" else np.int32)
    headers["rssi"] = np.rint(rssi_dbm)
    headers["rate"] = 11
    headers["sig_mode"] = 1
    headers["bandwidth"] = is_wide
    headers["noise_floor"] = -96
    headers["channel"] = channel
    headers["secondary_channel"] = BELOW if is_wide else NO_SECONDARY
    headers["sig_len"] = 47
    addresses = np.broadcast_to(senders, len(csi)).tolist()
    return b"".join(map(_line, [variant] * len(csi), headers, addresses, numbers))


def _line(variant: str, header: np.void, sender: int, numbers: np.ndarray) -> bytes:
    stated = zip(FIELDS, header.tolist(), strict=True)
    fields: dict[str, object] = {name: value for name, value in stated if value != UNSTATED}
    fields |= {"type": "CSI_DATA", "role": "STA", "taget": "unknown", "len": len(numbers)}
    fields["mac"] = sender.to_bytes(6).hex(":")
    fields["id"] = fields["seq"] = fields.get("counter", "")
    texts = map(str, numbers.tolist())
    listed = f"[{' '.join(texts)} ]" if variant == "tool" else f'"[{",".join(texts)}]"'
    names = VARIANTS[variant].split(",")[:-1]
    return ",".join([*(str(fields.get(name, 0)) for name in names), listed]).encode() + b"\n"


class Esp32Card(Card):
    name = "esp32"
    title = "ESP32"
    published_suffix = ".csv"

    def recognises(self, head: bytes) -> bool:
        if head.startswith(_UTF16_MARKS):
            head = _narrow(head)
        if _LINE.search(head) or _HEADER_LINE.search(head):
            return True
        # Its columns were rearranged, and reading it says so.
        return b"CSI_DATA" in head and bool(_BARE_LIST.search(head))

    def read(self, file: Path) -> PackedLog:
        log = parse_esp32(file)
        if not len(log) and log.damage.spans:
            raise XgaitError(
                f"none of its {log.damage.spans} CSI lines is whole. A line ends with the raw "
                "numbers, as in [12,-3,11,-4,...]. Check the baud rate, that the firmware prints "
                "raw CSI and not amplitudes or phases, and that no spreadsheet rewrote the file."
            )
        return log

    def publish(self, source: Path, target: Path) -> None:
        """Write esp-csi's lines, which leaves out boot logs, dates, labels and added columns."""
        log = self.read(source)
        headers = log.headers.copy()
        headers["local_timestamp"] = np.rint(log.times * 1e6).astype(np.int64).astype(np.uint32)
        senders = binary.anonymous(log.records.senders).tolist()
        numbers = log.data.view("<i2")
        starts = log.records.first_bits[:, 0, 0] // 16
        written = None
        with target.open("wb") as stream:
            for row, header in enumerate(headers):
                variant = "esp-csi-c6" if header["secondary_channel"] == UNSTATED else "esp-csi"
                if variant != written:
                    stream.write(VARIANTS[variant].encode() + b"\n")
                    written = variant
                line = numbers[starts[row] : starts[row] + header["len"]]
                stream.write(_line(variant, header, senders[row], line))


CARD = Esp32Card()
