"""From a CSI log to a link spectrum.

A card gives every packet a random gain, phase and timing offset. `several_antennas`, `one_antenna`,
`ratio` and `conjugate` are four ways to cancel them.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from rigs import Link
from sessions.formats.csi import CsiLog
from xgait_proc.dsp.components import principal_components
from xgait_proc.dsp.link_spectrum import Baseband, LinkSpectrum, UnusableLinkError, link_spectrum
from xgait_proc.method import DEFAULT, SpectrogramParameters, WifiParameters
from xgait_proc.modalities.wifi import one_antenna
from xgait_proc.modalities.wifi.conjugate import conjugate_channels
from xgait_proc.modalities.wifi.packets import UNCHANGING, Packets, usable_packets
from xgait_proc.modalities.wifi.ratio import ratio_channels
from xgait_proc.modalities.wifi.sampling import Summing, moving_echoes
from xgait_proc.modalities.wifi.several_antennas import projected_sums

OVERSAMPLING = 2.2
"""Samples per second for each hertz of the fastest Doppler shift."""
SPARSE_PACKETS_PER_SAMPLE = 0.9
SAMPLES_PER_SPARSE_PACKET = 2
"""Packets that are sparser than the samples are interpolated to at least this many samples each."""
MIN_STRETCH_PACKETS = 8
MIN_ECHO = 1e-6


def wifi_spectrum(
    log: CsiLog, link: Link, *, packet_rate: float | None, parameters: WifiParameters = DEFAULT.wifi
) -> LinkSpectrum:
    """Return the Doppler spectrum of one receiver's log, which may have any number of antennas.

    :param packet_rate: the nominal rate if it is known, used only where timestamps do not advance.
    :raises UnusableLinkError: if the log is too short or too slow.
    """
    packets = usable_packets(
        log, link.wavelength, nominal_rate=packet_rate, use_timestamps=parameters.use_timestamps
    )
    spectrum = packets_spectrum(packets, link, parameters)
    return replace(spectrum, jitter=packets.jitter(packet_rate or packets.rate))


def packets_spectrum(packets: Packets, link: Link, parameters: WifiParameters) -> LinkSpectrum:
    """Return the spectrum of cleaned packets, as far up as their rate reaches."""
    if parameters.combine != "projection":
        combine = ratio_channels if parameters.combine == "ratio" else conjugate_channels
        echoes = _checked(combine(packets, parameters.band_hz))
        components = principal_components(echoes, parameters.components)
        baseband = Baseband(components, packets.rate)
        spectrum = link_spectrum(baseband, link, parameters.spectrogram)
    else:
        spectrum = _projected_spectrum(packets, link, parameters)
    return spectrum.shifted(packets.times[0])


def _projected_spectrum(packets: Packets, link: Link, parameters: WifiParameters) -> LinkSpectrum:
    grid = parameters.spectrogram
    rate = _whole_samples_per_hop(OVERSAMPLING * grid.max_rate / link.wavelength, grid)
    is_sparse = packets.rate < SPARSE_PACKETS_PER_SAMPLE * rate
    if is_sparse:
        rate = _whole_samples_per_hop(SAMPLES_PER_SPARSE_PACKET * packets.rate, grid)
        grid = replace(grid, max_rate=min(grid.max_rate, packets.rate / 2 * link.wavelength))
    if packets.has_one_antenna:
        echoes = _echoes(packets, rate, one_antenna.ripple_sums, is_sparse)
        spectrum = one_antenna.signed_spectrum(echoes, rate, link, grid)
    else:
        echoes = _echoes(packets, rate, projected_sums, is_sparse)
        components = principal_components(echoes, parameters.components)
        spectrum = link_spectrum(Baseband(components, rate), link, grid)
    if is_sparse:
        # Linear interpolation between packets weakens fast echoes, which would slow the track.
        spectrum.power[:] /= np.sinc(spectrum.doppler_hz / packets.rate) ** 4
    return spectrum


def _whole_samples_per_hop(rate: float, grid: SpectrogramParameters) -> float:
    return max(round(rate * grid.hop_s), 1) / grid.hop_s


def _echoes(packets: Packets, rate: float, summing: Summing, is_sparse: bool) -> np.ndarray:
    """Return the moving echoes as even (sample, channel), timed from the first packet.

    Each stretch between changes of the channel's state has its own static part.
    """
    positions = (packets.times - packets.times[0]) * rate
    if not packets.changes:
        return _checked(
            moving_echoes(packets.log, positions, summing, rate=rate, is_sparse=is_sparse)
        )
    stretches = {}
    for first, end in pairwise([0, *packets.changes, len(positions)]):
        if end - first >= MIN_STRETCH_PACKETS:
            row = int(positions[first])
            log = packets.log.select(slice(first, end))
            stretches[row] = moving_echoes(
                log, positions[first:end] - row, summing, rate=rate, is_sparse=is_sparse
            )
    if not stretches:
        raise UnusableLinkError("its channel changes every few packets; fix the sender's rate")
    channels = next(iter(stretches.values())).shape[1]
    echoes = np.zeros((int(positions[-1]) + 2, channels), np.complex64)
    for row, stretch in stretches.items():
        echoes[row : row + len(stretch)] = stretch
    return _checked(echoes)


def _checked(echoes: np.ndarray) -> np.ndarray:
    if not echoes.real.max(initial=0) > MIN_ECHO:
        raise UnusableLinkError(UNCHANGING)
    return echoes
