"""One link's frequency response: the room's fixed paths plus the person's echoes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sim.physics.echoes import KNOT_RATE, Legs, Scatterers
from sim.physics.phasors import fields, interpolate, phasors
from sim.physics.ports import LinkPhysics
from sim.physics.propagation import Sources
from sim.seeds import complex_noise

TAIL_PATHS = 32
BLOCKS_PER_SECOND = 4
"""Times are rendered in blocks that fit the processor's cache."""
FASTEST_PATH = 9.5
"""Metres per second: a swinging foot, there and back."""
BODY_SHADOW = 0.7
"""The share of a fixed path's amplitude that a trunk standing on it takes away."""


@dataclass(frozen=True)
class FixedPaths:
    """What a link sees of a room with nobody in it."""

    specular: np.ndarray
    """(path, rx antenna, tx antenna, frequency)."""
    tail: np.ndarray
    """The same for paths that have bounced twice or more, at unit weight each."""
    lines: np.ndarray
    """(path, leg, start or end, xyz): where a person would block each specular path."""


def fixed_paths(
    transmitter: Sources, receiver: Sources, offsets_hz: np.ndarray, rng: np.random.Generator
) -> FixedPaths:
    medium, port, keep = transmitter.medium, receiver.port, ~transmitter.table["diffuse"]
    table, rays = transmitter.table, port.position - transmitter.table["position"]
    distances = np.linalg.norm(rays, axis=1) + 1e-9
    directions = rays / distances[:, None]
    gains = transmitter.strength(rays) * transmitter.clearance(port.position)
    gains = gains * port.gain(-directions, port.aim)
    gains = gains * np.exp(1j * (table["phase"] - 2 * np.pi * distances / medium.wavelength))
    wavenumbers = 2 * np.pi / medium.wavelength * np.array(port.antennas_m)
    arriving = -(directions @ receiver.table["row"][0])[:, None] * wavenumbers

    def spread(gains: np.ndarray, rx: np.ndarray, tx: np.ndarray, metres: np.ndarray) -> np.ndarray:
        ramps = -2 * np.pi * metres[:, None] / medium.speed * offsets_hz
        phases = rx[:, :, None, None] + tx[:, None, :, None] + ramps[:, None, None]
        return phasors(phases) * gains.astype(np.complex64)[:, None, None, None]

    specular = spread(
        gains, arriving, transmitter.steering(directions), distances + table["lead_m"]
    )
    power, decay_m = transmitter.room.reverberation(medium)
    power *= transmitter.port.mean_power * port.mean_power
    slants = np.cos(rng.uniform(0, np.pi, (2, TAIL_PATHS, 1)))
    tail = spread(
        np.full(TAIL_PATHS, np.sqrt(power / TAIL_PATHS)),
        slants[0] * wavenumbers,
        slants[1] * 2 * np.pi / medium.wavelength * np.array(transmitter.port.antennas_m),
        distances[0] + 3 + rng.exponential(2 * decay_m, TAIL_PATHS),
    )
    return FixedPaths(specular[keep], tail, _lines(transmitter, port.position)[keep])


def _lines(transmitter: Sources, receiver: np.ndarray) -> np.ndarray:
    """A mirrored path runs from the image to the receiver, and from the node to the latter's."""
    node, sources = transmitter.port.position, transmitter.table["position"]
    normals = (sources - node) / (np.linalg.norm(sources - node, axis=1, keepdims=True) + 1e-9)
    beyond = ((receiver - (sources + node) / 2) * normals).sum(1, keepdims=True)
    towards = np.where(transmitter.is_image[:, None], receiver - 2 * normals * beyond, sources)
    return np.stack(np.broadcast_arrays(sources, receiver, node, towards), 1).reshape(-1, 2, 2, 3)


class Channel:
    """A link during one take. A direct path of 1 m in free space has a response of 1."""

    def __init__(
        self,
        paths: FixedPaths,
        drift: list[tuple[float, np.random.Generator]],
        physics: LinkPhysics,
        body: Scatterers | None,
        legs: tuple[Callable[[int], Legs], Callable[[int], Legs]],
    ) -> None:
        """:param drift: the size and the random numbers of each layer of the late paths' weights.
        The layers after the first also move the specular paths a little."""
        self._lines, self._medium = paths.lines, physics.medium
        grid_hz = 3 * FASTEST_PATH / physics.medium.wavelength if physics.densely_read else 0
        self._grid = max(round(grid_hz / BLOCKS_PER_SECOND), KNOT_RATE) if grid_hz else 0
        self._sampled, self._shadows = lru_cache(3)(self._sample), lru_cache(2)(self._shadow)
        self._ramps = (-2 * np.pi * physics.offsets_hz).astype(np.float32)
        self._body, self._legs, self._shape = body, legs, paths.tail.shape[1:]
        weights = sum(size * complex_noise(rng, TAIL_PATHS) for size, rng in drift)
        shifts = sum(size * complex_noise(rng, len(paths.lines)) for size, rng in drift[1:])
        moved = 1 + 0.3 * shifts * (np.arange(len(paths.lines)) > 0)
        self._specular = (
            paths.specular.reshape(len(moved), -1) * moved.astype(np.complex64)[:, None]
        )
        self._empty = self._specular.sum(0) + weights @ paths.tail.reshape(TAIL_PATHS, -1)

    def response(self, times: np.ndarray) -> np.ndarray:
        """complex64 (time, rx antenna, tx antenna, frequency) at seconds since the cue."""
        result = np.empty((len(times), self._empty.size), np.complex64)
        result[:] = self._empty
        if self._body and len(times):
            times = times - self._lag(self._body, times)
            blocks = np.floor(times * BLOCKS_PER_SECOND).astype(int)
            for first, last in pairwise([0, *np.flatnonzero(np.diff(blocks)) + 1, len(times)]):
                result[first:last] += self._moving(
                    self._body, int(blocks[first]), times[first:last]
                )
        return result.reshape(-1, *self._shape)

    def _moving(self, body: Scatterers, block: int, times: np.ndarray) -> np.ndarray:
        if not self._grid:
            second = block // BLOCKS_PER_SECOND
            return self._person(body, second, times - second).reshape(len(times), -1)
        places = (times * BLOCKS_PER_SECOND - block) * self._grid
        return interpolate(self._sampled(body, block), places).view(np.complex64)

    def _sample(self, body: Scatterers, block: int) -> np.ndarray:
        """One block on the grid and a little more, as (time, real and imaginary parts)."""
        second, part = divmod(block, BLOCKS_PER_SECOND)
        times = (part + np.arange(-1, self._grid + 3) / self._grid) / BLOCKS_PER_SECOND
        return self._person(body, second, times).reshape(len(times), -1).view(np.float32)

    def _lag(self, body: Scatterers, times: np.ndarray) -> np.ndarray | float:
        """An echo shows the body as it was when the wave left it: 3 ms a metre ago, for sound."""
        if not self._medium.is_sound:
            return 0.0
        seconds = range(int(np.floor(times[0])), int(np.floor(times[-1])) + 1)
        trunk = np.concatenate([body.second(s).trunk[1 : KNOT_RATE + 1, :2] for s in seconds])
        trunk = np.vstack([trunk, body.second(seconds[-1]).trunk[KNOT_RATE + 1, :2]])
        metres = np.hypot(*(trunk - self._lines[0, 0, 1, :2]).T)
        knots = (times - seconds[0]) * KNOT_RATE
        return np.interp(knots, np.arange(len(metres)), metres) / self._medium.speed

    def _person(self, body: Scatterers, second: int, times: np.ndarray) -> np.ndarray:
        places, (out, back) = times * KNOT_RATE, (legs(second) for legs in self._legs)
        blocked = interpolate(self._shadows(body, second), places)
        shadows = (-blocked @ self._specular.view(np.float32)).view(np.complex64)
        shadows = shadows.reshape(-1, *self._shape)
        scalar = self._shape == (1, 1, 1)
        there, again = (
            fields(leg.phases, leg.amplitudes, places, summed=scalar) for leg in (out, back)
        )
        if scalar:
            return shadows + np.einsum("tsp,tsp->t", there, again).reshape(shadows.shape)

        pairs = again @ there.swapaxes(1, 2)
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
        """The share of each specular path that the person takes away, (knot, path)."""
        points, starts = body.second(second), self._lines[:, :, 0]
        spans = self._lines[:, :, 1] - starts
        lengths = np.hypot(spans[..., 0], spans[..., 1]) + 1e-6
        offsets = points.trunk[:, None, None, :2] - starts[..., :2]
        share = ((offsets * spans[..., :2]).sum(-1) / lengths**2).clip(0, 1)
        gaps = ((offsets - share[..., None] * spans[..., :2]) ** 2).sum(-1)
        zone = 0.25 * self._medium.wavelength * lengths * share * (1 - share)
        heights = starts[..., 2] + share * spans[..., 2]
        below_head = 0.5 + np.tanh((points.top[:, None, None] - 0.1 - abs(heights)) / 0.2) / 2
        hidden = np.exp(-gaps / ((1.4 * body.radii[0]) ** 2 + zone)) * below_head
        return (BODY_SHADOW * hidden.max(-1)).astype(np.float32)
