"""A simulated host's copy of the world, kept in step with the bench's announcements."""

import threading

from sim.live.bench import Announcement, Bench
from sim.world import Cue, World

UNTIL_THE_CUE_S = 3600.0


class HostWorld:
    """Call `follow` before rendering each block from `world`."""

    def __init__(self, bench: Bench) -> None:
        self.world = World(bench.setup.rig, seed=bench.setup.seed)
        self.cue: Cue | None = None
        self._bench = bench
        self._scene: Announcement | None = None
        self._lock = threading.Lock()

    def follow(self, rendered_until: float | None = None) -> None:
        """Take up a new scene. It fades in from now, or from where rendering has got to."""
        with self._lock:
            scene = self._bench.scene()
            if scene is None or scene == self._scene:
                return
            now = self._bench.setup.true_clock.now()
            since = now if rendered_until is None else rendered_until
            self._scene = scene
            self.cue = scene.as_cue(
                at=now + UNTIL_THE_CUE_S if scene.cue is None else scene.cue,
                since=since,
            )
            if scene.has_left:
                self.world.empty(since)
            else:
                self.world.cue(self.cue)
