"""The published way to cancel a card's random phase: each antenna divided by the steadiest one."""

import numpy as np

from sessions.formats.csi import CsiLog
from sessions.formats.intel5300 import Intel5300Log
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.modalities.wifi import intel5300
from xgait_proc.modalities.wifi.packets import UNCHANGING, Packets, first_stream
from xgait_proc.modalities.wifi.sampling import STATIC_HZ, resample

LOWPASS_ORDER = 6
HIGHPASS_ORDER = 3
MAX_CORNER_SHARE = 0.45
"""The low-pass filter's corner stays below this share of the packet rate."""


def ratio_channels(packets: Packets, band_hz: float) -> np.ndarray:
    """Return the CSI ratio, band-passed and standardised, as (sample, channel)."""
    from scipy import signal  # slow to import, and only the published methods need it

    reference, others = reference_and_others(packets)
    ratio = others * reference.conj() / np.maximum(np.abs(reference) ** 2, 1)
    ratio = evenly_spaced(ratio, packets)
    padding = min(len(ratio) - 1, round(packets.rate / STATIC_HZ))
    band = band_filter(packets.rate, band_hz)
    ratio = signal.sosfiltfilt(band, ratio, axis=0, padtype="even", padlen=padding)
    return ((ratio - ratio.mean(0)) / (ratio.std(0) + 1e-12)).astype(np.complex64)


def reference_and_others(packets: Packets) -> tuple[np.ndarray, np.ndarray]:
    """Return the steadiest antenna and the other live ones, as (packet, antenna, subcarrier)."""
    if packets.has_one_antenna:
        raise UnusableLinkError(
            "it holds one antenna, and the published CSI ratio takes two; use the default method"
        )
    csi = _all_values(packets.log)
    amplitude = np.abs(csi) * packets.log.scale().astype(np.float32)[:, None, None]
    steadiness = (amplitude.mean(0) / (amplitude.std(0) + 1e-12)).mean(1)
    others = csi[:, (np.arange(csi.shape[1]) != steadiness.argmax()) & (steadiness > 0)]
    if not others.size:
        raise UnusableLinkError(UNCHANGING)
    return csi[:, [steadiness.argmax()]], others


def evenly_spaced(values: np.ndarray, packets: Packets) -> np.ndarray:
    """Return (packet, antenna, subcarrier) as (sample, channel), at the packets' own rate."""
    positions = (packets.times - packets.times[0]) * packets.rate
    return resample(values.reshape(len(values), -1), positions)


def band_filter(rate: float, band_hz: float) -> np.ndarray:
    """Return the second-order sections that keep Doppler shifts up to `band_hz`, but not 0 Hz."""
    from scipy import signal

    corner = min(band_hz, MAX_CORNER_SHARE * rate)
    lowpass = signal.butter(LOWPASS_ORDER, corner, fs=rate, output="sos")
    highpass = signal.butter(HIGHPASS_ORDER, STATIC_HZ, "high", fs=rate, output="sos")
    return np.vstack([lowpass, highpass])


def _all_values(log: CsiLog) -> np.ndarray:
    """Return the first stream as complex (packet, antenna, subcarrier)."""
    if not isinstance(log, Intel5300Log):
        return first_stream(log)
    csi = np.empty((len(log), 3, 30), np.complex64)
    for which, iq in intel5300.iq_blocks(log):
        csi[which] = intel5300.as_complex(iq)
    return csi
