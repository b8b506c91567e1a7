"""Spectrum power at one byte a value, which is how precisely it is kept and tracked."""

import numpy as np

from rigs.compiling import compiled

_DROPPED_BITS = 20
"""A float32 less these bits keeps 8 levels to the octave: 0.4 dB steps over 96 dB in a byte."""
_HALF_LEVEL = 1 << _DROPPED_BITS - 1
_TOP_LEVEL = 255


def to_levels(power: np.ndarray) -> tuple[np.ndarray, int]:
    """Return float32 power as uint8 levels, and the level that they count from."""
    levels, base = _to_levels(power.ravel().view(np.int32))
    return levels.reshape(power.shape), base


def from_levels(levels: np.ndarray, base: int) -> np.ndarray:
    bits = levels.astype(np.int32)
    bits += base
    bits <<= _DROPPED_BITS
    return bits.view(np.float32)


@compiled(nogil=True)
def _to_levels(bits: np.ndarray) -> tuple[np.ndarray, int]:
    top = np.int32(0)
    for i in range(len(bits)):
        top = max(top, bits[i])
    base = max(((int(top) + _HALF_LEVEL) >> _DROPPED_BITS) - _TOP_LEVEL, 0)
    levels = np.empty(len(bits), np.uint8)
    for i in range(len(bits)):
        levels[i] = max(((bits[i] + _HALF_LEVEL) >> _DROPPED_BITS) - base, 0)
    return levels, base
