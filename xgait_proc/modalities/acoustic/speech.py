"""Taking the lab's conversation out of a microphone's recording."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from rigs import XgaitError
from rigs.sections.acoustic import AcousticSetup
from sessions.formats.wav import Audio

KEPT_HZ = 1000.0
"""This much is kept below the tone. No method reads Doppler shifts of over 400 Hz at 19 kHz."""
TRANSITION_HZ = 1000.0
ATTENUATION_DB = 120.0
"""Takes a shout at full scale far below the last of 16 bits, so no gain brings it back."""
LOWEST_CUTOFF_HZ = 10_000.0

_FULL_SCALE = 32768


def cutoff_hz(setup: AcousticSetup) -> float:
    """Return the frequency below which nothing is left."""
    if (cutoff := setup.tone - KEPT_HZ - TRANSITION_HZ) < LOWEST_CUTOFF_HZ:
        raise XgaitError(
            f"The rig's {setup.tone:g} Hz tone lies so low that speech cannot be filtered from its "
            "echoes. Leave the microphones out with --links wifi, or give --include speech."
        )
    return cutoff


def without_speech(audio: Audio, setup: AcousticSetup) -> np.ndarray:
    """Return the microphone's samples high-passed. Echoes keep their times and their values."""
    samples = audio.samples
    cutoff = cutoff_hz(setup)
    if not len(samples) or cutoff + TRANSITION_HZ >= audio.rate / 2:
        return np.zeros_like(samples)
    return signal.oaconvolve(samples, _high_pass(audio.rate, cutoff), "same")


def write_mono(target: Path, samples: np.ndarray, like: Audio) -> None:
    """Write a WAV at the original's rate, in 16 bits if the original fits them and else in 24."""
    encoded = io.BytesIO()  # libsndfile would report a full disk without its cause
    scaled = like.samples * _FULL_SCALE
    if np.array_equal(scaled, np.rint(scaled)):
        whole = np.rint(samples * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1)
        soundfile.write(encoded, whole.astype(np.int16), like.rate, "PCM_16", format="WAV")
    else:
        soundfile.write(encoded, samples.clip(-1, 1), like.rate, "PCM_24", format="WAV")
    target.write_bytes(encoded.getbuffer())


@cache
def _high_pass(rate: int, cutoff: float) -> np.ndarray:
    """Return taps that are symmetric and odd in number, so that they delay nothing."""
    count, beta = signal.kaiserord(ATTENUATION_DB, TRANSITION_HZ / (rate / 2))
    middle = cutoff + TRANSITION_HZ / 2
    taps = signal.firwin(count | 1, middle, window=("kaiser", beta), pass_zero=False, fs=rate)
    return taps.astype(np.float32)
