"""Compact per-trial results, each part keyed by the inputs and parameters that made it."""

import hashlib
import io
import json
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rigs import Link
from sessions.storage.atomic import write_atomically
from xgait_proc.code_digest import code_digest
from xgait_proc.dsp.link_spectrum import Jitter, LinkSpectrum
from xgait_proc.power_levels import from_levels, to_levels
from xgait_proc.tracking.track import Track

_TRACK_SERIES = ("positions", "velocities", "rhythm", "link_rates", "uncertainty")


def make_key(*parts: object) -> str:
    """Return a digest of values with a stable `repr`, and of the code that computes with them."""
    return hashlib.blake2b(repr((code_digest(), parts)).encode(), digest_size=12).hexdigest()


def file_state(file: Path | None) -> tuple[int, ...] | None:
    """Return numbers that change whenever the file does, without reading it."""
    if file is None:
        return None
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _decode(data: bytes) -> np.ndarray:
    return np.lib.format.read_array(io.BytesIO(data))


class TrialCache:
    """Named entries of JSON facts and an optional array, in one `.npz`; or in memory alone.

    It is a cache: an entry with another key, or a damaged file, reads as absent.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._entries: dict[str, dict[str, Any]] = {}
        self._encoded: dict[str, bytes] = {}
        self._changed = False
        if file and file.exists():
            try:
                with zipfile.ZipFile(file) as archive:  # reading checks each member's CRC
                    encoded = {name: archive.read(name) for name in archive.namelist()}
                self._entries = json.loads(_decode(encoded.pop("entries.npy")).tobytes())
                self._encoded = encoded
            except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError):
                pass

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        """They are decoded when first needed, since a resumed run reads the facts alone."""
        return {name.removesuffix(".npy"): _decode(data) for name, data in self._encoded.items()}

    def get(self, name: str, key: str) -> dict[str, Any] | None:
        entry = self._entries.get(name)
        return entry["facts"] if entry and entry["key"] == key else None

    def put(
        self, name: str, key: str, facts: dict[str, Any], array: np.ndarray | None = None
    ) -> None:
        self._entries[name] = {"key": key, "facts": facts}
        self._arrays.pop(name, None)
        if array is not None:
            self._arrays[name] = array
        self._changed = True

    def save(self) -> None:
        if self._file and self._changed:
            entries = np.frombuffer(json.dumps(self._entries).encode(), np.uint8)
            packed = io.BytesIO()
            np.savez(packed, entries=entries, allow_pickle=False, **self._arrays)
            write_atomically(self._file, packed.getbuffer(), sync=False)
            self._changed = False

    def put_spectrum(self, key: str, spectrum: LinkSpectrum) -> None:
        codes, base = to_levels(spectrum.power)
        axes = {"start": spectrum.times[0], "hop": spectrum.hop_s, "step": spectrum.rate_step}
        self.put(spectrum.link.name, key, axes | {"base": base}, codes)
        if jitter := spectrum.jitter:
            self.put(f"{spectrum.link.name} jitter", key, {"period": jitter.period}, jitter.offsets)

    def spectrum(self, link: Link) -> LinkSpectrum:
        facts = self._entries[link.name]["facts"]
        codes = self._arrays[link.name]
        power = from_levels(codes, facts["base"])
        frames, bins = codes.shape
        times = facts["start"] + facts["hop"] * np.arange(frames)
        rates = (np.arange(bins) - bins // 2) * facts["step"]
        name = f"{link.name} jitter"
        jitter = self._entries.get(name)
        packets = Jitter(self._arrays[name], jitter["facts"]["period"]) if jitter else None
        return LinkSpectrum(link, times, rates, power, packets)

    def put_track(self, name: str, key: str, track: Track) -> None:
        """Store a track: its series side by side in one table, and the rest as facts."""
        values = dict(vars(track))
        times = values.pop("times")
        series = {part: values.pop(part) for part in _TRACK_SERIES if values[part] is not None}
        facts = {
            "axis": [times[0], times[1] - times[0]],
            "shapes": {part: array.shape[1:] for part, array in series.items()},
            "values": {part: np.asarray(value).tolist() for part, value in values.items()},
        }
        self.put(name, key, facts, np.column_stack(list(series.values())).astype(np.float32))

    def track(self, name: str) -> Track:
        facts = self._entries[name]["facts"]
        table = self._arrays[name].astype(float)
        values: dict[str, Any] = {
            part: np.array(value) if isinstance(value, list) else value
            for part, value in facts["values"].items()
        }
        column = 0
        for part, shape in facts["shapes"].items():
            width = shape[0] if shape else 1
            values[part] = table[:, column : column + width].reshape(len(table), *shape)
            column += width
        start, step = facts["axis"]
        return Track(times=start + step * np.arange(len(table)), **values)
