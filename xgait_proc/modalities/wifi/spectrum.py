"""From a CSI log to a link spectrum.

The card gives every packet a random gain, phase and timing offset. They are the same on all
antennas, so dividing by any fixed combination of the antennas cancels them.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from rigs import Link
from rigs.compiling import compiled
from sessions.formats.csi import CsiLog
from sessions.formats.intel5300 import Intel5300Log
from xgait_proc.dsp.filters import interpolate_rows, remove_static
from xgait_proc.dsp.link_spectrum import Baseband, LinkSpectrum, UnusableLinkError, link_spectrum
from xgait_proc.method import DEFAULT, WifiParameters
from xgait_proc.modalities.wifi import intel5300
from xgait_proc.modalities.wifi.one_antenna import PacketAligner
from xgait_proc.modalities.wifi.packets import Packets, block_slices, first_stream, usable_packets
from xgait_proc.modalities.wifi.static_channel import projection, static_direction

STATIC_HZ = 2.0
RATIO_BAND_HZ = 80.0
GROUP_HZ = 2e6
"""Subcarriers are summed over this width, in which a room's channel hardly changes."""
MAX_GROUPS = 40
MIN_SUBCARRIERS = 8
OVERSAMPLING = 2.2
"""Samples per second for each hertz of the fastest Doppler shift."""

_MIN_WEIGHT = 0.2
"""A sample with less than this share of a packet is interpolated from its neighbours."""
_UNCHANGING = "its CSI never changes; check the antennas"


def wifi_spectrum(
    log: CsiLog, link: Link, *, packet_rate: float | None, parameters: WifiParameters = DEFAULT.wifi
) -> LinkSpectrum:
    """Return the Doppler spectrum of one receiver's log.

    :param packet_rate: the nominal rate if it is known, used only where timestamps do not advance.
    :raises UnusableLinkError: if the log is too short or too slow.
    """
    packets = usable_packets(
        log, link.wavelength, nominal_rate=packet_rate, use_timestamps=parameters.use_timestamps
    )
    has_one_antenna = packets.log.nrx.min() < 2
    if parameters.combine == "ratio":
        if has_one_antenna:
            raise UnusableLinkError(
                "it holds one antenna, and the published CSI ratio takes two; "
                "use the default method"
            )
        rate = packets.rate
        channels = ratio_channels(packets)
    else:
        hop = parameters.spectrogram.hop_s
        wanted = min(OVERSAMPLING * parameters.spectrogram.max_rate / link.wavelength, packets.rate)
        rate = max(round(wanted * hop), 1) / hop
        if has_one_antenna:
            channels = one_antenna_channels(packets, rate)
        else:
            channels = projected_channels(packets, rate)
    components = principal_components(channels, parameters.components)
    if not np.abs(components).max() > 1e-6:
        raise UnusableLinkError(_UNCHANGING)
    baseband = Baseband(components, rate, float(packets.times[0]))
    spectrum = link_spectrum(baseband, link, parameters.spectrogram)
    return replace(spectrum, jitter=packets.jitter(packet_rate or packets.rate))


def principal_components(channels: np.ndarray, count: int) -> np.ndarray:
    """Return the strongest components of (sample, channel), as (component, sample)."""
    covariance = linalg.blas.cherk(1, channels.T, lower=True)
    strongest = max(len(covariance) - count, 0), len(covariance) - 1
    _, vectors = linalg.eigh(covariance, subset_by_index=strongest, check_finite=False)
    return vectors.T[::-1].conj() @ channels.T


def ratio_channels(packets: Packets) -> np.ndarray:
    """Return the published CSI ratio, band-passed and standardised, as (sample, channel)."""
    from scipy import signal  # slow to import, and only this method needs it

    csi = _all_values(packets.log)
    amplitude = np.abs(csi) * packets.log.scale().astype(np.float32)[:, None, None]
    steadiness = (amplitude.mean(0) / (amplitude.std(0) + 1e-12)).mean(1)
    reference = csi[:, [steadiness.argmax()]]
    others = csi[:, (np.arange(csi.shape[1]) != steadiness.argmax()) & (steadiness > 0)]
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


def _all_values(log: CsiLog) -> np.ndarray:
    """Return the first stream as complex (packet, antenna, subcarrier)."""
    if not isinstance(log, Intel5300Log):
        return first_stream(log)
    csi = np.empty((len(log), 3, 30), np.complex64)
    for which, iq in intel5300.iq_blocks(log):
        csi[which] = intel5300.as_complex(iq)
    return csi


def _resample(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Interpolate rows that were taken at uneven positions to whole positions."""
    index = np.interp(np.arange(int(positions[-1]) + 1), positions, np.arange(len(positions)))
    return interpolate_rows(values, index)


def projected_channels(packets: Packets, rate: float) -> np.ndarray:
    """Return each antenna over the antennas' best combination, as even (sample, channel).

    A single antenna makes a poor divisor where it fades: the moving echo then outweighs the
    static one, and the ratio shows its mirror image. The combination matched to the static
    channel never fades.
    """
    positions = (packets.times - packets.times[0]) * rate
    if isinstance(packets.log, Intel5300Log):
        sums, counts = intel5300.projected_sums(packets.log, positions)
    else:
        sums, counts = projected_sums(packets.log, positions)
    return remove_static(_even_samples(sums, counts), rate, STATIC_HZ)


def one_antenna_channels(packets: Packets, rate: float) -> np.ndarray:
    """Return one antenna's aligned packets less their static part, as even (sample, channel)."""
    log = packets.log
    hertz = log.subcarrier_hz[log.usable_subcarriers]
    if len(hertz) < MIN_SUBCARRIERS:
        raise UnusableLinkError(
            f"it holds one antenna and {len(hertz)} subcarriers, and cancelling phase noise "
            f"takes a second antenna or {MIN_SUBCARRIERS} subcarriers"
        )
    antenna = log.present.sum(0).argmax()
    positions = (packets.times - packets.times[0]) * rate
    groups = _group_starts(hertz)
    align = PacketAligner(hertz, packets.rate)
    sums = np.zeros((int(positions[-1]) + 2, len(groups)), np.complex64)
    counts = np.zeros(len(sums), np.float32)
    for which in block_slices(len(log)):
        aligned = align(first_stream(log.select(which))[:, antenna])
        _share_out(np.add.reduceat(aligned, groups, axis=1), positions[which], sums, counts)
    return remove_static(_even_samples(sums, counts), rate, STATIC_HZ)


def _even_samples(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    filled = np.flatnonzero(counts > _MIN_WEIGHT)
    channels = sums[filled]
    channels.view(np.float32)[:] /= counts[filled, None]
    if len(filled) <= filled[-1]:
        channels = _resample(channels, filled)
    return channels


def _group_starts(hertz: np.ndarray) -> np.ndarray:
    width = max(GROUP_HZ, np.ptp(hertz) / MAX_GROUPS)
    return np.unique((hertz - hertz[0]) // width, return_index=True)[1]


@compiled(fastmath=True, nogil=True)
def _share_out(
    values: np.ndarray, positions: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Share each packet between the two samples nearest to its position."""
    for n, position in enumerate(positions):
        row = int(position)
        late = np.float32(position - row)
        early = np.float32(1) - late
        counts[row] += early
        counts[row + 1] += late
        for c in range(values.shape[1]):
            sums[row, c] += values[n, c] * early
            sums[row + 1, c] += values[n, c] * late


def projected_sums(log: CsiLog, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide each packet by its projection, and share it between the two nearest samples.

    :param positions: each packet's time, in samples.
    :returns: complex sums as (sample, antenna and group), and each sample's total weight.
    """
    groups = _group_starts(log.subcarrier_hz[log.usable_subcarriers])
    direction = static_direction(first_stream(log.select(slice(0, None, len(log) // 200 + 1))))
    sums = np.zeros((int(positions[-1]) + 2, len(direction) * len(groups)), np.complex64)
    counts = np.zeros(len(sums), np.float32)
    for which in block_slices(len(log)):
        csi = first_stream(log.select(which))
        divisor = projection(csi, direction)
        ratios = csi * (divisor.conj() / (np.abs(divisor) ** 2 + 0.5))
        grouped = np.add.reduceat(ratios, groups, axis=2).reshape(len(csi), -1)
        _share_out(grouped, positions[which], sums, counts)
    return sums, counts
