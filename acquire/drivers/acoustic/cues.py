"""What the walker hears. Each cue differs in shape, so none can be taken for the start marker."""

from pathlib import Path

import numpy as np
import soundfile

from acquire.device import Cue
from sessions.start_marker import MARKER_S, fade, marker

VOICE = Path(__file__).parent / "voice"
"""Two words, synthesised with eSpeak NG."""

WORDS = {"start": "go", "stop": "stop"}
NOTES = {
    "stop": ((660, 0.12), (440, 0.2)),
    "alert": ((880, 0.15), (0, 0.08), (880, 0.15), (0, 0.08), (880, 0.15)),
}
"""(hertz, seconds)."""


def cue_sound(cue: Cue, rate: int, spoken: bool) -> np.ndarray:
    """Return a cue at unit amplitude. The start cue opens with the marker."""
    if cue == "start":
        parts = [marker(np.arange(round(MARKER_S * rate)) / rate)]
    else:
        parts = [_note(pitch, seconds, rate) for pitch, seconds in NOTES[cue]]
    if spoken and cue in WORDS:
        parts.append(_word(WORDS[cue], rate))
    return np.concatenate(parts).astype(np.float32)


def _note(pitch: float, seconds: float, rate: int) -> np.ndarray:
    times = np.arange(round(seconds * rate)) / rate
    return fade(times, seconds) * np.sin(2 * np.pi * pitch * times)


def _word(word: str, rate: int) -> np.ndarray:
    """Resampled through its spectrum, which leaves no images near the sensing tone."""
    samples, own_rate = soundfile.read(VOICE / f"{word}.flac")
    count = round(len(samples) * rate / own_rate)
    sound = np.fft.irfft(np.fft.rfft(samples), count) * fade(np.arange(count) / rate, count / rate)
    return sound / np.abs(sound).max()
