"""FR3 channel estimates to a link spectrum.

Each retune gives a burst a new phase, the same on all streams and subcarriers. Measuring it
against the static channel, which has far more power than any echo, takes it out.
"""

import numpy as np

from rigs import Link
from sessions.formats.sigmf import Fr3Capture
from xgait_proc.dsp.components import principal_components
from xgait_proc.dsp.filters import remove_static
from xgait_proc.dsp.link_spectrum import (
    Baseband,
    LinkSpectrum,
    UnusableLinkError,
    check_duration,
    link_spectrum,
)
from xgait_proc.method import DEFAULT, WifiParameters
from xgait_proc.modalities.wifi.packets import MIN_PACKET_RATE
from xgait_proc.modalities.wifi.sampling import STATIC_HZ

GROUPS = 16
"""Subcarriers are averaged into this many, each of which spans about a megahertz."""
_CHUNK_FRAMES = 2000


def band_means(capture: Fr3Capture, band: int) -> tuple[np.ndarray, np.ndarray]:
    """The frames that a band was heard in, and their estimates as (frame, stream, group)."""
    frames = np.flatnonzero(capture.present[:, band])
    edges = np.linspace(0, capture.sounding.subcarriers, GROUPS + 1).astype(int)
    chunks = np.array_split(frames, len(frames) // _CHUNK_FRAMES + 1)
    sums = [np.add.reduceat(capture.channel(chunk, band), edges[:-1], axis=-1) for chunk in chunks]
    return frames, np.concatenate(sums) / np.float32(np.diff(edges))


def radio_spectrum(
    capture: Fr3Capture,
    link: Link,
    *,
    band: int | None = None,
    parameters: WifiParameters = DEFAULT.wifi,
    least_rate: float = MIN_PACKET_RATE,
) -> LinkSpectrum:
    """The Doppler spectrum of one band, by default the lowest. The link gives the wavelength.

    :raises UnusableLinkError: if the band has too few frames, or too slow a frame rate.
    """
    band = int(np.argmin(capture.bands_hz)) if band is None else band
    frames, estimates = band_means(capture, band)
    spectrum = estimates_spectrum(
        estimates, frames, capture.frame_rate, link, parameters, least_rate
    )
    return spectrum.shifted(capture.start_s(band))


def estimates_spectrum(
    estimates: np.ndarray,
    frames: np.ndarray,
    rate: float,
    link: Link,
    parameters: WifiParameters,
    least_rate: float = MIN_PACKET_RATE,
) -> LinkSpectrum:
    """The spectrum of (frame, ...) estimates at frame numbers. Lost frames add no power to it."""
    if rate < least_rate:
        raise UnusableLinkError(
            f"it has {rate:.0f} frames/s, and following a walk takes {least_rate:.0f}"
        )
    check_duration(len(frames) / rate)
    check_duration((frames[-1] - frames[0]) / rate)
    values = estimates.reshape(len(frames), -1)
    static = principal_components(values[:: len(values) // 200 + 1].T, 1)[0]
    along = values @ static.conj()
    values = values * (np.linalg.norm(static) * along.conj() / (abs(along) ** 2 + 1e-20))[:, None]
    echoes = np.zeros((frames[-1] - frames[0] + 1, values.shape[1]), np.complex64)
    # Across a long gap the room has moved on, so each stretch has its own static part.
    for stretch in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames) > 3) + 1):
        moving = remove_static(values[stretch].astype(np.complex64), rate, STATIC_HZ)
        echoes[frames[stretch] - frames[0]] = moving
    components = principal_components(echoes, parameters.components)
    return link_spectrum(Baseband(components, rate, frames[0] / rate), link, parameters.spectrogram)
