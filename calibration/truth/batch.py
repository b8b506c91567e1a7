"""Makes ground truth for every filmed trial of a session."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from calibration.pictures import is_clip, save_clip, save_picture
from calibration.truth.clips import Calibrations, extract
from calibration.truth.keypoints import PoseNetwork
from calibration.truth.movie import Movie
from calibration.truth.review import frame_table, marked_frames, trajectory_sheet
from rigs import XgaitError, dump_model
from sessions import layout
from sessions.formats.calibration import (
    Calibration,
    overlay_file,
    stored_calibrations,
    truth_frames_file,
)
from sessions.formats.video import clip_timing
from sessions.names import TrialId
from sessions.records import LateRecord, StreamRecord
from sessions.session import Trial
from sessions.storage.staging import Stage, records_of
from sessions.storage.writer import SessionWriter

SOURCE = "truth"
MUCH_HIDDEN = 0.2
"""The summary names each trial in which more than this share of the frames is hidden."""
MAX_TIMING_ERROR_S = 0.05
"""Past this, scoring by time would mostly measure the clock, so only the shape is offered."""
MAX_THREADS = 8


@dataclass(frozen=True)
class TruthOptions:
    """The choices of one run of `xgait truth`."""

    calibration: Calibration | None = None
    """A calibration that takes the place of the session's own."""
    network: PoseNetwork | None = None
    video: bool = False
    """Whether to write a marked clip as well as the sheet of stills."""
    again: bool = False
    """Whether to redo trials that have their truth."""
    jobs: int | None = None


@dataclass(frozen=True)
class TruthResult:
    """What became of one trial: its counts of frames, or the problem that stopped it."""

    trial: TrialId
    frames: int = 0
    hidden: int = 0
    timed: bool = False
    problem: str | None = None


@dataclass
class TruthOutcome:
    """What one run did to a session."""

    kept: int = 0
    """The number of trials that had their truth already."""
    trials: list[TruthResult] = field(default_factory=list)
    bumps: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [f"{each.trial}: {each.problem}" for each in self.trials if each.problem]

    def summary(self) -> str:
        """Return the counts, and what the user should look at, as text."""
        made = [each for each in self.trials if not each.problem]
        lines = self.bumps + [
            f"{each.trial}: the feet are hidden in {each.hidden} of {each.frames} frames."
            for each in made
            if each.hidden > MUCH_HIDDEN * each.frames
        ]
        if untimed := [str(each.trial) for each in made if not each.timed]:
            lines.append(
                f"{len(untimed)} clips, such as {untimed[0]}, have no start cue in their sound. "
                "Their truth has no times, and is scored by shape alone."
            )
        frames = sum(each.frames for each in made)
        hidden = sum(each.hidden for each in made)
        lines.append(
            f"Made truth for {len(made)} trials ({frames} frames, {hidden} hidden); "
            f"{self.kept} had it already; {len(self.failures)} failed."
        )
        return "\n".join(lines)


def make_truth(
    folder: Path,
    trials: Iterable[Trial],
    options: TruthOptions,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> TruthOutcome:
    """Attach truth to each trial that has a clip. One bad clip does not stop the others."""
    outcome = TruthOutcome()
    filmed = [trial for trial in trials if "video" in trial.found and not _is_empty(trial)]
    if not filmed:
        raise XgaitError(
            f"{folder}: no trial has a video. Record with a 'camera' in the rig; if clips are "
            "still on its card, run 'xgait collect' again to fetch them."
        )
    with SessionWriter(folder) as session:
        maker = _TruthMaker(session, options)
        todo = [trial for trial in filmed if not maker.is_done(trial)]
        outcome.kept = len(filmed) - len(todo)
        pool = ThreadPoolExecutor(options.jobs or min(os.cpu_count() or 1, MAX_THREADS))
        try:
            for each in pool.map(maker.attempt, todo):
                outcome.trials.append(each)
                progress(len(outcome.trials), len(todo))
        finally:
            pool.shutdown(cancel_futures=True)
        outcome.bumps = [
            f"The camera was bumped. {layout.calibration_version_file(version)} is solved from "
            f"{maker.calibrations.versions[version].source}."
            for version in maker.calibrations.added
        ]
        session.back_up()
    return outcome


def _is_empty(trial: Trial) -> bool:
    return bool(trial.id.activity and trial.rig.activity(trial.id.activity).kind == "empty")


class _TruthMaker:
    """Makes and attaches the truth of one trial at a time. Threads may share it."""

    def __init__(self, session: SessionWriter, options: TruthOptions) -> None:
        self.session = session
        self.options = options
        self.method = "silhouette"
        if options.network:
            self.method = f"keypoints from {options.network.file.name}"
        versions = stored_calibrations(session.folder)
        self.calibrations = Calibrations(
            versions, lambda new: session.add_calibration(dump_model(new))
        )
        self.given = None
        """The version of the calibration that the options name, if they name one."""
        if options.calibration:
            same = [n for n, each in versions.items() if each == options.calibration]
            if same:
                self.given = same[0]
            else:
                self.given = session.add_calibration(dump_model(options.calibration))
            versions[self.given] = options.calibration
        if not versions:
            raise XgaitError(
                f"{session.folder} holds no calibration. Run 'xgait calibrate room', and pass its "
                "file with --calibration."
            )

    def is_done(self, trial: Trial) -> bool:
        """Return whether a trial has all that these options ask for, from its whole movie."""
        earlier = self._late(trial, SOURCE)
        if self.options.again or not earlier:
            return False
        parts = len(self._recorded_parts(trial))
        if earlier.settings.get("method") != self.method:
            return False
        if parts > 1 and earlier.settings.get("movie_parts") != parts:
            return False
        if (
            self.options.video
            and not (self.session.folder / overlay_file(trial.id, ".mp4")).exists()
        ):
            return False
        given = self.options.calibration
        return not given or any(
            version == earlier.settings.get("calibration_version") and each.tags == given.tags
            for version, each in self.calibrations.versions.items()
        )

    def attempt(self, trial: Trial) -> TruthResult:
        """Make and attach a trial's truth, or return the problem that prevents it."""
        stage = self.session.stage()
        try:
            stream, outcome = self._write(stage, trial)
        except (XgaitError, OSError) as error:
            self.session.discard(stage)
            return TruthResult(trial.id, problem=str(error))
        take = trial.record.take if trial.record else None
        record = LateRecord(trial=str(trial.id), take=take, source=SOURCE, stream=stream)
        self.session.attach(stage, record)
        return outcome

    def _write(self, stage: Stage, trial: Trial) -> tuple[StreamRecord, TruthResult]:
        """Write a trial's truth into a stage, and return its record and outcome."""
        if problem := trial.damaged.get("video"):
            raise XgaitError(problem)
        name = trial.id
        options = self.options
        movie = self._movie(trial)
        found = extract(movie, trial.rig, self.calibrations, self._expected(trial), options.network)
        trajectory = found.trajectory
        seen = trajectory.seen
        timing = clip_timing(trial)
        if not timing and (recorded := self._late(trial, "video")):
            timing = recorded.timing
        times = timing.start_s + timing.scale * trajectory.times if timing else trajectory.times
        timed = bool(timing and timing.uncertainty_s <= MAX_TIMING_ERROR_S)

        np.save(stage.path(layout.truth_file(name)), trajectory.positions[seen].astype(np.float32))
        if timed:
            np.save(stage.path(layout.truth_times_file(name)), times[seen])
        stage.path(truth_frames_file(name)).write_text(frame_table(trajectory, times))
        path = trial.rig.paths.get(name.path) if name.path else None
        route = path.route() if path else None
        save_picture(stage.path(overlay_file(name, ".jpg")), trajectory_sheet(found, route))
        if options.video:
            save_clip(stage.path(overlay_file(name, ".mp4")), marked_frames(movie, found, route))
        hidden = int(np.count_nonzero(~seen))
        stream = StreamRecord(
            timing=timing,
            settings={
                "method": self.method,
                "calibration_version": found.version,
                "movie_parts": len(movie.parts),
            },
            evidence={"frames": len(seen), "hidden_frames": hidden},
        )
        return stream, TruthResult(name, len(seen), hidden, timed)

    def _recorded_parts(self, trial: Trial) -> dict[Path, int]:
        """Return the parts of a trial's movie in order, each with its recorded size in bytes."""
        first = trial.files["video"]
        records = records_of(self.session.folder, trial.id)
        sizes = {
            self.session.folder / entry.path: entry.size
            for record in records
            for entry in record.files
            if Path(entry.path).parent.name == first.parent.name and is_clip(Path(entry.path))
        }
        # Shorter names come first, so that part 10 follows part 9.
        return {file: sizes[file] for file in sorted(sizes, key=lambda f: (len(f.name), f.name))}

    def _movie(self, trial: Trial) -> Movie:
        """Return a trial's movie, refusing one that lacks any of what was recorded."""
        sizes = self._recorded_parts(trial)
        if not sizes:  # the clip was put there by hand
            return Movie.starting_with(trial.files["video"])
        for part, size in sizes.items():
            if not part.is_file() or part.stat().st_size != size:
                raise XgaitError(f"{part} is missing or cut short. Restore it from a copy.")
        return Movie(tuple(sizes))

    def _expected(self, trial: Trial) -> int:
        """Return the calibration version that was given, or else the one in force at the take."""
        recorded = trial.record.calibration_version if trial.record else None
        version = self.given
        if version is None:
            version = 1 if recorded is None else recorded
        if version not in self.calibrations.versions:
            raise XgaitError(f"{layout.calibration_version_file(version)} is missing. Restore it.")
        return version

    def _late(self, trial: Trial, source: str) -> StreamRecord | None:
        """Return the record of what a source attached to a trial after the take, if anything."""
        records = records_of(self.session.folder, trial.id)
        late = (r.stream for r in records if isinstance(r, LateRecord) and r.source == source)
        return next(late, None)
