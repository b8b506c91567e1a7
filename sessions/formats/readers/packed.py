"""A log whose values stay packed as the card wrote them until they are asked for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sessions.formats.csi import CsiLog, Damage
from sessions.formats.readers.binary import numbered
from sessions.formats.readers.subcarriers import LEGACY, SPACING_HZ

SAMPLE_RECORDS = 24
"""A layout is judged on about this many records, spread over the log."""
_BLOCK_RECORDS = 4096


class Layout(NamedTuple):
    """Where the records of one format, width and channel keep each subcarrier."""

    tones: np.ndarray
    """The subcarrier numbers, ascending."""
    offsets: np.ndarray
    """The bits from a chain's first value to each tone's, or -1 for a tone that is masked."""
    coding: int
    carrier_hz: float | None = None
    spacing_hz: float = SPACING_HZ

    def masking(self, masked: np.ndarray) -> "Layout":
        return self._replace(offsets=np.where(masked, -1, self.offsets))

    def offsets_on(self, grid: "Layout") -> np.ndarray:
        """Return the offset of each of another layout's usable frequencies, or -1."""
        if self is grid:
            return self.offsets
        shift = (self.carrier_hz or 0) - (grid.carrier_hz or 0)
        own = self.tones * self.spacing_hz + shift
        wanted = grid.tones * grid.spacing_hz
        places = np.minimum(own.searchsorted(wanted), len(own) - 1)
        return np.where((own[places] == wanted) & (grid.offsets >= 0), self.offsets[places], -1)


_NO_LAYOUT = Layout(LEGACY, np.zeros(len(LEGACY), np.int64), 0)


class Records(NamedTuple):
    """What is known of each record. Every member has records on its first axis."""

    first_bits: np.ndarray
    """Where each (record, antenna, stream) begins in the data, or -1."""
    layout_ids: np.ndarray
    seconds: np.ndarray
    senders: np.ndarray
    """Addresses as 48-bit integers."""
    frame_types: np.ndarray
    rate_words: np.ndarray
    power_dbm: np.ndarray
    """Zero where the card reports none."""
    bounds: np.ndarray
    """The [start, end] of each record's bytes in the file or chunk."""
    headers: np.ndarray
    """The format's own fields, by name."""


@dataclass(eq=False)
class PackedLog(CsiLog):
    """The whole CSI records of a log, which may mix senders, frame formats and widths.

    `subcarrier_hz` is that of the commonest layout among the records. Any other record has values
    at the frequencies that it shares with that layout, and all its own once it is selected.
    """

    card: str
    data: np.ndarray
    records: Records
    layouts: list[Layout]
    damage: Damage
    facts: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._grid = self.layouts[0] if self.layouts else _NO_LAYOUT
        if len(self.layouts) > 1 and len(self):
            self._grid = self.layouts[np.bincount(self.records.layout_ids).argmax()]
        self.carrier_hz = self._grid.carrier_hz

    def __len__(self) -> int:
        return len(self.records.seconds)

    def select(self, which: np.ndarray | slice) -> Self:
        return replace(self, records=Records(*(column[which] for column in self.records)))

    @property
    def headers(self) -> np.ndarray:
        return self.records.headers

    @property
    def times(self) -> np.ndarray:
        return self.records.seconds - self.records.seconds[:1]

    @property
    def subcarrier_hz(self) -> np.ndarray:
        return self._grid.tones * self._grid.spacing_hz

    @property
    def usable_subcarriers(self) -> np.ndarray:
        return self._grid.offsets >= 0

    @property
    def present(self) -> np.ndarray:
        return self.records.first_bits[..., 0] >= 0

    @property
    def ntx(self) -> np.ndarray:
        return (self.records.first_bits >= 0).any(1).sum(1)

    @property
    def rssi(self) -> np.ndarray:
        return 10 * np.log10(self._mean_power + 1e-30)

    def csi(self) -> np.ndarray:
        layouts = self.layouts or [_NO_LAYOUT]
        values = unpacked(
            self.data,
            self.records.first_bits,
            self.records.layout_ids,
            np.array([layout.offsets_on(self._grid) for layout in layouts]),
            np.array([layout.coding for layout in layouts]),
        )
        return values.transpose(0, 3, 1, 2)

    def scale(self) -> np.ndarray:
        """Return the factors that give each record the power that the card reported for it."""
        if not self.records.power_dbm.any():
            return np.ones(len(self))
        power = self._mean_power.sum(1)
        return np.sqrt(10 ** (self.power_dbm() / 10) / np.where(power > 0, power, 1))

    def power_dbm(self) -> np.ndarray:
        power = self.records.power_dbm.astype(float)
        is_reported = (power < 0) & (power > -128)
        return np.where(
            is_reported, power, np.median(power[is_reported]) if any(is_reported) else 0
        )

    def traffic_labels(self) -> list[np.ndarray]:
        records = self.records
        # Layouts that differ only in how many chains they pack are one band.
        bands = [
            (each.carrier_hz, each.tones[each.offsets >= 0].tobytes()) for each in self.layouts
        ]
        band_ids = np.array([bands.index(band) for band in bands], int)[records.layout_ids]
        kinds = numbered(records.senders, band_ids, records.frame_types)[0]
        return [numbered(records.senders)[0], kinds]

    @property
    def rate_words(self) -> np.ndarray:
        return self.records.rate_words

    def card_facts(self) -> dict[str, Any]:
        return self.facts | {
            "senders": len(np.unique(self.records.senders)),
            "records_of_commonest_kind": int(np.bincount(self.traffic_labels()[-1]).max()),
        }

    @cached_property
    def _mean_power(self) -> np.ndarray:
        """The first stream's mean power over each record's own tones, as (record, antenna)."""
        power = np.zeros(self.present.shape)
        for number in np.unique(self.records.layout_ids):
            layout = self.layouts[number]
            offsets = layout.offsets[layout.offsets >= 0]
            rows = np.flatnonzero(self.records.layout_ids == number)
            for block in np.split(rows, range(_BLOCK_RECORDS, len(rows), _BLOCK_RECORDS)):
                first_bits = self.records.first_bits[block, :, 0]
                values = values_at(self.data, first_bits, offsets, layout.coding)
                power[block] = np.nan_to_num(np.vecdot(values, values).real) / len(offsets)
        return power


def unpacked(
    data: np.ndarray,
    first_bits: np.ndarray,
    layout_ids: np.ndarray,
    offsets: np.ndarray,
    codings: np.ndarray,
) -> np.ndarray:
    """Return complex64 with the axes of `first_bits` and then the tones of `offsets`."""
    from sessions.formats.readers.unpacking import unpack

    out = np.empty((*first_bits.shape, offsets.shape[1]), np.complex64)
    if out.size:
        chains = np.ascontiguousarray(first_bits).reshape(len(out), -1)
        words = np.ndarray(len(data) - 7, "<i8", data, strides=1)
        rows = out.view(np.float32).reshape(*chains.shape, -1)
        unpack(words, chains, np.ascontiguousarray(layout_ids), offsets, codings, rows)
    return out


def values_at(
    data: np.ndarray, first_bits: np.ndarray, offsets: np.ndarray, coding: int
) -> np.ndarray:
    """Unpack chains that all have one layout."""
    layout_ids = np.zeros(len(first_bits), np.int64)
    return unpacked(data, first_bits, layout_ids, offsets[None], np.array([coding]))


def sampled(rows: np.ndarray) -> np.ndarray:
    """Return about `SAMPLE_RECORDS` rows, spread over all."""
    return rows[:: len(rows) // SAMPLE_RECORDS + 1]


def without_empty_tones(layout: Layout, sample: np.ndarray) -> Layout:
    """Mask the tones that are zero throughout a sample of (record, tone), unless all are."""
    is_empty = np.count_nonzero(sample, axis=0) == 0
    return layout if is_empty[layout.offsets >= 0].all() else layout.masking(is_empty)


def chain_bits(
    first_bits: np.ndarray,
    antennas: np.ndarray,
    streams: np.ndarray,
    antenna_bits: np.ndarray | int,
    stream_bits: np.ndarray | int,
) -> np.ndarray:
    """Return `Records.first_bits` for chains that are evenly spaced in each record."""
    bits = np.empty((len(first_bits), antennas.max(initial=1), streams.max(initial=1)), np.int64)
    for antenna, stream in np.ndindex(bits.shape[1:]):
        place = first_bits + antenna * antenna_bits + stream * stream_bits
        bits[:, antenna, stream] = np.where((antenna < antennas) & (stream < streams), place, -1)
    return bits
