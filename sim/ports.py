"""What stands at each end of a link, and the frequencies that it measures."""

from dataclasses import dataclass

import numpy as np

from rigs import Rig, XgaitError, in_space, suggest
from sessions.csi import SUBCARRIER_SPACING_HZ, SUBCARRIERS_HT20, SUBCARRIERS_HT40
from sim.body import facing
from sim.propagation import Port
from sim.surroundings import Medium, focus, radio_waves, sound_waves

WIFI_ANTENNAS_M = (-0.025, 0.0, 0.025)
STACKED_M = 0.3
"""A radio receiver that is given its transmitter's position stands this far under it."""


@dataclass(frozen=True)
class LinkPhysics:
    """All that propagation needs to know about a link."""

    medium: Medium
    transmitter: Port
    receiver: Port
    offsets_hz: np.ndarray
    """From the carrier."""
    densely_read: bool = True
    """Whether it is cheaper to render on a grid and interpolate than at each time asked for."""


def link_physics(rig: Rig, name: str, streams: int) -> LinkPhysics:
    links = {link.name: link for link in rig.links()}
    if name not in links:
        raise XgaitError(f"Rig '{rig.name}' has no link '{name}'. {suggest(name, links)}")
    link = links[name]

    def aimed(position: tuple[float, ...], at: object = None) -> tuple[np.ndarray, np.ndarray]:
        dx, dy = np.subtract(at or focus(rig), position[:2])
        return in_space(position), facing(np.arctan2(dy, dx))

    sender, listener = link.transmitter_position, link.receiver_position
    if link.modality == "acoustic" and rig.acoustic:
        return LinkPhysics(
            sound_waves(link.wavelength, rig.acoustic.speed_of_sound),
            Port(*aimed(sender, rig.acoustic.transmitter.facing), sharpness=18, back_gain=0.08),
            Port(*aimed(listener), sharpness=1.5, back_gain=0.25),
            np.zeros(1),
        )
    if np.linalg.norm(np.subtract(*link.ends)) < STACKED_M / 2:
        listener = tuple(link.ends[1] - (0, 0, STACKED_M))
    wide = rig.wifi and rig.wifi.bandwidth != "HT20"
    return LinkPhysics(
        radio_waves(link.wavelength),
        Port(*aimed(sender), WIFI_ANTENNAS_M[:streams], dipole=True),
        Port(*aimed(listener), WIFI_ANTENNAS_M, dipole=True),
        (SUBCARRIERS_HT40 if wide else SUBCARRIERS_HT20) * SUBCARRIER_SPACING_HZ,
    )
