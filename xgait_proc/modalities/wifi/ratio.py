"""The published way to cancel a card's random phase: each antenna divided by the steadiest one."""

import numpy as np

from sessions.formats.csi import CsiLog
from sessions.formats.intel5300 import Intel5300Log
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.modalities.wifi import intel5300
from xgait_proc.modalities.wifi.packets import UNCHANGING, Packets, first_stream
from xgait_proc.modalities.wifi.sampling import STATIC_HZ, resample

BAND_HZ = 80.0
LOWPASS_ORDER = 6
HIGHPASS_ORDER = 3
MAX_CORNER_SHARE = 0.45
"""The low-pass filter's corner stays below this share of the packet rate."""


def ratio_channels(packets: Packets) -> np.ndarray:
    """Return the CSI ratio, band-passed and standardised, as (sample, channel)."""
    from scipy import signal  # slow to import, and only this method needs it

    if packets.has_one_antenna:
        raise UnusableLinkError(
            "it holds one antenna, and the published CSI ratio takes two; use the default method"
        )
    csi = _all_values(packets.log)
    amplitude = np.abs(csi) * packets.log.scale().astype(np.float32)[:, None, None]
    steadiness = (amplitude.mean(0) / (amplitude.std(0) + 1e-12)).mean(1)
    reference = csi[:, [steadiness.argmax()]]
    others = csi[:, (np.arange(csi.shape[1]) != steadiness.argmax()) & (steadiness > 0)]
    if not others.size:
        raise UnusableLinkError(UNCHANGING)
    ratio = others * reference.conj() / np.maximum(np.abs(reference) ** 2, 1)
    ratio = resample(ratio.reshape(len(csi), -1), (packets.times - packets.times[0]) * packets.rate)
    corner = min(BAND_HZ, MAX_CORNER_SHARE * packets.rate)
    lowpass = signal.butter(LOWPASS_ORDER, corner, fs=packets.rate, output="sos")
    highpass = signal.butter(HIGHPASS_ORDER, STATIC_HZ, "high", fs=packets.rate, output="sos")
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
