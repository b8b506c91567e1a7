"""One trial, from its files to tracks: read, spectrum per link, align, track."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rigs import Link, Rig, XgaitError, suggest
from sessions.formats.intel5300 import read_csi
from sessions.formats.sigmf import DATA, read_fr3
from sessions.formats.truth import read_truth
from sessions.formats.wav import read_wav
from sessions.session import Trial
from xgait_proc.batch.cache import TrialCache, file_state, make_key
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.features.gait import Gait, measure_gait
from xgait_proc.features.ppvp import ppvp
from xgait_proc.method import DEFAULT, Method, find_method
from xgait_proc.modalities.acoustic.spectrum import acoustic_spectrum
from xgait_proc.modalities.fr3.spectrum import radio_spectrum
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.tracking.default.tracker import SmoothingTracker
from xgait_proc.tracking.paper_tracker import PaperTracker
from xgait_proc.tracking.scoring import Score, score_track
from xgait_proc.tracking.track import Track, Tracker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIN_LINKS = 2


class UntrackableError(XgaitError):
    """The trial's spectra may be fine, but they cannot give a track."""


def select_links(links: Sequence[Link], choice: str) -> list[Link]:
    """The links named by `all`, a modality, or a list such as `wifi/r1,acoustic`."""
    names = {name.strip().lower() for name in choice.split(",")}
    return [link for link in links if names & {"all", link.modality, link.name}]


def check_link_choice(choice: str, links: Sequence[Link]) -> None:
    """Refuse a choice that names something which none of the links is."""
    valid = dict.fromkeys(["all", *(k.modality for k in links), *(k.name for k in links)])
    for name in choice.split(","):
        if name.strip().lower() not in valid:
            raise XgaitError(f"The rig has no links called '{name}'. {suggest(name, valid)}")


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
    if link.modality == "fr3":
        return radio_spectrum(read_fr3(file), link, parameters=method.wifi)
    raise ValueError(f"{link.name} is not a link of rig {rig.name}")


def make_tracker(
    spectra: Sequence[LinkSpectrum], start: Sequence[float], method: Method = DEFAULT
) -> Tracker:
    if method.tracker == "ridge":
        return PaperTracker(spectra, start)
    return SmoothingTracker(spectra, start, method.tracker)


def track_spectra(
    spectra: Sequence[LinkSpectrum], start: Sequence[float], method: Method = DEFAULT
) -> Track:
    """Track a walker who sets out from `start`, given spectra on one timeline."""
    return make_tracker(spectra, start, method).track(range(len(spectra)))


class Analysis:
    """Everything that can be worked out about one trial, each part when it is first asked for.

    :param method: `default`, `paper` or a `Method`.
    :param links: `all`, `wifi`, `acoustic`, or names such as `wifi/r1,wifi/r3`.
    :param store: where to keep the parts, so that another run need not make them again.
    """

    def __init__(
        self,
        trial: Trial,
        *,
        method: str | Method = DEFAULT,
        links: str = "all",
        store: TrialCache | None = None,
    ) -> None:
        self.trial, self.method = trial, find_method(method)
        self._links = select_links(trial.rig.links(), links)
        self._store = store or TrialCache(None)
        self._keys = {link: self._spectrum_key(link) for link in self._links}

    @cached_property
    def spectra(self) -> dict[str, LinkSpectrum]:
        """Each usable link's spectrum by name, all on the trial's timeline."""
        return {s.link.name: s.shifted(self.shifts[s.link.name]) for s in self._clocked_spectra}

    @cached_property
    def problems(self) -> dict[str, str]:
        """Why each of the other links is unusable."""
        facts = {link.name: self._spectrum_facts(link) for link in self._links}
        return {name: fact["problem"] for name, fact in facts.items() if "problem" in fact}

    @cached_property
    def usable_links(self) -> list[Link]:
        return [link for link in self._links if link.name not in self.problems]

    @property
    def shifts(self) -> dict[str, float]:
        """Seconds by which the motion moved each link, beyond what its clock record did."""
        return self._alignment["shifts"]

    @property
    def disputed_clocks(self) -> dict[str, float]:
        """The shifts of links whose clock record the motion contradicts."""
        return {name: self.shifts[name] for name in self._alignment["disputed"]}

    def track(self, links: str = "all", *, pin_end: bool = False) -> Track:
        """The walk, from some or all of the links.

        :param pin_end: end the track on the path's end marker. That is for making labels; it is
            no measure of tracking.
        :raises UntrackableError: if there is no start marker or only one link.
        """
        chosen = select_links(self.usable_links, links)
        if obstacle := self._obstacle(chosen):
            raise UntrackableError(f"{self.trial.id} cannot be tracked: {obstacle}.")
        indices = [self.usable_links.index(link) for link in chosen]
        end = self._markers[1] if pin_end else None
        name, key = f"track {indices} {pin_end}", make_key(self.key, indices, end)
        if self._store.get(name, key) is None:
            self._store.put_track(name, key, self._tracker.track(indices, end))
        return self._store.track(name)

    def gait(self) -> Gait:
        return measure_gait(self.track())

    def ppvp(self, links: str = "all", **grid: Any) -> np.ndarray:
        """Polar velocity profiles along `track(links)`; see `features.ppvp` for the grid."""
        chosen = [self.spectra[link.name] for link in select_links(self.usable_links, links)]
        return ppvp(chosen, self.track(links), **grid)

    def score(self, links: str = "all") -> Score | None:
        """The track's errors, or None if the trial has no ground truth."""
        truth = read_truth(self.trial)
        return score_track(self.track(links), truth) if truth else None

    def plot(self) -> "Figure":
        """Every link's spectrogram with its ridge, and the track on the floor plan."""
        from xgait_proc.report.trial_figure import trial_figure

        return trial_figure(self)

    @cached_property
    def key(self) -> str:
        """Changes whenever a file, a position or a parameter behind the tracks does."""
        parts = [(key, link, self._timing(link)) for link, key in self._keys.items()]
        return make_key(parts, list(self.problems), self.method.tracker, self._markers)

    def _spectrum_key(self, link: Link) -> str:
        rig = self.trial.rig
        if link.modality == "wifi":
            settings: object = rig.wifi and (rig.wifi.packet_rate, self.method.wifi)
        elif link.modality == "fr3":
            settings = self.method.wifi
        else:
            setup = rig.acoustic
            settings = setup and (setup.tone, setup.sample_rate, self.method.acoustic)
        file = self.trial.files.get(link.name)
        samples = file.with_suffix(DATA) if file and link.modality == "fr3" else None
        return make_key(file_state(file), file_state(samples), link.wavelength, settings)

    def _spectrum_facts(self, link: Link) -> dict[str, Any]:
        if not (file := self.trial.files.get(link.name)):
            return {"problem": "there is no file for this receiver"}
        key = self._keys[link]
        if self._store.get(link.name, key) is None:
            try:
                self._store.put_spectrum(
                    key, read_spectrum(file, link, self.trial.rig, self.method)
                )
            except UnusableLinkError as problem:
                self._store.put(link.name, key, {"problem": f"{file.name}: {problem}"})
            except (XgaitError, OSError) as problem:
                return {"problem": str(problem)}
        return self._store.get(link.name, key) or {}

    def _timing(self, link: Link) -> tuple[float, float] | None:
        stream = self.trial.record and self.trial.record.streams.get(link.name)
        return (stream.timing.start_s, stream.timing.scale) if stream and stream.timing else None

    @cached_property
    def _clocked_spectra(self) -> list[LinkSpectrum]:
        timings = {link: self._timing(link) for link in self.usable_links}
        known = [timing for timing in timings.values() if timing]
        guess = (float(np.median([start for start, _ in known])) if known else 0.0, 1.0)
        return [
            self._store.spectrum(k).shifted(*(timing or guess)) for k, timing in timings.items()
        ]

    @cached_property
    def _markers(self) -> tuple[tuple[float, float], ...]:
        name = self.trial.id
        path = self.trial.rig.paths.get(name.path or 0)
        return (path.start(name.repetition), path.end(name.repetition)) if path else ()

    def _obstacle(self, links: Sequence[Link]) -> str | None:
        if self.trial.id.activity:
            return "an activity has no start marker"
        if not self._markers:
            return f"the rig has no path {self.trial.id.path} to give its start; add it to 'paths'"
        if len(links) < MIN_LINKS:
            return f"motion across a floor takes {MIN_LINKS} usable links, and it has {len(links)}"
        return None

    @cached_property
    def _aligned_tracker(self) -> tuple[Tracker, dict[str, Any]]:
        links = self.usable_links
        tracker = make_tracker(self._clocked_spectra, self._markers[0], self.method)
        found = tracker.align(np.array([bool(self._timing(link)) for link in links]))
        names = np.array([link.name for link in links])
        shifts = dict(zip(names.tolist(), found.shifts.tolist(), strict=True))
        return tracker, {"shifts": shifts, "disputed": names[found.disputed].tolist()}

    @property
    def _tracker(self) -> Tracker:
        return self._aligned_tracker[0]

    @cached_property
    def _alignment(self) -> dict[str, Any]:
        if self._obstacle(self.usable_links):
            return {"shifts": {link.name: 0.0 for link in self.usable_links}, "disputed": []}
        if (facts := self._store.get("alignment", self.key)) is None:
            self._store.put("alignment", self.key, facts := self._aligned_tracker[1])
        return facts
