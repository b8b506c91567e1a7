"""A trial's links: each one's file read and checked, and its spectrum put on the recorded clock."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rigs import Link, Rig, StrictModel, XgaitError
from sessions.records import Finding
from sessions.session import Trial
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.links import LinkChoice, choose_links
from xgait_proc.method import DEFAULT, Method
from xgait_proc.modalities.base import Recording
from xgait_proc.modalities.registry import find_modality
from xgait_proc.power_levels import from_levels, to_levels
from xgait_proc.quality.devices import check_signal, damage, link_findings, same_signal
from xgait_proc.quality.motion import Motion
from xgait_proc.same_signal import find_twins, fingerprint

MIN_LINKS = 2


class LinkState(StrictModel):
    """What reading a link's file found: a problem, or else a fingerprint of its signal."""

    problem: str | None = None
    fingerprint: str | None = None
    findings: tuple[Finding, ...] = ()
    duration_s: float | None = None


def read_recording(file: Path, link: Link, rig: Rig | None) -> Recording:
    """:raises XgaitError: if the file is not a recording at all."""
    return find_modality(link.name).read(file, link, rig)


def read_spectrum(file: Path, link: Link, rig: Rig, method: Method = DEFAULT) -> LinkSpectrum:
    """Return one receiver's spectrum, timed from the beginning of its file.

    :raises UnusableLinkError: if the file holds nothing to track.
    """
    return read_recording(file, link, rig).spectrum(method)


class TrialLinks:
    """The part of `Analysis` that needs no tracker."""

    def __init__(self, trial: Trial, method: Method, links: LinkChoice) -> None:
        self.trial = trial
        self.method = method
        self._rig_links = {link.name: link for link in trial.links()}
        self._links = [self._rig_links[name] for name in choose_links(self._rig_links, links)]
        self._file_spectra: dict[str, LinkSpectrum] = {}

    @cached_property
    def problems(self) -> dict[str, str]:
        """Why each of the other links is unusable."""
        problems = {name: state.problem for name, state in self._states.items() if state.problem}
        # Nothing shows whose a shared signal is. It is used only if a walk needs it for a track.
        others = len(self._links) - len(problems) - len(self._twins)
        if others >= MIN_LINKS or self.trial.id.activity:
            problems |= {
                name: f"it holds the same signal as {twin}" for name, twin in self._twins.items()
            }
        return problems

    @cached_property
    def usable_links(self) -> list[Link]:
        return [link for link in self._links if link.name not in self.problems]

    @property
    def has_no_motion(self) -> bool:
        """Whether the links could have shown motion, and show none."""
        return bool(self.usable_links) and self._clocked_motion.is_still

    @cached_property
    def recording_findings(self) -> list[Finding]:
        """What is wrong with each link's recording, used or not."""
        found = [
            finding
            for name, state in self._states.items()
            for finding in link_findings(self.trial, name, state.findings, state.duration_s)
        ]
        return found + [same_signal(name, twin) for name, twin in self._twins.items()]

    # `batch.cached_analysis` overrides the next two methods to keep their results on disk.

    def _read_link(self, link: Link, file: Path) -> LinkState:
        rig = self.trial.rig
        recording = read_recording(file, link, rig if self.trial.has_rig else None)
        findings = check_signal(recording, rig.quality)
        state = LinkState(findings=findings, duration_s=recording.duration_s)
        try:
            spectrum = recording.spectrum(self.method)
        except UnusableLinkError as problem:
            return state.model_copy(update={"problem": f"{file.name}: {problem}"})
        # Rounding as the cache does makes a result the same with and without one.
        rounded = from_levels(*to_levels(spectrum.power))
        self._file_spectra[link.name] = replace(spectrum, power=rounded)
        return state.model_copy(update={"fingerprint": fingerprint(spectrum)})

    def _file_spectrum(self, link: Link) -> LinkSpectrum:
        return self._file_spectra[link.name]

    def _usable(self, choice: LinkChoice) -> list[Link]:
        names = choose_links(self._rig_links, choice)
        return [link for link in self.usable_links if link.name in names]

    @cached_property
    def _states(self) -> dict[str, LinkState]:
        return {link.name: self._link_state(link) for link in self._links}

    @cached_property
    def _twins(self) -> dict[str, str]:
        return find_twins({n: s.fingerprint for n, s in self._states.items() if s.fingerprint})

    def _link_state(self, link: Link) -> LinkState:
        if not (file := self.trial.files.get(link.name)):
            return LinkState(problem=self.trial.why_no_file(link.name))
        try:
            return self._read_link(link, file)
        except (XgaitError, OSError) as problem:
            return LinkState(problem=str(problem), findings=[damage(problem)])

    def _timing(self, link: Link) -> tuple[float, float] | None:
        """Return the start and scale that put a link's file on the trial's timeline."""
        stream = self.trial.record.streams.get(link.name) if self.trial.record else None
        return (stream.timing.start_s, stream.timing.scale) if stream and stream.timing else None

    def _clock(self, link: Link) -> tuple[float, float]:
        """Return a link's timing. One without a record is taken to start with the others."""
        starts = [timing[0] for timing in map(self._timing, self.usable_links) if timing]
        return self._timing(link) or (float(np.median(starts)) if starts else 0.0, 1.0)

    @cached_property
    def _clocked_spectra(self) -> list[LinkSpectrum]:
        return [self._file_spectrum(link).shifted(*self._clock(link)) for link in self.usable_links]

    @cached_property
    def _clocked_motion(self) -> Motion:
        return Motion.of(self._clocked_spectra, self.trial.rig.quality)
