"""Choosing a log's usable packets and giving each a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from rigs.geometry.links import SPEED_OF_LIGHT
from sessions.formats.csi import CsiLog
from xgait_proc.dsp.filters import quantile
from xgait_proc.dsp.link_spectrum import Jitter, UnusableLinkError, check_duration
from xgait_proc.modalities.wifi.traffic import FOREIGN, channel_states

USUAL_WAVELENGTH = 0.0564
"""Metres, at channel 64. It is assumed where neither a rig nor the log gives the carrier, and is
within a tenth of every channel in the 5 GHz band."""
MIN_PACKET_RATE = 80.0
"""Below this a walking torso's Doppler shift aliases, at the usual wavelength."""

JITTER_SLOTS = 4096
BLOCK_PACKETS = 1 << 15
"""This many are unpacked at a time, so that a long log is not in memory twice."""

TYPICAL_AMPLITUDE = 30.0
"""Every card's values are scaled to about this, which is the Intel 5300's, so that the small
constants which keep divisions finite suit them all."""

_STRAY_S = 0.05
_STRAY_PACKETS = 4
"""A timestamp is stray if it is further from its neighbours than both of these."""
_USUAL_ANTENNA_SHARE = 0.7
_SAMPLED_STEPS = 500
_MAX_PACKET_RATE = 1e5

UNCHANGING = "its CSI never changes; check the antennas"


@dataclass(frozen=True, eq=False)
class Packets:
    log: CsiLog
    times: np.ndarray
    """Seconds since the file's first record, never decreasing."""
    rate: float
    """Packets per second while they flow, whatever was lost."""
    changes: list[int]
    """The packets at which the transmitter's channel steps to another state."""

    @property
    def has_one_antenna(self) -> bool:
        return bool(self.log.nrx.min() < 2)

    def jitter(self, nominal_rate: float) -> Jitter:
        """Return how early or late each of the first packets came."""
        slots = (self.times[:JITTER_SLOTS] - self.times[0]) * nominal_rate
        steps = np.diff(slots)
        late = steps - np.maximum(np.rint(steps), 1)  # a lost packet is this receiver's alone
        scaled = np.clip(late / (2 * quantile(np.abs(late[::8]), 0.5) + 1e-3), -1, 1)
        totals = np.bincount(
            np.rint(np.minimum(slots[1:], JITTER_SLOTS)).astype(int),
            scaled - scaled.mean(),
            JITTER_SLOTS,
        )
        return Jitter(
            (np.clip(totals[:JITTER_SLOTS], -2, 2) * 63).astype(np.int8), 1 / nominal_rate
        )


def least_packet_rate(wavelength: float | None) -> float:
    """Return the packets per second that following a walk takes: 80 at 5.3 GHz, 37 at 2.4 GHz."""
    return MIN_PACKET_RATE * USUAL_WAVELENGTH / (wavelength or USUAL_WAVELENGTH)


def stated_wavelength(log: CsiLog) -> float:
    """Return the wavelength of a log that has no rig."""
    return SPEED_OF_LIGHT / log.carrier_hz if log.carrier_hz else USUAL_WAVELENGTH


def block_slices(count: int, overlap: int = 0) -> Iterator[slice]:
    for first in range(0, count - overlap, BLOCK_PACKETS):
        yield slice(first, first + BLOCK_PACKETS + overlap)


def first_stream(log: CsiLog) -> np.ndarray:
    """Return complex64 (packet, antenna, usable subcarrier), with 0 where there is no value."""
    csi = np.nan_to_num(log.csi()[..., 0][:, log.usable_subcarriers]).transpose(0, 2, 1)
    return csi * np.float32(TYPICAL_AMPLITUDE / (np.abs(csi).mean(dtype=float) or 1))


def timestamps_advance(times: np.ndarray) -> bool:
    steps = np.diff(times)
    return bool(np.count_nonzero(steps) >= max(len(steps) / 2, 1))


def flow_rate(times: np.ndarray) -> float:
    """Return the packets per second while they flow, whether evenly or in bursts."""
    steps = np.diff(times)[:: len(times) // _SAMPLED_STEPS + 1]
    # A step of over four times the longest usual one is a gap.
    flowing = steps[steps <= 4 * abs(quantile(steps, 0.9))]
    # In bursts the median step is short, and the mean step, less a fifth for loss, is right.
    return 1 / max(quantile(steps, 0.5), 0.8 * float(flowing.mean()), 1 / _MAX_PACKET_RATE)


def clean_packets(
    log: CsiLog, *, nominal_rate: float | None, use_timestamps: bool = True
) -> Packets:
    """Return the rig's own packets that hold the usual antennas, with their times repaired.

    :param nominal_rate: the rig's packets per second, which stand in for useless timestamps.
    :raises UnusableLinkError: if too little is left.
    """
    if len(log) < 2:
        raise UnusableLinkError(f"it holds {len(log)} CSI records; was the transmitter on?")
    states = channel_states(log)
    keep = states != FOREIGN
    present = log.present
    if not present.all():
        usual = present[keep].mean(0) > _USUAL_ANTENNA_SHARE
        if not usual.any():
            raise UnusableLinkError("no antenna is in most of its packets; check the antennas")
        keep &= present[:, usual].all(1)
    if use_timestamps and timestamps_advance(log.times):
        times, keep = _repair_times(log.times, keep, nominal_rate)
    elif nominal_rate:
        times = np.arange(len(log)) / nominal_rate
    else:
        raise UnusableLinkError("its timestamps do not advance, and no rig gives its packet rate")
    if not keep.all():
        log, times = log.select(keep), times[keep]
    check_duration(times[-1] - times[0] if len(times) > 1 else 0)
    changes = np.flatnonzero(np.diff(states[keep])) + 1
    return Packets(log, times, flow_rate(times), changes.tolist())


def _repair_times(
    times: np.ndarray, keep: np.ndarray, nominal_rate: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Bridge resets of the card's counter, and take stray timestamps out of `keep`."""
    steps = np.diff(times)
    usual_step = quantile(steps[:: len(steps) // _SAMPLED_STEPS + 1], 0.5)
    stray_s = max(_STRAY_S, _STRAY_PACKETS * usual_step)
    if steps.min() >= 0 and steps[[0, -1]].max() <= stray_s:
        return times, keep
    period = 1 / nominal_rate if nominal_rate else usual_step
    settled = ndimage.median_filter(times, 5, mode="mirror")
    keep = keep & (np.abs(times - settled) < stray_s)
    times = times.copy() if keep[0] else times - settled[0] + 2 * period
    # A counter that stays behind was reset while time went on.
    steps = np.diff(times[keep], prepend=0)
    lost = np.where(steps < -stray_s, period - steps, 0)
    times[keep] = np.maximum.accumulate(times[keep] + np.cumsum(lost))
    return times, keep


def usable_packets(
    log: CsiLog, wavelength: float, *, nominal_rate: float | None, use_timestamps: bool = True
) -> Packets:
    """Return the cleaned packets of a log that can show a walker's Doppler shift."""
    packets = clean_packets(log, nominal_rate=nominal_rate, use_timestamps=use_timestamps)
    least = least_packet_rate(wavelength)
    if round(packets.rate) < round(least):
        raise UnusableLinkError(
            f"it has {packets.rate:.0f} packets/s, and following a walk takes {least:.0f} "
            "on its channel"
        )
    return packets
