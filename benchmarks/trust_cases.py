"""Real walks, spoilt in the ways that recordings and rigs go wrong. See trust.py."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import encode_csi
from sessions.session import Trial

STILL_S = 0.4
"""How much of a recording's beginning is taken as standing."""


@dataclass(frozen=True)
class Packets:
    times: np.ndarray
    csi: np.ndarray
    """(packet, subcarrier, antenna)."""

    @classmethod
    def read(cls, file: Path) -> "Packets":
        log = read_csi(file)
        return cls(log.times, np.nan_to_num(log.csi()[..., 0]))

    def only(self, chosen: np.ndarray) -> "Packets":
        return Packets(self.times[chosen], self.csi[chosen])

    def between(self, start: float, end: float) -> "Packets":
        return self.only((self.times >= start) & (self.times < end))

    def then(self, later: "Packets") -> "Packets":
        step = np.median(np.diff(later.times))
        times = later.times - later.times[0] + self.times[-1] + step
        return Packets(np.r_[self.times, times], np.concatenate([self.csi, later.csi]))

    def standing(self, seconds: float) -> "Packets":
        """Its first moments, played forwards and backwards in turn."""
        still = self.between(0, STILL_S)
        step, count = np.median(np.diff(still.times)), len(still.times)
        turns = np.arange(round(seconds / step)) % (2 * count)
        return Packets(
            np.arange(len(turns)) * step, still.csi[np.minimum(turns, 2 * count - 1 - turns)]
        )

    def carrier(self) -> np.ndarray:
        """Each packet's gain and phase, from its projection on the static channel."""
        covariance = np.einsum("psa,psb->sab", self.csi[::10], self.csi[::10].conj())
        static = np.linalg.eigh(covariance)[1][..., -1]
        return np.einsum("psa,sa->ps", self.csi, static.conj())[..., None] + 1e-3

    def with_echoes_of(self, other: "Packets", delay: float) -> "Packets":
        """Add whatever moves in another recording of the same link, from `delay` seconds on."""
        ratios = other.csi / other.carrier()
        moving = ratios - ratios.mean(0)
        nearest = np.searchsorted(other.times - other.times[0], self.times - delay)
        echoes = moving[nearest.clip(0, len(moving) - 1)] * self.carrier()
        return Packets(self.times, self.csi + echoes)

    def write(self, file: Path) -> None:
        scale = min(1, 127 / np.abs(self.csi[::5]).max())
        file.write_bytes(encode_csi(scale * self.csi[..., None], self.times * 1e6))


@dataclass(frozen=True)
class Walk:
    """One trial on its way to being spoilt."""

    trial: Trial
    other: Trial
    """A walk along another path in the same room."""
    gesture: list[Path]
    """One real hand gesture, as six receivers saw it."""
    rng: np.random.Generator

    def edited(self, edit: Callable[[Packets, Packets], Packets]) -> dict[str, Packets]:
        return {
            link: edit(Packets.read(file), Packets.read(self.other.files[link]))
            for link, file in self.trial.files.items()
        }

    @property
    def duration(self) -> float:
        return read_csi(self.trial.files["wifi/r1"]).duration_s

    def two_links(self) -> list[str]:
        return self.rng.choice(sorted(self.trial.files), 2, replace=False).tolist()


def swapped(walk: Walk) -> dict:
    first, second = walk.two_links()
    files = walk.trial.files
    return files | {first: files[second], second: files[first]}


def duplicated(walk: Walk) -> dict:
    first, second = walk.two_links()
    return walk.trial.files | {second: walk.trial.files[first]}


def starts_late(walk: Walk) -> dict:
    start = walk.rng.uniform(0.2, 0.5) * walk.duration
    return walk.edited(lambda own, _: own.between(start, np.inf))


def ends_early(walk: Walk) -> dict:
    end = walk.rng.uniform(0.35, 0.7) * walk.duration
    return walk.edited(lambda own, _: own.between(0, end))


def gap(walk: Walk) -> dict:
    start, length = walk.rng.uniform(0.2, 0.35) * walk.duration, walk.rng.uniform(2, 3)
    return walk.edited(lambda own, _: own.only((own.times < start) | (own.times > start + length)))


def second_walker(walk: Walk) -> dict:
    delay = walk.rng.uniform(-1.5, 1.5)
    return walk.edited(lambda own, other: own.with_echoes_of(other, delay))


def passer_by(walk: Walk) -> dict:
    start, length, pause = walk.rng.uniform([1, 2, 0.5], [2, 4, 3])
    return walk.edited(
        lambda own, other: other.between(start, start + length).then(own.standing(pause)).then(own)
    )


def standing_first(walk: Walk) -> dict:
    return walk.edited(lambda own, _: own.standing(60).then(own))


def gesture(walk: Walk) -> dict:
    """The gesture in place of the walk, thinned to the rig's packet rate."""
    every = 1000 / walk.trial.rig.wifi.packet_rate
    logs = [Packets.read(file) for file in walk.rng.permutation(walk.gesture)]
    return {
        link: log.only(np.arange(0, len(log.times) - 1, every).astype(int))
        for link, log in zip(walk.trial.files, logs, strict=False)
    }


def _nodes(rig: dict) -> list[dict]:
    return [rig["wifi"]["transmitter"], *rig["wifi"]["receivers"].values()]


def x_and_y_swapped(rig: dict) -> None:
    for node in _nodes(rig):
        node["position"] = node["position"][::-1]


def wrong_band(rig: dict) -> None:
    rig["wifi"]["channel"] = 6


def nodes_in_centimetres(rig: dict) -> None:
    for node in _nodes(rig):
        node["position"] = [100 * value for value in node["position"]]


def all_in_centimetres(rig: dict) -> None:
    nodes_in_centimetres(rig)
    for path in rig["paths"].values():
        path["points"] = (100 * np.array(path["points"])).tolist()


@dataclass(frozen=True)
class Case:
    files: Callable[[Walk], dict] = lambda walk: walk.trial.files
    rig: Callable[[dict], None] = lambda rig: None
    renumber: int = 0


CASES = {
    "clean": Case(),
    "receivers swapped": Case(swapped),
    "receiver duplicated": Case(duplicated),
    "x and y swapped": Case(rig=x_and_y_swapped),
    "wrong band": Case(rig=wrong_band),
    "nodes in centimetres": Case(rig=nodes_in_centimetres),
    "all in centimetres": Case(rig=all_in_centimetres),
    "starts late": Case(starts_late),
    "ends early": Case(ends_early),
    "gap of 2-3 s": Case(gap),
    "second walker": Case(second_walker),
    "passer-by first": Case(passer_by),
    "a minute of standing first": Case(standing_first),
    "hand gesture": Case(gesture),
    "walked the other way": Case(renumber=101),
}


def write_case(
    case: Case, source: Path, trials: list[Trial], gestures: list[Path], folder: Path, seed: int
) -> None:
    """Write the spoilt trials as a session without truth."""
    folder.mkdir(parents=True)
    rig = yaml.safe_load((source / "rig.yaml").read_text())
    case.rig(rig)
    rng = np.random.default_rng(seed)
    for trial in trials:
        others = [other for other in trials if other.id.path != trial.id.path]
        walk = Walk(trial, others[rng.integers(len(others))], gestures, rng)
        name = replace(trial.id, repetition=trial.id.repetition + case.renumber)
        for link, content in case.files(walk).items():
            file = folder / f"{name}-{link.partition('/')[2]}.dat"
            if isinstance(content, Packets):
                content.write(file)
            else:
                file.symlink_to(content.resolve())
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
