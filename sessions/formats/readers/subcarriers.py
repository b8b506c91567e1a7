"""The channels and subcarriers of IEEE 802.11, and telling from the values which hold signal."""

import numpy as np

SPACING_HZ = 312_500.0
HE_SPACING_HZ = 78_125.0

_SAME_CHANNEL_COHERENCE = 0.7
_SAME_CHANNEL_POWER = 20.0
"""Neighbouring subcarriers that both measure the channel are within this factor in power."""


def either_side(*positive: np.ndarray | list[int]) -> np.ndarray:
    """Return these subcarrier numbers and their negatives, ascending."""
    numbers = np.sort(np.concatenate(positive))
    return np.r_[-numbers[::-1], numbers]


LEGACY = either_side(np.arange(1, 27))
HT20 = either_side(np.arange(1, 29))
HT40 = either_side(np.arange(2, 59))
VHT80 = either_side(np.arange(2, 123))
VHT160 = either_side(VHT80 + 128)
HE20 = VHT80
HE40 = either_side(np.arange(3, 245))
HE80 = either_side(np.arange(3, 501))
HE160 = either_side(HE80 + 512)


def channel_hz(channel: int) -> float | None:
    """Return the centre of a 2.4 or 5 GHz channel, or None if there is no such channel."""
    if 1 <= channel <= 13:
        return 2407e6 + 5e6 * channel
    if channel == 14:
        return 2484e6
    return 5000e6 + 5e6 * channel if 32 <= channel <= 177 else None


def follow_their_neighbours(doubtful: np.ndarray, neighbours: np.ndarray) -> bool:
    """Return whether subcarriers that only some frame formats use hold signal in every record.

    Such a subcarrier has about its neighbour's power and shares each packet's random phase with
    it. Noise and stale values do neither. A router mixes formats, and a subcarrier that comes and
    goes would look like movement.

    :param doubtful: complex (record, subcarrier), as is the nearest sure subcarrier to each.
    """
    own = np.vecdot(doubtful, doubtful).real
    near = np.vecdot(neighbours, neighbours).real
    if not ((own < _SAME_CHANNEL_POWER * near) & (near < _SAME_CHANNEL_POWER * own)).all():
        return False
    shared = np.abs(np.vecdot(doubtful.T, neighbours.T)).sum(dtype=float)
    return bool(shared > _SAME_CHANNEL_COHERENCE * np.sqrt(own.sum(dtype=float) * near.sum()))
