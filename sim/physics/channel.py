"""One link's frequency response: the room's fixed paths plus the person's echoes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sim.physics.echoes import KNOT_RATE, EchoLegs, Scatterers
from sim.physics.modalities import LinkPhysics
from sim.physics.phasors import fields, interpolate, phasors
from sim.physics.propagation import NodeSources
from sim.seeds import complex_noise

TAIL_PATHS = 32
"""This many random paths stand for all that have bounced twice or more."""
BLOCKS_PER_SECOND = 4
"""Times are rendered in blocks that fit the processor's cache."""
FASTEST_PATH = 9.5
"""The fastest change of path length in m/s, which is twice the speed of a swinging foot."""
BODY_SHADOW = 0.7
"""The share of a fixed path's amplitude that a trunk standing on it takes away (chosen)."""
SPECULAR_DRIFT = 0.3
"""How far reflections off walls and furniture drift, against the late paths (chosen)."""
TAIL_DETOUR_M = 3
"""Every late path is at least this much longer than the direct one (chosen)."""

LegsOf = Callable[[Scatterers, int], EchoLegs]


@dataclass(frozen=True)
class FixedPaths:
    """A link's paths through a room with nobody in it."""

    specular: np.ndarray
    """Direct and once-reflected paths, as (path, rx antenna, tx antenna, frequency)."""
    tail: np.ndarray
    """The same for paths that have bounced twice or more, at unit weight each."""
    lines: np.ndarray
    """Where a person would block each specular path, (path, leg, start or end, xyz)."""


def fixed_paths(
    transmitter: NodeSources,
    receiver: NodeSources,
    offsets_hz: np.ndarray,
    rng: np.random.Generator,
) -> FixedPaths:
    """Return the paths from a transmitter's sources to a receiver, at offsets from the carrier."""
    medium = transmitter.medium
    table = transmitter.table
    transducer = receiver.transducer
    is_specular = ~table["diffuse"]
    rays = transducer.position - table["position"]
    distances = np.linalg.norm(rays, axis=1) + 1e-9
    directions = rays / distances[:, None]
    gains = transmitter.strength(rays) * transmitter.clearance(transducer.position)
    gains = gains * transducer.gain(-directions, transducer.aim)
    gains = gains * np.exp(1j * (table["phase"] - 2 * np.pi * distances / medium.wavelength))
    wavenumbers = 2 * np.pi / medium.wavelength * np.array(transducer.antennas_m)
    arriving = -(directions @ receiver.table["row"][0])[:, None] * wavenumbers

    def spread(gains: np.ndarray, rx: np.ndarray, tx: np.ndarray, metres: np.ndarray) -> np.ndarray:
        """Spread each path's gain over antennas, by their phases, and over frequency."""
        ramps = -2 * np.pi * metres[:, None] / medium.speed * offsets_hz
        phases = rx[:, :, None, None] + tx[:, None, :, None] + ramps[:, None, None]
        return phasors(phases) * gains.astype(np.complex64)[:, None, None, None]

    specular = spread(
        gains, arriving, transmitter.steering(directions), distances + table["lead_m"]
    )
    power, decay_m = transmitter.room.reverberation(medium)
    power *= transmitter.transducer.mean_power * transducer.mean_power
    slants = np.cos(rng.uniform(0, np.pi, (2, TAIL_PATHS, 1)))
    tail = spread(
        np.full(TAIL_PATHS, np.sqrt(power / TAIL_PATHS)),
        slants[0] * wavenumbers,
        slants[1] * 2 * np.pi / medium.wavelength * np.array(transmitter.transducer.antennas_m),
        distances[0] + TAIL_DETOUR_M + rng.exponential(2 * decay_m, TAIL_PATHS),
    )
    lines = _lines(transmitter, transducer.position)
    return FixedPaths(specular[is_specular], tail, lines[is_specular])


def _lines(transmitter: NodeSources, receiver: np.ndarray) -> np.ndarray:
    """Return the two legs of each source's path, (source, leg, start or end, xyz).

    A mirrored path runs from the node's image to the receiver, and from the node to the
    receiver's image.
    """
    node = transmitter.transducer.position
    sources = transmitter.table["position"]
    normals = (sources - node) / (np.linalg.norm(sources - node, axis=1, keepdims=True) + 1e-9)
    beyond = ((receiver - (sources + node) / 2) * normals).sum(1, keepdims=True)
    towards = np.where(transmitter.is_image[:, None], receiver - 2 * normals * beyond, sources)
    return np.stack(np.broadcast_arrays(sources, receiver, node, towards), 1).reshape(-1, 2, 2, 3)


class Channel:
    """A link during one take. A direct path of 1 m in free space has a response of 1.

    :param drift: the size and the random numbers of each layer of the late paths' weights. The
        layers after the first also change the reflected specular paths a little.
    :param legs: for the transmitter and the receiver, the legs of a body's echoes in one second.
    """

    def __init__(
        self,
        paths: FixedPaths,
        drift: list[tuple[float, np.random.Generator]],
        physics: LinkPhysics,
        bodies: Sequence[Scatterers],
        legs: tuple[LegsOf, LegsOf],
    ) -> None:
        self._lines = paths.lines
        self._shape = paths.tail.shape[1:]
        self._medium = physics.medium
        self._bodies = bodies
        self._legs = legs
        self._grid = 0
        """The number of samples in a block, or 0 if each requested time is rendered itself."""
        if physics.densely_read:
            grid_hz = 3 * FASTEST_PATH / physics.medium.wavelength
            self._grid = max(round(grid_hz / BLOCKS_PER_SECOND), KNOT_RATE)
        self._sampled = lru_cache(3 * len(bodies))(self._sample)
        self._shadows = lru_cache(2 * len(bodies))(self._shadow)
        self._ramps = (-2 * np.pi * physics.offsets_hz).astype(np.float32)

        weights = sum(size * complex_noise(rng, TAIL_PATHS) for size, rng in drift)
        shifts = sum(size * complex_noise(rng, len(paths.lines)) for size, rng in drift[1:])
        factors = np.asarray(1 + SPECULAR_DRIFT * shifts, np.complex64)
        factors[0] = 1  # the direct path does not drift
        self._specular = paths.specular.reshape(len(factors), -1) * factors[:, None]
        self._empty = self._specular.sum(0) + weights @ paths.tail.reshape(TAIL_PATHS, -1)

    def response(self, times: np.ndarray) -> np.ndarray:
        """Return complex64 (time, rx antenna, tx antenna, frequency) at seconds since the cue."""
        result = np.empty((len(times), self._empty.size), np.complex64)
        result[:] = self._empty
        for body in self._bodies if len(times) else ():
            sent = times - self._lag(body, times)
            blocks = np.floor(sent * BLOCKS_PER_SECOND).astype(int)
            for first, last in pairwise([0, *np.flatnonzero(np.diff(blocks)) + 1, len(sent)]):
                result[first:last] += self._moving(body, int(blocks[first]), sent[first:last])
        return result.reshape(-1, *self._shape)

    def _moving(self, body: Scatterers, block: int, times: np.ndarray) -> np.ndarray:
        """Return what the person adds to the response at times within one block."""
        if not self._grid:
            second = block // BLOCKS_PER_SECOND
            return self._person(body, second, times - second).reshape(len(times), -1)
        places = (times * BLOCKS_PER_SECOND - block) * self._grid
        return interpolate(self._sampled(body, block), places).view(np.complex64)

    def _sample(self, body: Scatterers, block: int) -> np.ndarray:
        """Return one block on the grid, with a margin, as (time, real and imaginary parts)."""
        second, part = divmod(block, BLOCKS_PER_SECOND)
        times = (part + np.arange(-1, self._grid + 3) / self._grid) / BLOCKS_PER_SECOND
        return self._person(body, second, times).reshape(len(times), -1).view(np.float32)

    def _lag(self, body: Scatterers, times: np.ndarray) -> np.ndarray | float:
        """Return the seconds that an echo takes from the trunk to the receiver."""
        if not self._medium.echoes_lag:
            return 0.0
        seconds = range(int(np.floor(times[0])), int(np.floor(times[-1])) + 1)
        trunk = np.concatenate([body.second(s).trunk[1 : KNOT_RATE + 1, :2] for s in seconds])
        trunk = np.vstack([trunk, body.second(seconds[-1]).trunk[KNOT_RATE + 1, :2]])
        metres = np.hypot(*(trunk - self._lines[0, 0, 1, :2]).T)
        knots = (times - seconds[0]) * KNOT_RATE
        return np.interp(knots, np.arange(len(metres)), metres) / self._medium.speed

    def _person(self, body: Scatterers, second: int, times: np.ndarray) -> np.ndarray:
        """Return the person's shadows plus their echoes, at times counted from a whole second."""
        places = times * KNOT_RATE
        out, back = (legs(body, second) for legs in self._legs)
        blocked = interpolate(self._shadows(body, second), places)
        shadows = (-blocked @ self._specular.view(np.float32)).view(np.complex64)
        shadows = shadows.reshape(-1, *self._shape)
        # With one antenna and one frequency, the sources can be summed before they are paired.
        scalar = self._shape == (1, 1, 1)
        incident, returning = (
            fields(leg.phases, leg.amplitudes, places, summed=scalar) for leg in (out, back)
        )
        if scalar:
            return shadows + np.einsum("tsp,tsp->t", incident, returning).reshape(shadows.shape)

        pairs = returning @ incident.swapaxes(1, 2)  # (time, receiver's source, sender's source)
        ramps_out, ramps_back = (
            phasors(interpolate(leg.delays, places)[..., None] * self._ramps) for leg in (out, back)
        )
        sending, receiving = (phasors(interpolate(leg.steering, places)) for leg in (out, back))
        receiving = receiving.swapaxes(1, 2)
        for antenna in range(self._shape[1]):
            arrivals = (pairs * sending[:, None, :, antenna]) @ ramps_out
            shadows[:, :, antenna] += receiving @ (arrivals * ramps_back)
        return shadows

    def _shadow(self, body: Scatterers, second: int) -> np.ndarray:
        """Return the share of each specular path that the person takes away, (knot, path)."""
        points = body.second(second)
        starts = self._lines[:, :, 0]
        spans = self._lines[:, :, 1] - starts
        lengths = np.hypot(spans[..., 0], spans[..., 1]) + 1e-6
        offsets = points.trunk[:, None, None, :2] - starts[..., :2]
        share = ((offsets * spans[..., :2]).sum(-1) / lengths**2).clip(0, 1)
        squared_gaps = ((offsets - share[..., None] * spans[..., :2]) ** 2).sum(-1)
        # The shadow is a Gaussian as wide as the trunk and half the first Fresnel zone together.
        squared_zone = 0.25 * self._medium.wavelength * lengths * share * (1 - share)
        squared_width = (1.4 * body.radii[0]) ** 2 + squared_zone
        heights = starts[..., 2] + share * spans[..., 2]
        below_head = 0.5 + np.tanh((points.top[:, None, None] - 0.1 - abs(heights)) / 0.2) / 2
        hidden = np.exp(-squared_gaps / squared_width) * below_head
        return (BODY_SHADOW * hidden.max(-1)).astype(np.float32)
