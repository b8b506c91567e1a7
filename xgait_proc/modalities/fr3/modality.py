"""The FR3 radio behind the modality interface."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rigs import Link, Rig, XgaitError
from rigs.document import read_json_document
from rigs.geometry.links import SPEED_OF_LIGHT
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from sessions.formats.sigmf import META, Fr3Capture, read_fr3
from sessions.live import Signal
from sessions.records import Finding
from xgait_proc.dsp.fingerprint import Fingerprint
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import DEFAULT, Method, SpectrogramParameters
from xgait_proc.modalities.base import Modality, Recording
from xgait_proc.modalities.fr3.checks import check_capture
from xgait_proc.modalities.fr3.fingerprint import fr3_fingerprint
from xgait_proc.modalities.fr3.spectrum import estimates_spectrum, radio_spectrum
from xgait_proc.modalities.fr3.view import band_views
from xgait_proc.modalities.raw_signal import RawSignal
from xgait_proc.modalities.view import Given, SignalView

PUBLIC_FIELDS = (
    "core:datatype",
    "core:version",
    "core:sha512",
    "core:recorder",
    "core:extensions",
    "xgait:sounder",
)
"""The SigMF fields that an export keeps besides numbers. Others may name an author or a place."""


@dataclass(frozen=True, eq=False)
class Fr3Recording(Recording):
    capture: Fr3Capture
    link: Link
    transmit_antennas: int

    @property
    def duration_s(self) -> float:
        return self.capture.duration_s

    def check(self, limits: QualitySetup = USUAL_LIMITS) -> list[Finding]:
        return check_capture(self.capture, transmit_antennas=self.transmit_antennas)

    def raw(self) -> RawSignal:
        values = self.capture.channel()
        times = self.capture.start_s(0) + np.arange(len(values)) / self.capture.frame_rate
        return RawSignal(times, values)

    def fingerprint(self) -> Fingerprint:
        return fr3_fingerprint(self.capture)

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

    def views(self, file: Path, link: Link, rig: Rig | None, given: Given) -> list[SignalView]:
        return band_views(file, link)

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

    def datasheet_lines(
        self, rig: Rig, files: Iterable[Path], included: Collection[str]
    ) -> list[str]:
        if not (setup := rig.fr3):
            return [self.title]
        bands = ", ".join(f"{hertz / 1e9:g} GHz" for hertz in setup.frequencies)
        return [f"FR3 radio: {bands}, {setup.streams} streams, {setup.subcarriers} subcarriers"]

    def publish(
        self, source: Path, target: Path, link: str, rig: Rig, included: Collection[str]
    ) -> None:
        """Copy the samples, or the metadata without the fields in which people write freely."""
        if source.suffix.lower() != META:
            super().publish(source, target, link, rig, included)
            return
        meta = read_json_document(source).data
        try:
            public = {
                "global": _public_fields(meta["global"]),
                "captures": [_public_fields(capture) for capture in meta["captures"]],
                "annotations": [],
            }
        except (AttributeError, KeyError, TypeError):
            raise XgaitError(f"{source}: not SigMF metadata. Restore it from a copy.") from None
        target.write_text(json.dumps(public) + "\n")


def _public_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in fields.items()
        if isinstance(value, int | float) or key in PUBLIC_FIELDS
    }
