"""The room that all simulated devices share: a pure function of rig, seed and cues."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from rigs import Rig, in_space
from sim.hardware.clock import DeviceClock
from sim.physics.channel import Channel, FixedPaths, fixed_paths
from sim.physics.echoes import Scatterers, legs
from sim.physics.modalities import LinkPhysics, link_physics
from sim.physics.propagation import NodeSources
from sim.physics.surroundings import RoomSurfaces, visited_points
from sim.scene import Cue, Scene
from sim.seeds import generator

__all__ = ["Cue", "World"]

KEPT_CUES = 8
CHANGE_S = 0.25
"""One take's room fades into the next over this long, so that no stream clicks."""
MAX_PPM = 60.0
"""The largest error of a device's crystal (chosen)."""
ROOM_TAIL = 0.8
FURNITURE_TAIL = 0.3
"""The sizes of the two layers of late paths that all takes in one layout share (chosen)."""


@dataclass(frozen=True)
class _CuedScene:
    """A scene's place in true time."""

    since: float
    at: float
    scene: Scene | None


class World:
    """The simulated room. Processes that give it one rig, seed and cues all get one signal."""

    def __init__(self, rig: Rig, seed: int = 0) -> None:
        self.rig = rig
        self.seed = seed
        self._timeline: tuple[_CuedScene, ...] = (_CuedScene(-np.inf, 0.0, None),)
        nodes = 4 * len(rig.links()) + 32
        self.physics = lru_cache(None)(self._physics)
        self._scenes = lru_cache(4)(lambda cue: Scene(rig, seed, Cue.model_validate_json(cue)))
        self._rooms = lru_cache(8)(partial(RoomSurfaces, rig))
        self._bodies = lru_cache(8)(lambda person: Scatterers(person, seed))
        self._sources = lru_cache(nodes)(self._build_sources)
        self._paths = lru_cache(nodes)(self._build_paths)
        self._channels = lru_cache(nodes)(self._build_channel)
        self._legs = lru_cache(96)(legs)

    def scene(self, cue: Cue) -> Scene:
        """Return the person's motion in the take that a cue begins."""
        return self._scenes(cue.model_dump_json(exclude={"at", "since"}))

    def cue(self, cue: Cue) -> None:
        """Switch to a take from `cue.since` on. This is safe while another thread renders."""
        since = cue.at - 1.0 if cue.since is None else cue.since
        self._switch(_CuedScene(since, cue.at, self.scene(cue)))

    def empty(self, since: float) -> None:
        """Switch back to the room as it was before any take, with nobody in it."""
        self._switch(_CuedScene(since, 0.0, None))

    def clock(self, device: str) -> DeviceClock:
        """Return the clock of a device that is not given one."""
        rng = generator(self.seed, "clock", device)
        return DeviceClock(rng.uniform(0, 4000), rng.uniform(-MAX_PPM, MAX_PPM))

    def response(self, link: str, times: np.ndarray, streams: int = 1) -> np.ndarray:
        """Return the ideal channel at ascending true times.

        :returns: complex64 (time, rx antenna, tx antenna, frequency); 1 is a metre of free space.
        """
        timeline = self._timeline
        start, stop = times[[0, -1]] if len(times) else (np.inf, np.inf)
        # Begin with the last scene that had fully faded in by the start, and fade in the rest.
        settled = [i for i, cued in enumerate(timeline) if cued.since + CHANGE_S <= start]
        first, *later = timeline[max(settled, default=0) :]
        result = self._channels(link, streams, first.scene).response(times - first.at)
        for cued in later:
            if cued.since < stop:
                share = np.sin(np.pi / 2 * ((times - cued.since) / CHANGE_S).clip(0, 1)) ** 2
                following = self._channels(link, streams, cued.scene).response(times - cued.at)
                result += share.astype(np.float32)[:, None, None, None] * (following - result)
        return result

    def _switch(self, following: _CuedScene) -> None:
        earlier = [cued for cued in self._timeline if cued.since < following.since][-KEPT_CUES:]
        self._timeline = (*earlier, following)

    def _physics(self, link: str, streams: int = 1) -> LinkPhysics:
        return link_physics(self.rig, link, streams)

    def _build_sources(
        self, link: str, streams: int, sends: bool, layout: str | None
    ) -> NodeSources:
        physics = self.physics(link, streams)
        transducer = physics.transmitter if sends else physics.receiver
        rng = generator(self.seed, "sources", self.rig.name, layout, transducer.position)
        probes = in_space(visited_points(self.rig)[:200])
        return NodeSources(transducer, self._rooms(layout), physics.medium, probes, rng)

    def _ends(self, link: str, streams: int, layout: str | None) -> tuple[NodeSources, NodeSources]:
        """Return the sources of a link's transmitter and of its receiver."""
        sender = self._sources(self.physics(link, streams).sender, streams, True, layout)
        return sender, self._sources(link, streams, False, layout)

    def _build_paths(self, link: str, streams: int, layout: str | None) -> FixedPaths:
        rng = generator(self.seed, "tail", self.rig.name, link)
        offsets = self.physics(link, streams).offsets_hz
        return fixed_paths(*self._ends(link, streams, layout), offsets, rng)

    def _build_channel(self, link: str, streams: int, scene: Scene | None) -> Channel:
        """Return a link's channel during a scene, or in the empty room."""
        layout = scene.labels.get("layout") if scene else None
        physics = self.physics(link, streams)
        key = (self.seed, "drift", self.rig.name, link, layout)
        drift = [(ROOM_TAIL, generator(*key)), (FURNITURE_TAIL, generator(*key, "furniture"))]
        if scene:
            trial = scene.trial
            # Each layer is shared by the takes that agree up to its depth in this list.
            spans = [trial.day, trial.user, trial.repetition, scene.take]
            drift += [
                (size, generator(*key, *spans[: depth + 1]))
                for depth, size in enumerate(physics.drift)
            ]
        sender, receiver = self._ends(link, streams, layout)
        return Channel(
            self._paths(link, streams, layout),
            drift,
            physics,
            [self._bodies(person) for person in scene.people] if scene else [],
            (partial(self._legs, sender), partial(self._legs, receiver)),
        )
