"""FR3 channel estimates as SigMF.

One SigMF sample is one slot's estimate, with a channel for each stream and subcarrier. Slots that
were lost are not stored: a new capture segment follows, whose `core:global_index` is its slot.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from rigs import Format, StrictModel, XgaitError
from rigs.document import Model
from rigs.sections.fr3 import Fr3Setup, Slots
from sessions.storage.atomic import write_atomically

META = ".sigmf-meta"
DATA = ".sigmf-data"
RAW = ".iq"
"""Comes before either ending in the names of the raw bursts."""

FULL_SCALE = 32767
MAX_META_BYTES = 200_000_000
MAX_SLOTS = 20_000_000
MAX_ARRAY_BYTES = 2 << 30
WINDOW_FRAMES = 32

_KEY = "xgait:sounder"
_Index = Annotated[int, Field(ge=0, le=1 << 62)]


class Sounding(StrictModel):
    """What a file's samples mean."""

    format: Format = 1
    bands_hz: tuple[Annotated[float, Field(gt=0)], ...]
    streams: int = Field(ge=1, le=64)
    """Numbered receive antenna * transmit antennas + transmit antenna."""
    subcarriers: int = Field(ge=2, le=65_536)
    spacing_hz: float
    slots: Slots
    first_slot: _Index
    """Where the recording's time zero is."""
    end_slot: _Index

    @classmethod
    def of(cls, setup: Fr3Setup, first_slot: int, end_slot: int) -> "Sounding":
        return cls(
            bands_hz=setup.frequencies,
            streams=setup.streams,
            subcarriers=setup.subcarriers,
            spacing_hz=setup.sample_rate / setup.fft_size,
            slots=setup.slots,
            first_slot=first_slot,
            end_slot=end_slot,
        )


def to_samples(values: np.ndarray) -> bytes:
    """Return complex values of full scale 1 as `ci16_le`, the radio's own resolution."""
    parts = np.ascontiguousarray(values, np.complex64).view(np.float32) * np.float32(FULL_SCALE)
    return np.rint(parts).clip(-FULL_SCALE, FULL_SCALE).astype("<i2").tobytes()


def write_estimates_meta(file: Path, sounding: Sounding, slots: np.ndarray, hardware: str) -> None:
    """Describe the data file beside `file`, which holds the estimates of these slots."""
    starts = np.flatnonzero(np.diff(slots, prepend=-2) != 1)
    captures = [{"core:sample_start": int(k), "core:global_index": int(slots[k])} for k in starts]
    facts = {
        "core:description": "Channel estimates: a sample for each slot, by stream and subcarrier.",
        "core:sample_rate": sounding.slots.rate,
        "core:num_channels": sounding.streams * sounding.subcarriers,
        "core:extensions": [{"name": "xgait", "version": "1.0.0", "optional": True}],
        _KEY: sounding.model_dump(),
    }
    _write_meta(file, hardware, facts, captures)


def write_raw_meta(
    file: Path, sounding: Sounding, bursts: np.ndarray, shape: tuple[int, int], hardware: str
) -> None:
    """Describe raw bursts of a shape (antenna, sample), given each one's (slot, first tick)."""
    captures = [
        {
            "core:sample_start": number * shape[1],
            "core:global_index": tick,
            "core:frequency": sounding.bands_hz[sounding.slots.band(slot)],
        }
        for number, (slot, tick) in enumerate(bursts.tolist())
    ]
    facts = {
        "core:description": "Received pilot bursts: one capture segment for each.",
        "core:sample_rate": sounding.slots.sample_rate,
        "core:num_channels": shape[0],
    }
    _write_meta(file, hardware, facts, captures)


def _write_meta(file: Path, hardware: str, facts: dict[str, Any], captures: list[dict]) -> None:
    from sigmf import SigMFFile  # Only writers pay for loading it.

    common = {"core:datatype": "ci16_le", "core:recorder": "xgait", "core:hw": hardware}
    # The library adds the version of the standard, and the data's checksum if there is any data.
    meta = SigMFFile(
        {"global": common | facts, "captures": captures, "annotations": []},
        data_file=file.with_suffix(DATA) if captures else None,
    )
    write_atomically(file, meta.dumps(pretty=False) + "\n")


@dataclass(frozen=True, eq=False)
class Fr3Capture:
    """One recording. Values are read from disk when they are asked for."""

    file: Path
    sounding: Sounding
    slots: np.ndarray
    """The slot of each stored estimate, ascending."""

    @property
    def bands_hz(self) -> tuple[float, ...]:
        return self.sounding.bands_hz

    @property
    def frame_rate(self) -> float:
        return self.sounding.slots.rate / self.sounding.slots.per_frame

    @property
    def duration_s(self) -> float:
        return (self.sounding.end_slot - self.sounding.first_slot) / self.sounding.slots.rate

    @cached_property
    def expected(self) -> np.ndarray:
        """(frame, band): whether that band was due to be sounded in that frame."""
        due = np.arange(self.sounding.first_slot, self.sounding.end_slot)
        return self._table(due[self.sounding.slots.is_sounded(due)], True, False)

    @cached_property
    def present(self) -> np.ndarray:
        """(frame, band): whether there is an estimate. `expected & ~present` was lost."""
        return self._rows >= 0

    def start_s(self, band: int) -> float:
        """Return when a band's frame 0 is due, in seconds into the file."""
        plan = self.sounding.slots
        first = self.sounding.first_slot
        return (band % plan.per_frame - first % plan.per_frame) / plan.rate

    def channel(
        self, frames: slice | np.ndarray = slice(None), band: int | None = None
    ) -> np.ndarray:
        """Return complex64 (frame, band, stream, subcarrier), NaN where there is no estimate.

        Given a band, it has no band axis. A burst received as loud as it was sent reads 0.2.
        """
        rows = self._rows[frames] if band is None else self._rows[frames, band]
        shape = (self.sounding.streams, self.sounding.subcarriers)
        if rows.size * shape[0] * shape[1] * 8 > MAX_ARRAY_BYTES:
            raise XgaitError(
                f"{self.file}: {len(rows)} frames are over the 2 GiB that is read at once. "
                "Read them in slices."
            )
        if not len(self.slots):
            return np.full((*rows.shape, *shape), np.nan, np.complex64)
        stored = np.memmap(
            self.file.with_suffix(DATA), "<i2", "r", shape=(len(self.slots), *shape, 2)
        )
        values = np.asarray(stored[rows.clip(0)] * np.float32(1 / FULL_SCALE))
        values[rows < 0] = np.nan
        return values.view(np.complex64)[..., 0]

    def windows(
        self, length: int = WINDOW_FRAMES, most: int | None = None, after_s: float = 0
    ) -> np.ndarray:
        """Return runs with no lost frame, as complex64 (window, band, stream, time, subcarrier).

        Where bands dwell, each band's nth run makes window n.

        :param most: keep only this many, spread over the recording.
        :param after_s: leave out this much of the beginning, such as the time before the cue.
        """
        wanted = np.arange(len(self.present))[:, None] >= after_s * self.frame_rate
        present = self.present & wanted
        bands = range(len(self.bands_hz))
        together = self.sounding.slots.dwell == 1
        starts = [_runs(present.all(1) if together else present[:, band], length) for band in bands]
        count = min(map(len, starts))
        kept = np.linspace(0, count - 1, min(count, most or count)).round().astype(int)
        parts = [self.channel(starts[b][kept, None] + np.arange(length), b) for b in bands]
        return np.stack(parts, 1).swapaxes(2, 3)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self._table(self.slots, np.arange(len(self.slots)), -1)

    def _table(self, slots: np.ndarray, values: Any, blank: Any) -> np.ndarray:
        plan = self.sounding.slots
        sounding = self.sounding
        first = sounding.first_slot // plan.per_frame
        end = -(-sounding.end_slot // plan.per_frame)
        table = np.full((end - first, plan.bands), blank)
        table[slots // plan.per_frame - first, plan.band(slots)] = values
        return table


def _runs(present: np.ndarray, length: int) -> np.ndarray:
    """Return the first frames of unbroken, disjoint runs."""
    edges = np.flatnonzero(np.diff(present, prepend=False, append=False)).reshape(-1, 2)
    return np.array([k for a, b in edges for k in range(a, b - length + 1, length)], int)


class _Segment(BaseModel):
    start: _Index = Field(alias="core:sample_start")
    slot: _Index = Field(alias="core:global_index")


class _Global(BaseModel):
    datatype: Literal["ci16_le"] = Field(alias="core:datatype")
    sounding: Sounding = Field(alias=_KEY)


class _Meta(BaseModel):
    facts: _Global = Field(alias="global")
    captures: list[_Segment]


class _RawGlobal(BaseModel):
    sample_rate: float = Field(alias="core:sample_rate")
    channels: int = Field(alias="core:num_channels")


class _RawMeta(BaseModel):
    facts: _RawGlobal = Field(alias="global")
    captures: list[_Segment]


def read_fr3(file: Path) -> Fr3Capture:
    """Open channel estimates by either file of their SigMF pair."""
    file = file.with_suffix(META)
    restore = "Restore both files from a copy."
    meta = _read_meta(file, _Meta)
    sounding = meta.facts.sounding
    data = file.with_suffix(DATA)
    if not data.is_file():
        raise XgaitError(f"{data}: no such file, so {file.name} has no samples. {restore}")
    span = sounding.end_slot - sounding.first_slot
    if not 0 <= span <= MAX_SLOTS or len(sounding.bands_hz) != sounding.slots.bands:
        raise XgaitError(f"{file}: its bands or its {span} slots cannot be right. {restore}")
    count, spare = divmod(data.stat().st_size, 4 * sounding.streams * sounding.subcarriers)
    starts, firsts = np.array([(c.start, c.slot) for c in meta.captures], int).reshape(-1, 2).T
    lengths = np.diff(starts, append=count)
    if not spare and (lengths > 0).all() and lengths.sum() == count:
        slots = np.repeat(firsts - starts, lengths) + np.arange(count)
        if (np.diff(np.r_[sounding.first_slot - 1, slots, sounding.end_slot]) > 0).all():
            return Fr3Capture(file, sounding, slots)
    raise XgaitError(f"{data}: its size does not fit the segments in {file.name}. {restore}")


def _read_meta(file: Path, model: type[Model]) -> Model:
    if not file.is_file():
        raise XgaitError(f"{file}: no such file. A SigMF recording needs both of its files.")
    if (size := file.stat().st_size) > MAX_META_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the limit for metadata. Check the path.")
    try:
        return model.model_validate_json(file.read_text("utf-8-sig", "replace"))
    except ValidationError as refusal:
        error = refusal.errors()[0]
        raise XgaitError(
            f"{file}: not channel estimates that xgait recorded ({'.'.join(map(str, error['loc']))}"
            f": {error['msg']}). Open raw IQ and other SigMF with the sigmf package."
        ) from None


def describe_fr3(file: Path) -> dict[str, Any]:
    """Return the facts that `xgait inspect` shows."""
    if file.stem.endswith(RAW):
        meta = _read_meta(file.with_suffix(META), _RawMeta)
        return {
            "kind": "FR3 raw bursts (SigMF)",
            "bursts": len(meta.captures),
            "sample_rate": meta.facts.sample_rate,
            "antennas": meta.facts.channels,
        }
    capture = read_fr3(file)
    sounding = capture.sounding
    bands = {}
    for band, hertz in enumerate(capture.bands_hz):
        heard = np.flatnonzero(capture.present[:, band])
        facts: dict[str, Any] = {"frames": len(heard)}
        facts["lost"] = int(capture.expected[:, band].sum()) - len(heard)
        if len(heard):
            some = capture.channel(heard[:: len(heard) // 200 + 1], band)
            levels = 10 * np.log10(np.mean(abs(some) ** 2, axis=(0, 2), dtype=float) + 1e-12)
            facts["stream_dbfs"] = levels.round(1).tolist()
        bands[f"{hertz / 1e9:g} GHz"] = facts
    return {
        "kind": "FR3 channel estimates (SigMF)",
        "frames": len(capture.present),
        "duration_s": round(capture.duration_s, 6),
        "frame_rate": round(capture.frame_rate, 3),
        "streams": sounding.streams,
        "subcarriers": sounding.subcarriers,
        "subcarrier_spacing_hz": sounding.spacing_hz,
    } | bands
