"""What can be wrong with an FR3 recording."""

from collections.abc import Iterator

import numpy as np

from sessions.formats.sigmf import Fr3Capture
from sessions.records import Finding

LOSS_WARNING, LOSS_FAILURE = 0.01, 0.1
MAX_GAP_S = 0.3
MIN_SNR_DB = 6.0
DEAD_ANTENNA_DB = 25.0
"""Below the other antenna on the same side. Fading alone does not take both its streams so low."""
_SAMPLED_FRAMES = 100


def check_capture(capture: Fr3Capture, *, transmit_antennas: int) -> list[Finding]:
    return [
        finding
        for band in range(len(capture.bands_hz))
        for finding in _check_band(capture, band, transmit_antennas)
    ]


def _check_band(capture: Fr3Capture, band: int, senders: int) -> Iterator[Finding]:
    name = f"{capture.bands_hz[band] / 1e9:g} GHz"
    heard = capture.present[capture.expected[:, band], band]
    if not heard.any():
        yield Finding(
            check="no_data",
            message=f"No pilot was heard at {name}.",
            remedy="Check that both front ends switch to that band, and their antennas.",
        )
        return
    lost = 1 - heard.mean()
    gap_s = (np.diff(np.flatnonzero(np.r_[True, heard, True])).max() - 1) / capture.frame_rate
    if lost > LOSS_WARNING or gap_s > MAX_GAP_S:
        yield Finding(
            check="lost_frames",
            message=f"{lost:.0%} of the frames at {name} are lost, for up to {gap_s:.2f} s.",
            remedy="The record's mishaps say why. Give the radio's host less to do, its network "
            "larger buffers, or the front ends a longer guard.",
            fatal=lost > LOSS_FAILURE or gap_s > MAX_GAP_S,
        )

    frames = np.flatnonzero(capture.present[:, band])
    channel = capture.channel(frames[:: len(frames) // _SAMPLED_FRAMES + 1], band)
    power = np.mean(abs(channel) ** 2, axis=(0, 2)).reshape(-1, senders) + 1e-12
    # A room's channel is smooth across subcarriers, so what is not smooth is noise.
    ramp = np.angle(np.sum(channel[..., 1:] * channel[..., :-1].conj()))
    level = channel * np.exp(-1j * ramp * np.arange(channel.shape[-1]))
    noise = np.median(abs(np.diff(level, 2)) ** 2) / (6 * np.log(2)) + 1e-12
    if (snr := 10 * np.log10(max(power.mean() / noise - 1, 0.01))) < MIN_SNR_DB:
        yield Finding(
            check="snr",
            message=f"The estimates at {name} are only {snr:.0f} dB above the noise.",
            remedy="Aim the antennas at each other, or raise a gain.",
        )
        return
    for side, levels in ("receive", power.mean(1)), ("transmit", power.mean(0)):
        if (deficit := 10 * np.log10(levels.max() / levels.min())) > DEAD_ANTENNA_DB:
            yield Finding(
                check="antenna",
                message=f"At {name}, {side} antenna {levels.argmin()} is {deficit:.0f} dB down.",
                remedy="Check its cable, from the X310 to the front end and on to the antenna.",
            )
