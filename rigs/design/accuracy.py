"""How well a layout can measure a walker's velocity.

Each link measures one component of the velocity, with a noise that grows as the echo fades. The
expected error is the root of the trace of the weighted least-squares covariance.
"""

from dataclasses import dataclass

import numpy as np

from rigs.design.obstacles import is_obstructed, obstacles_of
from rigs.geometry.links import in_space
from rigs.geometry.polyline import evenly
from rigs.geometry.spots import walking_middle
from rigs.modalities import PROFILES
from rigs.rig import Rig

LINK_NOISE = 0.1
"""The noise that swinging limbs leave however strong the echo, in m/s of path length (chosen)."""
UNKNOWN_SPEED = 1.0
"""The error along a direction that no link measures, in m/s. It is about a walking speed."""
MIN_BEAM_GAIN = 0.1
"""The share of a directional transmitter's amplitude that leaves behind it (chosen)."""
PATH_STEP_M = 0.2
MAX_POINTS_PER_PATH = 200


@dataclass(frozen=True, eq=False)
class LinkLegs:
    """The lines from nodes to points on the floor. An echo travels along two of them."""

    directions: np.ndarray
    """The horizontal part of each line's unit vector, (..., point, xy)."""
    losses: np.ndarray
    """Each line's length in metres, divided by its other amplitude gains, (..., point)."""
    """(..., point): the distance, stretched by whatever else weakens the wave."""

    def __getitem__(self, index: int) -> "LinkLegs":
        return LinkLegs(self.directions[index], self.losses[index])


def legs_to(
    rig: Rig, modality: str, nodes: np.ndarray, points: np.ndarray, *, transmitting: bool
) -> LinkLegs:
    """Return the legs from nodes (node, xyz) to a torso at each of the points (point, xy)."""
    profile = PROFILES[modality]
    starts = nodes[:, None]
    ends = in_space(points)
    distances = np.maximum(np.linalg.norm(ends - starts, axis=-1), 1e-6)
    directions = (ends - starts)[..., :2] / distances[..., None]
    gains = np.where(is_obstructed(obstacles_of(rig.room), starts, ends), profile.transmission, 1)
    if transmitting and profile.beam_exponent:
        target = getattr(rig, modality).transmitter.facing or walking_middle(rig)
        aims = target - starts[..., :2]
        aims /= np.maximum(np.linalg.norm(aims, axis=-1, keepdims=True), 1e-6)
        cosines = (directions * aims).sum(-1)
        gains = gains * np.maximum(((1 + cosines) / 2) ** profile.beam_exponent, MIN_BEAM_GAIN)
    return LinkLegs(directions, distances / gains)


def information(modality: str, out: LinkLegs, back: LinkLegs) -> np.ndarray:
    """Return a link's Fisher information about the velocity, as (..., point, [xx, xy, yy])."""
    x, y = np.moveaxis(out.directions + back.directions, -1, 0)
    fading = out.losses * back.losses / PROFILES[modality].reach_m2
    variance = LINK_NOISE**2 * (1 + fading**2)
    return np.stack([x * x, x * y, y * y], -1) / variance[..., None]


def error_from(total: np.ndarray) -> np.ndarray:
    """Return the expected velocity error in m/s, given `information` summed over links."""
    prior = np.array([1, 0, 1]) / UNKNOWN_SPEED**2
    xx, xy, yy = np.moveaxis(total + prior, -1, 0)
    return np.sqrt((xx + yy) / (xx * yy - xy * xy))


def velocity_errors(rig: Rig, points: np.ndarray) -> dict[str, np.ndarray]:
    """Return the expected error at points (point, xy) by modality, and `fused` for several."""
    totals: dict[str, np.ndarray] = {}
    for link in rig.links():
        out = legs_to(rig, link.modality, link.ends[:1], points, transmitting=True)
        back = legs_to(rig, link.modality, link.ends[1:], points, transmitting=False)
        added = information(link.modality, out, back)[0]
        totals[link.modality] = totals.get(link.modality, 0) + added
    if len(totals) > 1:
        totals["fused"] = np.sum(list(totals.values()), axis=0)
    return {name: error_from(total) for name, total in totals.items()}


def path_points(rig: Rig) -> np.ndarray:
    """Return evenly spaced points along all of the rig's paths, (point, xy)."""
    routes = [path.route() for path in rig.paths.values()]
    return np.concatenate([evenly(route, PATH_STEP_M, MAX_POINTS_PER_PATH) for route in routes])


def errors_on_paths(rig: Rig) -> dict[str, float]:
    """Return the root mean square of `velocity_errors` over all paths, in m/s."""
    if not rig.paths:
        return {}
    errors = velocity_errors(rig, path_points(rig))
    return {name: float(np.sqrt(np.mean(each**2))) for name, each in errors.items()}
