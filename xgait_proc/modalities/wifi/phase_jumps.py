"""The Intel 5300's receive chains jump in phase by quarter turns. This finds and undoes that."""

import numpy as np

from rigs.compiling import compiled
from sessions.formats.intel5300 import Intel5300Log

_JUMP_SAMPLE = 600
_MIN_AGREEMENT = 0.9
"""In a jump, the subcarriers' changes add up to this share of their magnitudes."""
_QUARTER_TOLERANCE = 0.15
"""A jump is within this share of a quarter turn of a whole number of them."""
_QUICK_STRIDE = 14


def phase_jump_share(log: Intel5300Log) -> float:
    """Return the share of packets at which the phase between two antennas leaps by quarter turns.

    A body turns it little between packets, and unevenly over the band. The card's own jumps turn
    every subcarrier alike.
    """
    iq = log.select(slice(_JUMP_SAMPLE)).iq()[:, 0]
    return _count_jumps(iq) / max(len(iq) - 1, 1)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _count_jumps(iq: np.ndarray) -> int:
    """Count the packets of (packet, antenna, subcarrier, I or Q) at which any antenna jumps."""
    count = 0
    for n in range(1, len(iq)):
        for antenna in range(3):
            # Three subcarriers rule most packets out, and the rest are looked at whole.
            turn, _ = _turn(iq, n, antenna, _QUICK_STRIDE)
            if turn.real > abs(turn.imag):
                continue
            turn, size = _turn(iq, n, antenna, 1)
            quarters = abs(np.arctan2(turn.imag, turn.real)) / (np.pi / 2)
            is_whole = round(quarters) > 0 and abs(quarters - round(quarters)) < _QUARTER_TOLERANCE
            if is_whole and abs(turn) > _MIN_AGREEMENT * size:
                count += 1
                break
    return count


@compiled(forceinline=True, fastmath=True)
def _turn(iq: np.ndarray, n: int, antenna: int, stride: int) -> tuple[complex, float]:
    """Sum the change, since the last packet, of an antenna against the one before it.

    :returns: the sum over subcarriers, and the sum of its terms' magnitudes.
    """
    other = (antenna + 2) % 3
    total = 0j
    size = 0.0
    for k in range(0, iq.shape[2], stride):
        change = _against(iq, n, antenna, other, k) * _against(iq, n - 1, other, antenna, k)
        total += change
        size += np.sqrt(change.real * change.real + change.imag * change.imag)
    return total, size


@compiled(forceinline=True, fastmath=True)
def _against(iq: np.ndarray, n: int, antenna: int, other: int, k: int) -> complex:
    """Return one antenna's value times the conjugate of another's."""
    own = complex(iq[n, antenna, k, 0], iq[n, antenna, k, 1])
    return own * complex(iq[n, other, k, 0], -np.int64(iq[n, other, k, 1]))


def undo_phase_jumps(iq: np.ndarray, reference: int, usual: np.ndarray) -> None:
    """Turn back, in place, antennas that jumped by a multiple of 90 degrees.

    The card's receive chains do that in some packets. The phase between two antennas hardly
    moves from one packet to the next, so a few subcarriers show it. `usual` follows it, from one
    call to the next.
    """
    _undo_jumps(iq, reference, usual, np.empty(3, np.complex64))


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _undo_jumps(iq: np.ndarray, reference: int, usual: np.ndarray, product: np.ndarray) -> None:
    for n in range(len(iq)):
        for a in range(3):
            if a == reference:
                continue
            turn = np.complex64(0)
            for i in range(3):
                k = 4 + 10 * i  # Subcarriers 4, 14 and 24 spread over the band.
                product[i] = _against(iq, n, a, reference, k)
                turn += product[i] * usual[a, i].conjugate()
            quarters = 0
            if abs(turn.imag) > 2 * abs(turn.real):
                quarters = 1 if turn.imag > 0 else 3
            elif -turn.real > 2 * abs(turn.imag):
                quarters = 2
            for _ in range(quarters):
                for k in range(30):
                    real = np.int64(iq[n, a, k, 0])
                    iq[n, a, k, 0] = iq[n, a, k, 1]
                    iq[n, a, k, 1] = -real if real > -128 else 127
                for i in range(3):
                    product[i] *= np.complex64(-1j)
            for i in range(3):
                usual[a, i] = (usual[a, i] + product[i]) * np.float32(0.5)
