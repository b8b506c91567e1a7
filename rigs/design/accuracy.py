"""How well a layout can measure a walker's velocity.

Each link measures one component of the velocity, with a noise that grows as the echo fades. The
expected error is the root of the trace of the weighted least-squares covariance.
"""

from dataclasses import dataclass

import numpy as np

from rigs.design.obstacles import hidden, obstacles_of
from rigs.geometry.links import in_space
from rigs.geometry.polyline import evenly
from rigs.geometry.spots import walking_middle
from rigs.rig import Rig

LINK_NOISE = 0.1
"""Metres per second of path length. Swinging limbs leave this much however strong the echo."""
UNKNOWN_SPEED = 1.0
"""The error along a direction that no link measures."""
PATH_STEP_M = 0.2


@dataclass(frozen=True)
class Wave:
    reach_m2: float
    """The product of the two distances at which noise from the room equals `LINK_NOISE`."""
    through: float
    """The share of amplitude that gets past a wall or a piece of furniture."""
    beam: float = 0.0
    """The transmitter's pattern is ((1 + cos angle) / 2) to this power."""


WAVES = {"wifi": Wave(10.0, 0.4), "acoustic": Wave(20.0, 0.1, beam=12.0), "fr3": Wave(10.0, 0.2)}


@dataclass(frozen=True, eq=False)
class LinkLegs:
    """From nodes to points: half of each echo's way."""

    directions: np.ndarray
    """(..., point, xy): the floor's part of the unit vector."""
    losses: np.ndarray
    """(..., point): the distance, stretched by whatever else weakens the wave."""

    def __getitem__(self, index: int) -> "LinkLegs":
        return LinkLegs(self.directions[index], self.losses[index])


def legs_to(
    rig: Rig, modality: str, nodes: np.ndarray, points: np.ndarray, *, transmitting: bool
) -> LinkLegs:
    """:param nodes: (node, xyz). :param points: (point, xy)."""
    wave, starts, ends = WAVES[modality], nodes[:, None], in_space(points)
    distances = np.maximum(np.linalg.norm(ends - starts, axis=-1), 1e-6)
    directions = (ends - starts)[..., :2] / distances[..., None]
    gains = np.where(hidden(obstacles_of(rig.room), starts, ends), wave.through, 1)
    if transmitting and wave.beam and rig.acoustic:
        aims = (rig.acoustic.transmitter.facing or walking_middle(rig)) - starts[..., :2]
        aims /= np.maximum(np.linalg.norm(aims, axis=-1, keepdims=True), 1e-6)
        gains = gains * np.maximum(((1 + (directions * aims).sum(-1)) / 2) ** wave.beam, 0.1)
    return LinkLegs(directions, distances / gains)


def information(modality: str, out: LinkLegs, back: LinkLegs) -> np.ndarray:
    """What links tell about the velocity: the inverse covariance as (..., point, [xx, xy, yy])."""
    x, y = np.moveaxis(out.directions + back.directions, -1, 0)
    variance = LINK_NOISE**2 * (1 + (out.losses * back.losses / WAVES[modality].reach_m2) ** 2)
    return np.stack([x * x, x * y, y * y], -1) / variance[..., None]


def error_from(known: np.ndarray) -> np.ndarray:
    """Metres per second, from `information` summed over links."""
    xx, xy, yy = np.moveaxis(known + np.array([1, 0, 1]) / UNKNOWN_SPEED**2, -1, 0)
    return np.sqrt((xx + yy) / (xx * yy - xy * xy))


def velocity_errors(rig: Rig, points: np.ndarray) -> dict[str, np.ndarray]:
    """The expected error at points (point, xy), by modality, and `fused` if there are several."""
    known: dict[str, np.ndarray] = {}
    for link in rig.links():
        out = legs_to(rig, link.modality, link.ends[:1], points, transmitting=True)
        back = legs_to(rig, link.modality, link.ends[1:], points, transmitting=False)
        known[link.modality] = (
            known.get(link.modality, 0) + information(link.modality, out, back)[0]
        )
    if len(known) > 1:
        known["fused"] = np.sum(list(known.values()), axis=0)
    return {name: error_from(each) for name, each in known.items()}


def path_points(rig: Rig) -> np.ndarray:
    return np.concatenate([evenly(path.route(), PATH_STEP_M, 200) for path in rig.paths.values()])


def errors_on_paths(rig: Rig) -> dict[str, float]:
    """The root mean square over all paths."""
    errors = velocity_errors(rig, path_points(rig)) if rig.paths else {}
    return {name: float(np.sqrt(np.mean(each**2))) for name, each in errors.items()}
