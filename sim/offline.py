"""A whole session rendered straight to disk, faster than real time."""

import multiprocessing
import os
import shutil
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rigs import Rig, XgaitError
from sessions import staging
from sessions.plan import Plan, PlannedTrial, schedule
from sessions.reading import open_session
from sessions.records import TrialRecord
from sessions.staging import Stage
from sessions.writer import SessionWriter
from sim.rendering import Take
from sim.world import World

TAG = "offline-"
"""Marks the stages that can be thrown away after an interruption, as they can be made again."""
TRIALS_PER_WORKER = 3
"""Starting a worker costs about as much as rendering this many."""


@dataclass(frozen=True)
class Outcome:
    rendered: int
    already_there: int
    simulated_s: float


def simulate_session(
    rig: Rig,
    plan: Plan,
    out: Path,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    clocks: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """Render the trials of a plan that `out` lacks. The files do not depend on `jobs`.

    :param seed: default 0, or the one that the session began with.
    :param clocks: False leaves out stream timings and frame times, as in the published data set.
    """
    if not rig.links():
        raise XgaitError(f"Rig '{rig.name}' has no links. Add a 'wifi', 'acoustic' or 'fr3' key.")
    schedule(plan, rig)  # refuses a plan that does not fit the rig before a folder is made
    with SessionWriter.start(out, rig, plan, simulated=True, seed=seed or 0) as session:
        if seed not in (None, began_with := session.info.seed or 0):
            raise XgaitError(
                f"{out} was simulated with seed {began_with}, and seed {seed} would make its users "
                f"other people. Use --seed {began_with}, or choose another folder."
            )
        recorded = {trial.id: trial.record.labels for trial in open_session(out) if trial.record}
        todo = [trial for trial in schedule(plan, rig, recorded) if trial.id not in recorded]
        setup = _Setup(rig.model_dump_json(), began_with, clocks)
        workers = min(jobs or os.cpu_count() or 1, len(todo) // TRIALS_PER_WORKER)
        seconds = 0.0
        progress(0, len(todo))
        try:
            for done, (stage, record) in enumerate(_rendered(setup, todo, session, workers), 1):
                seconds += session.accept(stage, record).duration_s
                progress(done, len(todo))
                _check_space(out, sum(file.size for file in record.files))
        finally:
            for stage in session.stages():
                if TAG in stage.take:
                    session.discard(stage)
    return Outcome(len(todo), plan.size - len(todo), seconds)


@dataclass(frozen=True)
class _Setup:
    rig_json: str
    seed: int
    clocks: bool


def _rendered(
    setup: _Setup, todo: list[PlannedTrial], session: SessionWriter, workers: int
) -> Iterator[tuple[Stage, TrialRecord]]:
    if workers <= 1:
        yield from (_render(setup, trial, session.stage(TAG)) for trial in todo)
        return
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, _serve_parent) as pool:
        running: deque[Future[tuple[Stage, TrialRecord]]] = deque()
        for trial in todo:
            running.append(pool.submit(_render, setup, trial, session.stage(TAG)))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _serve_parent() -> None:
    """Leave Ctrl+C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=lambda: (parent.join(), os._exit(1)), daemon=True).start()


@lru_cache(1)
def _world(rig_json: str, seed: int) -> World:
    # Freeing one large block teaches glibc to keep its heap, which spares a fifth of the time.
    np.empty(30 << 20, np.uint8)
    return World(Rig.model_validate_json(rig_json), seed)


def _render(setup: _Setup, planned: PlannedTrial, stage: Stage) -> tuple[Stage, TrialRecord]:
    with threadpool_limits(1):
        take = Take(_world(setup.rig_json, setup.seed), planned)
        streams = take.write(stage, clocks=setup.clocks)
    return stage, TrialRecord(
        trial=str(planned.id),
        labels=dict(planned.labels),
        started=staging.now(),
        duration_s=take.scene.duration_s,
        streams=streams,
        files=stage.entries(),
    )


def _check_space(out: Path, trial_bytes: int) -> None:
    if (free := shutil.disk_usage(out).free) < 20 * trial_bytes:
        raise XgaitError(
            f"Only {free / 1e6:.0f} MB is left under {out}. Make room, then run the same command "
            "to carry on."
        )
