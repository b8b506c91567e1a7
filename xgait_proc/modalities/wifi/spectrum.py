"""An Intel 5300 log to a link spectrum.

The card gives every packet a random gain, phase and timing offset. They are the same on all
antennas, so dividing by any fixed combination of the antennas cancels them.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from rigs import Link
from rigs.compiling import compiled
from sessions.formats.intel5300 import CsiLog
from xgait_proc.dsp.filters import remove_static, rows_at
from xgait_proc.dsp.link_spectrum import Baseband, LinkSpectrum, UnusableLinkError, link_spectrum
from xgait_proc.method import DEFAULT, WifiParameters
from xgait_proc.modalities.wifi.packets import Packets, usable_packets

STATIC_HZ = 2.0
RATIO_BAND_HZ = 80.0
SUBCARRIERS_PER_GROUP = 3
"""Neighbours span 2 MHz, over which a room's channel hardly changes."""

_GROUPS = 30 // SUBCARRIERS_PER_GROUP
_UNCHANGING = "its CSI never changes; check the antennas"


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
        raise UnusableLinkError(_UNCHANGING)
    baseband = Baseband(components, rate, float(packets.times[0]))
    spectrum = link_spectrum(baseband, link, parameters.spectrogram)
    return replace(spectrum, jitter=packets.jitter(packet_rate))


def principal_components(channels: np.ndarray, count: int) -> np.ndarray:
    """The strongest components of (sample, channel), as (component, sample)."""
    covariance = linalg.blas.cherk(1, channels.T, lower=True)
    strongest = max(len(covariance) - count, 0), len(covariance) - 1
    _, vectors = linalg.eigh(covariance, subset_by_index=strongest, check_finite=False)
    return vectors.T[::-1].conj() @ channels.T


def ratio_channels(packets: Packets) -> np.ndarray:
    """The published CSI ratio: band-passed and standardised, (sample, channel)."""
    from scipy import signal  # slow to import, and only this method needs it

    csi = np.empty((len(packets.log), 3, 30), np.complex64)
    for which, iq in packets.blocks():
        csi[which] = iq.astype(np.float32).view(np.complex64)[..., 0]
    amplitude = np.abs(csi) * packets.log.scale().astype(np.float32)[:, None, None]
    steadiness = (amplitude.mean(0) / (amplitude.std(0) + 1e-12)).mean(1)
    reference = csi[:, [steadiness.argmax()]]
    others = csi[:, (np.arange(3) != steadiness.argmax()) & (steadiness > 0)]
    ratio = (others * reference.conj() / np.maximum(np.abs(reference) ** 2, 1)).reshape(
        len(csi), others[0].size
    )
    if not ratio.size:
        raise UnusableLinkError(_UNCHANGING)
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
    return rows_at(values, index)


def projected_channels(packets: Packets, rate: float) -> np.ndarray:
    """Every antenna over the antennas' best combination, at an even rate, (sample, channel).

    A single antenna makes a poor divisor where it fades: the moving echo then outweighs the
    static one, and the ratio shows its mirror image. The combination matched to the static
    channel never fades.
    """
    positions = (packets.times - packets.times[0]) * rate
    sums = np.zeros((int(positions[-1]) + 2, 3 * _GROUPS), np.complex64)
    counts, weights = np.zeros(len(sums), np.float32), None
    for which, iq in packets.blocks():
        if weights is None:
            weights = _static_direction(iq[:: len(iq) // 200 + 1])
        pairs = iq.view(np.int16).reshape(-1, 3, 30)
        _project(pairs, weights, positions[which], sums.view(np.float32), counts)
    filled = np.flatnonzero(counts > 0.2)
    channels = sums[filled]
    channels.view(np.float32)[:] /= counts[filled, None]
    del sums
    if len(filled) <= filled[-1]:
        channels = _resample(channels, filled)
    return remove_static(channels, rate, STATIC_HZ)


def _static_direction(sample: np.ndarray) -> np.ndarray:
    """Each subcarrier's mean channel across antennas: (real or imaginary, antenna, subcarrier).

    Its phase follows the strongest antenna's, so that it varies smoothly over subcarriers.
    """
    csi = sample.astype(np.float32).view(np.complex64)[..., 0]
    strongest = np.abs(csi).sum(0).min(1).argmax()
    mean = (csi * csi[:, [strongest]].conj()).sum(0)
    mean /= np.linalg.norm(mean, axis=0) + 1e-9
    padded = np.zeros((2, 3, 32), np.float32)
    padded[..., :30] = mean.real, mean.imag
    return padded


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _project(
    iq: np.ndarray, weights: np.ndarray, positions: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Divide each packet by its projection and share it between the two nearest samples.

    Real and imaginary parts lie apart, in rows of 32, which the processor takes 8 at a time. A row
    runs on into the next, where it has no weight, and so the last packet is left out.
    """
    values = iq.reshape(-1)
    real, imag = np.zeros((3, 32), np.float32), np.zeros((3, 32), np.float32)
    divisor = np.zeros((2, 32), np.float32)
    pending = np.zeros((2, 2, 3, 32), np.float32)  # the earlier and the later sample
    earlier, later = pending[0].reshape(-1), pending[1].reshape(-1)
    for n in range(len(iq) - 1):
        for a in range(3):
            pairs = values[np.uint64(90 * n + 30 * a) :]
            for k in range(32):
                real[a, k], imag[a, k] = np.int8(pairs[k]), np.int32(pairs[k] >> 8)
        for k in range(32):
            x = y = np.float32(0)
            for a in range(3):
                x += real[a, k] * weights[0, a, k] + imag[a, k] * weights[1, a, k]
                y += imag[a, k] * weights[0, a, k] - real[a, k] * weights[1, a, k]
            inverse = np.float32(1) / (x * x + y * y + np.float32(0.5))
            divisor[0, k], divisor[1, k] = x * inverse, y * inverse
        row = int(positions[n])
        late = np.float32(positions[n] - row)
        early = np.float32(1) - late
        counts[row] += early
        counts[row + 1] += late
        for a in range(3):
            for k in range(32):
                x = real[a, k] * divisor[0, k] + imag[a, k] * divisor[1, k]
                y = imag[a, k] * divisor[0, k] - real[a, k] * divisor[1, k]
                pending[0, 0, a, k] += early * x
                pending[0, 1, a, k] += early * y
                pending[1, 0, a, k] += late * x
                pending[1, 1, a, k] += late * y
        advance = min(int(positions[n + 1]) - row, 2) if n + 2 < len(iq) else 2
        for done in range(advance):
            sample = sums[row + done]
            for part in range(2):
                for a in range(3):
                    for group in range(_GROUPS):
                        total = np.float32(0)
                        for k in range(SUBCARRIERS_PER_GROUP):
                            total += pending[0, part, a, group * SUBCARRIERS_PER_GROUP + k]
                        sample[2 * (a * _GROUPS + group) + part] += total
            for k in range(len(later)):
                earlier[k], later[k] = later[k], 0
