"""FR3 captures as windows of CSI, or as descriptors of each window."""

import numpy as np
from scipy import fft

from rigs import XgaitError
from sessions.formats.sigmf import read_fr3
from xgait_proc.learning.inputs.shaping import pool_bins
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import RADIO, Parts
from xgait_proc.learning.inputs.transforms import STATIC_REMOVED, transform

WINDOWS, WINDOW_FRAMES = 32, 16
BINS = 50
"""400 kHz each at the usual bandwidth, over which a room's channel hardly changes."""
PROFILE_BINS = 10
TYPICAL_GAIN = 0.01
"""Dividing by it brings a channel near 1, where half precision keeps its detail."""


def fr3(source: Source) -> Parts:
    """Return a channel for each band, stream and part of the transform."""
    return {RADIO: transform(_windows(source), source.spec.transform or "complex")}


def fr3_summary(source: Source) -> Parts:
    """Return each window's static channel, and how much and how fast it changes."""
    windows = _windows(source)
    standing = windows.mean(3)
    level = np.log(pool_bins(np.abs(standing) ** 2, PROFILE_BINS) + 1e-4)
    pairs = pool_bins(standing * np.roll(standing, 1, 2).conj(), PROFILE_BINS // 2)
    pairs /= np.abs(pairs) + 1e-9
    moving = (windows - standing[:, :, :, None]) * np.hanning(WINDOW_FRAMES + 2)[1:-1, None]
    spectrum = np.mean(np.abs(fft.fft(moving, axis=3)) ** 2, axis=(2, 4))
    half = WINDOW_FRAMES // 2
    speeds = np.log(spectrum[..., 1 : half + 1] + spectrum[..., : half - 1 : -1] + 1e-9)
    # Breathing and sway show only between windows.
    drift = np.log(np.mean(np.abs(standing - standing.mean(0)) ** 2, axis=3) + 1e-9)
    columns = [speeds, drift]
    if source.spec.transform != STATIC_REMOVED:
        columns = [level, pairs.real, pairs.imag, *columns]
    return {RADIO: np.hstack([column.reshape(len(windows), -1) for column in columns])[:, None]}


def _windows(source: Source) -> np.ndarray:
    """Return complex (window, band, stream, time, bin), less the radios' own phase and delay."""
    if not (file := source.capture.files.get(RADIO)):
        raise XgaitError("it has no FR3 recording")
    capture = read_fr3(file)
    wanted = source.spec.band
    gigahertz = np.array(capture.bands_hz) / 1e9
    bands = np.isclose(gigahertz, wanted or gigahertz)
    if not bands.any():
        there = " and ".join(f"{band:g}" for band in gigahertz)
        raise XgaitError(f"it has no band at {wanted:g} GHz, only {there}")
    record = source.trial.record if source.trial else None
    stream = record.streams.get(RADIO) if record else None
    cue_s = -stream.timing.start_s if stream and stream.timing else 0.0
    if not len(windows := capture.windows(WINDOW_FRAMES, WINDOWS, cue_s)[:, bands]):
        raise XgaitError(f"{file}: no {WINDOW_FRAMES} frames in a row were received")
    windows = pool_bins(windows, source.spec.bins or BINS)
    delay = np.angle((windows[..., 1:] * windows[..., :-1].conj()).sum((2, 4), keepdims=True))
    bins = np.arange(windows.shape[-1], dtype=np.float32)
    windows *= np.exp(-1j * delay * (bins - bins.mean()))
    windows *= np.exp(-1j * np.angle(windows[:, :, :1].sum(4, keepdims=True)))
    if source.spec.antenna_phase == "removed":
        # Each daughterboard takes a new phase whenever the radio is opened or tuned.
        windows *= np.exp(-1j * np.angle(windows.sum((0, 3, 4), keepdims=True)))
    return windows / TYPICAL_GAIN
