"""Widar3's way to cancel a card's random phase: each antenna times the steadiest one's conjugate.

The product holds each echo and its mirror image. Weakening the static part of one factor and
strengthening the other's leaves the echo the stronger (Li et al., IMWUT 2017).
"""

import numpy as np

from xgait_proc.modalities.wifi.packets import Packets
from xgait_proc.modalities.wifi.ratio import band_filter, evenly_spaced, reference_and_others

REFERENCE_BOOST = 1000
"""The reference gains this many times the amplitude that the others lose, as in the toolkit."""


def conjugate_channels(packets: Packets, band_hz: float) -> np.ndarray:
    """Return the band-passed products as (sample, channel)."""
    from scipy import signal  # slow to import, and only the published methods need it

    scale = packets.log.scale().astype(np.float32)[:, None, None]
    reference, others = (csi * scale for csi in reference_and_others(packets))
    amplitudes = np.abs(np.concatenate([reference, others], axis=1))
    floors = np.nan_to_num(np.where(amplitudes > 0, amplitudes, np.inf).min(0), posinf=0)
    boosted = (amplitudes[:, :1] + REFERENCE_BOOST * floors.mean()) * _phasors(reference)
    weakened = np.abs(amplitudes[:, 1:] - floors[1:]) * _phasors(others)
    products = evenly_spaced(weakened * boosted.conj(), packets)
    filtered = signal.sosfilt(band_filter(packets.rate, band_hz), products, axis=0)
    return (filtered - filtered.mean(0)).astype(np.complex64)


def _phasors(csi: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.angle(csi))
