"""The fast path for the Intel 5300, which works on its 8-bit values without converting them."""

from collections.abc import Iterator

import numpy as np

from rigs.compiling import compiled
from sessions.formats.intel5300 import Intel5300Log
from xgait_proc.modalities.wifi.packets import block_slices
from xgait_proc.modalities.wifi.phase_jumps import undo_phase_jumps
from xgait_proc.modalities.wifi.sampling import empty_sums
from xgait_proc.modalities.wifi.static_channel import (
    DIVISOR_FLOOR,
    STATIC_PACKETS,
    static_direction,
)

SUBCARRIERS_PER_GROUP = 5
"""Neighbours span 3 MHz, over which a room's channel hardly changes."""

_GROUPS = 30 // SUBCARRIERS_PER_GROUP


def as_complex(iq: np.ndarray) -> np.ndarray:
    return iq.astype(np.float32).view(np.complex64)[..., 0]


def iq_blocks(log: Intel5300Log) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield runs of packets, and their first stream with phase jumps undone.

    Each is int8 (packet, socket, subcarrier, I or Q), and ends with the next run's first packet.
    """
    usual = np.zeros((3, 3), np.complex64)
    strongest = None
    for which in block_slices(len(log), overlap=1):
        iq = log.select(which).iq()[:, 0]
        if strongest is None:
            sample = np.abs(iq[:: len(iq) // 16 + 1], dtype=np.int32)
            strongest = int(sample.sum((0, 2, 3)).argmax())
        undo_phase_jumps(iq, strongest, usual)
        yield which, iq


def projected_sums(log: Intel5300Log, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do what `several_antennas.projected_sums` does for any card, in one compiled pass."""
    sums, counts = empty_sums(positions, 3 * _GROUPS)
    weights = np.zeros((2, 3, 32), np.float32)
    for which, iq in iq_blocks(log):
        if which.start == 0:
            direction = static_direction(as_complex(iq[:: len(iq) // STATIC_PACKETS + 1]))
            weights[..., :30] = direction.real, direction.imag
        pairs = iq.view(np.int16).reshape(-1)
        pending = np.zeros((2, 2, 3, 32), np.float32)
        _project(pairs, weights, positions[which], pending, sums.view(np.float32), counts)
    return sums, counts


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _project(
    values: np.ndarray,
    weights: np.ndarray,
    positions: np.ndarray,
    pending: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Divide each packet by its projection and share it between the two nearest samples.

    Real and imaginary parts lie apart, in rows of 32, which the processor takes 8 at a time. A row
    runs on into the next, where it has no weight, and so the last packet is left out.

    :param values: the flattened (packet, socket, subcarrier), each a byte of I and a byte of Q.
    :param pending: zeros, in which the earlier and the later sample are summed.
    """
    packets = len(values) // 90
    real, imag = np.empty((3, 32), np.float32), np.empty((3, 32), np.float32)
    divisor = np.empty((2, 32), np.float32)
    for n in range(packets - 1):
        for a in range(3):
            pairs = values[np.uint64(90 * n + 30 * a) :]
            for k in range(32):
                real[a, k], imag[a, k] = np.int8(pairs[k]), np.int32(pairs[k] >> 8)
        for k in range(32):
            x = y = np.float32(0)
            for a in range(3):
                x += real[a, k] * weights[0, a, k] + imag[a, k] * weights[1, a, k]
                y += imag[a, k] * weights[0, a, k] - real[a, k] * weights[1, a, k]
            inverse = np.float32(1) / (x * x + y * y + np.float32(DIVISOR_FLOOR))
            divisor[0, k], divisor[1, k] = x * inverse, y * inverse
        row = int(positions[n])
        late = np.float32(positions[n] - row)
        early = np.float32(1) - late
        counts[row] += early
        counts[row + 1] += late
        for a in range(3):
            for k in range(32):
                x = real[a, k] * divisor[0, k] + imag[a, k] * divisor[1, k]
                y = imag[a, k] * divisor[0, k] - real[a, k] * divisor[1, k]
                pending[0, 0, a, k] += early * x
                pending[0, 1, a, k] += early * y
                pending[1, 0, a, k] += late * x
                pending[1, 1, a, k] += late * y
        advance = min(int(positions[n + 1]) - row, 2) if n + 2 < packets else 2
        for done in range(advance):
            sample = sums[row + done]
            for part in range(2):
                for a in range(3):
                    for group in range(_GROUPS):
                        total = np.float32(0)
                        for k in range(SUBCARRIERS_PER_GROUP):
                            total += pending[0, part, a, group * SUBCARRIERS_PER_GROUP + k]
                        sample[2 * (a * _GROUPS + group) + part] += total
                    for k in range(32):
                        pending[0, part, a, k] = pending[1, part, a, k]
                        pending[1, part, a, k] = 0
