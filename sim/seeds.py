"""Random numbers that depend on what they are for, and not on the order of asking."""

import hashlib

import numpy as np


def generator(*keys: object) -> np.random.Generator:
    """Return a generator that gives the same numbers for the same keys, in any process."""
    digest = hashlib.sha256("/".join(map(str, keys)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))


def complex_noise(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Return circular Gaussian values of unit mean power, as complex64."""
    parts = rng.standard_normal((*shape, 2), np.float32)
    return parts.view(np.complex64)[..., 0] * np.float32(0.5**0.5)


class SmoothNoise:
    """Noise of unit variance between two frequencies, as a sum of tones to read at any time."""

    def __init__(
        self, rng: np.random.Generator, low_hz: float, high_hz: float, channels: int, tones: int = 6
    ) -> None:
        bands = (np.arange(tones) + rng.random((channels, tones))) / tones
        self._rates = 2 * np.pi * low_hz * (high_hz / low_hz) ** bands
        self._phases = rng.uniform(0, 2 * np.pi, (channels, tones))
        self._scale = (2 / tones) ** 0.5

    def __call__(self, times: np.ndarray) -> np.ndarray:
        """Return the noise at these times, (time, channel)."""
        return self._scale * np.sin(times[:, None, None] * self._rates + self._phases).sum(-1)
