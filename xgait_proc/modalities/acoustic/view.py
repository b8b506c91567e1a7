"""The Doppler spectrum of each microphone in a sound file, around a tone that it finds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rigs import Link
from rigs.geometry.links import SPEED_OF_SOUND
from rigs.sections.acoustic import AcousticSetup
from sessions.formats.wav import HEADERLESS_RATE, read_wav
from xgait_proc.dsp.link_spectrum import UnusableLinkError, check_duration
from xgait_proc.method import DEFAULT
from xgait_proc.modalities.acoustic.demodulation import Sound
from xgait_proc.modalities.acoustic.spectrum import (
    LOWEST_TONE_HZ,
    TONE_SEARCH_S,
    acoustic_spectrum,
    strongest_tone,
)
from xgait_proc.modalities.view import Given, SignalView, drawing_parameters

MAX_CHANNELS = 8
TONE_SLACK_HZ = 50
"""A tone that the user gives is sought within this, since people round it."""


def sound_views(
    file: Path, link: Link, setup: AcousticSetup | None, given: Given
) -> list[SignalView]:
    """Return the view of the rig's microphone or else of each channel that holds the tone."""
    audio = read_wav(
        file,
        channel=setup.file_channel(link.receiver) if setup else None,
        headerless_rate=given.rate or (setup.sample_rate if setup else HEADERLESS_RATE),
        raw=given.raw,
    )
    tone_hz = given.tone_hz or (setup.tone if setup else None)
    link = replace(link, wave_speed=setup.wave_speed if setup else SPEED_OF_SOUND)
    count = audio.channels.shape[1]
    channels = {file.name: audio.samples}
    if count > 1 and not setup:
        channels = {
            f"{file.name}, channel {index + 1}": np.ascontiguousarray(audio.channels[:, index])
            for index in range(min(count, MAX_CHANNELS))
        }
    views = [_view(name, samples, audio.rate, link, tone_hz) for name, samples in channels.items()]
    shown = [view for view in views if view.spectrum] or views[:1]
    if count > len(shown) and not setup and shown[0].spectrum:
        shown[0].notes.append(f"{len(shown)} of its {count} channels are shown.")
    if audio.headerless and not (setup or given.rate):
        shown[0].notes.append(
            f"It has no header, and is read as 16-bit mono at {audio.rate} samples/s. "
            "Give --rate and --channels."
        )
    return shown


def _view(
    name: str, samples: np.ndarray, rate: int, link: Link, stated_hz: float | None
) -> SignalView:
    facts = f"{rate} samples/s"
    try:
        check_duration(len(samples) / rate)
    except UnusableLinkError as error:
        return SignalView(name, facts, problem=str(error))
    if not samples.any():
        return SignalView(name, facts, problem="it is silent")
    band = (float(LOWEST_TONE_HZ), np.inf)
    if stated_hz:
        band = (stated_hz - TONE_SLACK_HZ, stated_hz + TONE_SLACK_HZ)
    try:
        # The speaker may start after the microphone, and stop before it.
        middle = samples[max(len(samples) - TONE_SEARCH_S * rate, 0) // 2 :]
        tone_hz = strongest_tone(middle, rate, band)
        link = replace(link, wavelength=link.wave_speed / tone_hz)
        usual = DEFAULT.acoustic
        grid = drawing_parameters(usual.spectrogram, len(samples) / rate, rate, link.wavelength)
        parameters = replace(usual, spectrogram=grid)
        spectrum = acoustic_spectrum(
            Sound(samples, rate), link, tone_hz=tone_hz, parameters=parameters
        )
    except UnusableLinkError:
        where = f"near {stated_hz:g}" if stated_hz else f"above {LOWEST_TONE_HZ}"
        problem = f"it holds no steady tone {where} Hz; give the tone's frequency with --tone"
        return SignalView(name, facts, problem=problem)
    return SignalView(name, f"{tone_hz:.0f} Hz tone, {facts}", spectrum)
