"""An analysis that keeps its parts in a trial's cache, so that another run can reuse them."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from rigs import Link
from sessions.formats.recordings import recording_parts
from sessions.session import Trial
from xgait_proc.analysis import Analysis, LinkShifts
from xgait_proc.batch.cache import TrialCache, file_state, make_key
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.links import ALL, LinkChoice, matching_links
from xgait_proc.method import DEFAULT, Method
from xgait_proc.modalities.registry import find_modality
from xgait_proc.trackers import Point
from xgait_proc.tracking.track import Track
from xgait_proc.trial_links import LinkState


class CachedAnalysis(Analysis):
    """Each part is keyed by the files, positions and parameters that it was made from.

    :param links: as for `Analysis`. They are chosen for a whole study, so those that this trial's
        rig lacks are ignored.
    """

    def __init__(
        self,
        trial: Trial,
        store: TrialCache,
        *,
        method: str | Method = DEFAULT,
        links: LinkChoice = ALL,
        find_start: bool = False,
    ) -> None:
        names = matching_links((link.name for link in trial.links()), links)
        super().__init__(trial, method=method, links=names, find_start=find_start)
        self._store = store
        self._limits = trial.rig.quality.model_dump_json(
            exclude_defaults=True, exclude={"warn_only"}
        )
        self._spectrum_keys = {link: self._spectrum_key(link) for link in self._links}

    @cached_property
    def key(self) -> str:
        """A digest that changes whenever anything behind the tracks does."""
        parts = [(key, link, self._timing(link)) for link, key in self._spectrum_keys.items()]
        places = self.start_marker, self.end_marker, self._outline
        return make_key(parts, list(self.problems), self.method.tracker, places)

    def _spectrum_key(self, link: Link) -> str:
        file = self.trial.files.get(link.name)
        states = [file_state(part) for part in recording_parts(file)] if file else []
        if not self.trial.has_rig:
            return make_key(states, self.method)
        settings = find_modality(link.name).cache_settings(link, self.trial.rig, self.method)
        return make_key(states, link.wavelength, settings, self._limits)

    def _read_link(self, link: Link, file: Path) -> LinkState:
        if not self.trial.has_rig:  # a stored spectrum takes its wavelength from the rig's link
            return super()._read_link(link, file)
        entry = f"{link.name} state"
        key = self._spectrum_keys[link]
        if facts := self._store.get(entry, key):
            return LinkState.model_validate(facts)
        state = super()._read_link(link, file)
        if not state.problem:
            self._store.put_spectrum(key, self._file_spectra.pop(link.name))
        self._store.put(entry, key, state.model_dump())
        return state

    def _file_spectrum(self, link: Link) -> LinkSpectrum:
        if not self.trial.has_rig:
            return super()._file_spectrum(link)
        return self._store.spectrum(link)

    def _find_shifts(self) -> LinkShifts:
        if facts := self._store.get("alignment", self.key):
            return LinkShifts(**facts)
        shifts = super()._find_shifts()
        self._store.put("alignment", self.key, asdict(shifts))
        return shifts

    def _make_track(self, indices: Sequence[int], end: Point | None) -> Track:
        entry = f"track {list(indices)} {end is not None}"
        key = make_key(self.key, indices, end)
        if self._store.get(entry, key) is None:
            self._store.put_track(entry, key, super()._make_track(indices, end))
        return self._store.track(entry)
