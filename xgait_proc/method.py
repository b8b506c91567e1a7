"""A method is a choice of stages and their parameters. There is one pipeline."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from rigs import XgaitError, suggest


@dataclass(frozen=True)
class SpectrogramParameters:
    window_s: float
    """The Gaussian window's standard deviation."""
    hop_s: float
    rate_step: float
    """The width of a bin in metres per second of PLCR, met as nearly as a fast FFT allows."""
    max_rate: float
    reassigned: bool = False


@dataclass(frozen=True)
class WifiParameters:
    spectrogram: SpectrogramParameters
    combine: Literal["projection", "ratio", "conjugate"] = "projection"
    """How the card's random gain and phase are cancelled."""
    components: int = 2
    use_timestamps: bool = True
    band_hz: float = 80.0
    """The corner of the low-pass filter that follows `ratio` and `conjugate`."""


@dataclass(frozen=True)
class AcousticParameters:
    spectrogram: SpectrogramParameters
    measure_carrier: bool = True
    notch_hz: float = 0.0
    """Bins this near the carrier are emptied."""


@dataclass(frozen=True)
class SmootherParameters:
    """The default tracker's parts. Each can be switched off, to measure what it earns."""

    mirror: float = 1.0
    """How much of the opposite side of the spectrum is taken off as reverberation."""
    tilt: float = 0.93
    """The exponent by which faster bins are favoured."""
    rate_gain: float = 1.015
    """The torso's PLCR over the ridge's, which slower echoes still pull down a little."""
    body_radius: float = 0.03
    """Metres from the body's axis to where its echo seems to come from."""
    use_heights: bool = True
    weigh_links: bool = True
    hold_still: bool = True
    align: bool = True
    iterations: int = 6
    """Rounds of smoothing after the coarse search."""
    trust: float = 55.0
    """The precision, in (s/m)^2, of a reading from a perfectly clear ridge."""
    surge: float = 0.75
    swerve: float = 0.5
    """How far velocity wanders in a second, in m/s, along and across the heading."""
    drift: float = 0.002
    """Square metres of position error that a metre's walk adds unseen."""


@dataclass(frozen=True)
class Method:
    name: str
    wifi: WifiParameters
    acoustic: AcousticParameters
    tracker: SmootherParameters | Literal["ridge"]

    def with_spectrograms(self, **changes: Any) -> Self:
        wifi, acoustic = (
            replace(part.spectrogram, **changes) for part in (self.wifi, self.acoustic)
        )
        return replace(
            self,
            wifi=replace(self.wifi, spectrogram=wifi),
            acoustic=replace(self.acoustic, spectrogram=acoustic),
        )


# The published 251-sample window, 15 ms blocks and 1 Hz Wi-Fi bins up to 80 Hz; sound keeps its
# 400 Hz, in bins of the same PLCR so that its ridge can turn as fast as Wi-Fi's.
PAPER = Method(
    "paper",
    WifiParameters(SpectrogramParameters(0.0384, 0.015, 0.0564, 4.51), "ratio", components=2),
    AcousticParameters(SpectrogramParameters(0.0384, 0.015, 0.0564, 7.22), notch_hz=15),
    tracker="ridge",
)
DEFAULT = Method(
    "default",
    WifiParameters(SpectrogramParameters(0.07, 0.025, 0.12, 5.0)),
    AcousticParameters(SpectrogramParameters(0.025, 0.025, 0.12, 5.0)),
    tracker=SmootherParameters(),
)
# The paper's text gives its networks 1 Hz bins up to 100 Hz for Wi-Fi and 400 Hz for sound.
PAPER_DOPPLER = replace(
    PAPER,
    wifi=WifiParameters(SpectrogramParameters(0.0384, 0.015, 0.0564, 5.64), "ratio", band_hz=100),
    acoustic=AcousticParameters(SpectrogramParameters(0.0384, 0.015, 0.01805, 7.22), notch_hz=15),
)
# The Widar3 toolkit's spectra: 1 Hz bins up to 60 Hz at 5.825 GHz, and a packet for a millisecond.
WIDAR3 = replace(
    DEFAULT,
    name="widar3",
    wifi=WifiParameters(
        SpectrogramParameters(0.0384, 0.01, 0.05147, 3.088),
        "conjugate",
        components=1,
        use_timestamps=False,
        band_hz=60,
    ),
)
METHODS = {method.name: method for method in (DEFAULT, PAPER, WIDAR3)}


def find_method(name: str | Method) -> Method:
    if isinstance(name, Method):
        return name
    if str(name).lower() not in METHODS:
        raise XgaitError(f"There is no method '{name}'. {suggest(str(name), METHODS)}")
    return METHODS[name.lower()]
