"""The facts about one recorded file, for `xgait inspect`."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rigs.document import read_json_document
from rigs.geometry.polyline import length_of
from sessions.formats.recordings import check_is_file, format_of, is_audio, unknown_kind
from sessions.formats.truth import read_positions
from sessions.formats.video import marker_in_clip, probe_clip
from sessions.formats.wav import RawLayout, describe_wav

Facts = dict[str, Any]


def describe(file: Path, raw: RawLayout | None = None) -> Facts:
    """Describe any file that xgait reads.

    :param raw: how to read audio that has no header.
    """
    check_is_file(file)
    stored = format_of(file)
    reader = stored.describe if stored else _OTHER_READERS.get(file.suffix.lower())
    if is_audio(file, raw) and reader not in _OTHER_READERS.values():
        reader = partial(describe_wav, raw=raw)
    if not reader:
        raise unknown_kind(file, _OTHER_READERS)
    return {"file": str(file), "bytes": file.stat().st_size} | reader(file)


def _clip(file: Path) -> Facts:
    clip = probe_clip(file)
    cue = marker_in_clip(file)
    return {
        "kind": "video clip",
        "width": clip.width,
        "height": clip.height,
        "rotation_degrees": clip.rotation,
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
