"""One trial's files, as the devices would have left them."""

from pathlib import Path

import numpy as np

from sessions import layout
from sessions.plan import PlannedTrial
from sessions.records import StreamRecord, Timing
from sessions.storage.staging import Stage
from sim.renderers.acoustic import AcousticRenderer
from sim.renderers.base import Renderer, TakeSetting
from sim.renderers.fr3 import Fr3Renderer
from sim.renderers.wifi import WifiRenderer
from sim.seeds import generator
from sim.world import Cue, World
from xgait_proc.links import modality_name

RENDERERS: dict[str, type[Renderer]] = {
    "wifi": WifiRenderer,
    "acoustic": AcousticRenderer,
    "fr3": Fr3Renderer,
}
FRAME_RATE = 30_000 / 1001
CLOCK_ERROR_S = 0.00015
"""The spread that a record's timing is given, which is about what measuring the clocks leaves."""


class RenderedTake:
    """A planned trial played out in a world. Each device starts and stops at its own moment."""

    def __init__(self, world: World, planned: PlannedTrial, motion: Path | None = None) -> None:
        self.world = world
        self.trial = planned.id
        key = (world.seed, "take", world.rig.name, planned.id)
        self.at = generator(*key).uniform(100, 4000)
        cue = Cue(
            trial=str(planned.id),
            at=self.at,
            since=0,
            labels=dict(planned.labels),
            duration_s=planned.duration_s,
            stance=planned.stance,
            motion=motion,
        )
        world.cue(cue)
        self.scene = world.scene(cue)
        self._setting = TakeSetting(world, planned.id, key, self.at, self.scene.duration_s)

    def true_timing(self, link: str) -> Timing:
        """Return where a link's file really lies on the trial's timeline."""
        start = self._renderer(link).start() - self.at
        return Timing(start_s=start, scale=1 / self.world.clock(link).rate, uncertainty_s=0)

    def write(self, stage: Stage, *, clocks: bool) -> dict[str, StreamRecord]:
        """Write every link's file and the truth, and return each device's part of the record."""
        streams = {}
        for link in self.world.rig.links():
            renderer = self._renderer(link.name)
            file = stage.path(layout.device_file(self.trial, link.name, renderer.suffix))
            start = renderer.write(file) - self.at
            error = self._setting.random(link.name, "clock").normal(0, CLOCK_ERROR_S)
            scale = 1 / self.world.clock(link.name).rate
            timing = Timing(start_s=start + error, scale=scale, uncertainty_s=3 * CLOCK_ERROR_S)
            streams[link.name] = StreamRecord(timing=timing if clocks else None)
        if self.scene.occupied:
            film = self._setting.window("video")
            times = np.arange(film.start, film.stop, 1 / FRAME_RATE) - self.at
            track = self.scene.floor_track(times).astype(np.float32)
            np.save(stage.path(layout.truth_file(self.trial)), track)
            if clocks:
                np.save(stage.path(layout.truth_times_file(self.trial)), times)
        return streams

    def _renderer(self, link: str) -> Renderer:
        return RENDERERS[modality_name(link)](self._setting, link)
