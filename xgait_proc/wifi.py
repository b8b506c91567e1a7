"""An Intel 5300 log to a link spectrum.

The card gives every packet a random gain, phase and timing offset. They are the same on all
antennas, so dividing by any fixed combination of the antennas cancels them.
"""

from dataclasses import replace

import numpy as np
from numba import njit
from scipy import linalg

from rigs import Link
from sessions.csi import CsiLog
from xgait_proc.clutter import remove_static
from xgait_proc.method import DEFAULT, WifiParameters
from xgait_proc.packets import Packets, usable_packets
from xgait_proc.spectrum import Baseband, LinkSpectrum, UnusableLinkError, link_spectrum

STATIC_HZ = 2.0
RATIO_BAND_HZ = 80.0
SUBCARRIERS_PER_GROUP = 3
"""Neighbours span 2 MHz, over which a room's channel hardly changes."""

_CHUNK_S = 20.0


def wifi_spectrum(
    log: CsiLog, link: Link, *, packet_rate: float, parameters: WifiParameters = DEFAULT.wifi
) -> LinkSpectrum:
    """The Doppler spectrum of one receiver's log.

    :param packet_rate: the nominal rate, used only where timestamps do not advance.
    :raises UnusableLinkError: if the log is too short, too slow or has one antenna.
    """
    packets = usable_packets(
        log, nominal_rate=packet_rate, use_timestamps=parameters.use_timestamps
    )
    if parameters.combine == "ratio":
        rate = packets.rate
        channels = ratio_channels(packets)
    else:
        hop = parameters.spectrogram.hop_s
        wanted = min(2.2 * parameters.spectrogram.max_rate / link.wavelength, packets.rate)
        rate = max(round(wanted * hop), 1) / hop
        channels = projected_channels(packets, rate)
    components = principal_components(channels, parameters.components)
    if not np.abs(components).max() > 1e-6:
        raise UnusableLinkError("its CSI never changes; check the antennas")
    baseband = Baseband(components, rate, float(packets.times[0]))
    spectrum = link_spectrum(baseband, link, parameters.spectrogram)
    return replace(spectrum, jitter=packets.jitter(packet_rate))


def principal_components(channels: np.ndarray, count: int) -> np.ndarray:
    """The strongest components of (sample, channel), as (component, sample)."""
    covariance = channels.conj().T @ channels
    size = len(covariance)
    _, vectors = linalg.eigh(covariance, subset_by_index=(max(size - count, 0), size - 1))
    return vectors.T[::-1] @ channels.T


def ratio_channels(packets: Packets) -> np.ndarray:
    """The published CSI ratio: band-passed and standardised, (sample, channel)."""
    from scipy import signal  # slow to import, and only this method needs it

    csi = packets.log.iq()[:, 0].astype(np.float32).view(np.complex64)[..., 0]
    amplitude = np.abs(csi) * packets.log.scale().astype(np.float32)[:, None, None]
    steadiness = (amplitude.mean(0) / (amplitude.std(0) + 1e-12)).mean(1)
    reference = csi[:, [steadiness.argmax()]]
    others = csi[:, (np.arange(3) != steadiness.argmax()) & (steadiness > 0)]
    ratio = (others * reference.conj() / np.maximum(np.abs(reference) ** 2, 1)).reshape(
        len(csi), -1
    )
    ratio = _resample(ratio, (packets.times - packets.times[0]) * packets.rate)
    corner = min(RATIO_BAND_HZ, 0.45 * packets.rate)
    lowpass = signal.butter(6, corner, fs=packets.rate, output="sos")
    highpass = signal.butter(3, STATIC_HZ, "high", fs=packets.rate, output="sos")
    band = np.vstack([lowpass, highpass])
    padding = min(len(ratio) - 1, round(packets.rate / STATIC_HZ))
    ratio = signal.sosfiltfilt(band, ratio, axis=0, padtype="even", padlen=padding)
    return ((ratio - ratio.mean(0)) / (ratio.std(0) + 1e-12)).astype(np.complex64)


def _resample(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Rows taken at uneven positions, interpolated to whole ones."""
    index = np.interp(np.arange(int(positions[-1]) + 1), positions, np.arange(len(positions)))
    before = np.minimum(index.astype(int), len(values) - 2)
    share = (index - before).astype(np.float32)[:, None]
    return values[before] * (1 - share) + values[before + 1] * share


def projected_channels(packets: Packets, rate: float) -> np.ndarray:
    """Every antenna over the antennas' best combination, at an even rate, (sample, channel).

    A single antenna makes a poor divisor where it fades: the moving echo then outweighs the
    static one, and the ratio shows its mirror image. The combination matched to the static
    channel never fades.
    """
    positions = (packets.times - packets.times[0]) * rate
    weights = _static_direction(packets.log.select(slice(None, None, len(positions) // 200 + 1)))
    sums = np.zeros((int(positions[-1]) + 2, 2, 3, 30), np.float32)
    counts = np.zeros(len(sums), np.float32)
    chunk = round(_CHUNK_S * packets.rate)
    for first in range(0, len(positions), chunk):
        part = slice(first, first + chunk)
        _project(packets.log.select(part).iq()[:, 0], weights, positions[part], sums, counts)
    grouped = sums.reshape(len(sums), 180) @ _grouping()
    filled = np.flatnonzero(counts > 0.2)
    channels = (grouped[filled] / counts[filled, None]).view(np.complex64)
    if len(filled) <= filled[-1]:
        channels = _resample(channels, filled)
    return remove_static(channels, rate, STATIC_HZ)


def _grouping() -> np.ndarray:
    """Sums neighbouring subcarriers and pairs each real part with its imaginary one."""
    groups = np.repeat(np.eye(90 // SUBCARRIERS_PER_GROUP), SUBCARRIERS_PER_GROUP, axis=0)
    return np.vstack([np.kron(groups, part) for part in np.eye(2)]).astype(np.float32)


def _static_direction(sample: CsiLog) -> np.ndarray:
    """Each subcarrier's mean channel across antennas: (real or imaginary, antenna, subcarrier).

    Its phase follows the strongest antenna's, so that it varies smoothly over subcarriers.
    """
    csi = sample.iq()[:, 0].astype(np.float32).view(np.complex64)[..., 0]
    strongest = np.abs(csi).sum(0).min(1).argmax()
    mean = (csi * csi[:, [strongest]].conj()).sum(0)
    mean /= np.linalg.norm(mean, axis=0) + 1e-9
    return np.stack([mean.real, mean.imag])


@njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _project(
    iq: np.ndarray, weights: np.ndarray, positions: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Divide each packet by its projection and share it between the two nearest samples."""
    packet = np.empty((2, 3, 30), np.float32)
    flat = packet.reshape(180)
    raw, totals = iq.reshape(len(iq), 180), sums.reshape(len(sums), 180)
    divisor = np.empty((2, 30), np.float32)
    for n in range(len(iq)):
        for i in range(90):
            flat[i], flat[90 + i] = raw[n, 2 * i], raw[n, 2 * i + 1]
        for k in range(30):
            real = imag = np.float32(0)
            for a in range(3):
                real += packet[0, a, k] * weights[0, a, k] + packet[1, a, k] * weights[1, a, k]
                imag += packet[1, a, k] * weights[0, a, k] - packet[0, a, k] * weights[1, a, k]
            inverse = np.float32(1) / (real * real + imag * imag + np.float32(0.5))
            divisor[0, k], divisor[1, k] = real * inverse, imag * inverse
        for a in range(3):
            for k in range(30):
                real, imag = packet[0, a, k], packet[1, a, k]
                packet[0, a, k] = real * divisor[0, k] + imag * divisor[1, k]
                packet[1, a, k] = imag * divisor[0, k] - real * divisor[1, k]
        row = int(positions[n])
        late = np.float32(positions[n] - row)
        for target, share in ((row, np.float32(1) - late), (row + 1, late)):
            counts[target] += share
            total = totals[target]
            for i in range(180):
                total[i] += share * flat[i]
