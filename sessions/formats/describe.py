"""The facts about one recorded file, for `xgait inspect`."""

from pathlib import Path
from typing import Any

import numpy as np

from rigs import XgaitError, suggest
from rigs.document import read_json_document
from rigs.geometry.polyline import length_of
from sessions.formats.recordings import SUFFIXES, format_of
from sessions.formats.truth import read_positions
from sessions.formats.video import marker_in_clip, probe_clip

Facts = dict[str, Any]


def describe(file: Path) -> Facts:
    if not file.is_file():
        raise XgaitError(f"{file}: no such file. Give one recording, such as a .dat or a .wav.")
    stored = format_of(file)
    reader = stored.describe if stored else _OTHER_READERS.get(file.suffix.lower())
    if not reader:
        endings = suggest(file.suffix, [*SUFFIXES, *_OTHER_READERS])
        raise XgaitError(
            f"{file}: cannot tell its kind from '{file.suffix}' or from its bytes. {endings}"
        )
    return {"file": str(file), "bytes": file.stat().st_size} | reader(file)


def _clip(file: Path) -> Facts:
    clip = probe_clip(file)
    cue = marker_in_clip(file)
    return {
        "kind": "video clip",
        "width": clip.width,
        "height": clip.height,
        "frame_rate": round(clip.frame_rate, 3),
        "duration_s": round(clip.duration_s, 3),
        "brightness": round(clip.brightness, 2),
        "start_cue_s": None if cue is None else round(cue, 4),
    }


def _truth(file: Path) -> Facts:
    positions = read_positions(file)
    seen = positions[np.isfinite(positions).all(1)]
    return {
        "kind": "ground-truth track",
        "points": len(seen),
        "start": seen[0].round(3).tolist(),
        "end": seen[-1].round(3).tolist(),
        "length_m": round(length_of(seen), 3),
    }


def _record(file: Path) -> Facts:
    return {"kind": "JSON record", "content": read_json_document(file).data}


_OTHER_READERS = {".npy": _truth, ".json": _record, ".mp4": _clip, ".mov": _clip}
