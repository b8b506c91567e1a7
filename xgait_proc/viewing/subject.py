"""What `show` draws: the signals of some files, or those of a trial with its track."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rigs import XgaitError
from rigs.geometry.links import unplaced_link
from sessions import layout
from sessions.formats.labels_csv import unlabelled
from sessions.formats.recordings import (
    check_is_file,
    is_audio,
    modality_of,
    recording_parts,
    unknown_kind,
)
from sessions.importing.advice import command_line
from sessions.listing import sessions_around
from sessions.names import parse_trial
from sessions.nearby import size_problem, trials_near
from sessions.session import Trial, open_session, open_study
from xgait_proc.modalities.registry import find_modality
from xgait_proc.modalities.view import Given, SignalView

if TYPE_CHECKING:
    from xgait_proc.tracking.track import Track

MAX_FILES = 24


@dataclass(frozen=True, eq=False)
class Subject:
    """Signals to draw side by side."""

    title: str
    views: list[SignalView]
    trial: Trial | None = None
    track: "Track | None" = None
    ridges: dict[str, np.ndarray] = field(default_factory=dict)
    """By view, the Doppler shift in hertz that the track implies at each of its times."""
    remarks: list[str] = field(default_factory=list)
    files: Sequence[Path] = ()
    """The recordings that it is drawn from."""

    @property
    def is_one_signal(self) -> bool:
        """Whether there is room to draw more than spectrograms."""
        return len(self.views) == 1 and not self.trial

    @property
    def notes(self) -> list[str]:
        """What to tell the user. What holds for every view is said once."""
        lines = []
        for view in self.views:
            for note in view.notes:
                is_common = all(note in other.notes for other in self.views)
                lines.append(note if is_common else f"{view.name}: {note}")
            if view.problem:
                lines.append(_sentence(f"{view.name} has no spectrogram: {view.problem}"))
        return [*dict.fromkeys(lines), *self.remarks]

    @property
    def seconds(self) -> tuple[float, float]:
        """The span of time that holds every signal."""
        times = [view.spectrum.times[[0, -1]] for view in self.views if view.spectrum]
        times += [
            np.array(view.amplitude.seconds)
            for view in self.views
            if view.amplitude and not view.spectrum
        ]
        return float(np.min(times)), float(np.max(times))


def find_subject(paths: Sequence[Path], given: Given) -> Subject:
    """Return what some paths name: files, or one trial as `SESSION/TRIAL` or `SESSION TRIAL`."""
    if len(paths) == 2 and paths[0].is_dir():
        paths = [paths[0] / paths[1]]
    title = paths[0].name if len(paths) == 1 else f"{len(paths)} files"
    if len(paths) == 1 and not _is_recording(paths[0]):
        if trial := trial_at(paths[0]):
            return trial_subject(trial, given)
        paths = _receivers_of(paths[0]) or paths
    if len(paths) > MAX_FILES:
        raise XgaitError(f"{len(paths)} files are over the limit of {MAX_FILES}. Choose fewer.")
    views = [view for path in paths for view in _file_views(path, given)]
    remarks = [problem for path in paths if (problem := size_problem(path))]
    return checked(Subject(title, views, remarks=remarks, files=paths))


def trial_subject(trial: Trial, given: Given) -> Subject:
    """Return every link of a trial on one timeline, with its track if it has one."""
    rig = trial.rig if trial.has_rig else None
    views: list[SignalView] = []
    first_of_link = {}
    for link in trial.links():
        try:
            if link.name not in trial.files:
                raise XgaitError(trial.why_no_file(link.name))
            file = trial.files[link.name]
            own = find_modality(link.name).views(file, link, rig, given)
            own = [replace(view, name=view.name.replace(file.name, link.name)) for view in own]
        except (XgaitError, OSError) as error:
            own = [SignalView(link.name, problem=str(error))]
        first_of_link[link.name] = len(views)
        views += own
    subject = checked(Subject(str(trial.id), views, trial, files=list(trial.files.values())))
    if not rig:
        return replace(subject, remarks=["There is no track, since its folder has no rig."])
    return _with_track(subject, trial, first_of_link)


def checked(subject: Subject) -> Subject:
    """Refuse a subject of which nothing can be drawn."""
    has_amplitude = subject.is_one_signal and subject.views[0].amplitude
    if not (has_amplitude or any(view.spectrum for view in subject.views)):
        problems = [_sentence(f"{view.name}: {view.problem}") for view in subject.views]
        raise XgaitError("\n".join(problems) or f"{subject.title} has no recordings to show.")
    return subject


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def _with_track(subject: Subject, trial: Trial, first_of_link: dict[str, int]) -> Subject:
    from xgait_proc.analysis import Analysis, UntrackableError  # one file needs no tracker

    analysis = Analysis(trial)
    views = list(subject.views)
    for name, aligned in analysis.spectra.items():
        view = views[first_of_link[name]]
        if view.spectrum:
            moved = view.spectrum.shifted(aligned.times[0] - view.spectrum.times[0])
            views[first_of_link[name]] = replace(view, spectrum=moved)
    try:
        track = analysis.track()
    except UntrackableError as error:
        return replace(subject, views=views, remarks=[str(error)])
    remarks = [f"Do not trust the track. {reason}" for reason in analysis.reasons]
    ridges = {
        views[first_of_link[link.name]].name: -rates / link.wavelength
        for link, rates in zip(analysis.usable_links, track.link_rates.T, strict=True)
    }
    return replace(subject, views=views, track=track, ridges=ridges, remarks=remarks)


def _is_recording(path: Path) -> bool:
    return path.is_file() and path.parent.name != layout.RECORD_FOLDER


def _file_views(path: Path, given: Given) -> list[SignalView]:
    check_is_file(path)
    file = recording_parts(path)[0]
    modality = "acoustic" if is_audio(path, given.raw) else modality_of(path)
    if not modality:
        raise unknown_kind(path)
    # A session's rig knows the carrier, which some cards' logs do not state.
    for trial in trials_near(file):
        for link in trial.links():
            if link.name in trial.found and trial.found[link.name].resolve() == file.resolve():
                return find_modality(link.name).views(file, link, trial.rig, given)
    return find_modality(modality).views(file, unplaced_link(modality), None, given)


def trial_at(path: Path) -> Trial | None:
    """Return the trial of `SESSION/NAME`, of a trial's record, or of a folder that has only one."""
    if path.is_dir():
        trials = [(session, trial) for session in open_study([path]) for trial in session]
        if len(trials) == 1:
            return trials[0][1]
        if not trials:
            raise XgaitError(f"{path} has no trials yet. Give a recording.")
        session, trial = trials[0]
        line = command_line("show", session.folder / str(trial.id))
        raise XgaitError(f"{path} holds {len(trials)} trials. Name one, as in:\n  {line}")
    name = path.name.removesuffix(".json")
    if not parse_trial(name):
        return None
    if homes := sessions_around(path.absolute().parent):
        return open_session(homes[0])[name]
    if _receivers_of(path) or not path.parent.is_dir():
        return None
    return open_session(path.parent)[name]


def _receivers_of(path: Path) -> list[Path]:
    """Return the files `NAME-r1.dat`, `NAME-r2.dat` and so on of a take called `NAME`."""
    if not path.parent.is_dir():
        return []
    alike = [
        f for f in sorted(path.parent.iterdir()) if f.name.startswith(path.name) and modality_of(f)
    ]
    takes = (take for take in unlabelled(alike) if Path(take.name).name == path.name)
    return [file for take in takes for file in take.files.values()]
