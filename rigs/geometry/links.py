"""Bistatic link geometry: how a moving body changes the transmitter-body-receiver path."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

SPEED_OF_LIGHT = 299_792_458.0
SPEED_OF_SOUND = 343.0
"""Metres per second in dry air at 20 degrees C. A rig may give its own value."""

BODY_HEIGHT_M = 1.1
"""Where an adult's torso echo comes from. A node given without a height is put level with it,
which makes that link's geometry two-dimensional."""


@dataclass(frozen=True)
class Link:
    """One transmitter and one receiver. Positions and the wavelength are in metres."""

    modality: str
    receiver: str
    transmitter_position: tuple[float, ...]
    receiver_position: tuple[float, ...]
    wavelength: float
    wave_speed: float = SPEED_OF_LIGHT
    """Metres per second."""

    @property
    def name(self) -> str:
        return f"{self.modality}/{self.receiver}" if self.receiver else self.modality

    @property
    def ends(self) -> np.ndarray:
        """The positions of both ends in metres, (transmitter or receiver, xyz)."""
        return np.array([in_space(self.transmitter_position), in_space(self.receiver_position)])


def unplaced_link(name: str) -> Link:
    """Return a link such as `wifi/r1` that no rig describes. Its file gives the wavelength."""
    modality, _, receiver = name.partition("/")
    return Link(modality, receiver, (0.0, 0.0), (0.0, 0.0), wavelength=1.0)


def in_space(points: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return positions as (..., xyz), at torso height if they are given as (..., xy)."""
    array = np.asarray(points, float)
    if array.shape[-1] == 3:
        return array
    return at_height(array, BODY_HEIGHT_M)


def at_height(points: np.ndarray, height: float = 0.0) -> np.ndarray:
    """Return points of the floor plan (..., xy) as (..., xyz), by default on the floor."""
    return np.concatenate([points, np.full((*points.shape[:-1], 1), height)], axis=-1)


def path_lengths(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the length of each link's path by way of each point.

    :param points: (..., xy) or (..., xyz).
    :param ends: (link, transmitter or receiver, xyz).
    :returns: (..., link) in metres.
    """
    return np.linalg.norm(in_space(points)[..., None, None, :] - ends, axis=-1).sum(-1)


def path_gradients(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the metres of path gained per metre moved across the floor, (..., link, xy).

    Its product with a velocity is the path length change rate (PLCR). The Doppler shift is
    -PLCR / wavelength, so a shortening path has a positive shift.
    """
    x, y, z = np.moveaxis(in_space(points), -1, 0)[..., None]
    return np.stack(link_gradient(x, y, z, np.moveaxis(ends, 0, -1)), axis=-1)


def link_gradient(x: Any, y: Any, z: Any, ends: np.ndarray) -> tuple[Any, Any]:
    """Return `path_gradients` by plain arithmetic, which numpy broadcasts and numba compiles."""
    along_x = along_y = 0.0 * x
    for end in range(2):
        dx, dy, dz = x - ends[end, 0], y - ends[end, 1], z - ends[end, 2]
        length = np.sqrt(dx * dx + dy * dy + dz * dz + 1e-18)
        along_x = along_x + dx / length
        along_y = along_y + dy / length
    return along_x, along_y
