"""Microphone recordings."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from rigs.errors import XgaitError

MAX_WAV_BYTES = 4 << 30

_MARKS = (b"RIFF", b"RF64", b"fLaC")
_PLAIN_HEADER_BYTES = 44
_FULL_SCALE = np.float32(1 / 32768)


@dataclass(frozen=True, eq=False)
class Audio:
    """A recording in single precision, full scale 1."""

    channels: np.ndarray
    """(sample, channel)."""
    rate: int
    headerless: bool = False

    @property
    def samples(self) -> np.ndarray:
        """The channel that is loudest at high pitch: a microphone may feed either side."""
        if self.channels.shape[1] == 1:
            return self.channels[:, 0]
        treble = np.square(np.diff(self.channels, axis=0)).sum(0)
        return np.ascontiguousarray(self.channels[:, treble.argmax()])

    @property
    def duration_s(self) -> float:
        return len(self.channels) / self.rate


def read_wav(file: str | Path, *, headerless_rate: int = 48_000) -> Audio:
    """Read a WAV of any sample format.

    A file whose header is missing or was never finished is taken as 16-bit mono at
    `headerless_rate`, which is how the XGait recorder wrote its samples.
    """
    file = Path(file)
    size = file.stat().st_size
    if size > MAX_WAV_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the 4 GiB limit for a WAV. Split it.")
    with file.open("rb") as stream:
        # libsndfile would take some first samples for the mark of another format.
        has_header = stream.read(4) in _MARKS
    if has_header:
        with suppress(soundfile.LibsndfileError), soundfile.SoundFile(file) as sound:
            if 2 * sound.frames * sound.channels > MAX_WAV_BYTES:
                raise XgaitError(f"{file}: unpacked, it is over the 4 GiB limit. Split it.")
            # Its own conversion of 16-bit samples is several times slower than numpy's.
            if sound.subtype == "PCM_16":
                channels = sound.read(dtype="int16", always_2d=True) * _FULL_SCALE
            else:
                channels = np.nan_to_num(
                    sound.read(dtype="float32", always_2d=True), posinf=0, neginf=0
                )
            if len(channels) or size <= _PLAIN_HEADER_BYTES:
                return Audio(channels, sound.samplerate)
            headerless_rate = sound.samplerate
    # Skipping a header's length drops half a millisecond at worst and any broken header at best.
    offset = min(size, _PLAIN_HEADER_BYTES)
    samples = np.fromfile(file, "<i2", count=(size - offset) // 2, offset=offset)
    return Audio(samples[:, None] * _FULL_SCALE, headerless_rate, headerless=size > 0)
