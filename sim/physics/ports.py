"""What stands at each end of a link, and the frequencies that it measures."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rigs import Rig, XgaitError, in_space, suggest
from sessions.formats.intel5300 import SUBCARRIER_SPACING_HZ, SUBCARRIERS_HT20, SUBCARRIERS_HT40
from sim.physics.propagation import Port
from sim.physics.surroundings import Medium, focus, radio_waves, sound_waves
from sim.walker.body import facing

WIFI_ANTENNAS_M = (-0.025, 0.0, 0.025)
FR3_ANTENNAS_M = (-0.03, 0.03)
FR3_STEPS = 24
"""The radio's band is rendered in this many steps, and interpolated between them."""
STACKED_M = 0.3
"""A radio receiver that is given its transmitter's position stands this far under it."""


class Drift(NamedTuple):
    """How far doors, chairs, cables and warmth move a link's late paths, against their own size."""

    day: float = 0.45
    visit: float = 0.3
    """Between participants."""
    repetition: float = 0.15
    take: float = 0.25


DRIFT = Drift()
FR3_DRIFT = Drift(visit=0.8, repetition=0.1, take=0.2)
"""A millimetre is a larger part of these wavelengths, and the stands get nudged between visits."""


@dataclass(frozen=True)
class LinkPhysics:
    """All that propagation needs to know about a link."""

    medium: Medium
    transmitter: Port
    receiver: Port
    offsets_hz: np.ndarray
    """From the carrier."""
    sender: str
    """The first link with this transmitter and carrier. They share its half of the work."""
    densely_read: bool = True
    """Whether it is cheaper to render on a grid and interpolate than at each time asked for."""
    drift: Drift = DRIFT


def fr3_link(band: int) -> str:
    """The world's name for the radio's link at one of its bands."""
    return f"fr3/{band}"


def link_physics(rig: Rig, name: str, streams: int) -> LinkPhysics:
    links = {link.name: link for link in rig.links() if link.modality != "fr3"}
    if radio := rig.fr3:
        for index, band in enumerate(radio.bands):
            links[fr3_link(index)] = replace(radio.link, wavelength=band.wavelength)
    if name not in links:
        raise XgaitError(f"Rig '{rig.name}' has no link '{name}'. {suggest(name, links)}")
    link = links[name]

    def aimed(
        position: tuple[float, ...], at: tuple | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        dx, dy = np.subtract(at or focus(rig), position[:2])
        return in_space(position), facing(np.arctan2(dy, dx))

    sender, listener = link.transmitter_position, link.receiver_position
    first = next(n for n, other in links.items() if other.wavelength == link.wavelength)
    if link.modality == "acoustic" and rig.acoustic:
        return LinkPhysics(
            sound_waves(link.wavelength, rig.acoustic.speed_of_sound),
            Port(*aimed(sender, rig.acoustic.transmitter.facing), sharpness=18, back_gain=0.08),
            Port(*aimed(listener), sharpness=1.5, back_gain=0.25),
            np.zeros(1),
            first,
        )
    if np.linalg.norm(np.subtract(*link.ends)) < STACKED_M / 2:
        listener = tuple(link.ends[1] - (0, 0, STACKED_M))
    if link.modality == "fr3" and radio:
        sending, hearing = (
            Port(*aimed(position), FR3_ANTENNAS_M[: end.antennas], sharpness=2, back_gain=0.15)
            for position, end in [(sender, radio.transmitter), (listener, radio.receiver)]
        )
        offsets = (np.arange(-1, FR3_STEPS + 2) / FR3_STEPS - 0.5) * radio.sample_rate
        medium = radio_waves(link.wavelength)
        return LinkPhysics(medium, sending, hearing, offsets, name, False, FR3_DRIFT)
    wide = rig.wifi and rig.wifi.bandwidth != "HT20"
    return LinkPhysics(
        radio_waves(link.wavelength),
        Port(*aimed(sender), WIFI_ANTENNAS_M[:streams], dipole=True),
        Port(*aimed(listener), WIFI_ANTENNAS_M, dipole=True),
        (SUBCARRIERS_HT40 if wide else SUBCARRIERS_HT20) * SUBCARRIER_SPACING_HZ,
        first,
    )
