"""The body as scattering points, and the field between each of them and a node."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sim.physics.propagation import NodeSources
from sim.scene import Scene
from sim.second_person import SecondPerson
from sim.seeds import generator
from sim.walker.body import JOINTS, SEGMENTS

KNOT_RATE = 64
"""Geometry is computed at this many knots a second, and phases are interpolated between."""

SHADOW_HEIGHTS_M = np.array([0.15, 0.75, 1.35])
"""The field is computed at these heights above the walker, and interpolated for each point."""
FIELD_STRIDE = 4
"""Shadows and spreading change slowly, and are computed at one knot in this many."""

_KNOTS = np.arange(-1, KNOT_RATE + 3)
_FIELD_WEIGHTS = np.column_stack(
    [
        np.interp(_KNOTS, _KNOTS[1::FIELD_STRIDE], row)
        for row in np.eye(KNOT_RATE // FIELD_STRIDE + 1)
    ]
)

# The figures from here on are chosen.
_POWER_SHARES = {
    "trunk": (0.55, 0.2, 0.1, 0.08, 0.07),
    "forearm": (0.6, 0.4),
    "thigh": (0.6, 0.4),
    "shank": (0.5, 0.5),
}
"""How a part's echo is divided among points. Each of the other parts has one point."""
TRUNK_SPREAD = 0.35
"""The trunk's weaker points lie up to this share of the shoulders' width from the spine."""
CLOTHING_BULK = (0.05, 0.3)
"""A `clothing` label thickens the body by a share within this range."""
GAIN_SPREAD = 0.15
"""The standard deviation of the logarithm of a point's amplitude."""
FAR_SIDE_M = 0.12
"""A point that is this far behind the trunk is partly hidden by it."""
FAR_SIDE_EDGE_M = 0.08


@dataclass(frozen=True)
class BodyPoints:
    """The scattering points at the knots of one second, in metres."""

    positions: np.ndarray
    """Where each point is, (knot, point, xyz)."""
    axes: np.ndarray
    """The direction of the part that each lies on, (knot, point, xyz)."""
    half_lengths: np.ndarray
    """Half the length of that part, (knot, point)."""
    trunk: np.ndarray
    """The middle of the trunk, (knot, xyz)."""
    top: np.ndarray
    """The height of the head, (knot,)."""


class Scatterers:
    """The scattering points on one person. They depend on the person, the day and the clothes."""

    def __init__(self, scene: Scene | SecondPerson, seed: int) -> None:
        self.scene = scene
        trial = scene.trial
        clothing = scene.labels.get("clothing")
        rng = generator(seed, "folds", trial.user, trial.day, clothing)
        shares = [_POWER_SHARES.get(part.name.split("_", 1)[-1], (1.0,)) for part in SEGMENTS]
        self.parts = np.repeat(np.arange(len(SEGMENTS)), [len(share) for share in shares])
        joint_pairs = np.array([(part.start, part.end) for part in SEGMENTS])
        self.starts, self.ends = joint_pairs[self.parts].T
        along = np.concatenate(
            [(np.arange(len(s)) + rng.uniform(0.25, 0.75, len(s))) / len(s) for s in shares]
        )
        self.on_trunk = self.parts == 0
        # This puts the trunk's strongest point, which is its first, in the middle.
        along[self.on_trunk] = np.roll(along[self.on_trunk], -2)
        eye = np.eye(len(JOINTS))
        self.weights = eye[self.starts] * (1 - along[:, None]) + eye[self.ends] * along[:, None]
        """Each point as a weighted sum of the joints, (point, joint)."""
        across = eye[JOINTS.index("left_shoulder")] - eye[JOINTS.index("right_shoulder")]
        count = np.count_nonzero(self.on_trunk)
        self.weights[1:count] += rng.uniform(-TRUNK_SPREAD, TRUNK_SPREAD, (count - 1, 1)) * across

        self.radii = scene.radii[self.parts]
        if clothing:
            self.radii *= 1 + generator(seed, "clothing", clothing).uniform(*CLOTHING_BULK)
        self.gains = np.sqrt(np.concatenate(shares))
        self.gains *= np.exp(rng.normal(0, GAIN_SPREAD, len(self.parts))) * scene.person.girth
        self.phases = rng.uniform(0, 2 * np.pi, len(self.parts))
        self.phases += generator(seed, "folds", scene.take).normal(0, 1, len(self.parts))
        self.second = lru_cache(24)(self._second)

    def _second(self, second: int) -> BodyPoints:
        joints = self.scene.joints(second + _KNOTS / KNOT_RATE)
        spans = joints[:, self.ends] - joints[:, self.starts]
        lengths = np.linalg.norm(spans, axis=-1)
        half_lengths = np.maximum(lengths / 2, self.radii)
        trunk = 0.6 * joints[:, JOINTS.index("pelvis")] + 0.4 * joints[:, JOINTS.index("neck")]
        axes = spans / lengths[..., None]
        top = joints[:, JOINTS.index("head"), 2]
        return BodyPoints(self.weights @ joints, axes, half_lengths, trunk, top)


@dataclass(frozen=True)
class EchoLegs:
    """One node's half of every echo at the knots of one second, as float32."""

    amplitudes: np.ndarray
    phases: np.ndarray
    """Both are (knot, source, point). An echo is a transmitter's leg times a receiver's."""
    delays: np.ndarray
    """The travel time to the trunk in seconds, (knot, source)."""
    steering: np.ndarray
    """Each antenna's phase towards the trunk in radians, (knot, source, antenna)."""


def legs(sources: NodeSources, body: Scatterers, second: int) -> EchoLegs:
    """Return the legs between a node's sources and the body's points during one second."""
    points = body.second(second)
    table = sources.table
    medium = sources.medium
    origins = table["position"]
    positions = points.positions.swapaxes(1, 2)
    squares = (
        (origins**2).sum(1)[:, None] + (positions**2).sum(1)[:, None] - 2 * origins @ positions
    )
    distances = np.sqrt(abs(squares) + 1e-12).astype(np.float32)
    to_trunk = points.trunk[:, None] - origins
    trunk_distances = np.sqrt(np.einsum("...i,...i", to_trunk, to_trunk) + 1e-12)
    directions = to_trunk / trunk_distances[..., None]

    # This is an ellipsoid's echo by geometric optics. Each leg takes the square root of its own.
    along = (points.positions * points.axes).sum(-1)[:, None] - origins @ points.axes.swapaxes(1, 2)
    cosines = np.float32(along) / distances
    squared_radii = np.float32(body.radii**2)
    half_lengths = np.float32(points.half_lengths[:, None])
    gains = medium.body_reflection * body.gains * np.where(body.on_trunk, medium.trunk_gain, 1)
    echo = np.float32(0.5 * gains) * squared_radii * half_lengths
    echo = echo / (squared_radii + (half_lengths**2 - squared_radii) * cosines**2)
    # A limb that swings on the far side of the body keeps 0.6 of its amplitude.
    depth = np.float32(directions[..., :2] @ (positions[:, :2] - points.trunk[:, :2, None]))
    exposed = 0.8 - 0.2 * np.tanh((depth - FAR_SIDE_M) / FAR_SIDE_EDGE_M)

    probes = np.repeat(points.trunk[:, None], len(SHADOW_HEIGHTS_M), 1)
    probes[..., 2] = SHADOW_HEIGHTS_M
    probes = probes[1::FIELD_STRIDE]
    field = sources.clearance(probes) * sources.strength(probes[:, :, None] - origins)
    field = np.tensordot(_FIELD_WEIGHTS, field, 1).astype(np.float32).swapaxes(1, 2)
    heights = positions[:, 2:].clip(*SHADOW_HEIGHTS_M[[0, -1]])
    height_weights = 1 - abs(heights - SHADOW_HEIGHTS_M[:, None]) / np.diff(SHADOW_HEIGHTS_M)[0]

    wavenumber = np.float32(2 * np.pi / medium.wavelength)
    return EchoLegs(
        np.sqrt(echo) * exposed * (field @ np.float32(height_weights.clip(0))),
        np.float32(table["phase"][:, None] + body.phases / 2) - wavenumber * distances,
        ((trunk_distances + table["lead_m"]) / medium.speed).astype(np.float32),
        sources.steering(directions).astype(np.float32),
    )
