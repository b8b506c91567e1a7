"""The room that all simulated devices share: a pure function of rig, seed and cues."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from rigs import Rig, in_space
from sim.hardware.clock import DeviceClock
from sim.physics.channel import Channel, FixedPaths, fixed_paths
from sim.physics.echoes import Legs, Scatterers, legs
from sim.physics.ports import LinkPhysics, link_physics
from sim.physics.propagation import Sources
from sim.physics.surroundings import RoomSurfaces, places
from sim.scene import Cue, Scene
from sim.seeds import generator

__all__ = ["Cue", "World"]

KEPT_CUES = 8
CHANGE_S = 0.25
"""One take's room fades into the next over this long, so that no stream clicks."""
MAX_PPM = 60.0


@dataclass(frozen=True)
class _Turn:
    """A scene's place in true time."""

    since: float
    at: float
    scene: Scene | None


class World:
    """Any process that builds one from the same rig and seed, and cues it alike, sees the same."""

    def __init__(self, rig: Rig, seed: int = 0) -> None:
        self.rig, self.seed = rig, seed
        self._turns: tuple[_Turn, ...] = (_Turn(-np.inf, 0.0, None),)
        nodes = 4 * len(rig.links()) + 32
        self.physics = lru_cache(None)(self._physics)
        self._scenes = lru_cache(4)(lambda cue: Scene(rig, seed, Cue.model_validate_json(cue)))
        self._rooms = lru_cache(8)(partial(RoomSurfaces, rig))
        self._bodies = lru_cache(4)(lambda scene: Scatterers(scene, seed))
        self._sources = lru_cache(nodes)(self._build_sources)
        self._paths = lru_cache(nodes)(self._build_paths)
        self._channels = lru_cache(nodes)(self._build_channel)
        self._legs = lru_cache(96)(self._build_legs)

    def scene(self, cue: Cue) -> Scene:
        return self._scenes(cue.model_dump_json(exclude={"at", "since"}))

    def cue(self, cue: Cue) -> None:
        """Hand the room to a take, from `cue.since` on. Safe while another thread renders."""
        since = cue.at - 1.0 if cue.since is None else cue.since
        earlier = [turn for turn in self._turns if turn.since < since][-KEPT_CUES:]
        self._turns = (*earlier, _Turn(since, cue.at, self.scene(cue)))

    def clock(self, device: str) -> DeviceClock:
        """The crystal of a device that is not handed one."""
        rng = generator(self.seed, "clock", device)
        return DeviceClock(rng.uniform(0, 4000), rng.uniform(-MAX_PPM, MAX_PPM))

    def response(self, link: str, times: np.ndarray, streams: int = 1) -> np.ndarray:
        """The ideal channel at ascending true times.

        :returns: complex64 (time, rx antenna, tx antenna, frequency); 1 is a metre of free space.
        """
        turns = self._turns
        start, stop = times[[0, -1]] if len(times) else (np.inf, np.inf)
        settled = [i for i, turn in enumerate(turns) if turn.since + CHANGE_S <= start] or [0]
        first, *later = turns[settled[-1] :]
        result = self._channels(link, streams, first.scene).response(times - first.at)
        for turn in later:
            if turn.since < stop:
                share = np.sin(np.pi / 2 * ((times - turn.since) / CHANGE_S).clip(0, 1)) ** 2
                following = self._channels(link, streams, turn.scene).response(times - turn.at)
                result += share.astype(np.float32)[:, None, None, None] * (following - result)
        return result

    def _physics(self, link: str, streams: int = 1) -> LinkPhysics:
        return link_physics(self.rig, link, streams)

    def _build_sources(self, link: str, streams: int, sends: bool, layout: str | None) -> Sources:
        physics = self.physics(link, streams)
        port = physics.transmitter if sends else physics.receiver
        rng = generator(self.seed, "sources", self.rig.name, layout, port.position)
        probes = in_space(places(self.rig)[:200])
        return Sources(port, self._rooms(layout), physics.medium, probes, rng)

    def _ends(self, link: str, streams: int, layout: str | None) -> tuple[Sources, Sources]:
        sender = self._sources(self.physics(link, streams).sender, streams, True, layout)
        return sender, self._sources(link, streams, False, layout)

    def _build_paths(self, link: str, streams: int, layout: str | None) -> FixedPaths:
        rng = generator(self.seed, "tail", self.rig.name, link)
        offsets = self.physics(link, streams).offsets_hz
        return fixed_paths(*self._ends(link, streams, layout), offsets, rng)

    def _build_legs(self, sources: Sources, scene: Scene, second: int) -> Legs:
        return legs(sources, self._bodies(scene), second)

    def _build_channel(self, link: str, streams: int, scene: Scene | None) -> Channel:
        layout = scene.labels.get("layout") if scene else None
        physics = self.physics(link, streams)
        key = (self.seed, "drift", self.rig.name, link, layout)
        drift = [(0.8, generator(*key)), (0.3, generator(*key, "furniture"))]
        if scene:
            trial = scene.trial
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
            self._bodies(scene) if scene and scene.occupied else None,
            (partial(self._legs, sender, scene), partial(self._legs, receiver, scene)),
        )
