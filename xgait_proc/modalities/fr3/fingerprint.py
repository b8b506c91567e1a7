"""The fingerprint of an FR3 capture."""

import numpy as np

from sessions.formats.sigmf import Fr3Capture
from xgait_proc.dsp.fingerprint import HASHES_KEPT, Fingerprint, record_hashes

BLOCK_FRAMES = 1 << 10
SUBCARRIER_STRIDE = 8
"""A room's channel hardly changes over this many subcarriers."""


def fr3_fingerprint(capture: Fr3Capture) -> Fingerprint:
    hashes = []
    amplitudes = []
    for band in range(len(capture.bands_hz)):
        frames = np.flatnonzero(capture.present[:, band])
        subcarriers = len(range(0, capture.sounding.subcarriers, SUBCARRIER_STRIDE))
        total = np.zeros(capture.sounding.streams * subcarriers)
        for first in range(0, len(frames), BLOCK_FRAMES):
            block = capture.channel(frames[first : first + BLOCK_FRAMES], band)
            rows = block[..., ::SUBCARRIER_STRIDE].reshape(len(block), -1)
            hashes.append(record_hashes(rows))
            total += np.abs(rows).sum(0)
        amplitudes.append(total / max(len(frames), 1))
    return Fingerprint(np.concatenate(amplitudes), np.unique(np.concatenate(hashes))[:HASHES_KEPT])
