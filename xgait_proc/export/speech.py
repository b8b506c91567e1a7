"""Taking the lab's conversation out of recordings."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from rigs import XgaitError
from rigs.sections.acoustic import AcousticSetup
from sessions.formats.wav import read_wav

KEPT_HZ = 1000.0
"""Below the tone. The widest Doppler band that any method reads is 400 Hz at 19 kHz."""
TRANSITION_HZ = 1000.0
ATTENUATION_DB = 120.0
"""Takes a shout at full scale far below the last of 16 bits, so no gain brings it back."""
LOWEST_CUTOFF_HZ = 10_000.0

_FULL_SCALE = 32768


def cutoff_hz(setup: AcousticSetup) -> float:
    """The frequency below which nothing is left."""
    if (cutoff := setup.tone - KEPT_HZ - TRANSITION_HZ) < LOWEST_CUTOFF_HZ:
        raise XgaitError(
            f"The rig's {setup.tone:g} Hz tone lies so low that speech cannot be filtered from its "
            "echoes. Leave the microphones out with --links wifi, or give --include speech."
        )
    return cutoff


def write_without_speech(source: Path, target: Path, setup: AcousticSetup) -> None:
    """Write a mono WAV whose samples keep their times, and whose echoes keep their values."""
    audio = read_wav(source, headerless_rate=setup.sample_rate)
    samples, cutoff = audio.samples, cutoff_hz(setup)
    if not len(samples) or cutoff + TRANSITION_HZ >= audio.rate / 2:
        kept = np.zeros_like(samples)
    else:
        kept = signal.oaconvolve(samples, _high_pass(audio.rate, cutoff), "same")
    encoded = io.BytesIO()  # libsndfile would report a full disk without its cause
    scaled = samples * _FULL_SCALE
    if np.array_equal(scaled, np.rint(scaled)):
        whole = np.rint(kept * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
        soundfile.write(encoded, whole, audio.rate, "PCM_16", format="WAV")
    else:
        soundfile.write(encoded, kept.clip(-1, 1), audio.rate, "PCM_24", format="WAV")
    target.write_bytes(encoded.getbuffer())


@cache
def _high_pass(rate: int, cutoff: float) -> np.ndarray:
    """Symmetric and of odd length, so that it delays nothing."""
    count, beta = signal.kaiserord(ATTENUATION_DB, TRANSITION_HZ / (rate / 2))
    middle = cutoff + TRANSITION_HZ / 2
    taps = signal.firwin(count | 1, middle, window=("kaiser", beta), pass_zero=False, fs=rate)
    return taps.astype(np.float32)
