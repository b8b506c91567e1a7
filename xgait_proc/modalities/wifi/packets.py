"""Choosing a log's usable packets and giving each a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from rigs.compiling import compiled
from sessions.formats.intel5300 import CsiLog
from xgait_proc.dsp.filters import quantile
from xgait_proc.dsp.link_spectrum import Jitter, UnusableLinkError, check_duration

MIN_PACKET_RATE = 80.0
"""Below this a walking torso's Doppler shift aliases."""

JITTER_SLOTS = 4096
BLOCK_PACKETS = 1 << 15
"""Unpacked at a time, so that a long log is not in memory twice."""

_STRAY_S = 0.05


@dataclass(frozen=True, eq=False)
class Packets:
    log: CsiLog
    times: np.ndarray
    """Seconds since the file's first record, never decreasing."""
    rate: float
    """Packets per second while they flow, whatever was lost."""

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Which packets, and their first stream with phase jumps undone.

        Each is int8 (packet, socket, subcarrier, I or Q), and ends with the next one's first.
        """
        usual, strongest = np.zeros((3, 3), np.complex64), None
        for first in range(0, len(self.log) - 1, BLOCK_PACKETS):
            which = slice(first, first + BLOCK_PACKETS + 1)
            iq = self.log.select(which).iq()[:, 0]
            if strongest is None:
                sample = np.abs(iq[:: len(iq) // 16 + 1], dtype=np.int32)
                strongest = int(sample.sum((0, 2, 3)).argmax())
            _undo_phase_jumps(iq, strongest, usual)
            yield which, iq

    def jitter(self, nominal_rate: float) -> Jitter:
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


def own_stream(log: CsiLog) -> np.ndarray:
    """Which records come from the rig's transmitter, since other traffic makes CSI too.

    An injector keeps one rate word. An access point varies it, and is known by its stream count.
    """
    for field in (log.rate, log.ntx):
        commonest = field == np.bincount(field).argmax()
        if commonest.mean() >= 0.6:
            break
    return commonest


def usual_antennas(present: np.ndarray) -> np.ndarray:
    """Which sockets most records hold, given `CsiLog.present`."""
    return present.mean(0) > 0.7


def usable_packets(log: CsiLog, *, nominal_rate: float, use_timestamps: bool = True) -> Packets:
    """The rig's own packets that hold the usual antennas, on a repaired time axis."""
    if len(log) < 2:
        raise UnusableLinkError(f"it holds {len(log)} CSI records; was the transmitter on?")
    keep = own_stream(log)
    if (log.nrx < 3).any():
        present = log.present
        usual = usual_antennas(present[keep])
        if usual.sum() < 2:
            raise UnusableLinkError("it holds one antenna, and cancelling phase noise takes two")
        keep &= present[:, usual].all(1)
    times, steps = log.times, np.diff(log.times)
    if not use_timestamps or np.count_nonzero(steps) < len(steps) / 2:
        times = np.arange(len(log)) / nominal_rate
    elif steps.min() < 0 or steps[[0, -1]].max() > _STRAY_S:
        settled = ndimage.median_filter(times, 5, mode="mirror")
        keep &= np.abs(times - settled) < _STRAY_S
        times = times if keep[0] else times - settled[0] + 2 / nominal_rate
        # A counter that stays behind was reset, and time went on.
        steps = np.diff(times[keep], prepend=0)
        lost = np.where(steps < -_STRAY_S, 1 / nominal_rate - steps, 0)
        times = times.copy()
        times[keep] = np.maximum.accumulate(times[keep] + np.cumsum(lost))
    if not keep.all():
        log, times = log.select(keep), times[keep]
    check_duration(times[-1] - times[0] if len(times) > 1 else 0)
    steps = np.diff(times)[:: len(times) // 500 + 1]
    flowing = steps[steps < 4 * quantile(steps, 0.9) + 1e-9]
    rate = 1 / max(quantile(steps, 0.5), 0.8 * float(flowing.mean()), 1e-5)
    if rate < MIN_PACKET_RATE:
        raise UnusableLinkError(
            f"it has {rate:.0f} packets/s, and following a walk takes {MIN_PACKET_RATE:.0f}"
        )
    return Packets(log, times, rate)


@compiled(fastmath=True, nogil=True)
def _undo_phase_jumps(iq: np.ndarray, reference: int, usual: np.ndarray) -> None:
    """Turn back, in place, antennas that jumped by a multiple of 90 degrees.

    The card's receive chains do that in some packets. The phase between two antennas hardly
    moves from one packet to the next, so a few subcarriers show it. `usual` follows it, from one
    call to the next.
    """
    product = np.empty(3, np.complex64)
    for n in range(len(iq)):
        for a in range(3):
            if a == reference:
                continue
            turn = np.complex64(0)
            for i in range(3):
                k = 4 + 10 * i
                own = np.complex64(complex(iq[n, a, k, 0], iq[n, a, k, 1]))
                product[i] = own * np.complex64(
                    complex(iq[n, reference, k, 0], -iq[n, reference, k, 1])
                )
                turn += product[i] * usual[a, i].conjugate()
            quarters = 0
            if abs(turn.imag) > 2 * abs(turn.real):
                quarters = 1 if turn.imag > 0 else 3
            elif -turn.real > 2 * abs(turn.imag):
                quarters = 2
            for _ in range(quarters):
                for k in range(30):
                    iq[n, a, k, 0], iq[n, a, k, 1] = (
                        iq[n, a, k, 1],
                        min(-np.int64(iq[n, a, k, 0]), 127),
                    )
                for i in range(3):
                    product[i] *= np.complex64(-1j)
            for i in range(3):
                usual[a, i] = (usual[a, i] + product[i]) * np.float32(0.5)
