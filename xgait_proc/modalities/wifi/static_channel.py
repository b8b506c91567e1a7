"""Cancelling each packet's random phase against the room's static channel.

A card gives every packet a random gain, phase and timing offset. They are the same on all
antennas, so any fixed combination of the antennas carries them too. The combination that matches
the static channel is the one that never fades.
"""

import numpy as np

STATIC_PACKETS = 200
"""The static channel is estimated from about this many packets, spread over the log."""
DIVISOR_FLOOR = 0.5
"""This is added to a divisor's power. It is the rounding error of values that are whole numbers."""


def static_direction(csi: np.ndarray) -> np.ndarray:
    """Return each subcarrier's mean channel as a unit vector over antennas.

    Its phase follows the strongest antenna's, so that it varies smoothly over subcarriers.

    :param csi: complex (packet, antenna, subcarrier).
    :returns: complex (antenna, subcarrier).
    """
    strongest = np.abs(csi).sum(0).min(1).argmax()
    mean = (csi * csi[:, [strongest]].conj()).sum(0)
    return mean / (np.linalg.norm(mean, axis=0) + 1e-9)


def projection(csi: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return each packet's part along the static direction, as (packet, 1, subcarrier)."""
    return (csi * direction.conj()).sum(1, keepdims=True)


def steady_phase(csi: np.ndarray) -> np.ndarray:
    """Turn each packet so that its projection on the static direction is real.

    :param csi: complex (packet, antenna, subcarrier). An antenna may be NaN throughout.
    """
    heard = np.nan_to_num(csi)
    reference = projection(heard, static_direction(heard))
    return csi * np.where(reference == 0, 1, np.sign(reference.conj()))
