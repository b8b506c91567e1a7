"""What a modality gives for looking at one file, with or without a rig."""

from dataclasses import dataclass, field, replace

import numpy as np

from sessions.formats.wav import RawLayout
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import SpectrogramParameters

MAX_FRAMES = 3000
"""A longer recording gets longer frames, since no picture has more columns."""
FINEST_HOP_S = 0.01
MIN_WINDOW_SAMPLES = 3
BINS_PER_SIDE = 100
LEAST_DRAWN_RATE = 5.0
"""Samples a second. Below this, taking out what stands still leaves nothing."""


@dataclass(frozen=True)
class Given:
    """What the user says of a file. It takes the place of what the file or a rig says."""

    carrier_hz: float | None = None
    tone_hz: float | None = None
    rate: int | None = None
    """Packets or samples a second, for a file that cannot tell."""
    raw: RawLayout | None = None


@dataclass(frozen=True, eq=False)
class Amplitude:
    """The channel's amplitude on one antenna, through the whole of a log."""

    decibels: np.ndarray
    """(time, frequency) on even grids, relative to the median. NaN where nothing was measured."""
    seconds: tuple[float, float]
    offsets_mhz: tuple[float, float]


@dataclass(frozen=True, eq=False)
class SignalView:
    """One link's signal, ready to be drawn."""

    name: str
    facts: str = ""
    """One line, such as the card, the carrier and the rate."""
    spectrum: LinkSpectrum | None = None
    problem: str | None = None
    """Why there is no spectrum."""
    notes: list[str] = field(default_factory=list)
    """Whole sentences on what is assumed, or limits the picture."""
    is_speed_assumed: bool = False
    """Whether the scale in metres per second rests on a carrier that nothing states."""
    amplitude: Amplitude | None = None
    packet_times: np.ndarray | None = None


def folding_note(rate: float, unit: str) -> str:
    return f"At {rate:.0f} {unit}/s, shifts over {rate / 2:.0f} Hz, such as a walk's, fold back."


def drawing_parameters(
    usual: SpectrogramParameters, duration_s: float, rate: float, wavelength: float
) -> SpectrogramParameters:
    """Return a window and a grid that suit the eye, for a signal of any length and rate."""
    hop_s = max(round(max(FINEST_HOP_S, duration_s / MAX_FRAMES) * rate), 1) / rate
    fastest = min(usual.max_rate, rate / 2 * wavelength)
    return replace(
        usual,
        window_s=max(usual.window_s, hop_s / 2, MIN_WINDOW_SAMPLES / rate),
        hop_s=hop_s,
        rate_step=fastest / BINS_PER_SIDE,
        max_rate=fastest,
    )
