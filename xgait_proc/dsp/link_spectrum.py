"""The one type that every modality produces, so that all later stages are written once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft

from rigs import Link
from xgait_proc.dsp.stft import reassigned_spectrogram, spectrogram
from xgait_proc.method import SpectrogramParameters

MIN_DURATION_S = 0.25
MAX_DURATION_S = 3600.0


class UnusableLinkError(Exception):
    """A link's recording holds nothing to track. The trial goes on with the other links."""


@dataclass(frozen=True, eq=False)
class Baseband:
    """A link's echoes with everything that stands still removed."""

    samples: np.ndarray
    """Complex64 (channel, sample). A shortening path turns the phase forwards."""
    rate: float
    start_s: float = 0.0
    """The first sample's time, counted from the beginning of the file."""


@dataclass(frozen=True, eq=False)
class Jitter:
    """How early or late the first packets came, which receivers of one transmitter share."""

    offsets: np.ndarray
    """Int8, one for each period from the spectrum's first frame on."""
    period: float


@dataclass(frozen=True, eq=False)
class LinkSpectrum:
    """How a link's echo power is spread over path length change rate (PLCR), through time."""

    link: Link
    times: np.ndarray
    """Seconds, evenly spaced."""
    rates: np.ndarray
    """PLCR in metres per second: evenly spaced, ascending and symmetric about 0."""
    power: np.ndarray
    """Float32 (time, rate), in arbitrary linear units."""
    jitter: Jitter | None = None

    @property
    def doppler_hz(self) -> np.ndarray:
        return -self.rates / self.link.wavelength

    @property
    def hop_s(self) -> float:
        return float(self.times[1] - self.times[0])

    @property
    def rate_step(self) -> float:
        return float(self.rates[1] - self.rates[0])

    def shifted(self, seconds: float, scale: float = 1.0) -> Self:
        """The same spectrum on another timeline."""
        return replace(self, times=seconds + scale * self.times)


def check_duration(seconds: float) -> None:
    if seconds < MIN_DURATION_S:
        raise UnusableLinkError(
            f"it lasts {max(seconds, 0):.2f} s; {MIN_DURATION_S} s is the least"
        )
    if seconds > MAX_DURATION_S:
        raise UnusableLinkError(f"it spans {seconds:.0f} s, over the one-hour limit; split it")


def link_spectrum(
    baseband: Baseband, link: Link, parameters: SpectrogramParameters
) -> LinkSpectrum:
    """The spectrogram of a link's baseband, with Doppler shift turned into PLCR."""
    rate = baseband.rate
    size = fft.next_fast_len(max(round(rate * link.wavelength / parameters.rate_step), 8))
    step = rate / size * link.wavelength
    half = min(round(parameters.max_rate / step), (size - 1) // 2)
    hop = max(round(parameters.hop_s * rate), 1)
    transform = reassigned_spectrogram if parameters.reassigned else spectrogram
    power = transform(
        baseband.samples, sigma=parameters.window_s * rate, hop=hop, size=size, half_band=half
    )
    times = baseband.start_s + np.arange(len(power)) * hop / rate
    return LinkSpectrum(link, times, np.arange(-half, half + 1) * step, power[:, ::-1].copy())
