"""The FR3 radio behind the modality interface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rigs import Link, Rig
from rigs.geometry.links import SPEED_OF_LIGHT
from sessions.formats.sigmf import Fr3Capture, read_fr3
from sessions.live import Signal
from sessions.records import Finding
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import DEFAULT, Method, SpectrogramParameters
from xgait_proc.modalities.base import Modality, Recording
from xgait_proc.modalities.fr3.checks import check_capture
from xgait_proc.modalities.fr3.spectrum import estimates_spectrum, radio_spectrum


@dataclass(frozen=True, eq=False)
class Fr3Recording(Recording):
    capture: Fr3Capture
    link: Link
    transmit_antennas: int

    @property
    def duration_s(self) -> float:
        return self.capture.duration_s

    def check(self) -> list[Finding]:
        return check_capture(self.capture, transmit_antennas=self.transmit_antennas)

    def spectrum(self, method: Method = DEFAULT) -> LinkSpectrum:
        return radio_spectrum(self.capture, self.link, parameters=method.wifi)


class Fr3(Modality):
    """Its spectra use the method's Wi-Fi parameters, since both are radio channels."""

    name = "fr3"
    title = "FR3 radio"
    inputs = ("fr3", "fr3-summary")

    def read(self, file: Path, link: Link, rig: Rig | None) -> Fr3Recording:
        capture = read_fr3(file)
        if rig and rig.fr3:
            return Fr3Recording(capture, link, rig.fr3.transmitter.antennas)
        link = replace(link, wavelength=SPEED_OF_LIGHT / min(capture.bands_hz))
        return Fr3Recording(capture, link, transmit_antennas=1)

    def cache_settings(self, link: Link, rig: Rig, method: Method) -> object:
        return method.wifi

    def spectrogram(self, method: Method) -> SpectrogramParameters:
        return method.wifi.spectrogram

    def live_spectrum(
        self, signals: Sequence[Signal], link: Link, rig: Rig, method: Method
    ) -> LinkSpectrum:
        first = signals[0]
        times = np.concatenate([signal.times() for signal in signals]) - first.start
        estimates = np.concatenate([signal.samples for signal in signals])
        frames = np.rint(times * first.rate).astype(int)
        return estimates_spectrum(estimates, frames, first.rate, link, method.wifi)
