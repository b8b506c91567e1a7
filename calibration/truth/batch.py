"""Ground truth for every filmed trial of a session."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from calibration.pictures import save_clip, save_picture
from calibration.truth.clips import Calibrations, extract
from calibration.truth.keypoints import PoseNetwork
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
MAX_TIMING_ERROR_S = 0.05
"""Past this, scoring by time would mostly measure the clock, so only the shape is offered."""
MAX_THREADS = 8


@dataclass(frozen=True)
class Options:
    calibration: Calibration | None = None
    """Takes the place of the session's own."""
    network: PoseNetwork | None = None
    video: bool = False
    """Whether to write a marked clip as well as the sheet of stills."""
    again: bool = False
    """Whether to redo trials that have their truth."""
    jobs: int | None = None


@dataclass(frozen=True)
class TrialOutcome:
    trial: TrialId
    frames: int = 0
    hidden: int = 0
    timed: bool = False
    problem: str | None = None


@dataclass
class TruthOutcome:
    kept: int = 0
    """Trials that had their truth already."""
    trials: list[TrialOutcome] = field(default_factory=list)
    bumps: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [f"{each.trial}: {each.problem}" for each in self.trials if each.problem]

    def summary(self) -> str:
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
        frames, hidden = sum(e.frames for e in made), sum(e.hidden for e in made)
        lines.append(
            f"Made truth for {len(made)} trials ({frames} frames, {hidden} hidden); "
            f"{self.kept} had it already; {len(self.failures)} failed."
        )
        return "\n".join(lines)


def make_truth(
    folder: Path,
    trials: Iterable[Trial],
    options: Options,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> TruthOutcome:
    """Attach truth to each trial that has a clip. One bad clip does not stop the others."""
    outcome = TruthOutcome()
    filmed = [trial for trial in trials if "video" in trial.files and not _is_empty(trial)]
    if not filmed:
        raise XgaitError(
            f"{folder}: no trial has a video. Record with a 'camera' in the rig; if clips are "
            "still on its card, run 'xgait collect' again to fetch them."
        )
    with SessionWriter(folder) as session:
        maker = _Maker(session, options)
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


class _Maker:
    def __init__(self, session: SessionWriter, options: Options) -> None:
        self.session, self.options = session, options
        self.method = (
            f"keypoints from {options.network.file.name}" if options.network else "silhouette"
        )
        versions = stored_calibrations(session.folder)
        self.calibrations = Calibrations(
            versions, lambda new: session.add_calibration(dump_model(new))
        )
        self.given = None
        if options.calibration:
            same = (n for n, each in versions.items() if each == options.calibration)
            self.given = next(same, None) or session.add_calibration(
                dump_model(options.calibration)
            )
            versions[self.given] = options.calibration
        if not versions:
            raise XgaitError(
                f"{session.folder} holds no calibration. Run 'xgait calibrate room', and pass its "
                "file with --calibration."
            )

    def is_done(self, trial: Trial) -> bool:
        """Whether it has truth by this method and, if one was given, from that calibration."""
        if self.options.again or not (earlier := self._late(trial, SOURCE)):
            return False
        made_with = [
            c
            for n, c in self.calibrations.versions.items()
            if n == earlier.settings.get("calibration_version")
        ]
        given = self.options.calibration
        same_survey = not given or any(each.tags == given.tags for each in made_with)
        return same_survey and earlier.settings.get("method") == self.method

    def attempt(self, trial: Trial) -> TrialOutcome:
        stage = self.session.stage()
        try:
            stream, outcome = self._write(stage, trial)
        except (XgaitError, OSError) as error:
            self.session.discard(stage)
            return TrialOutcome(trial.id, problem=str(error))
        take = trial.record.take if trial.record else None
        record = LateRecord(trial=str(trial.id), take=take, source=SOURCE, stream=stream)
        self.session.attach(stage, record)
        return outcome

    def _write(self, stage: Stage, trial: Trial) -> tuple[StreamRecord, TrialOutcome]:
        clip, name, options = trial.files["video"], trial.id, self.options
        found = extract(clip, trial.rig, self.calibrations, self._expected(trial), options.network)
        trajectory, seen = found.trajectory, found.trajectory.seen
        recorded = self._late(trial, "video")
        timing = clip_timing(trial) or (recorded.timing if recorded else None)
        times = timing.start_s + timing.scale * trajectory.times if timing else trajectory.times
        timed = bool(timing and timing.uncertainty_s <= MAX_TIMING_ERROR_S)

        np.save(stage.path(layout.truth_file(name)), trajectory.positions[seen].astype(np.float32))
        if timed:
            np.save(stage.path(layout.truth_times_file(name)), times[seen])
        stage.path(truth_frames_file(name)).write_text(frame_table(trajectory, times))
        path = trial.rig.paths.get(name.path or 0)
        route = path.route() if path else None
        save_picture(stage.path(overlay_file(name, ".jpg")), trajectory_sheet(found, route))
        if options.video:
            save_clip(stage.path(overlay_file(name, ".mp4")), marked_frames(clip, found, route))
        hidden = int((~seen).sum())
        stream = StreamRecord(
            timing=timing,
            settings={"method": self.method, "calibration_version": found.version},
            evidence={"frames": len(seen), "hidden_frames": hidden},
        )
        return stream, TrialOutcome(name, len(seen), hidden, timed)

    def _expected(self, trial: Trial) -> int:
        recorded = trial.record.calibration_version if trial.record else None
        if (version := self.given or recorded or 1) not in self.calibrations.versions:
            raise XgaitError(f"{layout.calibration_version_file(version)} is missing. Restore it.")
        return version

    def _late(self, trial: Trial, source: str) -> StreamRecord | None:
        records = records_of(self.session.folder, trial.id)
        late = (r.stream for r in records if isinstance(r, LateRecord) and r.source == source)
        return next(late, None)
