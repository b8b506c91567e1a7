"""Keeping the per-trial files of a results folder in step with the study.

A track stays only while its trial exists, and its recordings, rig, settings and code are unchanged.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rigs.scenario import SCENARIO_FILE
from sessions.session import Session, Trial
from xgait_proc.batch.cache import file_state, make_key
from xgait_proc.batch.options import ARRAY_KINDS
from xgait_proc.batch.trial import PINNED_FOLDER, TRACKS_FOLDER, Settings, TrialJob
from xgait_proc.derived.folder import DerivedFolder, participants, people_behind
from xgait_proc.derived.people import Person


class TrackFiles:
    """The tracks and stored spectra of one run, with the person and the version of each."""

    def __init__(
        self, sessions: Sequence[Session], chosen: list[tuple[Session, Trial]], settings: Settings
    ) -> None:
        self._sessions = sessions
        self._settings = settings
        self._versions: dict[str, str] = {}
        self._owners = participants(chosen)
        self.jobs = [self._job(session, trial) for session, trial in chosen]

    @property
    def people(self) -> list[Person]:
        """Everyone whom the run writes about, if only by listing a file as ignored."""
        ignored = ([file] for session in self._sessions for file in session.ignored)
        return [*people_behind(ignored), *self._owners.values()]

    def prepare(self, folder: DerivedFolder) -> None:
        """Refuse if a file of the user's is in the way, and delete whatever is stale.

        This comes before any work, so that even an interrupted run mixes no two methods.
        """
        kinds = (TRACKS_FOLDER, PINNED_FOLDER) if self._settings.pin_end else (TRACKS_FOLDER,)
        folder.check_replaceable(job.track_name(kind) for job in self.jobs for kind in kinds)
        folder.check_replaceable(job.store_name for job in self.jobs)
        arrays = self._settings.arrays
        folder.check_replaceable(job.arrays_name(kind) for job in self.jobs for kind in arrays)
        current = self._current_versions()
        for name in self._stores_of_others(folder):
            del current[name]
        stale = [
            name
            for name, entry in folder.entries.items()
            if entry.person and (name not in current or current[name] != entry.version)
        ]
        if stale:
            folder.remove_pooled()
            folder.remove(stale)
        folder.reserve({job.store_name: self._owner(job).key for job in self.jobs})

    def write(self, folder: DerivedFolder, job: TrialJob, tracks: Mapping[str, np.ndarray]) -> None:
        """Write a trial's tracks, and delete those that it no longer has."""
        version = self._versions[job.name]
        person = self._owner(job).key
        for kind in (TRACKS_FOLDER, PINNED_FOLDER):
            name = job.track_name(kind)
            if kind not in tracks:
                folder.remove([name])
            elif not folder.has_version(name, version, person):
                folder.write(name, _csv_text(tracks[kind]), person=person, version=version)

    def write_arrays(self, folder: DerivedFolder, job: TrialJob) -> None:
        """Write the arrays that `export` would, unless they are up to date."""
        from xgait_proc.batch.arrays import encode_arrays, trial_arrays  # scipy.io is slow

        version = self._arrays_version(job)
        person = self._owner(job).key
        names = {kind: job.arrays_name(kind) for kind in self._settings.arrays}
        if all(folder.has_version(name, version, person) for name in names.values()):
            return
        analysis, _ = job.open()
        arrays = trial_arrays(analysis, {link.name: link.name for link in job.trial.links()})
        for kind, name in names.items():
            folder.write(name, encode_arrays(arrays, kind), person=person, version=version)

    def _arrays_version(self, job: TrialJob) -> str:
        trial = job.trial
        truth = file_state(trial.truth_file), file_state(trial.truth_times_file)
        return make_key(self._versions[job.name], truth, trial.labels)

    def _job(self, session: Session, trial: Trial) -> TrialJob:
        subfolder = session.name if len(self._sessions) > 1 else ""
        return TrialJob(trial, session.name, subfolder, self._settings)

    def _owner(self, job: TrialJob) -> Person:
        return self._owners[job.session, job.trial.id.user]

    def _current_versions(self) -> dict[str, str | None]:
        """Return each file that the study can have, chosen or not, with its present version."""
        current: dict[str, str | None] = {}
        options = self._settings.method, self._settings.links, self._settings.find_start
        for session in self._sessions:
            setting = make_key(options, _rig_states(session))
            for trial in session:
                job = self._job(session, trial)
                files = (*trial.found.values(), trial.record_file)
                version = make_key(setting, [file_state(file) for file in files])
                self._versions[job.name] = version
                current[job.track_name(TRACKS_FOLDER)] = version
                current[job.track_name(PINNED_FOLDER)] = version
                for kind in ARRAY_KINDS:
                    current[job.arrays_name(kind)] = self._arrays_version(job)
                current[job.store_name] = None  # a store checks each of its parts itself
        return current

    def _stores_of_others(self, folder: DerivedFolder) -> list[str]:
        """List the stores that another study's trials left under the names of this run's."""
        people = folder.people
        names = []
        for job in self.jobs:
            entry = folder.entries.get(job.store_name)
            earlier = people.get(entry.person or "") if entry else None
            if earlier and earlier.place and not earlier.is_same_as(self._owner(job)):
                names.append(job.store_name)
        return names


def _rig_states(session: Session) -> list[object]:
    files = sorted(session.folder.iterdir())
    return [
        file_state(file) for file in files if file.name.lower().startswith(("rig.", SCENARIO_FILE))
    ]


def _csv_text(points: np.ndarray) -> str:
    rows = "%.3f,%.4f,%.4f\n" * len(points)
    return "t,x,y\n" + rows % tuple(points.ravel().tolist())
