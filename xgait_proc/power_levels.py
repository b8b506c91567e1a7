"""Spectrum power at one byte a value, which is how precisely it is kept and tracked."""

import numpy as np

_DROPPED_BITS = 20
"""A float32 less these bits keeps 8 levels to the octave: 0.4 dB steps over 96 dB in a byte."""


def to_levels(power: np.ndarray) -> tuple[np.ndarray, int]:
    """Return float32 power as uint8 levels, and the level that they count from."""
    levels = (power.view(np.int32) + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS
    base = max(int(levels.max()) - 255, 0)
    levels -= base
    return np.maximum(levels, 0, out=levels).astype(np.uint8), base


def from_levels(levels: np.ndarray, base: int) -> np.ndarray:
    return (levels.astype(np.int32) + base << _DROPPED_BITS).view(np.float32)
