"""Sound behind the modality interface."""

import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from rigs import Link, Rig, XgaitError
from rigs.geometry.links import SPEED_OF_SOUND
from rigs.sections.acoustic import AcousticSetup
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from sessions.formats.wav import Audio, read_wav
from sessions.live import Signal
from sessions.records import Finding
from xgait_proc.dsp.fingerprint import Fingerprint
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import DEFAULT, Method, SpectrogramParameters
from xgait_proc.modalities.acoustic.checks import check_sound
from xgait_proc.modalities.acoustic.demodulation import Sound
from xgait_proc.modalities.acoustic.fingerprint import acoustic_fingerprint
from xgait_proc.modalities.acoustic.spectrum import acoustic_spectrum, strongest_tone
from xgait_proc.modalities.acoustic.view import sound_views
from xgait_proc.modalities.base import SPECTRUM_INPUTS, Modality, Recording
from xgait_proc.modalities.raw_signal import RawSignal
from xgait_proc.modalities.view import Given, SignalView


@dataclass(frozen=True, eq=False)
class AcousticRecording(Recording):
    sound: Sound
    link: Link
    tone_hz: float

    @property
    def duration_s(self) -> float:
        return self.sound.duration_s

    def check(self, limits: QualitySetup = USUAL_LIMITS) -> list[Finding]:
        return check_sound(self.sound, tone_hz=self.tone_hz, limits=limits)

    def raw(self) -> RawSignal:
        return RawSignal(np.arange(len(self.sound.samples)) / self.sound.rate, self.sound.samples)

    def fingerprint(self) -> Fingerprint:
        return acoustic_fingerprint(self.sound.samples, self.sound.rate, tone_hz=self.tone_hz)

    def spectrum(self, method: Method = DEFAULT) -> LinkSpectrum:
        return acoustic_spectrum(
            self.sound, self.link, tone_hz=self.tone_hz, parameters=method.acoustic
        )


class Acoustic(Modality):
    name = "acoustic"
    title = "Acoustic"
    inputs = SPECTRUM_INPUTS

    def read(self, file: Path, link: Link, rig: Rig | None) -> AcousticRecording:
        if rig:
            audio = _read_microphone(file, link.receiver, _setup(rig))
            return AcousticRecording(Sound(audio.samples, audio.rate), link, _setup(rig).tone)
        audio = read_wav(file)
        tone_hz = strongest_tone(audio.samples, audio.rate)
        link = replace(link, wavelength=SPEED_OF_SOUND / tone_hz, wave_speed=SPEED_OF_SOUND)
        return AcousticRecording(Sound(audio.samples, audio.rate), link, tone_hz)

    def views(self, file: Path, link: Link, rig: Rig | None, given: Given) -> list[SignalView]:
        return sound_views(file, link, rig.acoustic if rig else None, given)

    def cache_settings(self, link: Link, rig: Rig, method: Method) -> object:
        setup = _setup(rig)
        return setup.tone, setup.sample_rate, setup.file_channel(link.receiver), method.acoustic

    def spectrogram(self, method: Method) -> SpectrogramParameters:
        return method.acoustic.spectrogram

    def live_spectrum(
        self, signals: Sequence[Signal], link: Link, rig: Rig, method: Method
    ) -> LinkSpectrum:
        samples = np.concatenate([signal.samples for signal in signals], dtype=np.float32)
        rate = round(signals[0].rate)
        return AcousticRecording(Sound(samples, rate), link, _setup(rig).tone).spectrum(method)

    def datasheet_lines(
        self, rig: Rig, files: Iterable[Path], included: Collection[str]
    ) -> list[str]:
        from xgait_proc.modalities.acoustic import speech  # scipy.signal is slow to import

        if not (setup := rig.acoustic):
            raise XgaitError(
                f"'{rig.name}' has no rig to give its tone, so speech cannot be filtered from its "
                "sound. Import it again with --rig, or leave the sound out with --links wifi."
            )
        lines = [
            f"Acoustic: {len(setup.receivers)} microphones, a {setup.tone:g} Hz tone, "
            f"{setup.sample_rate} samples a second"
        ]
        if "speech" not in included:
            cutoff = speech.cutoff_hz(setup)
            lines.append(f"Everything below {cutoff:g} Hz is filtered out, without delay")
        return lines

    def published_suffix(self, file: Path) -> str:
        return ".wav"

    def publish(
        self, source: Path, target: Path, link: str, rig: Rig, included: Collection[str]
    ) -> None:
        """Write the microphone's own channel, without speech unless that is included."""
        from xgait_proc.modalities.acoustic import speech  # scipy.signal is slow to import

        audio = _read_microphone(source, link.partition("/")[2], _setup(rig))
        if "speech" not in included:
            speech.write_mono(target, speech.without_speech(audio, _setup(rig)), like=audio)
        elif audio.channels.shape[1] > 1:
            speech.write_mono(target, audio.samples, like=audio)
        else:
            shutil.copyfile(source, target)


def _setup(rig: Rig) -> AcousticSetup:
    """Return the section that any rig with an acoustic link has."""
    return cast(AcousticSetup, rig.acoustic)


def _read_microphone(file: Path, receiver: str, setup: AcousticSetup) -> Audio:
    return read_wav(file, channel=setup.file_channel(receiver), headerless_rate=setup.sample_rate)
