"""The facts about one recorded file, for `xgait inspect`."""

from pathlib import Path
from typing import Any

import numpy as np

from rigs import XgaitError, suggest
from rigs.document import read_json_document
from rigs.geometry.polyline import length_of
from sessions.formats.intel5300 import read_csi
from sessions.formats.sigmf import DATA, META, describe_fr3
from sessions.formats.truth import read_positions
from sessions.formats.video import marker_in_clip, probe_clip
from sessions.formats.wav import read_wav

Facts = dict[str, Any]


def describe(file: Path) -> Facts:
    if not file.is_file():
        raise XgaitError(f"{file}: no such file. Give one recording, such as a .dat or a .wav.")
    if not (reader := _READERS.get(file.suffix.lower())):
        raise XgaitError(
            f"{file}: cannot tell its kind from '{file.suffix}'. {suggest(file.suffix, _READERS)}"
        )
    return {"file": str(file), "bytes": file.stat().st_size} | reader(file)


def _csi_log(file: Path) -> Facts:
    log = read_csi(file)
    facts: Facts = {
        "kind": "Intel 5300 CSI log",
        "records": len(log),
        "duration_s": round(log.duration_s, 6),
    }
    if len(log):
        steps, heard = np.diff(log.times), log.rssi > 0
        shapes, counts = np.unique(np.column_stack([log.nrx, log.ntx]), axis=0, return_counts=True)
        rssi = log.rssi.sum(0) / np.maximum(heard.sum(0), 1)
        facts |= {
            "packet_rate": round(len(steps) / log.duration_s, 2) if log.duration_s else None,
            "longest_gap_s": round(float(steps.max(initial=0)), 6),
            "backward_steps": int((steps < 0).sum()),
            "antennas_x_streams": {
                f"{a}x{s}": int(n) for (a, s), n in zip(shapes, counts, strict=True)
            },
            "antenna_orders": len(np.unique(log.headers["antenna_sel"])),
            "rssi": dict(zip("ABC", rssi.round(1).tolist(), strict=True)),
            "power_dbm": round(float(np.median(log.power_dbm())), 1),
        }
    else:
        cause = "The file is empty" if not file.stat().st_size else "It holds no whole CSI record"
        facts["note"] = f"{cause}: the logger got no CSI. Check the channel and the transmitter."
    leftovers = ("other_records", "damaged_spans", "damaged_bytes", "tail_bytes")
    return facts | {name: getattr(log, name) for name in leftovers}


def _audio(file: Path) -> Facts:
    audio = read_wav(file)
    samples = audio.samples
    facts: Facts = {
        "kind": "audio without a WAV header, read as 16-bit mono"
        if audio.headerless
        else "WAV audio",
        "sample_rate": audio.rate,
        "channels": audio.channels.shape[1],
        "samples": len(samples),
        "duration_s": round(audio.duration_s, 6),
    }
    if not samples.any():
        return facts | {
            "note": "It is silent. Check that the microphone is plugged in and not muted."
        }
    middle = samples[max(len(samples) // 2 - audio.rate, 0) :][: 2 * audio.rate]
    magnitude = np.abs(np.fft.rfft(middle * np.hanning(len(middle))))
    treble = len(magnitude) // 2
    return facts | {
        "peak_dbfs": round(20 * float(np.log10(np.abs(samples).max())), 1),
        "clipped_samples": int((np.abs(samples) >= 0.999).sum()),
        "strongest_high_tone_hz": round(
            (treble + int(magnitude[treble:].argmax())) * audio.rate / len(middle), 1
        ),
    }


def _clip(file: Path) -> Facts:
    clip, cue = probe_clip(file), marker_in_clip(file)
    return {
        "kind": "video clip",
        "width": clip.width,
        "height": clip.height,
        "frame_rate": round(clip.frame_rate, 3),
        "duration_s": round(clip.duration_s, 3),
        "brightness": round(clip.brightness, 2),
        "start_cue_s": cue and round(cue, 4),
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


_READERS = {".dat": _csi_log, ".wav": _audio, ".npy": _truth, ".json": _record}
_READERS |= dict.fromkeys([META, DATA], describe_fr3) | dict.fromkeys([".mp4", ".mov"], _clip)
