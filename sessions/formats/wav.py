"""Microphone recordings."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from rigs.errors import XgaitError, suggest

MAX_WAV_BYTES = 4 << 30
CLIPPED = 0.999
"""A sample of at least this share of full scale counts as clipped."""

HEADERLESS_RATE = 48_000
"""That of the XGait recorder, whose files have no header."""
RAW_SUFFIXES = (".pcm", ".raw")
SAMPLE_FORMATS = {
    "u8": ("PCM_U8", "LITTLE"),
    "s16le": ("PCM_16", "LITTLE"),
    "s16be": ("PCM_16", "BIG"),
    "s24le": ("PCM_24", "LITTLE"),
    "s32le": ("PCM_32", "LITTLE"),
    "f32le": ("FLOAT", "LITTLE"),
}
"""libsndfile's subtype and byte order, by FFmpeg's name for the format."""
RAW_RATES = range(1000, 768_001)
ASK_FOR_LAYOUT = "Give its --rate and --channels, as in --rate 48000 --channels 2."

_MAX_GUESSED_CHANNELS = 8
_IMAGE_DB = 12.0
"""Images this near a tone's level come from interleaving. Clipping makes none above -14 dB."""
_LINE_DB = 30.0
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


@dataclass(frozen=True)
class RawLayout:
    """How the samples lie in a file that has no header to say so."""

    rate: int
    channels: int
    sample_format: str = "s16le"

    def open(self, file: Path) -> soundfile.SoundFile:
        subtype, endian = SAMPLE_FORMATS[self.sample_format]
        # By name, libsndfile would act on the file's ending.
        samples = io.BytesIO(file.read_bytes())
        return soundfile.SoundFile(samples, "r", self.rate, self.channels, subtype, endian, "RAW")


def raw_layout(
    rate: int | None, channels: int | None, sample_format: str | None = None
) -> RawLayout | None:
    """Return the layout that a user gave, or None if they gave no part of it."""
    if (rate, channels, sample_format) == (None, None, None):
        return None
    if not rate or not channels or channels < 1:
        raise XgaitError(f"Raw audio has no header. {ASK_FOR_LAYOUT}")
    if rate not in RAW_RATES:
        raise XgaitError(
            f"A rate of {rate} is no sound card's. Give samples a second, as in 48000."
        )
    name = (sample_format or "s16le").lower().replace("_", "")
    if name not in SAMPLE_FORMATS:
        raise XgaitError(f"There is no sample format '{name}'. {suggest(name, SAMPLE_FORMATS)}")
    return RawLayout(rate, channels, name)


def is_raw(file: Path) -> bool:
    """Return whether a file of audio lacks a header."""
    with file.open("rb") as stream:
        return stream.read(4) not in _SIGNATURES


def write_raw_as_wav(source: Path, raw: RawLayout, target: Path) -> None:
    """Give raw samples a header, and keep their values."""
    _check_size(source)
    with raw.open(source) as sound:
        samples = sound.read(dtype="float32" if sound.subtype == "FLOAT" else "int32")
        soundfile.write(target, samples, raw.rate, sound.subtype)


def has_audio_header(head: bytes) -> bool:
    """Return whether a file that begins with these bytes is a WAV."""
    return head[:4] in _SIGNATURES and head[8:12] == b"WAVE"


def read_wav(
    file: str | Path,
    *,
    channel: int | None = None,
    headerless_rate: int = HEADERLESS_RATE,
    raw: RawLayout | None = None,
) -> Audio:
    """Read a WAV of any sample format.

    :param channel: the channel that `samples` gives, counted from 1. By default it is the one
        loudest at high pitch. A mono file is taken to be that channel, saved on its own.
    :param headerless_rate: samples per second in a file without a header. Such a file is read as
        16-bit mono, which is how the XGait recorder wrote its samples.
    :param raw: the rate, channels and sample format of any other file without a header.
    :returns: audio whose `samples` have a full scale of 1, at `rate` samples per second.
    :raises XgaitError: if the file has several channels, but not that one, or needs `raw`.

    Example::

        audio = read_wav("user1-1-1-r2.wav", channel=2)
        seconds = len(audio.samples) / audio.rate
    """
    file = Path(file)
    audio = _read_channels(file, headerless_rate, raw)
    count = audio.channels.shape[1]
    if channel is not None and count > 1 and not 1 <= channel <= count:
        raise XgaitError(
            f"{file}: it has {count} channels, so there is no channel {channel}. "
            "Correct this microphone's 'channel' in the rig."
        )
    return replace(audio, channel=channel)


def _check_size(file: Path) -> int:
    size = file.stat().st_size
    if size > MAX_WAV_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the 4 GiB limit for a WAV. Split it.")
    return size


def _read_channels(file: Path, headerless_rate: int, raw: RawLayout | None) -> Audio:
    size = _check_size(file)
    # libsndfile would take some first samples for the signature of another format.
    if not is_raw(file):
        with suppress(soundfile.LibsndfileError), _opened(file) as sound:
            if 2 * sound.frames * sound.channels > MAX_WAV_BYTES:
                raise XgaitError(f"{file}: unpacked, it is over the 4 GiB limit. Split it.")
            if sound.frames or size <= _PLAIN_HEADER_BYTES:
                return _decode(sound)
            return _decode_unfinished(file, sound)
    elif raw:
        with raw.open(file) as sound:
            return replace(_decode(sound), headerless=True)
    elif file.suffix.lower() in RAW_SUFFIXES:
        raise XgaitError(f"{file}: raw audio has no header. {ASK_FOR_LAYOUT}")
    # Skipping a header's length drops half a millisecond at worst and any broken header at best.
    offset = min(size, _PLAIN_HEADER_BYTES)
    samples = np.fromfile(file, "<i2", count=(size - offset) // 2, offset=offset)
    if count := _interleaved_channels(samples):
        raise XgaitError(
            f"{file}: it has no header, and seems to hold {count} channels. {ASK_FOR_LAYOUT} "
            "With those, 'xgait import' makes a WAV of it."
        )
    return Audio(samples[:, None] * _SAMPLE_STEP, headerless_rate, headerless=size > 0)


@contextmanager
def _opened(file: Path) -> Iterator[soundfile.SoundFile]:
    """Open a file by its header. Given a name, soundfile takes `.raw` to mean that it has none."""
    with file.open("rb") as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as sound:
        yield sound


def _interleaved_channels(samples: np.ndarray) -> int | None:
    """Return how many channels were read as one, if a tone shows it.

    Interleaving N channels repeats each line of the spectrum about every multiple of 1/N of the
    rate, which nothing in a room does.
    """
    size = 840 * 16  # every count of channels divides this
    if len(samples) < size:
        return None
    middle = samples[(len(samples) - size) // 2 :][:size]
    level = 20 * np.log10(np.abs(np.fft.fft(middle * np.hanning(size))) + 1e-9)
    # A channel's own offset and hum lie at the multiples themselves.
    clear = size // 100
    for count in range(_MAX_GUESSED_CHANNELS, 1, -1):
        images = level.reshape(count, -1)
        strongest = images[:, clear:-clear].max(0).argmax() + clear
        top, second = np.sort(images[:, strongest])[[-1, -2]]
        is_own_mirror = abs(strongest - size / count / 2) < 3
        is_line = images[:, strongest].min() > np.median(level) + _LINE_DB
        is_tone = top > level[clear:-clear].max() - _IMAGE_DB
        if is_line and is_tone and top - second < _IMAGE_DB and not is_own_mirror:
            return count
    return None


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


def describe_wav(file: Path, raw: RawLayout | None = None) -> dict[str, Any]:
    """Return the facts that `xgait inspect` shows."""
    audio = read_wav(file, raw=raw)
    samples = audio.samples
    kind = "WAV audio"
    if audio.headerless and raw:
        kind = f"raw audio, read as {raw.sample_format}"
    elif audio.headerless:
        kind = "audio without a WAV header, read as 16-bit mono"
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
