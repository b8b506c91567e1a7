"""One link's frequency response: the room's fixed paths plus the person's echoes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sim.echoes import KNOT_RATE, Legs, Scatterers
from sim.propagation import Sources
from sim.seeds import complex_noise
from sim.surroundings import Medium

TAIL_PATHS = 32
BLOCKS_PER_SECOND = 4
"""Times are rendered in blocks that fit the processor's cache."""
BODY_SHADOW = 0.7
"""The share of a fixed path's amplitude that a trunk standing on it takes away."""


def phasors(phases: np.ndarray, amplitudes: np.ndarray | None = None) -> np.ndarray:
    """amplitude * exp(j phase) as complex64, several times faster than the complex exponential."""
    phases = phases.astype(np.float32, copy=False)
    result = np.empty(phases.shape, np.complex64)
    if amplitudes is None:
        result.real, result.imag = np.cos(phases), np.sin(phases)
    else:
        result.real, result.imag = np.cos(phases) * amplitudes, np.sin(phases) * amplitudes
    return result


def cubic_weights(fractions: np.ndarray) -> np.ndarray:
    """Lagrange weights of the samples at -1, 0, 1 and 2 for points in [0, 1), (point, 4)."""
    x = fractions.astype(np.float32)
    inner, outer = x * (x - 1) / 6, (x + 1) * (x - 2) / 2
    return np.stack([inner * (2 - x), outer * (x - 1), -outer * x, inner * (x + 1)], -1)


@dataclass(frozen=True)
class FixedPaths:
    """What a link sees of a room with nobody in it."""

    specular: np.ndarray
    """(path, rx antenna, tx antenna, frequency)."""
    tail: np.ndarray
    """The same for paths that have bounced twice or more, at unit weight each."""
    lines: np.ndarray
    """(path, start or end, xy): where a person would block each specular path."""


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
    lines = np.stack(np.broadcast_arrays(table["position"][:, :2], port.position[:2]), 1)
    return FixedPaths(specular[keep], tail, lines[keep])


class Channel:
    """A link during one take. A direct path of 1 m in free space has a response of 1."""

    def __init__(
        self,
        paths: FixedPaths,
        drift: list[tuple[float, np.random.Generator]],
        offsets_hz: np.ndarray,
        medium: Medium,
        body: Scatterers | None,
        legs: tuple[Callable[[int], Legs], Callable[[int], Legs]],
    ) -> None:
        """:param drift: the size and the random numbers of each layer of the late paths' weights.
        The layers after the first also move the specular paths a little."""
        self._lines, self._medium = paths.lines, medium
        self._ramps = (-2 * np.pi * offsets_hz).astype(np.float32)
        self._body, self._legs, self._shape = body, legs, paths.tail.shape[1:]
        weights = sum(size * complex_noise(rng, TAIL_PATHS) for size, rng in drift)
        shifts = sum(size * complex_noise(rng, len(paths.lines)) for size, rng in drift[1:])
        moved = 1 + 0.3 * shifts * (np.arange(len(paths.lines)) > 0)
        self._specular = paths.specular.reshape(len(moved), -1) * np.complex64(moved)[:, None]
        self._empty = self._specular.sum(0) + weights @ paths.tail.reshape(TAIL_PATHS, -1)

    def response(self, times: np.ndarray) -> np.ndarray:
        """complex64 (time, rx antenna, tx antenna, frequency) at seconds since the cue."""
        result = np.empty((len(times), *self._shape), np.complex64)
        result[:] = self._empty.reshape(self._shape)
        if self._body is None or not len(times):
            return result
        times = times - self._lag(self._body, times)
        blocks = np.floor(times * BLOCKS_PER_SECOND).astype(int)
        edges = np.r_[0, np.flatnonzero(np.diff(blocks)) + 1, len(times)]
        for first, last in pairwise(edges):
            second = int(blocks[first] // BLOCKS_PER_SECOND)
            result[first:last] += self._person(self._body, second, times[first:last] - second)
        return result

    def _lag(self, body: Scatterers, times: np.ndarray) -> np.ndarray | float:
        """An echo shows the body as it was when the wave left it: 3 ms a metre ago, for sound."""
        if self._medium.speed > 1e6:
            return 0.0
        seconds = range(int(np.floor(times[0])), int(np.floor(times[-1])) + 1)
        trunk = np.concatenate([body.second(s).trunk[1 : KNOT_RATE + 1, :2] for s in seconds])
        trunk = np.vstack([trunk, body.second(seconds[-1]).trunk[KNOT_RATE + 1, :2]])
        metres = np.hypot(*(trunk - self._lines[0, 1]).T)
        knots = (times - seconds[0]) * KNOT_RATE
        return np.interp(knots, np.arange(len(metres)), metres) / self._medium.speed

    def _person(self, body: Scatterers, second: int, times: np.ndarray) -> np.ndarray:
        knots = (times * KNOT_RATE).astype(int)
        first, last = knots.min(), knots.max() + 4
        weights = np.zeros((len(times), last - first), np.float32)
        columns = (knots - first)[:, None] + np.arange(4)
        np.put_along_axis(weights, columns, cubic_weights(times * KNOT_RATE - knots), 1)

        def now(values: np.ndarray) -> np.ndarray:
            flat = values[first:last].reshape(last - first, -1)
            return (weights @ flat).reshape(-1, *values.shape[1:])

        blocked = weights @ self._shadow(body.second(second).trunk[first:last, :2])
        shadows = -(blocked.astype(np.complex64) @ self._specular).reshape(-1, *self._shape)
        out, back = (legs(second) for legs in self._legs)
        if self._shape == (1, 1, 1):
            there, again = (_summed(now(leg.phases), now(leg.amplitudes)) for leg in (out, back))
            return shadows + (there * again).sum(1).reshape(-1, 1, 1, 1)

        there, again = (phasors(now(leg.phases), now(leg.amplitudes)) for leg in (out, back))
        pairs = again @ there.swapaxes(1, 2)
        ramps_out, ramps_back = (
            phasors(now(leg.delays)[..., None] * self._ramps) for leg in (out, back)
        )
        sending, receiving = phasors(now(out.steering)), phasors(now(back.steering)).swapaxes(1, 2)
        for antenna in range(self._shape[1]):
            arrivals = (pairs * sending[:, None, :, antenna]) @ ramps_out
            shadows[:, :, antenna] += receiving @ (arrivals * ramps_back)
        return shadows

    def _shadow(self, trunk: np.ndarray) -> np.ndarray:
        """The share of each specular path that the person takes away, (knot, path)."""
        starts, spans = self._lines[:, 0], self._lines[:, 1] - self._lines[:, 0]
        lengths = np.hypot(*spans.T) + 1e-6
        offsets = trunk[:, None] - starts
        share = ((offsets * spans).sum(-1) / lengths**2).clip(0, 1)
        gaps = ((offsets - share[..., None] * spans) ** 2).sum(-1)
        widths = 0.2**2 + 0.25 * self._medium.wavelength * lengths * share * (1 - share)
        return (BODY_SHADOW * np.exp(-gaps / widths)).astype(np.float32)


def _summed(phases: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    """The field at each point from all sources together."""
    real = np.einsum("tsp,tsp->tp", np.cos(phases), amplitudes)
    return real + 1j * np.einsum("tsp,tsp->tp", np.sin(phases), amplitudes)
