"""A camera's clip: what it holds, and where it lies on the trial's timeline."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rigs import XgaitError, import_extra
from sessions.formats.wav import read_wav
from sessions.records import Timing
from sessions.session import Trial
from sessions.start_marker import find_marker

MARKER_SEARCH_S = 20.0
"""The start cue follows the slowest device's arming, which takes a few seconds at most."""
MARKER_UNCERTAINTY_S = 0.002
"""Half a metre's error in where the camera stands, and its crystal's drift over a walk."""
SPEAKER_UNCERTAINTY_S = 0.05
"""By how much a sound server can misreport its output latency."""

_BOX_HEADER = struct.Struct(">I4s")
"""An MP4 file is a row of boxes, each of which begins with its size and a four-letter type."""
_LONG_BOX = 1
"""In place of a size, this means that a 64-bit size follows the header."""


@dataclass(frozen=True)
class ClipInfo:
    width: int
    height: int
    frame_rate: float
    duration_s: float
    brightness: float
    """The 99th percentile of the first frame's grey levels, from 0 to 1."""
    rotation: int = 0
    """The degrees, anticlockwise, by which the file says to turn its frames."""


def probe_clip(file: Path) -> ClipInfo:
    """Describe a clip from its header and its first frame."""
    with _opened(file) as container:
        video = container.streams.video[0]
        first = next(container.decode(video))
        grey = first.to_ndarray(format="gray")[::4, ::4]
        return ClipInfo(
            width=video.width,
            height=video.height,
            frame_rate=float(video.average_rate),
            duration_s=container.duration / 1e6,
            brightness=float(np.quantile(grey, 0.99)) / 255,
            rotation=first.rotation % 360,
        )


def decode_clip(file: Path) -> Iterator[None]:
    """Decode every frame, yielding after each, and raise if the clip is cut short or damaged."""
    with _opened(file) as container:
        if _is_cut_short(file):
            raise _not_a_movie(file)
        video = container.streams.video[0]
        for frame in container.decode(video):
            if frame.is_corrupt:
                raise _not_a_movie(file)
            yield


def marker_in_clip(file: Path) -> float | None:
    """Return the seconds from a clip's first frame to the start marker, if that is heard in it."""
    with _opened(file) as container:
        if not container.streams.audio:
            return None
        video = container.streams.video[0]
        sound = container.streams.audio[0]
        to_mono = import_extra("av", "camera").AudioResampler("fltp", "mono")
        blocks = []
        start_s = None
        for frame in container.decode(sound):
            if start_s is None:
                start_s = frame.time
            blocks += [block.to_ndarray()[0] for block in to_mono.resample(frame)]
            if frame.time > MARKER_SEARCH_S:
                break
        heard = find_marker(np.concatenate(blocks), sound.rate) if blocks else None
        if heard is None or start_s is None:
            return None
        return heard + start_s - float((video.start_time or 0) * video.time_base)


def clip_timing(trial: Trial) -> Timing | None:
    """Place a trial's clip on its timeline by the start cue, or return None if it has none."""
    rig = trial.rig
    if not (rig.acoustic and rig.camera):
        return None
    heard = marker_in_clip(trial.files["video"])
    if heard is None:
        return None
    cue = cue_timing(trial)
    if cue is None:
        return None
    start_s = cue.start_s + rig.acoustic.travel_s(rig.camera.position) - heard
    return Timing(start_s=start_s, uncertainty_s=cue.uncertainty_s + MARKER_UNCERTAINTY_S)


def cue_timing(trial: Trial) -> Timing | None:
    """Return when the start marker left the speaker.

    The microphones' timing is preferred to the speaker's, because sound systems hide far more
    latency on output than on input.
    """
    setup = trial.rig.acoustic
    if not (setup and trial.record):
        return None
    times = []
    streams = trial.record.streams
    for name, microphone in setup.receivers.items():
        stream = streams.get(f"acoustic/{name}")
        file = trial.files.get(f"acoustic/{name}")
        if file and stream and stream.timing:
            timing = stream.timing
            audio = read_wav(file)
            heard = find_marker(audio.samples[: round(MARKER_SEARCH_S * audio.rate)], audio.rate)
            if heard is not None:
                left = timing.start_s + timing.scale * heard - setup.travel_s(microphone.position)
                times.append(Timing(start_s=left, uncertainty_s=timing.uncertainty_s))
    if times:
        return sorted(times, key=lambda time: time.start_s)[(len(times) - 1) // 2]
    speaker = streams["acoustic/tx"].timing if "acoustic/tx" in streams else None
    if speaker is None:
        return None
    return Timing(start_s=speaker.start_s, uncertainty_s=SPEAKER_UNCERTAINTY_S)


def _is_cut_short(file: Path) -> bool:
    """Say whether a box runs past the end of the file. A decoder would just stop there."""
    file_size = file.stat().st_size
    position = 0
    with file.open("rb") as stream:
        while position + _BOX_HEADER.size <= file_size:
            stream.seek(position)
            size, kind = _BOX_HEADER.unpack(stream.read(_BOX_HEADER.size))
            if size == _LONG_BOX:
                size = int.from_bytes(stream.read(8))
            if size == 0 or not kind.isalpha():  # The last box, or a maker's trailing data.
                return False
            position += size
    return position > file_size


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    av = import_extra("av", "camera")
    try:
        # Read as a stream of one format, so that neither name nor content can point elsewhere.
        with file.open("rb") as stream, av.open(stream, format="mp4") as container:
            yield container
    except (av.FFmpegError, OSError, IndexError, StopIteration, TypeError):
        raise _not_a_movie(file) from None


def _not_a_movie(file: Path) -> XgaitError:
    return XgaitError(
        f"{file}: not a whole MP4 or MOV movie. Copy it from the camera's card again."
    )
