"""Ground truth for a simulated collection that has no camera to give it."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from acquire.coordinator.events import Event, TakeJudged
from sessions import layout
from sessions.records import LateRecord
from sessions.storage.writer import SessionWriter
from sim.live.bench import COORDINATOR, Announcement, Bench
from sim.rendering import FRAME_RATE
from sim.world import World


@contextmanager
def attaching_true_tracks(
    session: SessionWriter, folder: Path
) -> Iterator[Callable[[Event], None]]:
    """Yield a listener that attaches the walker's true track to each take that was cued.

    Failed takes get one too, since the operator may accept them.
    """
    bench = Bench(folder, COORDINATOR)
    world = World(bench.setup.rig, bench.setup.seed)
    jobs: list[Future[None]] = []

    def attach(scene: Announcement, duration_s: float) -> None:
        played = world.scene(scene.as_cue(at=0, since=None))
        if not played.occupied:
            return
        stage = session.stage("late-")
        times = np.arange(0, duration_s, 1 / FRAME_RATE)
        track = played.floor_track(times).astype(np.float32)
        np.save(stage.path(layout.truth_file(scene.trial)), track)
        np.save(stage.path(layout.truth_times_file(scene.trial)), times)
        session.attach(stage, LateRecord(trial=str(scene.trial), take=scene.take, source="truth"))

    def listen(event: Event) -> None:
        if not isinstance(event, TakeJudged) or event.outcome not in ("accepted", "failed"):
            return
        record = event.trial.record
        scene = bench.scene()
        # A take that is not the announced one is left over from an earlier run.
        if record and record.duration_s and scene and scene.take == event.take:
            jobs[:] = [job for job in jobs if not job.done() or job.exception()]
            jobs.append(pool.submit(attach, scene, record.duration_s))

    with ThreadPoolExecutor(1) as pool:
        yield listen
    for job in jobs:
        job.result()
    session.back_up()
