"""One trial, from its files to a track: read, spectrum per link, align, track."""

from collections.abc import Sequence
from pathlib import Path

from rigs import Link, Rig
from sessions.csi import read_csi
from sessions.wav import read_wav
from xgait_proc.acoustic import acoustic_spectrum
from xgait_proc.method import DEFAULT, Method
from xgait_proc.ridge import ridge_shifts, track_ridges
from xgait_proc.spectrum import LinkSpectrum
from xgait_proc.track import Track
from xgait_proc.wifi import wifi_spectrum


def read_spectrum(file: Path, link: Link, rig: Rig, method: Method = DEFAULT) -> LinkSpectrum:
    """One receiver's spectrum, timed from the beginning of its file.

    :raises UnusableLinkError: if the file holds nothing to track.
    :raises XgaitError: if it is not a recording at all.
    """
    if link.modality == "wifi" and rig.wifi:
        rate = rig.wifi.packet_rate
        return wifi_spectrum(read_csi(file), link, packet_rate=rate, parameters=method.wifi)
    if link.modality == "acoustic" and rig.acoustic:
        audio = read_wav(file, headerless_rate=rig.acoustic.sample_rate)
        return acoustic_spectrum(
            audio.samples, audio.rate, link, tone_hz=rig.acoustic.tone, parameters=method.acoustic
        )
    raise ValueError(f"{link.name} is not a Wi-Fi or acoustic link of rig {rig.name}")


def track_spectra(
    spectra: Sequence[LinkSpectrum], start: Sequence[float], method: Method = DEFAULT
) -> Track:
    """Track a walker who sets out from `start`, given spectra on one timeline."""
    return track_ridges(spectra, start)
