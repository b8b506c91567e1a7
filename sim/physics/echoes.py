"""The body as scattering points, and the field between each of them and a node."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sim.physics.propagation import Sources
from sim.scene import Scene
from sim.seeds import generator
from sim.walker.body import JOINTS, SEGMENTS

KNOT_RATE = 64
"""Geometry is worked out this often each second, and phases are interpolated in between."""

SHADOW_HEIGHTS_M = np.array([0.15, 0.75, 1.35])
LIGHT_STRIDE = 4
"""Shadows and spreading change slowly, and are worked out at one knot in this many."""

_KNOTS = np.arange(-1, KNOT_RATE + 3)
_LIGHT_WEIGHTS = np.column_stack(
    [
        np.interp(_KNOTS, _KNOTS[1::LIGHT_STRIDE], row)
        for row in np.eye(KNOT_RATE // LIGHT_STRIDE + 1)
    ]
)

_POWER_SHARES = {
    "trunk": (0.55, 0.2, 0.1, 0.08, 0.07),
    "forearm": (0.6, 0.4),
    "thigh": (0.6, 0.4),
    "shank": (0.5, 0.5),
}
"""How a part's echo is divided among points. The other parts have one."""


@dataclass(frozen=True)
class Points:
    """The scattering points over one second of knots."""

    positions: np.ndarray
    """(knot, point, xyz)."""
    axes: np.ndarray
    """(knot, point, xyz): the direction of the part that each lies on."""
    half_lengths: np.ndarray
    trunk: np.ndarray
    """(knot, xyz)."""
    top: np.ndarray
    """(knot,): the height of the head."""


class Scatterers:
    """Points on one person's parts. Where they lie follows the person, the day and the clothes."""

    def __init__(self, scene: Scene, seed: int) -> None:
        self.scene = scene
        trial, clothing = scene.trial, scene.labels.get("clothing")
        rng = generator(seed, "folds", trial.user, trial.day, clothing)
        shares = [_POWER_SHARES.get(part.name.split("_", 1)[-1], (1.0,)) for part in SEGMENTS]
        self.parts = np.repeat(np.arange(len(SEGMENTS)), [len(share) for share in shares])
        self.starts, self.ends = np.array([(part.start, part.end) for part in SEGMENTS])[
            self.parts
        ].T
        along = np.concatenate(
            [(np.arange(len(s)) + rng.uniform(0.25, 0.75, len(s))) / len(s) for s in shares]
        )
        self.on_trunk = on_trunk = self.parts == 0
        along[on_trunk] = np.roll(along[on_trunk], -2)
        eye = np.eye(len(JOINTS))
        self.weights = eye[self.starts] * (1 - along[:, None]) + eye[self.ends] * along[:, None]
        across = eye[JOINTS.index("left_shoulder")] - eye[JOINTS.index("right_shoulder")]
        self.weights[1 : on_trunk.sum()] += (
            rng.uniform(-0.35, 0.35, (on_trunk.sum() - 1, 1)) * across
        )

        bulk = 1 + generator(seed, "clothing", clothing).uniform(0.05, 0.3) * bool(clothing)
        self.radii = scene.radii[self.parts] * bulk
        self.gains = np.sqrt(np.concatenate(shares))
        self.gains *= np.exp(rng.normal(0, 0.15, len(self.parts))) * scene.person.girth
        self.phases = rng.uniform(0, 2 * np.pi, len(self.parts))
        self.phases += generator(seed, "folds", scene.take).normal(0, 1, len(self.parts))
        self.second = lru_cache(24)(self._second)

    def _second(self, second: int) -> Points:
        joints = self.scene.joints(second + _KNOTS / KNOT_RATE)
        spans = joints[:, self.ends] - joints[:, self.starts]
        lengths = np.linalg.norm(spans, axis=-1)
        half_lengths = np.maximum(lengths / 2, self.radii)
        trunk = 0.6 * joints[:, 0] + 0.4 * joints[:, 1]
        axes, top = spans / lengths[..., None], joints[:, JOINTS.index("head"), 2]
        return Points(self.weights @ joints, axes, half_lengths, trunk, top)


@dataclass(frozen=True)
class Legs:
    """One node's half of every echo, over one second of knots, as float32."""

    amplitudes: np.ndarray
    phases: np.ndarray
    """Both (knot, source, point). An echo is the product of a transmitter's and a receiver's."""
    delays: np.ndarray
    """(knot, source) in seconds, by way of the trunk."""
    steering: np.ndarray
    """(knot, source, antenna) in radians."""


def legs(sources: Sources, body: Scatterers, second: int) -> Legs:
    points, table, medium = body.second(second), sources.table, sources.medium
    origins, positions = table["position"], points.positions.swapaxes(1, 2)
    squares = (
        (origins**2).sum(1)[:, None] + (positions**2).sum(1)[:, None] - 2 * origins @ positions
    )
    distances = np.sqrt(abs(squares) + 1e-12).astype(np.float32)
    to_trunk = points.trunk[:, None] - origins
    trunk_distances = np.sqrt(np.einsum("...i,...i", to_trunk, to_trunk) + 1e-12)
    directions = to_trunk / trunk_distances[..., None]

    # An ellipsoid's echo by geometric optics. Each half of the trip takes the root of its own.
    along = (points.positions * points.axes).sum(-1)[:, None] - origins @ points.axes.swapaxes(1, 2)
    along = np.float32(along) / distances
    a2, c = np.float32(body.radii**2), np.float32(points.half_lengths[:, None])
    gains = medium.body_reflection * body.gains * np.where(body.on_trunk, medium.trunk_gain, 1)
    echo = np.float32(0.5 * gains) * a2 * c
    echo = echo / (a2 + (c**2 - a2) * along**2)
    # What swings on the far side of the body is partly hidden by it.
    depth = np.float32(directions[..., :2] @ (positions[:, :2] - points.trunk[:, :2, None]))
    hidden = 0.8 - 0.2 * np.tanh((depth - 0.12) / 0.08)

    probes = np.repeat(points.trunk[:, None], len(SHADOW_HEIGHTS_M), 1)
    probes[..., 2] = SHADOW_HEIGHTS_M
    probes = probes[1::LIGHT_STRIDE]
    lit = sources.clearance(probes) * sources.strength(probes[:, :, None] - origins)
    lit = np.tensordot(_LIGHT_WEIGHTS, lit, 1).astype(np.float32).swapaxes(1, 2)
    heights = positions[:, 2:].clip(*SHADOW_HEIGHTS_M[[0, -1]])
    nearness = 1 - abs(heights - SHADOW_HEIGHTS_M[:, None]) / np.diff(SHADOW_HEIGHTS_M)[0]

    wavenumber = np.float32(2 * np.pi / medium.wavelength)
    return Legs(
        np.sqrt(echo) * hidden * (lit @ np.float32(nearness.clip(0))),
        np.float32(table["phase"][:, None] + body.phases / 2) - wavenumber * distances,
        ((trunk_distances + table["lead_m"]) / medium.speed).astype(np.float32),
        sources.steering(directions).astype(np.float32),
    )
