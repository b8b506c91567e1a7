"""One capture's signals, each read when it is first asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import fft

from rigs import Link, XgaitError
from rigs.geometry.links import SPEED_OF_SOUND
from sessions.formats.intel5300 import read_csi
from sessions.formats.wav import read_wav
from xgait_proc.analysis import Analysis
from xgait_proc.batch.cache import TrialCache
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError, check_duration
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.method import find_method
from xgait_proc.modalities.acoustic.spectrum import acoustic_spectrum
from xgait_proc.modalities.wifi.packets import MIN_PACKET_RATE, own_stream, usual_antennas
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum

CSI_RATE = 20.0
"""Packets per second that the slow inputs are given, however fast the log."""
MIN_PACKETS = 10
FOOT_RATE = 9.0
"""The PLCR of a swinging foot, in metres per second. Tracking the torso needs only half."""

# A file listed in labels.csv has no rig. Across the 5 GHz band the wavelength varies by a tenth.
_WIFI_WAVELENGTH, _PACKET_RATE = 0.0564, 1000.0
_LOWEST_TONE_HZ = 15_000


class Source:
    def __init__(self, capture: CaptureEntry, spec: InputSpec, store: TrialCache) -> None:
        self.capture, self.spec, self._store = capture, spec, store
        self.problems: dict[str, str] = {}
        """Why each link that was asked for is masked."""
        self.fast_links: set[str] = set()
        """Those whose `packets` came often enough to show Doppler shifts."""
        # A copy, so that the record which it reads is not kept with the study.
        self.trial = replace(capture.trial) if capture.trial else None

    @cached_property
    def analysis(self) -> Analysis:
        if not self.trial:
            raise XgaitError(
                f"the input '{self.spec.name}' needs the rig and paths of a session, and a "
                "labels.csv gives none; leave --input out"
            )
        links = ",".join(self.spec.links)
        method = find_method(self.spec.method)
        method = (
            method.with_spectrograms(max_rate=FOOT_RATE) if self.spec.name == "gait" else method
        )
        return Analysis(self.trial, method=method, links=links, store=self._store)

    def spectra(self, links: Sequence[str]) -> dict[str, LinkSpectrum]:
        """Those of the links that are usable."""
        if self.trial:
            self.problems |= {k: why for k, why in self.analysis.problems.items() if k in links}
            return {link: s for link, s in self.analysis.spectra.items() if link in links}
        found = {}
        for link in links:
            try:
                found[link] = self._spectrum_without_rig(link)
            except (UnusableLinkError, XgaitError, OSError) as problem:
                self._note(link, problem)
        return found

    def packets(self, link: str) -> tuple[np.ndarray, np.ndarray] | None:
        """Complex (time, socket, subcarrier) at `CSI_RATE`, and the received power in dBm.

        Each packet has unit mean power. A socket that is often absent is NaN throughout.
        """
        try:
            log = read_csi(self._file(link))
            if len(log) < MIN_PACKETS:
                raise UnusableLinkError(f"it holds {len(log)} CSI records; was the transmitter on?")
            log = log.select(own_stream(log))
            usual = usual_antennas(log.present)
            log = log.select(np.flatnonzero(log.present[:, usual].all(1)))
            times = np.maximum.accumulate(log.times)
            check_duration(times[-1])
        except (UnusableLinkError, XgaitError, OSError) as problem:
            self._note(link, problem)
            return None
        if len(log) / times[-1] >= MIN_PACKET_RATE:
            self.fast_links.add(link)
        grid = np.arange(0, times[-1], 1 / CSI_RATE)
        log = log.select(np.interp(grid, times, np.arange(len(times))).round().astype(int))
        csi = log.csi()[..., 0].transpose(0, 2, 1)
        csi[:, ~usual] = np.nan
        power = np.mean(np.abs(csi[:, usual]) ** 2, axis=(1, 2), keepdims=True)
        return csi * (1 / np.sqrt(power + 1e-9)), log.power_dbm()

    def unusable(self) -> XgaitError:
        return XgaitError("; ".join(dict.fromkeys(self.problems.values())) or "it has no recording")

    def _file(self, link: str) -> Path:
        if link not in self.capture.files:
            raise UnusableLinkError("there is no file for this receiver")
        return self.capture.files[link]

    def _note(self, link: str, problem: Exception) -> None:
        file = self.capture.files.get(link)
        named = file and isinstance(problem, UnusableLinkError)
        self.problems[link] = f"{file}: {problem}" if named else str(problem)

    def _spectrum_without_rig(self, name: str) -> LinkSpectrum:
        modality, _, receiver = name.partition("/")
        link = Link(modality, receiver, (0, 0), (0, 0), _WIFI_WAVELENGTH)
        method = find_method(self.spec.method)
        if modality == "wifi":
            log = read_csi(self._file(name))
            return wifi_spectrum(log, link, packet_rate=_PACKET_RATE, parameters=method.wifi)
        audio = read_wav(self._file(name))
        check_duration(audio.duration_s)
        start = audio.samples[: 4 * audio.rate]
        hertz = fft.rfftfreq(len(start), 1 / audio.rate)
        tone = float(hertz[np.argmax(np.abs(fft.rfft(start)) * (hertz >= _LOWEST_TONE_HZ))])
        if not tone:
            raise UnusableLinkError(f"it holds no tone above {_LOWEST_TONE_HZ} Hz")
        link = replace(link, wavelength=SPEED_OF_SOUND / tone)
        return acoustic_spectrum(
            audio.samples, audio.rate, link, tone_hz=tone, parameters=method.acoustic
        )
