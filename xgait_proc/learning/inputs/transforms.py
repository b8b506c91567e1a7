"""Ways to show complex CSI to a network: as it is, or after one of nine transforms.

Each takes complex (window, band or receiver, stream or antenna, time, subcarrier) and returns real
arrays of that layout, which become channels. The FR3 Sensing study names four of its nine: time
difference, Doppler, amplitude ratio and temporal statistics. The other five are our choice.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

_STREAM, _TIME, _SUBCARRIER = -3, -2, -1

Channels = list[np.ndarray]


def _complex(csi: np.ndarray) -> Channels:
    return [csi.real, csi.imag]


def _decibels(csi: np.ndarray) -> np.ndarray:
    return 20 * np.log10(np.abs(csi) + 1e-3)


def _phase(csi: np.ndarray) -> Channels:
    """Less the straight line over subcarriers, which timing and carrier offsets put there."""
    phase = np.unwrap(np.angle(csi), axis=_SUBCARRIER)
    ramp = np.linspace(-1, 1, csi.shape[_SUBCARRIER])
    slope = (phase @ ramp / (ramp @ ramp))[..., None]
    return [phase - phase.mean(_SUBCARRIER, keepdims=True) - slope * ramp]


def _time_difference(csi: np.ndarray) -> Channels:
    return _complex(np.diff(csi, axis=_TIME))


def _static_removed(csi: np.ndarray) -> np.ndarray:
    return csi - csi.mean(_TIME, keepdims=True)


def _doppler(csi: np.ndarray) -> Channels:
    taper = np.hanning(csi.shape[_TIME] + 2)[1:-1, None]
    spectrum = fft.fft(_static_removed(csi) * taper, axis=_TIME, norm="ortho")
    return [_decibels(fft.fftshift(spectrum, _TIME))]


def _temporal_statistics(csi: np.ndarray) -> Channels:
    amplitude = np.abs(csi)
    statistics = (np.mean, np.std, np.min, np.max)
    return [statistic(amplitude, axis=_TIME, keepdims=True) for statistic in statistics]


STATIC_REMOVED = "static-removed"

TRANSFORMS: dict[str, Callable[[np.ndarray], Channels]] = {
    "complex": _complex,
    "amplitude": lambda csi: [np.abs(csi)],
    "phase": _phase,
    "time-difference": _time_difference,
    "doppler": _doppler,
    "amplitude-ratio": lambda csi: [_decibels(csi) - np.roll(_decibels(csi), 1, _STREAM)],
    "temporal-statistics": _temporal_statistics,
    "conjugate-product": lambda csi: _complex(csi * np.roll(csi, 1, _STREAM).conj()),
    STATIC_REMOVED: lambda csi: _complex(_static_removed(csi)),
    "delay-profile": lambda csi: [_decibels(fft.fftshift(fft.ifft(csi, norm="ortho"), -1))],
}


def transform(csi: np.ndarray, name: str) -> np.ndarray:
    """(window, channel, time, subcarrier)."""
    channels = np.stack(TRANSFORMS[name](csi), axis=3)
    return channels.reshape(len(csi), -1, *channels.shape[-2:])
