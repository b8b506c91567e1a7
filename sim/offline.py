"""A whole session rendered straight to disk, faster than real time."""

import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from rigs import Rig, XgaitError
from sessions.people.consent import without_withdrawn
from sessions.plan import Plan, PlannedTrial, schedule
from sessions.records import TrialRecord
from sessions.session import open_session
from sessions.storage import staging
from sessions.storage.staging import Stage
from sessions.storage.writer import SessionWriter
from sim.rendering import RenderedTake
from sim.second_person import second_person_kind
from sim.walker.mocap.assignment import MOTION_LABEL, assign_walks, check_same_motion
from sim.world import World
from xgait_proc.batch.parallel import map_items

TAG = "offline-"
"""Marks the stages that can be thrown away after an interruption, as they can be made again."""

_Work = tuple[PlannedTrial, Stage, Path | None]


@dataclass(frozen=True)
class SimulationOutcome:
    rendered: int
    already_there: int
    simulated_s: float
    without_walk: int = 0
    """How many trials were left out because the recorded walks ran out."""


def simulate_session(
    rig: Rig,
    plan: Plan,
    out: Path,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    clocks: bool = True,
    motion: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> SimulationOutcome:
    """Render the trials of a plan that `out` lacks. The files do not depend on `jobs`.

    :param seed: default 0, or the one that the session began with.
    :param clocks: False leaves out stream timings and frame times, as in the published data set.
    :param motion: a folder of motion capture, with a subfolder of walks for each user.
    """
    if not rig.links():
        raise XgaitError(f"Rig '{rig.name}' has no links. Add a 'wifi', 'acoustic' or 'fr3' key.")
    second_person_kind(plan.labels)
    schedule(plan, rig)  # refuses a plan that does not fit the rig before a folder is made
    plan = without_withdrawn(plan, out)
    walks = assign_walks(motion, plan) if motion else {}
    with SessionWriter.start(out, rig, plan, simulated=True, seed=seed) as session:
        recorded = {trial.id: trial.record.labels for trial in open_session(out) if trial.record}
        check_same_motion(recorded, motion, out)
        missing = [trial for trial in schedule(plan, rig, recorded) if trial.id not in recorded]
        todo = missing
        if motion:
            used = {labels.get(MOTION_LABEL) for labels in recorded.values()}
            unused = {trial for trial, file in walks.items() if _motion_name(file) not in used}
            todo = [trial for trial in missing if trial.id in unused]
        base = session.stage(TAG)
        stages = (Stage(Path(f"{base.folder}-{n}"), f"{base.take}-{n}") for n in range(len(todo)))
        work = [
            (trial, stage, walks.get(trial.id)) for trial, stage in zip(todo, stages, strict=True)
        ]
        render = partial(_render, rig.model_dump_json(), session.info.seed or 0, clocks)
        seconds = 0.0
        progress(0, len(todo))
        try:
            with closing(map_items(render, work, on_crash=_crashed, jobs=jobs)) as records:  # type: ignore[type-var]
                for done, (index, record) in enumerate(records, 1):
                    seconds += session.accept(work[index][1], record).duration_s
                    progress(done, len(todo))
                    _check_space(out, sum(file.size for file in record.files))
        finally:
            for stage in session.stages():
                if TAG in stage.take:
                    session.discard(stage)
    return SimulationOutcome(len(todo), plan.size - len(missing), seconds, len(missing) - len(todo))


def _motion_name(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"


@lru_cache(1)
def _world(rig_json: str, seed: int) -> World:
    # Freeing one large block teaches glibc to keep its heap, which spares a fifth of the time.
    np.empty(30 << 20, np.uint8)
    return World(Rig.model_validate_json(rig_json), seed)


def _render(rig_json: str, seed: int, clocks: bool, work: _Work) -> TrialRecord:
    planned, stage, motion = work
    take = RenderedTake(_world(rig_json, seed), planned, motion)
    labels = dict(planned.labels)
    if motion:
        labels[MOTION_LABEL] = _motion_name(motion)
    streams = take.write(stage, clocks=clocks)
    return TrialRecord(
        trial=str(planned.id),
        labels=labels,
        started=staging.now(),
        duration_s=take.scene.duration_s,
        streams=streams,
        files=stage.entries(),
    )


def _crashed(work: _Work) -> NoReturn:
    raise XgaitError(
        f"The process that rendered {work[0].id} was killed, perhaps for lack of memory. "
        "Run the same command with --jobs 1 to carry on."
    )


def _check_space(out: Path, trial_bytes: int) -> None:
    if (free := shutil.disk_usage(out).free) < 20 * trial_bytes:
        raise XgaitError(
            f"Only {free / 1e6:.0f} MB is left under {out}. Make room, then run the same command "
            "to carry on."
        )
