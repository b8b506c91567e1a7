"""One capture's signals, each read when it is first asked for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from rigs import Rig, XgaitError
from rigs.geometry.links import unplaced_link
from rigs.sections.activities import activity_named
from sessions.formats.cards import read_csi
from sessions.labelled import as_name
from xgait_proc.analysis import Analysis
from xgait_proc.batch.cache import TrialCache
from xgait_proc.batch.cached_analysis import CachedAnalysis
from xgait_proc.dsp.fingerprint import Fingerprint
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.inputs.spec import GAIT_INPUTS, InputSpec
from xgait_proc.modalities.base import Recording
from xgait_proc.modalities.registry import find_modality
from xgait_proc.modalities.wifi.slow_csi import SlowCsi, slow_csi
from xgait_proc.quality.motion import Motion, task_kind

FOOT_RATE = 9.0
"""The PLCR of a swinging foot, in metres per second. Tracking the torso needs only half."""


class Source:
    def __init__(self, capture: CaptureEntry, spec: InputSpec, store: TrialCache) -> None:
        self.capture = capture
        self.spec = spec
        self._store = store
        self._spectra: dict[str, LinkSpectrum] = {}
        self.problems: dict[str, str] = {}
        """Why each link that was asked for is masked."""
        # A trial keeps the record that it reads, so a copy saves the study from holding them all.
        self.trial = replace(capture.trial) if capture.trial else None

    @cached_property
    def analysis(self) -> Analysis:
        if not self.trial:
            raise XgaitError(
                f"the input '{self.spec.name}' needs to know where the nodes stand, and this file "
                "is in no session with a rig.yaml; put it in one (see 'xgait import --help')"
            )
        method = self.spec.spectrum_method
        if self.spec.name in GAIT_INPUTS:
            method = method.with_spectrograms(max_rate=FOOT_RATE)
        return CachedAnalysis(self.trial, self._store, method=method, links=self.spec.links)

    def lacks_its_walk(self) -> bool:
        """Return whether this should be a walk and nothing moves. Sitting is meant to be still."""
        if not self.trial:
            return is_labelled_as_walk(self.capture, self.spec) and self._is_still_without_rig()
        if task_kind(self.trial) != "walk" or not self.trial.rig.links():
            return False
        return self.analysis.has_no_motion

    def spectra(self, links: Sequence[str]) -> dict[str, LinkSpectrum]:
        """Return the spectra of those links that are usable."""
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

    def packets(self, link: str) -> SlowCsi | None:
        """Return a link's CSI at the slow inputs' rate, or None if the link is unusable."""
        setup = self.trial.rig.wifi if self.trial else None
        try:
            return slow_csi(read_csi(self._file(link)), setup.packet_rate if setup else None)
        except (UnusableLinkError, XgaitError, OSError) as problem:
            self._note(link, problem)
            return None

    def fingerprint(self, link: str) -> Fingerprint:
        return self._recording(link, self.capture.rig).fingerprint()

    def unusable(self) -> XgaitError:
        return XgaitError("; ".join(dict.fromkeys(self.problems.values())) or "it has no recording")

    def _file(self, link: str) -> Path:
        if link not in self.capture.files:
            if self.capture.trial:
                raise UnusableLinkError(self.capture.trial.why_no_file(link))
            raise UnusableLinkError("there is no file for this receiver")
        return self.capture.files[link]

    def _note(self, link: str, problem: Exception) -> None:
        file = self.capture.files.get(link)
        named = file and isinstance(problem, UnusableLinkError)
        self.problems[link] = f"{file}: {problem}" if named else str(problem)

    def _is_still_without_rig(self) -> bool:
        """Links that are too slow for Doppler cannot show that nothing moved."""
        spectra = []
        for link in self.spec.links:
            with suppress(UnusableLinkError, XgaitError, OSError):
                spectra.append(self._spectrum_without_rig(link))
        if not spectra:
            return False
        motion = Motion.of(spectra)
        # Even the noise of a brief capture tells its visit, and so its person.
        return motion.shows_nothing if self.spec.names_people else motion.is_still

    def _spectrum_without_rig(self, name: str) -> LinkSpectrum:
        if name not in self._spectra:
            recording = self._recording(name, rig=None)
            self._spectra[name] = recording.spectrum(self.spec.spectrum_method)
        return self._spectra[name]

    def _recording(self, name: str, rig: Rig | None) -> Recording:
        """Read a link's file, for uses that do not depend on where its nodes stand."""
        return find_modality(name).read(self._file(name), unplaced_link(name), rig)


def is_labelled_as_walk(capture: CaptureEntry, spec: InputSpec) -> bool:
    """Judge a capture that is no trial. With no activity, it is a walk if people are named."""
    labels = capture.labels
    if "gesture" in labels:
        return False
    if kind := capture.activity_kind:
        return kind == "walk"
    is_empty_room = activity_named(as_name(labels.get("user", ""), "")).kind == "empty"
    return spec.names_people and not is_empty_room
