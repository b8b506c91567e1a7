"""Each modality's transducers, wave and measured frequencies.

This is the only part of the physics that tells modalities apart. The antenna spacings, patterns
and drifts are chosen.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rigs import Link, Rig, XgaitError, in_space, suggest
from rigs.sections.acoustic import AcousticSetup
from rigs.sections.fr3 import Fr3Setup
from rigs.sections.wifi import CARD_ANTENNAS, WifiSetup
from sessions.formats.intel5300 import SUBCARRIER_SPACING_HZ, SUBCARRIERS_HT20, SUBCARRIERS_HT40
from sessions.formats.readers.subcarriers import HT20, HT40
from sim.physics.propagation import Transducer
from sim.physics.surroundings import Medium, radio_waves, sound_waves, visited_centre
from sim.walker.body import facing

WIFI_ANTENNAS_M = (-0.025, 0.0, 0.025)
FR3_ANTENNAS_M = (-0.03, 0.03)
FR3_STEPS = 24
"""The FR3 band is rendered in this many steps, and interpolated between them."""
STACKED_M = 0.3
"""A radio receiver that is given its transmitter's position stands this far under it."""


class Drift(NamedTuple):
    """How far a link's late paths change, against their own size, as the room is disturbed."""

    day: float = 0.45
    visit: float = 0.3
    """The change from one participant's visit to the next."""
    repetition: float = 0.15
    take: float = 0.25


DRIFT = Drift()
FR3_DRIFT = Drift(visit=0.8, repetition=0.1, take=0.2)
"""A millimetre is a larger part of these wavelengths, and the stands get nudged between visits."""


@dataclass(frozen=True)
class LinkPhysics:
    """All that propagation needs to know about a link."""

    medium: Medium
    transmitter: Transducer
    receiver: Transducer
    offsets_hz: np.ndarray
    """The measured frequencies, relative to the carrier."""
    sender: str
    """The first link with this transmitter and carrier. They share its half of the work."""
    densely_read: bool = True
    """Whether it is cheaper to render on a grid and interpolate than at each time asked for."""
    drift: Drift = DRIFT


def fr3_link(band: int) -> str:
    """Return the simulator's name for the FR3 link at one of its bands."""
    return f"fr3/{band}"


def link_physics(rig: Rig, name: str, streams: int) -> LinkPhysics:
    """Return the physics of a link such as `wifi/r1`, or of a band that `fr3_link` names."""
    links = _links_by_carrier(rig)
    if name not in links:
        raise XgaitError(f"Rig '{rig.name}' has no link '{name}'. {suggest(name, links)}")
    link = links[name]
    sender = next(first for first, other in links.items() if other.wavelength == link.wavelength)
    return _PHYSICS[link.modality](rig, getattr(rig, link.modality), link, sender, streams)


def _links_by_carrier(rig: Rig) -> dict[str, Link]:
    """Return the rig's links by name, with the FR3 link once for each of its bands."""
    links = {link.name: link for link in rig.links()}
    if rig.fr3:
        link = links.pop(rig.fr3.link.name)
        for index, band in enumerate(rig.fr3.bands):
            links[fr3_link(index)] = replace(link, wavelength=band.wavelength)
    return links


def _wifi(rig: Rig, setup: WifiSetup, link: Link, sender: str, streams: int) -> LinkPhysics:
    narrow, wide = (HT20, HT40)
    if setup.recording_card == "intel5300":
        narrow, wide = (SUBCARRIERS_HT20, SUBCARRIERS_HT40)
    subcarriers = narrow if setup.bandwidth == "HT20" else wide
    antennas = WIFI_ANTENNAS_M[: CARD_ANTENNAS[setup.recording_card]]
    return LinkPhysics(
        radio_waves(link.wavelength),
        Transducer(*_aimed(rig, link.transmitter_position), WIFI_ANTENNAS_M[:streams], dipole=True),
        Transducer(*_aimed(rig, _unstacked_receiver(link)), antennas, dipole=True),
        subcarriers * SUBCARRIER_SPACING_HZ,
        sender,
    )


def _acoustic(rig: Rig, setup: AcousticSetup, link: Link, sender: str, streams: int) -> LinkPhysics:
    speaker = _aimed(rig, link.transmitter_position, setup.transmitter.facing)
    return LinkPhysics(
        sound_waves(link.wavelength, setup.speed_of_sound),
        Transducer(*speaker, sharpness=18, back_gain=0.08),  # 6 dB down at 23 degrees
        Transducer(*_aimed(rig, link.receiver_position), sharpness=1.5, back_gain=0.25),
        np.zeros(1),
        sender,
    )


def fr3_span_hz(setup: Fr3Setup) -> float:
    """Return the bandwidth over which the room is rendered: the pilots' and a little more."""
    return min((setup.subcarriers + 6) / setup.fft_size, 1) * setup.sample_rate


def _fr3(rig: Rig, setup: Fr3Setup, link: Link, sender: str, streams: int) -> LinkPhysics:
    def array(position: tuple[float, ...], antennas: int) -> Transducer:
        return Transducer(
            *_aimed(rig, position), FR3_ANTENNAS_M[:antennas], sharpness=2, back_gain=0.15
        )

    return LinkPhysics(
        radio_waves(link.wavelength),
        array(link.transmitter_position, setup.transmitter.antennas),
        array(_unstacked_receiver(link), setup.receiver.antennas),
        (np.arange(-1, FR3_STEPS + 2) / FR3_STEPS - 0.5) * fr3_span_hz(setup),
        sender,
        densely_read=False,
        drift=FR3_DRIFT,
    )


_PHYSICS: dict[str, Callable[..., LinkPhysics]] = {
    "wifi": _wifi,
    "acoustic": _acoustic,
    "fr3": _fr3,
}


def _aimed(
    rig: Rig, position: tuple[float, ...], target: tuple[float, float] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a node's position (xyz) and its aim, by default at the middle of where people go."""
    dx, dy = np.subtract(target or visited_centre(rig), position[:2])
    return in_space(position), facing(np.arctan2(dy, dx))


def _unstacked_receiver(link: Link) -> tuple[float, ...]:
    """Return the receiver's position, lowered if it coincides with the transmitter's."""
    if np.linalg.norm(np.subtract(*link.ends)) < STACKED_M / 2:
        return tuple(link.ends[1] - (0, 0, STACKED_M))
    return link.receiver_position
