"""What designing and drawing a rig need to know about each modality."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModalityProfile:
    """How one modality's nodes are drawn and placed, and how its echoes fade."""

    label: str
    colour: str
    reach_m2: float
    """The product of an echo's two distances at which room noise equals the noise from limbs."""
    transmission: float
    """The share of amplitude that gets past a wall or a piece of furniture."""
    beam_exponent: float = 0.0
    """The transmitter's pattern is ((1 + cos angle) / 2) to this power, about its `facing`."""
    movable: bool = True
    """Whether `rig suggest` places these nodes."""


# The figures are chosen, not measured. They serve to rank layouts and predict no tracker's error.
PROFILES = {
    "wifi": ModalityProfile("Wi-Fi", "#0072b2", reach_m2=10.0, transmission=0.4),
    "acoustic": ModalityProfile(
        "Acoustic", "#d55e00", reach_m2=20.0, transmission=0.1, beam_exponent=12.0
    ),
    "fr3": ModalityProfile("FR3 radio", "#009e73", reach_m2=10.0, transmission=0.2, movable=False),
}
