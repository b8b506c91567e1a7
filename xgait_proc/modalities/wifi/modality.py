"""Wi-Fi behind the modality interface."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rigs import Link, Rig
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from rigs.sections.wifi import WifiSetup
from sessions.formats.cards import card_of, publish_csi, read_csi
from sessions.formats.csi import CsiLog
from sessions.live import Signal
from sessions.records import Finding
from xgait_proc.dsp.fingerprint import Fingerprint
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.method import DEFAULT, Method, SpectrogramParameters
from xgait_proc.modalities.base import SPECTRUM_INPUTS, Modality, Recording
from xgait_proc.modalities.raw_signal import RawSignal
from xgait_proc.modalities.view import Given, SignalView
from xgait_proc.modalities.wifi.checks import check_log
from xgait_proc.modalities.wifi.fingerprint import wifi_fingerprint
from xgait_proc.modalities.wifi.live_log import live_log
from xgait_proc.modalities.wifi.packets import clean_packets, stated_wavelength
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.modalities.wifi.view import csi_view

CARRIER_TOLERANCE = 0.02
"""A share of the carrier. It covers a rig that names one part of a 160 MHz channel."""


@dataclass(frozen=True, eq=False)
class WifiRecording(Recording):
    log: CsiLog
    link: Link
    setup: WifiSetup | None

    @property
    def duration_s(self) -> float:
        return self.log.duration_s

    @property
    def _packet_rate(self) -> float | None:
        return self.setup.packet_rate if self.setup else None

    def check(self, limits: QualitySetup = USUAL_LIMITS) -> list[Finding]:
        antennas = self.setup.receivers[self.link.receiver].antennas if self.setup else None
        findings = check_log(
            self.log, packet_rate=self._packet_rate, antennas=antennas, limits=limits
        )
        if conflict := self._carrier_conflict():
            remedy = "Correct the rig's 'channel', or tune the card to it."
            findings.append(Finding(check="carrier", message=f"The log {conflict}.", remedy=remedy))
        return findings

    def raw(self) -> RawSignal:
        packets = clean_packets(self.log, nominal_rate=self._packet_rate)
        return RawSignal(packets.times, packets.log.csi(), packets.log.subcarrier_hz)

    def fingerprint(self) -> Fingerprint:
        return wifi_fingerprint(self.log)

    def spectrum(self, method: Method = DEFAULT) -> LinkSpectrum:
        if conflict := self._carrier_conflict():
            raise UnusableLinkError(f"it {conflict}; correct the rig's 'channel'")
        return wifi_spectrum(
            self.log, self.link, packet_rate=self._packet_rate, parameters=method.wifi
        )

    def _carrier_conflict(self) -> str | None:
        """Say how the log contradicts the rig's carrier, by which every speed is scaled."""
        if not self.setup or not self.log.carrier_hz:
            return None
        if abs(self.log.carrier_hz / self.setup.carrier_hz - 1) <= CARRIER_TOLERANCE:
            return None
        return (
            f"was recorded at {self.log.carrier_hz / 1e6:.0f} MHz, and the rig's channel "
            f"{self.setup.channel} is at {self.setup.carrier_hz / 1e6:.0f} MHz"
        )


class Wifi(Modality):
    name = "wifi"
    title = "Wi-Fi"
    data_title = "Wi-Fi CSI"
    inputs = (*SPECTRUM_INPUTS, "csi")

    def read(self, file: Path, link: Link, rig: Rig | None) -> WifiRecording:
        log = read_csi(file)
        if rig:
            return WifiRecording(log, link, rig.wifi)
        return WifiRecording(log, replace(link, wavelength=stated_wavelength(log)), None)

    def views(self, file: Path, link: Link, rig: Rig | None, given: Given) -> list[SignalView]:
        setup = rig.wifi if rig else None
        return [csi_view(file.name, read_csi(file), link, setup, given, card_of(file).title)]

    def cache_settings(self, link: Link, rig: Rig, method: Method) -> object:
        return rig.wifi.packet_rate if rig.wifi else None, method.wifi

    def spectrogram(self, method: Method) -> SpectrogramParameters:
        return method.wifi.spectrogram

    def live_spectrum(
        self, signals: Sequence[Signal], link: Link, rig: Rig, method: Method
    ) -> LinkSpectrum:
        log = live_log(signals, rig.wifi.recording_card if rig.wifi else "intel5300")
        return wifi_spectrum(log, link, packet_rate=signals[0].rate, parameters=method.wifi)

    def datasheet_lines(
        self, rig: Rig, files: Iterable[Path], included: Collection[str]
    ) -> list[str]:
        cards = ", ".join(sorted({card_of(file).title for file in files}))
        line = f"Wi-Fi: {cards}"
        if setup := rig.wifi:
            line = (
                f"Wi-Fi: {len(setup.receivers)} receivers ({cards}), channel {setup.channel} "
                f"({setup.bandwidth}), {setup.packet_rate} packets a second"
            )
        return [line, "The logs hold CSI alone, without 802.11 frames or their addresses"]

    def published_suffix(self, file: Path) -> str:
        return card_of(file).published_suffix if file.is_file() else file.suffix.lower()

    def publish(
        self, source: Path, target: Path, link: str, rig: Rig, included: Collection[str]
    ) -> None:
        publish_csi(source, target)
