"""Microphone recordings."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from rigs.errors import XgaitError

MAX_WAV_BYTES = 4 << 30
CLIPPED = 0.999
"""A sample of at least this share of full scale counts as clipped."""

_SIGNATURES = (b"RIFF", b"RF64", b"fLaC")
_PLAIN_HEADER_BYTES = 44
_SAMPLE_STEP = np.float32(1 / 32768)


@dataclass(frozen=True, eq=False)
class Audio:
    """A recording in single precision, full scale 1."""

    channels: np.ndarray
    """The values as (sample, channel)."""
    rate: int
    """Samples per second."""
    headerless: bool = False
    channel: int | None = None
    """The microphone's channel, counted from 1, if it is known."""

    @property
    def samples(self) -> np.ndarray:
        """The microphone's channel. If that is not known, the one loudest at high pitch."""
        if self.channels.shape[1] == 1:
            return self.channels[:, 0]
        if self.channel:
            return np.ascontiguousarray(self.channels[:, self.channel - 1])
        treble = np.square(np.diff(self.channels, axis=0)).sum(0)
        return np.ascontiguousarray(self.channels[:, treble.argmax()])

    @property
    def duration_s(self) -> float:
        return len(self.channels) / self.rate


def has_audio_header(head: bytes) -> bool:
    """Return whether a file that begins with these bytes is a WAV."""
    return head[:4] in _SIGNATURES and head[8:12] == b"WAVE"


def read_wav(
    file: str | Path, *, channel: int | None = None, headerless_rate: int = 48_000
) -> Audio:
    """Read a WAV of any sample format.

    :param channel: the channel that `samples` gives, counted from 1. By default it is the one
        loudest at high pitch. A mono file is taken to be that channel, saved on its own.
    :param headerless_rate: samples per second in a file without a header. Such a file is read as
        16-bit mono, which is how the XGait recorder wrote its samples.
    :returns: audio whose `samples` have a full scale of 1, at `rate` samples per second.
    :raises XgaitError: if the file has several channels, but not that one.

    Example::

        audio = read_wav("user1-1-1-r2.wav", channel=2)
        seconds = len(audio.samples) / audio.rate
    """
    file = Path(file)
    audio = _read_channels(file, headerless_rate)
    count = audio.channels.shape[1]
    if channel is not None and count > 1 and not 1 <= channel <= count:
        raise XgaitError(
            f"{file}: it has {count} channels, so there is no channel {channel}. "
            "Correct this microphone's 'channel' in the rig."
        )
    return replace(audio, channel=channel)


def _read_channels(file: Path, headerless_rate: int) -> Audio:
    size = file.stat().st_size
    if size > MAX_WAV_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the 4 GiB limit for a WAV. Split it.")
    with file.open("rb") as stream:
        # libsndfile would take some first samples for the signature of another format.
        has_header = stream.read(4) in _SIGNATURES
    if has_header:
        with suppress(soundfile.LibsndfileError), soundfile.SoundFile(file) as sound:
            if 2 * sound.frames * sound.channels > MAX_WAV_BYTES:
                raise XgaitError(f"{file}: unpacked, it is over the 4 GiB limit. Split it.")
            if sound.frames or size <= _PLAIN_HEADER_BYTES:
                return _decode(sound)
            return _decode_unfinished(file, sound)
    # Skipping a header's length drops half a millisecond at worst and any broken header at best.
    offset = min(size, _PLAIN_HEADER_BYTES)
    samples = np.fromfile(file, "<i2", count=(size - offset) // 2, offset=offset)
    return Audio(samples[:, None] * _SAMPLE_STEP, headerless_rate, headerless=size > 0)


def _decode(sound: soundfile.SoundFile) -> Audio:
    # libsndfile's own conversion of 16-bit samples is several times slower than numpy's.
    if sound.subtype == "PCM_16":
        channels = sound.read(dtype="int16", always_2d=True) * _SAMPLE_STEP
    else:
        channels = np.nan_to_num(sound.read(dtype="float32", always_2d=True), posinf=0, neginf=0)
    return Audio(channels, sound.samplerate)


def _decode_unfinished(file: Path, header: soundfile.SoundFile) -> Audio:
    """Read the samples after a header that gives their format, but still counts none of them."""
    after_name = file.read_bytes().partition(b"data")[2]
    if not soundfile.check_format("RAW", header.subtype):
        raise XgaitError(f"{file}: it is an unfinished {header.subtype} file. Save it as PCM.")
    samples = io.BytesIO(after_name[4:])
    layout = header.samplerate, header.channels, header.subtype
    with soundfile.SoundFile(samples, "r", *layout, endian="LITTLE", format="RAW") as sound:
        return _decode(sound)


def describe_wav(file: Path) -> dict[str, Any]:
    """Return the facts that `xgait inspect` shows."""
    audio = read_wav(file)
    samples = audio.samples
    kind = "audio without a WAV header, read as 16-bit mono" if audio.headerless else "WAV audio"
    facts = {
        "kind": kind,
        "sample_rate": audio.rate,
        "channels": audio.channels.shape[1],
        "samples": len(samples),
        "duration_s": round(audio.duration_s, 6),
    }
    if not samples.any():
        note = "It is silent. Check that the microphone is plugged in and not muted."
        return facts | {"note": note}
    middle = samples[max(len(samples) // 2 - audio.rate, 0) :][: 2 * audio.rate]
    magnitude = np.abs(np.fft.rfft(middle * np.hanning(len(middle))))
    treble = len(magnitude) // 2
    strongest = treble + int(magnitude[treble:].argmax())
    return facts | {
        "peak_dbfs": round(20 * float(np.log10(np.abs(samples).max())), 1),
        "clipped_samples": int((np.abs(samples) >= CLIPPED).sum()),
        "strongest_high_tone_hz": round(strongest * audio.rate / len(middle), 1),
    }
