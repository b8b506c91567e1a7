"""Finds a tone that a machine's own speaker and microphone really pass."""

import numpy as np

from acquire.device import DeviceError
from sessions.tone import WINDOW_S, tone_level

CANDIDATES_HZ = (20_000, 19_500, 19_000, 18_500, 18_000, 17_500, 17_000)
"""Fewer people hear the higher ones, so those are preferred."""
LEAST_DB = 25.0
"""Echoes of a hand are about this far below the tone, so a fainter one shows nothing."""
AMPLE_DB = 45.0
WITHIN_DB = 12.0
"""A higher tone wins if it is ample, or at most this far below the strongest."""


def tone_heights(samples: np.ndarray, rate: int, tones_hz: list[int]) -> dict[int, float]:
    """Return how far each tone rose, in decibels, in a recording where they took turns.

    The rise is over the noise and over that frequency's own usual level, so that neither the
    cards' latency nor a steady whine matters.
    """
    size = round(WINDOW_S * rate)
    windows = [samples[end - size : end] for end in range(size, len(samples) + 1, size // 2)]
    heights = {}
    for hertz in tones_hz:
        levels = [tone_level(window, rate, hertz) for window in windows]
        loudest = max(levels, key=lambda level: level.level_db)
        usual_db = float(np.median([level.level_db for level in levels]))
        heights[hertz] = min(loudest.above_noise_db, loudest.level_db - usual_db)
    return heights


def choose_tone(heights: dict[int, float]) -> int:
    """Return the highest tone that comes through well, or say that none does."""
    best = max(heights, key=heights.__getitem__)
    if heights[best] < LEAST_DB:
        raise DeviceError(
            f"No tone from {min(heights) / 1000:g} to {max(heights) / 1000:g} kHz gets from the "
            f"speaker to the microphone. The best, {best / 1000:g} kHz, rose "
            f"{heights[best]:.0f} dB where {LEAST_DB:.0f} are needed.",
            "Turn the volume up, unplug headphones, and turn off noise suppression and echo "
            "cancellation. Bluetooth passes no such tone.",
        )
    enough_db = max(min(AMPLE_DB, heights[best] - WITHIN_DB), LEAST_DB)
    return max(hertz for hertz, height in heights.items() if height >= enough_db)
